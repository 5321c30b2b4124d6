"""Spells loads and stores in LLVM's assembly language."""

from typing import NamedTuple

from .compiler import Processor
from .expressions import BOOL, F32, Array, Type
from .instructions import NAMES, Value, Writer
from .layout import ALIGNMENT, Layout


class Rows(NamedTuple):
    """Where an access goes: one row for each lane, or one that starts a scalar or a vector."""

    numbers: list[Value]
    wide: bool


class Memory(Writer):
    def __init__(self, layout: Layout, processor: Processor, real: Type) -> None:
        super().__init__(layout.lanes)
        self.layout, self.processor, self.real = layout, processor, real
        self.tags = {array: 2 * n + 1 for n, array in enumerate(layout.offsets)}
        self.addresses: dict[Array, str] = {}  # of the arrays that are worked on in place

    def find_arrays(self) -> None:
        for array in self.layout.in_place:
            slot = self.emit(f"getelementptr i8, ptr %block, i64 {self.layout.offsets[array]}")
            self.addresses[array] = self.emit(f"load ptr, ptr {slot}")

    def is_wide(self, array: Array) -> bool:
        """Return whether each row of `array` holds a value for each of several agents."""
        return self.layout.lanes > 1 and self.layout.has_lanes(array)

    def address(self, array: Array, row: Value, lane: int = 0) -> str:
        size, agents = array.values.itemsize, self.layout.lanes if self.is_wide(array) else 1
        stride = self.emit(f"mul nsw i64 {row.text}, {size * agents}")
        if array in self.addresses:
            start = self.addresses[array]
            return self.emit(f"getelementptr inbounds i8, ptr {start}, i64 {stride}")
        buffer, offset = self.layout.buffer(array), self.layout.offsets[array]
        base = self.emit(f"getelementptr inbounds i8, ptr %{buffer}, i64 {stride}")
        offset += lane * size if self.is_wide(array) else 0
        return self.emit(f"getelementptr inbounds i8, ptr {base}, i64 {offset}")

    def access(self, array: Array, wide: bool) -> str:
        """Return the alignment and alias tag of a load or a store."""
        agents = self.layout.lanes if wide else 1
        return f"align {min(array.values.itemsize * agents, ALIGNMENT)}, !tbaa !{self.tags[array]}"

    def load(self, array: Array, rows: Rows, lane: int = 0) -> Value:
        if len(rows.numbers) > 1:
            by_lane = (Rows([row], wide=False) for row in rows.numbers)
            return self.join([self.load(array, row, lane) for lane, row in enumerate(by_lane)])
        pointer = self.address(array, rows.numbers[0], lane)
        kind = self.vector(_stored(array), rows.wide)
        text = self.emit(f"load {kind}, ptr {pointer}, {self.access(array, rows.wide)}")
        if array.values.dtype == BOOL:
            relation = "ne" if array in self.addresses else "slt"
            text = self.emit(f"icmp {relation} {kind} {text}, zeroinitializer")
        return Value(text, array.values.dtype, rows.wide)

    def store(self, array: Array, rows: Rows, value: Value, blended: bool, lane: int = 0) -> Value:
        """Store `value`, which is `blended` if some lanes keep what they held, and return it."""
        value = self.widen(value, rows.wide)
        if len(rows.numbers) > 1:
            for lane, row in enumerate(rows.numbers):
                self.store(array, Rows([row], wide=False), self.lane(value, lane), blended, lane)
            return value
        kind, text = self.vector(_stored(array), rows.wide), value.text
        if value.dtype == BOOL:
            text = self.as_bytes(value, true=1 if array in self.addresses else 255)
        # LLVM would make a masked store of a blend with the old value, which is ten times
        # slower on AMD's processors. It leaves a volatile store alone.
        store = "store volatile" if rows.wide and blended else "store"
        pointer = self.address(array, rows.numbers[0], lane)
        self.write(f"{store} {kind} {text}, ptr {pointer}, {self.access(array, rows.wide)}")
        return value

    def at_one_width(self, truth: Value) -> Value:
        """Return `truth` as the signs of 32-bit words, in a program that computes in float32.

        Without mask registers, LLVM would combine such masks with those of times at 16 bits, and
        spend more on narrowing and widening them than on a cell.
        """
        if not (truth.wide and self.real == F32 and self.processor.lacks_mask_registers):
            return truth
        words = self.typed(self.opaque_mask(truth, F32))
        return truth._replace(text=self.emit(f"icmp slt {words}, zeroinitializer"))

    def as_bytes(self, truth: Value, true: int) -> str:
        """Return a byte for each lane, which is `true` or 0."""
        bytes_ = self.vector("i8", truth.wide)
        if not (truth.wide and self.processor.lacks_mask_registers and self.lanes in (4, 8)):
            return self.emit(f"{'zext' if true == 1 else 'sext'} {self.typed(truth)} to {bytes_}")
        # LLVM narrows some masks one lane at a time. A table keeps the vector units free, too.
        table, word = f"@bytes{true}", f"i{8 * self.lanes}"
        if table not in self.declarations:
            words = (sum(true << 8 * n for n in range(8) if bits >> n & 1) for bits in range(256))
            entries = ", ".join(f"i64 {entry}" for entry in words)
            self.declarations[table] = f"{table} = private constant [256 x i64] [{entries}]"
        bits = self.emit(f"bitcast {self.typed(truth)} to i{self.lanes}")
        row = self.emit(f"zext i{self.lanes} {bits} to i64")
        entry = self.emit(f"getelementptr inbounds i64, ptr {table}, i64 {row}")
        return self.emit(f"bitcast {word} {self.emit(f'load {word}, ptr {entry}')} to {bytes_}")


def _stored(array: Array) -> str:
    """Return the type in memory.

    True is a byte of ones, which a blend can use as it is. In NumPy's own arrays it is 1.
    """
    return "i8" if array.values.dtype == BOOL else NAMES[array.values.dtype]
