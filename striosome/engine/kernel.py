"""A compiled program, and the blocks of agents that it advances."""

import functools
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import compiler
from .emitter import emit
from .expressions import BOOL, Array, Expr, Role, any_lane, cast, compare, literal, walk, zeros
from .layout import ADDRESS, Buffer, Layout
from .passes import optimise
from .program import IndexOutOfRange, Kind, Loop, Program, Step, compiling, expressions
from .team import Team

Records = dict[str, NDArray[Any]]


def _stored(values: NDArray[Any]) -> NDArray[Any]:
    return -values.astype(np.int8) if values.dtype == BOOL else values


def _is_threaded(step: Step) -> bool:
    return isinstance(step.statement, Loop) and step.statement.kind is Kind.THREADED


def choose_lanes(agents: int, threads: int, itemsize: int) -> int:
    """Return how many agents a block holds: enough to fill a vector, if every thread has as many.

    A block of one is vectorised over its neurons, and costs a sixth to a half of a full block.
    """
    each = -(-agents // threads)
    if each <= 2:
        return 1
    native = compiler.Processor.current().vector_bytes // itemsize
    return min(1 << (each - 1).bit_length(), max(native, 8))


class Kernel:
    """`program` as machine code for `lanes` agents, stopping once one's `until` is not 0."""

    def __init__(
        self,
        program: Program,
        per_agent: set[Array],
        until: Array | None,
        lanes: int,
        in_place: bool = False,
    ) -> None:
        self.until = until
        self.common: Buffer | None = None
        self.live = zeros("live", 1, BOOL, Role.SCRATCH)
        with compiling():
            processor = compiler.Processor.current()
            self.program = program = optimise(program, per_agent, lanes)
            self.threads = program.threads if any(map(_is_threaded, program.steps)) else 1
            stop = self.reason_to_stop()
            statements = [*program.setup, *(step.statement for step in program.steps)]
            roots = [stop, *(root for statement in statements for root in expressions(statement))]
            loads = (node.detail for node in walk(roots) if node.op == "load")
            arrays = dict.fromkeys([program.block_tick, self.live, *loads])
            self.layout = Layout(arrays, per_agent, lanes, in_place, self.threads)
            source = emit(program, self.layout, stop, processor)
            self.machine = compiler.load(source, processor, vectorise_loops=lanes == 1)
        self.carried = [array for array in arrays if array.is_state or array in per_agent]

    def reason_to_stop(self) -> Expr:
        """Return whether an agent has finished or failed, or a monitor's buffer is full."""
        stop = literal(False, BOOL)
        flags = list(self.program.faults.values())
        if self.until is not None:
            flags.append(self.until)
        for flag in flags:
            stop = stop | any_lane(self.live[0] & cast(flag[0], BOOL))
        for log in self.program.logs:
            stop = stop | compare("gt", log.cursor[0], log.capacity - log.burst)
        return stop

    def constants(self) -> Buffer:
        """Return the buffer of the constants that agents share, with their current values."""
        arrays = self.layout.arrays_in("common")
        if self.common is None:
            self.common = self.layout.allocate("common")
        else:  # the wiring, which can be most of it, never changes
            arrays = [array for array in arrays if array.role is not Role.TABLE]
        for array in arrays:
            self.layout.view(self.common, array)[:, 0] = _stored(array.values)
        return self.common


class Block:
    """One thread's working memory. Agents are copied in from `state`, and out again.

    `state` holds each array that the kernel carries for an agent, with shape (agents, n).
    """

    def __init__(self, kernel: Kernel, common: Buffer, state: dict[Array, NDArray[Any]]) -> None:
        self.kernel, self.state, self.common = kernel, state, common
        self.memory = kernel.layout.allocate("block")
        self.pointers = self.memory.ctypes.data, common.ctypes.data
        self.views = {
            array: kernel.layout.view(self.memory, array)
            for array in kernel.layout.arrays_in("block")
        }
        self.live = self.views[kernel.live][0]
        self.agents = np.zeros(kernel.layout.lanes, np.intp)
        self.team = None
        if kernel.threads > 1:
            serve = functools.partial(kernel.machine.function("help"), *self.pointers)
            self.team = Team(self.memory, kernel.threads, serve)

    def fill(self, agents: list[int], tick: int) -> None:
        """Load `agents`. Spare lanes repeat them, so that they cause no events of their own."""
        self.agents = np.resize(agents, self.kernel.layout.lanes)
        for array in self.kernel.carried:
            view = self.views[array]
            view[:] = _stored(self.state[array][self.agents[: view.shape[1]]].T)
        self.live[:] = 0
        self.live[: len(agents)] = -1
        self.start_at(tick)
        self.set_up()

    def point_to(self, arrays: Iterable[Array]) -> None:
        """Tell a kernel that works in place where the values of `arrays` now are."""
        addresses = self.memory[: len(self.memory) // ADDRESS * ADDRESS].view(np.uint64)
        for array in arrays:
            addresses[self.kernel.layout.offsets[array] // ADDRESS] = array.values.ctypes.data

    def start_at(self, tick: int) -> None:
        self.views[self.kernel.program.block_tick][:] = tick
        for flag in self.kernel.program.faults.values():
            self.views[flag][:] = 0

    def set_up(self) -> None:
        """Compute what follows from the constants and the masks of events."""
        self.kernel.machine.setup(*self.pointers, 0)

    def advance(self, ticks: int) -> int:
        return int(self.kernel.machine.advance(*self.pointers, ticks))

    def advance_together(self, ticks: int) -> int:
        """Advance with the help of other threads, if that pays. They stay until `close`."""
        return self.team.advance(self.advance, ticks) if self.team else self.advance(ticks)

    def close(self) -> None:
        if self.team:
            self.team.dismiss()

    def check_indices(self) -> None:
        for (runner, array), flag in self.kernel.program.faults.items():
            if self.views[flag][0, self.live != 0].any():
                raise IndexOutOfRange(runner, array)

    def read(self, array: Array, rows: slice = slice(None)) -> NDArray[Any]:
        return self.views[array][rows].astype(array.values.dtype, copy=False)

    def stopped(self) -> NDArray[np.bool_]:
        until = self.kernel.until
        return np.zeros(len(self.live), bool) if until is None else self.read(until)[0] != 0

    def release(self, lanes: NDArray[np.intp]) -> None:
        """Copy out the agents in `lanes`. What those lanes compute afterwards is ignored."""
        for array in self.kernel.carried:
            if array.role is Role.STATE:
                self.state[array][self.agents[lanes]] = self.read(array)[:, lanes].T
            elif array.role is Role.BLOCK_STATE:
                self.state[array][self.agents[lanes]] = self.read(array).T
        self.live[lanes] = 0

    def drain(self) -> list[tuple[str, int, Records]]:
        """Empty the monitors' buffers into (monitor, agent, records)."""
        drained = []
        for log in self.kernel.program.logs:
            count = int(self.views[log.cursor][0, 0])
            self.views[log.cursor][:] = 0
            if count == 0:
                continue
            columns = {}
            for name, array in log.columns.items():
                width = log.widths[name]
                shape = (count, -1) if width is None else (count, width, len(self.live))
                column = self.read(array, slice(count * (1 if width is None else width)))
                columns[name] = column.astype(
                    log.types.get(name, column.dtype), copy=False
                ).reshape(shape)
            mask = None if log.mask is None else self.read(log.mask, slice(count))
            for lane in np.flatnonzero(self.live):
                rows = np.arange(count) if mask is None else np.flatnonzero(mask[:, lane])
                records = {name: column[..., lane][rows] for name, column in columns.items()}
                drained.append((log.name, int(self.agents[lane]), records))
        return drained
