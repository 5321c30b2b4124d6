"""The ensemble's own simulator: one compiled kernel for the whole time loop."""

from collections import defaultdict
from collections.abc import Callable, Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .description import Description
from .expressions import Array, Role, Type
from .kernel import Kernel, Records, choose_lanes
from .lowering import lower
from .noise import key_words
from .program import written
from .scheduler import Run
from .storage import ticks_until


class FusedSimulator:
    """Holds every agent's state, and compiles when it knows in what the agents differ."""

    def __init__(
        self, description: Description, seeds: list[int], dtype: Type, threads: int
    ) -> None:
        self.program = program = lower(description, dtype)
        self.agents, self.threads = len(seeds), threads
        self.lanes = choose_lanes(self.agents, threads, dtype.itemsize)
        self.time = np.full(self.agents, description.time)
        changing = written(step.statement for step in program.steps)
        self.state = {
            array: np.tile(array.values, (self.agents, 1))
            for array in changing
            if array.role is Role.STATE
        }
        self.state[program.key] = np.array([key_words(seed) for seed in seeds])
        self.kernels: dict[tuple[frozenset[Array], Array | None], Kernel] = {}
        self.muted: Collection[str] = ()
        self.records: dict[tuple[str, int], list[Records]] = defaultdict(list)

    def changes(self, name: str) -> bool:
        return not self.program.variables[name].fixed

    def get(self, name: str) -> NDArray[Any]:
        array = self.program.variables[name]
        stored = self.state.get(
            array, np.broadcast_to(array.values, (self.agents, len(array.values)))
        )
        return np.array(stored[:, self.program.positions.get(name, slice(None))])

    def set(self, name: str, values: NDArray[Any]) -> None:
        if name in self.program.wiring:
            raise ValueError(
                f"'{name}' is an index, and agents share their wiring. Set it in the network."
            )
        array = self.program.variables[name]
        shared = array not in self.state and array.fixed and bool((values == values[0]).all())
        stored = np.empty((1 if shared else self.agents, len(array.values)), array.values.dtype)
        stored[:, self.program.positions.get(name, slice(None))] = values[: len(stored)]
        if shared:
            array.values = stored[0]
        else:
            self.state[array] = stored

    def run(self, duration: float, until: str | None, report: Callable[[], None]) -> None:
        flag = None if until is None else self.program.variables[until]
        per_agent = frozenset(array for array in self.state if array.fixed)
        if (per_agent, flag) not in self.kernels:
            self.kernels[per_agent, flag] = Kernel(self.program, set(per_agent), flag, self.lanes)
        kernel = self.kernels[per_agent, flag]
        for array in kernel.owned:  # the masks of events that nothing in the network emits
            if array not in self.state:
                self.state[array] = np.tile(array.values, (self.agents, 1))

        for mask in self.program.cleared:
            self.state[mask][:] = False
        ticks, planned = self.state[self.program.tick][:, 0], self.time + duration
        ends = ticks_until(planned, self.program.dt)
        due = ticks < ends
        if until is not None:
            due &= self.get(until)[:, 0] == 0
        try:
            run = Run(kernel, self.state, np.flatnonzero(due).tolist(), ends, self.record)
            run.execute(self.threads, report)
        finally:
            self.time = np.where(ticks >= ends, planned, ticks * self.program.dt)

    def record(self, monitor: str, agent: int, records: Records) -> None:
        if monitor not in self.muted:
            self.records[monitor, agent].append(records)

    def recording(self, monitor: str, agent: int) -> Records:
        log = next(log for log in self.program.logs if log.name == monitor)
        parts = self.records[monitor, agent]
        if not parts:
            return {
                name: np.zeros((0,) if (w := log.widths[name]) is None else (0, w), a.values.dtype)
                for name, a in log.columns.items()
            }
        parts[:] = [{name: np.concatenate([part[name] for part in parts]) for name in log.columns}]
        return parts[0]

    def forget_recordings(self) -> None:
        self.records.clear()

    def set_time(self, time: NDArray[np.float64]) -> None:
        self.time = time
        self.state[self.program.tick][:, 0] = ticks_until(time, self.program.dt)
        for array, at in self.program.follow_time.items():
            self.state[array] = np.array([at(own) for own in time], array.values.dtype)
