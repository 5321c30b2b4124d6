"""The ensemble's own simulator: one compiled kernel for the whole time loop."""

import functools
from collections import defaultdict
from collections.abc import Callable, Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .description import Description
from .events import Contents
from .expressions import I32, Array, Type
from .kernel import Block, Kernel, Records, choose_lanes
from .kernel_choice import KernelChoice
from .lowering import lower
from .noise import key_words
from .program import COUNTED, written
from .queues import UnderWay
from .scheduler import Run
from .storage import ticks_until
from .team import team_size


class FusedSimulator:
    """Holds every agent's state, and compiles when it knows in what the agents differ."""

    def __init__(
        self, description: Description, seeds: list[int], dtype: Type, threads: int
    ) -> None:
        self.agents, self.threads = len(seeds), threads
        self.lanes = choose_lanes(self.agents, threads, dtype.itemsize)
        alone = self.lanes == 1
        team = team_size(description, threads // self.agents) if alone else 1
        self.program = program = lower(description, dtype, alone, team)
        self.time = np.full(self.agents, description.time)
        changing = written(step.statement for step in program.steps)
        self.state = {
            array: np.tile(array.values, (self.agents, 1)) for array in changing if array.is_state
        }
        self.state[program.key] = np.array([key_words(seed) for seed in seeds])
        self.kernels: dict[tuple[frozenset[Array], Array | None], KernelChoice] = {}
        self.muted: Collection[str] = ()
        self.logs = {log.name: log for log in program.logs}
        self.records: dict[tuple[str, int], list[Records]] = defaultdict(list)
        self.counts: dict[tuple[str, int], NDArray[np.int64]] = {}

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
                f"'{name}' is part of the wiring, which agents share. Set it in the network."
            )
        array = self.program.variables[name]
        shared = array not in self.state and array.fixed and bool((values == values[0]).all())
        stored = np.empty((1 if shared else self.agents, len(array.values)), array.values.dtype)
        stored[:, self.program.positions.get(name, slice(None))] = values[: len(stored)]
        if shared:
            array.values = stored[0]
        else:
            self.state[array] = stored

    def compile(self, until: str | None) -> KernelChoice:
        flag = None if until is None else self.program.variables[until]
        per_agent = frozenset(array for array in self.state if array.fixed)
        if (per_agent, flag) not in self.kernels:
            build = functools.partial(
                Kernel, per_agent=set(per_agent), until=flag, lanes=self.lanes
            )
            self.kernels[per_agent, flag] = KernelChoice(self.program, build, set(per_agent))
        return self.kernels[per_agent, flag]

    def run(self, duration: float, until: str | None, report: Callable[[], None]) -> None:
        choice = self.compile(until)
        for array in choice.plain.carried:  # the events of a source that is not active
            if array not in self.state:
                self.state[array] = np.tile(array.values, (self.agents, 1))

        for mask in self.program.cleared:
            self.state[mask][:] = False
        ticks, planned = self.state[self.program.tick][:, 0], self.time + duration
        ends = ticks_until(planned, self.program.dt)
        try:
            while agents := self.unfinished(ends, until):
                if choice.trial_is_due():
                    choice.try_both(functools.partial(self.block_of, agents))
                kernel = choice.for_run(int((ends - ticks).max()))
                run = Run(kernel, self.state, agents, ends, self.record)
                with choice.timing():
                    run.execute(self.threads, report, give_way=choice.trial_is_due)
        finally:
            self.time = np.where(ticks >= ends, planned, ticks * self.program.dt)

    def unfinished(self, ends: NDArray[np.integer[Any]], until: str | None) -> list[int]:
        due = self.state[self.program.tick][:, 0] < ends
        if until is not None:
            due &= self.get(until)[:, 0] == 0
        return np.flatnonzero(due).tolist()

    def block_of(self, agents: list[int], kernel: Kernel) -> Block:
        """Return a block with copies of the first of `agents`, and of some that could share it."""
        ticks = self.state[self.program.tick][:, 0]
        sharing = Run(kernel, self.state, agents[: self.lanes], ticks, self.record).take()
        block = Block(kernel, kernel.constants(), self.state)
        block.fill(sharing, int(ticks[sharing[0]]) % self.program.cycle)
        return block

    def record(self, monitor: str, agent: int, records: Records) -> None:
        if monitor in self.muted:
            return
        if COUNTED in records:
            counts = np.bincount(records.pop(COUNTED), minlength=self.logs[monitor].burst)
            self.counts[monitor, agent] = self.counts.get((monitor, agent), 0) + counts
        if records:
            self.records[monitor, agent].append(records)

    def recording(self, monitor: str, agent: int) -> Records:
        log, parts = self.logs[monitor], self.records[monitor, agent]
        if len(parts) != 1:
            joined = {}
            for name, dtype in log.types.items():
                width = log.widths[name]
                nothing = np.zeros((0,) if width is None else (0, width), dtype)
                joined[name] = np.concatenate([nothing, *(part[name] for part in parts)])
            parts[:] = [joined]
        records = dict(parts[0])
        if COUNTED in log.columns:
            records["count"] = self.counts.get((monitor, agent), np.zeros(log.burst)).astype(I32)
        return records

    def forget_recordings(self) -> None:
        self.records.clear()
        self.counts.clear()

    def contents(self, agent: int) -> Contents:
        return {array: values[agent] for array, values in self.state.items()}

    def spikes_under_way(self, agent: int) -> dict[str, UnderWay]:
        """Return an agent's delayed spikes, by pathway."""
        contents = self.contents(agent)
        return {
            queue.name: queue.read(contents, int(ticks_until(self.time[agent], queue.dt)))
            for queue in self.program.queues
        }

    def set_time(self, time: NDArray[np.float64]) -> None:
        for queue in self.program.queues:  # spikes stay as far from their arrival as they were
            if queue.ring is None:
                continue
            shifts = ticks_until(time, queue.dt) - ticks_until(self.time, queue.dt)
            for array in queue.ring.state:
                by_slot = self.state[array].reshape(self.agents, queue.ring.slots, -1)
                for agent, shift in enumerate(shifts):
                    by_slot[agent] = np.roll(by_slot[agent], shift, axis=0)
        self.time = time
        for array, value_at in self.program.follow_time.items():
            values = [value_at(moment) for moment in time]
            self.state[array] = np.array(values, array.values.dtype).reshape(self.agents, -1)
