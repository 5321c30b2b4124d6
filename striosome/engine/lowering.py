"""Lowers each kind of Brian2 runner to loops, in Brian2's order."""

import functools
import math
from collections.abc import Iterator

import numpy as np

from . import noise
from .description import Access, BuiltIn, Description, Events, Runner
from .events import SLOT, EventRing
from .expressions import (
    BOOL,
    F64,
    I32,
    I64,
    Array,
    Expr,
    Role,
    Type,
    binary,
    cast,
    compare,
    counter,
    literal,
    select,
    total,
    zeros,
)
from .indexing import INNER, OUTER, Element, Indices, Listed, by_target
from .program import (
    Log,
    Program,
    Statement,
    Step,
    UnsupportedFeature,
    When,
    assign,
    expressions,
    loop,
)
from .relaxation import relax
from .storage import Storage, ticks_until
from .translation import Scope

SHORT_RESET = 20  # nodes
LOG_VALUES = 2**14  # a monitor's buffer holds about this many values of a column for an agent


def lower(description: Description, real: Type) -> Program:
    """Return the program that does what `description` does, in precision `real`."""
    storage = Storage(description, real)
    program = storage.program
    rings: dict[str, EventRing] = {}
    program.steps.append(Step(1, noise.refresh(storage.tick_key, program.key, program.tick[0])))
    timed = _exactly_timed(description)
    for runner in description.runners:
        lowering = _Lowering(description, storage, rings, runner)
        statements = [*lowering.shared_code(), *getattr(lowering, runner.template)()]
        if runner.details.get("updates") not in (None, *timed):
            statements = [relax(statement) for statement in statements]
        program.steps += [Step(storage.periods[runner.dt], s) for s in statements]
    program.steps += storage.clock_steps()
    return program


def _exactly_timed(description: Description) -> set[str]:
    """Return the groups with a threshold and no noise, whose spike times one bit could move."""
    runners = description.runners
    noisy = {
        r.group for r in runners if "updates" in r.details and BuiltIn("randn") in r.names.values()
    }
    return {r.group for r in runners if r.template == "threshold"} - noisy


class _Lowering:
    """One runner. Each of Brian2's templates has a method of its name."""

    def __init__(
        self,
        description: Description,
        storage: Storage,
        rings: dict[str, EventRing],
        runner: Runner,
    ) -> None:
        self.description, self.storage, self.rings = description, storage, rings
        self.runner, self.details = runner, runner.details
        self.program, self.tables = storage.program, storage.tables
        self.stream = storage.noise_stream(runner.name)
        self.shared: dict[str, Expr] = {}

    def scope(self, element: Element) -> Scope:
        scope = Scope(self.storage, self.runner, element, self.stream, self.shared)
        scope.run(self.runner.lines)
        return scope

    def listed(self, members: Indices | int, position: Expr) -> Element:
        elements = np.arange(members) if isinstance(members, int) else members
        return Listed(self.tables, elements, position)

    @property
    def events(self) -> Events:
        assert self.runner.events is not None
        return self.runner.events

    @property
    def ring(self) -> EventRing:
        if self.events.name not in self.rings:
            self.rings[self.events.name] = EventRing.empty(self.events.name, self.events.size)
            self.program.setup.append(self.rings[self.events.name].rebuild())
        return self.rings[self.events.name]

    def shared_code(self) -> Iterator[Statement]:
        """Run the lines that are the same for all elements."""
        only = self.listed(1, literal(0, I64))
        scope = Scope(self.storage, self.runner, only, self.stream ^ 1, {})
        scope.run(self.runner.shared_lines)
        stores = list(scope.stores().stores)
        changed = {place.detail for place, _ in stores}
        for name, value in scope.values.items():
            if name in scope.assigned:
                continue
            if value.reads & changed:  # it must keep the value from before the stores
                kept = zeros(name, 1, value.dtype, Role.SCRATCH)[0]
                stores.append((kept, value))
                value = kept
            self.shared[name] = value
        if stores:
            yield assign(*stores)

    def independent(self, scope: Scope) -> Statement:
        """Return `scope`'s stores, provided that the order of elements cannot matter."""
        everyone = np.arange(self.runner.size)
        accesses = {n: m for n, m in self.runner.names.items() if isinstance(m, Access)}
        for name in scope.assigned:
            for other in accesses.values():
                if other.variable is not accesses[name].variable:
                    continue
                if other.index == accesses[name].index == "element":
                    continue
                if isinstance(other.index, Access) and scope.moves(other.index):
                    raise scope.unsupported(f"writing '{name}', which a changing index reaches")
                own = scope.ids(accesses[name], everyone)
                if len(np.unique(own)) < len(own) or (own != scope.ids(other, everyone)).any():
                    raise scope.unsupported(f"writing '{name}', which several elements reach")
        return scope.stores()

    def stateupdate(self) -> Iterator[Statement]:
        if not (self.runner.lines and self.runner.size):
            return
        ends = self.description.synapses.get(self.runner.group)
        if ends is None:
            scope = self.scope(self.listed(self.runner.size, counter(OUTER)))
            yield loop(OUTER, self.runner.size, self.independent(scope))
            return
        fan = by_target(self.tables, ends.post)
        body = [self.independent(self.scope(element)) for element in fan.elements]
        if fan.span:
            body = [loop(INNER, fan.span[1], *body, start=fan.span[0])]
        yield loop(OUTER, fan.count, *body)

    def summed_variable(self) -> Iterator[Statement]:
        variable, targets = self.details["target"], self.details["targets"]
        array = self.storage.array(variable)
        unreached = np.arange(self.details["count"]) + self.details["start"]

        def place(elements: Indices) -> Expr:
            return array[self.tables.at(self.storage.rows(variable, elements), counter(OUTER))]

        if len(targets):
            fan = by_target(self.tables, targets)
            terms = [
                cast(self.scope(e).get("_synaptic_var"), self.storage.real) for e in fan.elements
            ]
            if any(array in term.reads for term in terms):
                raise UnsupportedFeature(f"a sum that reads its own result ('{self.runner.name}')")
            value = (
                total(INNER, *fan.span, terms[0])
                if fan.span
                else functools.reduce(Expr.__add__, terms)
            )
            reached = np.arange(fan.count) + fan.first
            yield loop(OUTER, fan.count, assign((place(reached), cast(value, array.values.dtype))))
            unreached = np.setdiff1d(unreached, reached)
        if len(unreached):
            yield loop(OUTER, len(unreached), assign((place(unreached), 0)))

    def threshold(self) -> Iterator[Statement]:
        scope = self.scope(self.listed(self.runner.size, counter(OUTER)))
        fired = cast(scope.get("_cond"), BOOL)
        if self.details["refractory"]:
            scope.set("not_refractory", literal(False, BOOL))
            scope.set("lastspike", scope.get("t"))
        stores = (*scope.stores(fired).stores, (self.ring.mask[counter(OUTER)], fired))
        self.program.cleared.append(self.ring.mask)
        yield loop(OUTER, self.runner.size, assign(*stores))
        yield from self.ring.collect()

    def spikegenerator(self) -> Iterator[Statement]:
        # Each neuron walks along its own spike times, which end in a tick that never comes.
        size, period = self.runner.size, self.details["period"]
        neurons = np.concatenate([self.details["neurons"], np.arange(size)])
        ticks = np.concatenate([self.details["ticks"], np.full(size, np.inf)])
        order = np.lexsort((ticks, neurons))
        first = np.searchsorted(neurons[order], np.arange(size))
        clock = self.storage.clock(self.runner.dt)

        def next_spikes(time: float) -> np.ndarray:
            start = ticks_until(time, self.runner.dt)
            return first + np.bincount(neurons, ticks < (start % period if period else start), size)

        upcoming = Array("next spike", next_spikes(self.description.time).astype(I32), Role.STATE)
        self.program.follow_time[upcoming] = next_spikes

        now, position = clock[0], upcoming[counter(OUTER)]
        if period:
            now = binary("rem", now, period)
            rewound = cast(self.tables.at(first, counter(OUTER)), I32)
            position = select(compare("eq", now, 0), rewound, position)
        fired = compare("eq", Array("spike ticks", ticks[order], Role.CONSTANT)[position], now)
        advance = (upcoming[counter(OUTER)], position + cast(fired, I32))
        yield loop(OUTER, size, assign(advance, (self.ring.mask[counter(OUTER)], fired)))
        yield from self.ring.collect()

    def handle(self, element: Element, fired: Expr) -> Statement:
        scope = self.scope(element)
        for name in scope.assigned:
            access = self.runner.names[name]
            assert isinstance(access, Access)
            if isinstance(access.index, Access) and scope.moves(access.index):
                raise scope.unsupported(f"writing '{name}' through a changing index")
        return scope.stores(fired)

    def reset(self) -> Iterator[Statement]:
        # A short reset costs less inside the loop over all cells than in a loop over events.
        everyone = self.handle(
            self.listed(self.runner.size, counter(OUTER)), self.ring.mask[counter(OUTER)]
        )
        if len({node for root in expressions(everyone) for node in root.walk()}) <= SHORT_RESET:
            yield loop(OUTER, self.runner.size, everyone)
            return
        element = self.listed(self.runner.size, self.ring.member())
        yield self.ring.each(self.handle(element, self.ring.fired()))

    def synapses(self) -> Iterator[Statement]:
        # Brian2's queue delivers the oldest spikes first, then by source, then by synapse.
        sources, delays = self.details["sources"], self.details["delays"]
        if not len(sources):
            return
        if self.description.time > 0:
            raise UnsupportedFeature("synaptic events in a network that has already run")
        distinct = np.unique(delays)[::-1]
        ring, slot = self.ring, literal(0, I64)
        if distinct[0] > 0:
            period = self.storage.periods[self.runner.dt]
            ring = EventRing.empty(f"{self.runner.name}._queue", ring.size, int(distinct[0]) + 1)
            self.program.cycle = math.lcm(self.program.cycle, ring.slots * period)
            self.program.setup.append(ring.rebuild())
            step = self.program.block_tick[0] / period
            yield from ring.push(self.ring, ring.slot(step))
            slot = ring.slot(step, self.tables.at(distinct, counter(SLOT)))
        bundles = np.searchsorted(-distinct, -delays) * ring.size + sources
        ends = np.cumsum(np.bincount(bundles, minlength=len(distinct) * ring.size))
        bundle = counter(SLOT) * ring.size + ring.member(slot)
        bounds = np.concatenate([[0], ends])
        element = self.listed(np.argsort(bundles, kind="stable"), counter(INNER))
        deliver = loop(
            INNER,
            self.tables.at(bounds, bundle + 1),
            self.handle(element, ring.fired(slot)),
            start=self.tables.at(bounds, bundle),
        )
        yield loop(SLOT, len(distinct), ring.each(deliver, slot=slot))

    def open_log(
        self, values: dict[str, Expr], widths: dict[str, int | None], burst: int = 0
    ) -> Log:
        """Make a monitor's buffers. With `burst`, its records are masked events."""
        capacity = max(LOG_VALUES // max(w or 1 for w in widths.values()), 2 * burst, 2)
        columns = {
            name: zeros(name, capacity * (widths[name] or 1), value.dtype, Role.SCRATCH)
            for name, value in values.items()
        }
        cursor = zeros("cursor", 1, I64, Role.CONTROL)
        mask = zeros("mask", capacity, BOOL, Role.SCRATCH) if burst else None
        log = Log(self.runner.name, cursor, columns, widths, capacity, burst or 1, mask)
        self.program.logs.append(log)
        return log

    def to_record(self, element: Element) -> dict[str, Expr]:
        prefix = "_to_record_"
        values = self.scope(element).values
        return {n.removeprefix(prefix): v for n, v in values.items() if n.startswith(prefix)}

    def statemonitor(self) -> Iterator[Statement]:
        width = len(self.details["elements"])
        values = self.to_record(self.listed(self.details["elements"], counter(OUTER)))
        time = self.storage.clock(self.runner.dt)[1]
        log = self.open_log({**values, "t": time}, {**dict.fromkeys(values, width), "t": None})
        cursor = log.cursor[0]
        row = cursor * width + counter(OUTER)
        yield loop(OUTER, width, assign(*((log.columns[n][row], v) for n, v in values.items())))
        yield assign((log.columns["t"][cursor], time), (cursor, cursor + 1))

    def spikemonitor(self) -> Iterator[Statement]:
        member, (start, stop) = self.ring.member(), (self.events.start, self.events.stop)
        values = self.to_record(self.listed(np.arange(start, stop), member - start))
        log = self.open_log(values, dict.fromkeys(values), burst=stop - start)
        assert log.mask is not None
        cursor = log.cursor[0]
        append = assign(
            *((log.columns[name][cursor], value) for name, value in values.items()),
            (log.mask[cursor], self.ring.fired()),
            (cursor, cursor + 1),
        )
        inside = compare("ge", member, start) & compare("lt", member, stop)
        yield self.ring.each(When(inside, (append,)))

    def ratemonitor(self) -> Iterator[Statement]:
        start, stop = literal(self.events.start, I64), literal(self.events.stop, I64)
        spikes = total(OUTER, start, stop, cast(self.ring.mask[counter(OUTER)], F64))
        rate = spikes / self.storage.step_size(self.runner.dt) / cast(stop - start, F64)
        values = {"t": self.storage.clock(self.runner.dt)[1], "rate": rate}
        log = self.open_log(values, dict.fromkeys(values))
        cursor = log.cursor[0]
        yield assign(
            *((log.columns[name][cursor], value) for name, value in values.items()),
            (cursor, cursor + 1),
        )
