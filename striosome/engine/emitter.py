"""Writes a program as one LLVM module, with a block of agents in the lanes of each vector.

The module has two functions of (block, common, ticks). `setup` prepares a newly filled
block. `advance` runs up to `ticks` ticks, or to a step that pauses, and returns how many
ticks it finished. The text holds
numbers only: no name from the network reaches it.
"""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence

from .expressions import BOOL, I64, Array, Expr, binary, compare, counter, evaluate
from .indexing import INNER, OUTER
from .instructions import INTRINSICS, NAMES, Value, Writer, constant
from .layout import ALIGNMENT, Layout
from .passes import LONG_CHAIN, is_one_long_chain
from .program import Assign, Loop, Program, Statement, When, assign, nodes, written

WIDE_LOOP = 16  # elements at once, when a lone agent has a long chain for each
# The bits that flush denormals to zero. Decaying rates would otherwise run 100 times slower on
# x86, and results would differ between processors.
MXCSR_FLUSH, FPCR_FLUSH = 0x8040, 1 << 24
FENCE = 'fence syncscope("singlethread") seq_cst'


def emit(program: Program, layout: Layout, stop: Expr, architecture: str) -> str:
    """Return the module's text. `advance` returns early after a tick on which `stop` holds."""
    emitter = _Emitter(layout, architecture)
    with emitter.function("setup"):
        emitter.statements(program.setup)
    emitter.write("ret i64 0 }")
    with emitter.function("advance"):
        done = emitter.time_loop(program, stop)
    emitter.write(f"ret i64 {done} }}")

    # One type of its own for each array tells LLVM that no two arrays overlap.
    metadata = ['!0 = !{!"arrays"}']
    for tag in emitter.tags.values():
        metadata.append(f'!{tag + 1} = !{{!"{tag}", !0}}')
        metadata.append(f"!{tag} = !{{!{tag + 1}, !{tag + 1}, i64 0}}")
    width = f'!{{!"llvm.loop.vectorize.width", i32 {WIDE_LOOP}}}'
    metadata += [f"!{n} = distinct !{{!{n}, {width}}}" for n in emitter.wide_loops]
    return "\n".join([*emitter.lines, *emitter.declarations.values(), *metadata])


class _Emitter(Writer):
    def __init__(self, layout: Layout, architecture: str) -> None:
        super().__init__(layout.lanes)
        self.layout, self.architecture = layout, architecture
        self.tags = {array: 2 * n + 1 for n, array in enumerate(layout.offsets)}
        self.wide_loops: list[int] = []  # their numbers in the metadata
        self.known: dict[Expr, Value] = {}  # what is already in a register
        self.addresses: dict[Array, str] = {}  # of the arrays that are worked on in place

    @contextlib.contextmanager
    def function(self, name: str) -> Iterator[None]:
        buffer = f"ptr noalias align {ALIGNMENT}"
        width = f'"min-legal-vector-width"="{64 * self.lanes}"'
        self.write(f"define i64 @{name}({buffer} %block, {buffer} %common, i64 %ticks) {width} {{")
        self.label("entry")
        self.known = {}
        for array in self.layout.in_place:
            slot = self.emit(f"getelementptr i8, ptr %block, i64 {self.layout.offsets[array]}")
            self.addresses[array] = self.emit(f"load ptr, ptr {slot}")
        with self.flushing_denormals():
            yield

    @contextlib.contextmanager
    def flushing_denormals(self) -> Iterator[None]:
        if self.architecture == "x86_64":
            for access in ("ld", "st"):
                self.declarations[access] = f"declare void @llvm.x86.sse.{access}mxcsr(ptr)"
            self.write("%saved = alloca i32\n%flushing = alloca i32")
            self.write("call void @llvm.x86.sse.stmxcsr(ptr %saved)")
            mode = self.emit(f"or i32 {self.emit('load i32, ptr %saved')}, {MXCSR_FLUSH}")
            self.write(f"store i32 {mode}, ptr %flushing")
            self.write("call void @llvm.x86.sse.ldmxcsr(ptr %flushing)")
            yield
            self.write("call void @llvm.x86.sse.ldmxcsr(ptr %saved)")
        elif self.architecture in ("aarch64", "arm64"):
            self.declarations["get"] = "declare i64 @llvm.aarch64.get.fpcr()"
            self.declarations["set"] = "declare void @llvm.aarch64.set.fpcr(i64)"
            saved = self.emit("call i64 @llvm.aarch64.get.fpcr()")
            mode = self.emit(f"or i64 {saved}, {FPCR_FLUSH}")
            # LLVM does not know that the mode bears on arithmetic: the fences hold it in between.
            self.write(f"call void @llvm.aarch64.set.fpcr(i64 {mode})\n{FENCE}")
            yield
            self.write(f"{FENCE}\ncall void @llvm.aarch64.set.fpcr(i64 {saved})")
        else:
            yield

    def time_loop(self, program: Program, stop: Expr) -> str:
        """Write the loop over ticks, and return the register that says how many it finished."""
        now, paused = program.block_tick[0], program.paused[0]
        first = self.value(now).text
        if program.pauses:
            resumed = self.value(paused).text
            self.statements([assign((paused, 0))])
            cases = (f"i64 {n + 1}, label %resume{n + 1}" for n in range(len(program.pauses)))
            self.write(f"switch i64 {resumed}, label %tick [{' '.join(cases)}]")
        else:
            self.write("br label %tick")
        self.arrive("tick")
        numbers = itertools.count(1)
        for (period, pauses), steps in itertools.groupby(
            program.steps, lambda step: (step.period, step.pauses)
        ):
            body = tuple(step.statement for step in steps)
            due = compare("eq", binary("rem", now, period), 0)
            if not pauses:
                self.statements(body if period == 1 else [When(due, body)])
                continue
            for statement, number in zip(body, numbers, strict=False):
                self.write(
                    f"br i1 {self.value(due).text}, label %pause{number}, label %resume{number}"
                )
                self.arrive(f"pause{number}")
                self.statements([statement])
                self.write("br label %finish")
                self.arrive(f"resume{number}")
        self.statements([assign((now, now + 1))])
        finished = self.emit(f"sub i64 {self.value(now).text}, {first}")
        enough = self.emit(f"icmp sge i64 {finished}, %ticks")
        ended = self.emit(f"or i1 {self.value(stop).text}, {enough}")
        self.write(f"br i1 {ended}, label %finish, label %tick")
        self.arrive("finish")
        return self.emit(f"sub i64 {self.value(now).text}, {first}")

    def arrive(self, label: str) -> None:
        """Start a piece of code that is reached from elsewhere, so that no register is known."""
        self.label(label)
        self.known = {}

    def statements(self, statements: Sequence[Statement]) -> None:
        for statement in statements:
            if isinstance(statement, Assign):
                self.assign(statement)
                continue
            self.forget(written(statement.body))
            if isinstance(statement, Loop):
                self.loop(statement)
            else:
                inside, after = self.fresh("when"), self.fresh("after")
                condition = self.value(statement.condition).text
                self.write(f"br i1 {condition}, label %{inside}, label %{after}")
                self.label(inside)
                with self.branch():
                    self.statements(statement.body)
                self.write(f"br label %{after}")
                self.label(after)
            self.forget(written(statement.body))

    def forget(self, arrays: set[Array]) -> None:
        self.known = {n: v for n, v in self.known.items() if n.reads.isdisjoint(arrays)}

    @contextlib.contextmanager
    def branch(self, new_counter: str = "") -> Iterator[None]:
        """Drop, on leaving, the registers that only this branch fills."""
        outside = self.known
        self.known = {n: v for n, v in outside.items() if new_counter not in n.counters}
        yield
        self.known = outside

    def loop(self, statement: Loop) -> None:
        def body(_: list[Value]) -> list[Value]:
            self.statements(statement.body)
            return []

        hint = ""
        if (
            self.lanes == 1
            and statement.counter == OUTER
            and statement.stop.detail >= WIDE_LOOP  # or LLVM would print that it failed
            and is_one_long_chain(statement)
            and _has_vector_forms(statement)
        ):
            self.wide_loops.append(number := 2 * len(self.tags) + 2 + len(self.wide_loops))
            hint = f", !llvm.loop !{number}"
        self.iterate(statement.counter, statement.start, statement.stop, [], body, hint)

    def iterate(
        self,
        name: str,
        start: Expr,
        stop: Expr,
        initial: list[Value],
        body: Callable[[list[Value]], list[Value]],
        hint: str = "",
    ) -> list[Value]:
        """Write a loop that carries values from `initial` through each `body`."""
        first, last = self.value(start).text, self.value(stop).text
        head, latch, after = (self.fresh(part) for part in ("head", "latch", "after"))
        index, following, entry = self.fresh(), self.fresh(), self.block
        carried = [value._replace(text=self.fresh()) for value in initial]
        enters = self.emit(f"icmp slt i64 {first}, {last}")
        self.write(f"br i1 {enters}, label %{head}, label %{after}")
        self.label(head)
        self.write(f"{index} = phi i64 [{first}, %{entry}], [{following}, %{latch}]")
        top = len(self.lines)
        with self.branch(name):
            self.known[counter(name)] = Value(index, I64)
            results = body(carried)
        merges = [
            f"phi {self.type(a.dtype, a.wide)} [{a.text}, %{entry}], [{b.text}, %{latch}]"
            for a, b in zip(initial, results, strict=True)
        ]
        self.lines[top:top] = [f"{c.text} = {m}" for c, m in zip(carried, merges, strict=True)]
        self.write(f"br label %{latch}")
        self.label(latch)
        self.write(f"{following} = add nuw nsw i64 {index}, 1")
        repeats = self.emit(f"icmp slt i64 {following}, {last}")
        self.write(f"br i1 {repeats}, label %{head}, label %{after}{hint}")
        self.label(after)
        return [a._replace(text=self.emit(m)) for a, m in zip(initial, merges, strict=True)]

    def is_wide(self, array: Array) -> bool:
        return self.lanes > 1 and self.layout.has_lanes(array)

    def value(self, root: Expr) -> Value:
        """Return `root` in a register, after computing whatever it needs."""

        def needs(node: Expr) -> Sequence[Expr]:
            return () if node.op == "sum" else node.args

        def compute(node: Expr, operands: list[Value]) -> Value:
            match node.op:
                case "const":
                    return constant(node.detail, node.dtype)
                case "load":
                    return self.load(node.detail, operands[0])
                case "sum":
                    return self.sums([node])[0]
            return self.operate(node, operands)

        return evaluate(root, self.known, needs, compute)

    def sums(self, totals: list[Expr]) -> list[Value]:
        """Compute sums over one range in one loop."""
        name, (start, stop, _) = totals[0].detail, totals[0].args
        so_far = [Expr.make("carried", n.dtype, counter(name), detail=n) for n in totals]

        def body(carried: list[Value]) -> list[Value]:
            self.known.update(zip(so_far, carried, strict=True))
            return [self.value(a + node.args[2]) for a, node in zip(so_far, totals, strict=True)]

        zeros = [self.widen(constant(0, n.dtype), any(map(self.is_wide, n.reads))) for n in totals]
        return self.iterate(name, start, stop, zeros, body)

    def address(self, array: Array, row: Value, lane: int = 0) -> str:
        size = array.values.itemsize
        stride = self.emit(
            f"mul nsw i64 {row.text}, {size * (self.lanes if self.is_wide(array) else 1)}"
        )
        if array in self.addresses:
            return self.emit(
                f"getelementptr inbounds i8, ptr {self.addresses[array]}, i64 {stride}"
            )
        base = self.emit(
            f"getelementptr inbounds i8, ptr %{self.layout.buffer(array)}, i64 {stride}"
        )
        return self.emit(
            f"getelementptr inbounds i8, ptr {base}, i64 {self.layout.offsets[array] + lane * size}"
        )

    def access(self, array: Array, wide: bool) -> str:
        """Return the alignment and alias tag of a load or a store."""
        alignment = min(array.values.itemsize * (self.lanes if wide else 1), ALIGNMENT)
        return f"align {alignment}, !tbaa !{self.tags[array]}"

    def load(self, array: Array, row: Value, lane: int | None = None) -> Value:
        if row.wide:  # each agent reads a row of its own
            return self.join([self.load(array, self.lane(row, n), n) for n in range(self.lanes)])
        wide = self.is_wide(array) and lane is None
        pointer = self.address(array, row, (lane or 0) * self.is_wide(array))
        kind = self.vector(_stored(array), wide)
        text = self.emit(f"load {kind}, ptr {pointer}, {self.access(array, wide)}")
        if array.values.dtype == BOOL:
            relation = "ne" if array in self.addresses else "slt"
            text = self.emit(f"icmp {relation} {kind} {text}, zeroinitializer")
        return Value(text, array.values.dtype, wide)

    def assign(self, statement: Assign) -> None:
        sums = [value for _, value in statement.stores if value.op == "sum"]
        for _, alike in itertools.groupby(sums, lambda node: node.args[:2]):
            together = list(alike)
            results = self.sums(together)
            self.known.update(zip(together, results, strict=True))
        if any(value.depth >= LONG_CHAIN for _, value in statement.stores):
            # One link of every chain at a time, so that independent chains overlap.
            links = [node for _, value in statement.stores for node in value.walk()]
            for node in sorted(links, key=lambda node: node.depth):
                if node.op != "load" and node.depth > 4 and INNER not in node.counters:
                    self.value(node)
        pending = [
            (place, self.value(place.args[0]), self.value(value))
            for place, value in statement.stores
        ]
        changed = written([statement])
        self.forget(changed)
        for (place, row, value), (_, node) in zip(pending, statement.stores, strict=True):
            array, wide = place.detail, self.is_wide(place.detail)
            value = self.widen(value, wide)
            kind, text = self.vector(_stored(array), wide), value.text
            if value.dtype == BOOL:
                extension = "zext" if array in self.addresses else "sext"
                text = self.emit(f"{extension} {self.typed(value)} to {kind}")
            # LLVM would make a masked store of a blend with the old value, which is ten times
            # slower on AMD's processors. It leaves a volatile store alone.
            store = (
                "store volatile" if wide and node.op == "select" and place in node.args else "store"
            )
            self.write(
                f"{store} {kind} {text}, ptr {self.address(array, row)}, {self.access(array, wide)}"
            )
            alone = sum(other.detail is array for other, _, _ in pending) == 1
            if alone and place.args[0].reads.isdisjoint(changed):
                self.known[place] = value


def _has_vector_forms(statement: Statement) -> bool:
    return not any(
        node.op == "rem" or (node.op == "call" and node.detail not in INTRINSICS)
        for node in nodes(statement)
    )


def _stored(array: Array) -> str:
    """Return the type in memory.

    True is a byte of ones, which a blend can use as it is. In NumPy's own arrays it is 1.
    """
    return "i8" if array.values.dtype == BOOL else NAMES[array.values.dtype]
