"""The same interface on stock Brian2, one agent after another: the engine's oracle."""

import contextlib
import copy
from collections.abc import Callable, Collection, Iterator
from typing import Any

import brian2
import numpy as np
from numpy.typing import NDArray

from . import brian


class StockSimulator:
    """Keeps a snapshot of the network for each agent, and leaves the network as it was."""

    def __init__(
        self, network: brian2.Network, seeds: list[int], namespace: dict[str, Any]
    ) -> None:
        self.network, self.namespace, self.seeds = network, namespace, seeds
        self.variables = brian.state_variables(network)
        self.values = {
            name: np.tile(variable.get_value(), (len(seeds), 1))
            for name, variable in self.variables.items()
        }
        self.time = np.full(len(seeds), float(network.t_))
        self.stopped_at = 0.0
        self.muted: Collection[str] = ()
        self.snapshots = [brian.snapshot(network)] * len(seeds)
        self.records: list[dict[str, dict[str, Any]]] = [{} for _ in seeds]
        self.forgotten: list[dict[str, int]] = [{} for _ in seeds]
        self.keep_recordings(range(len(seeds)))
        self.forget_recordings()

    def changes(self, name: str) -> bool:
        return not self.variables[name].constant

    def get(self, name: str) -> NDArray[Any]:
        return self.values[name].copy()

    def set(self, name: str, values: NDArray[Any]) -> None:
        self.values[name][:] = values

    def set_time(self, time: NDArray[np.float64]) -> None:
        self.time = time

    def keep_recordings(self, agents: range) -> None:
        held = {name: brian.recorded(m) for name, m in brian.monitors(self.network).items()}
        for agent in agents:
            self.records[agent] = held

    def recording(self, monitor: str, agent: int) -> dict[str, NDArray[Any]]:
        start = self.forgotten[agent].get(monitor, 0)
        return {name: column[start:] for name, column in self.records[agent][monitor].items()}

    def forget_recordings(self) -> None:
        self.forgotten = [
            {m: len(c.get("t", ())) for m, c in held.items()} for held in self.records
        ]

    def run(self, duration: float, until: str | None, report: Callable[[], None]) -> None:
        for agent, seed in enumerate(self.seeds):
            if until is not None and self.values[until][agent, 0]:
                continue
            with self.borrowed_network(until):
                brian.resume(self.network, copy.deepcopy(self.snapshots[agent]), self.time[agent])
                for name, variable in self.variables.items():
                    variable.set_value(self.values[name][agent])
                moment = int(self.time[agent].view(np.uint64))
                brian2.seed(int(np.random.SeedSequence([seed, moment]).generate_state(1)[0]))
                self.stopped_at = 0.0
                self.network.run(duration * brian2.second, namespace=self.namespace)
                if brian.was_interrupted():
                    raise KeyboardInterrupt
                for name, variable in self.variables.items():
                    self.values[name][agent] = variable.get_value()
                self.time[agent] = self.stopped_at or self.time[agent] + duration
                self.snapshots[agent] = brian.snapshot(self.network)
                self.keep_recordings(range(agent, agent + 1))
            report()

    @contextlib.contextmanager
    def borrowed_network(self, until: str | None) -> Iterator[None]:
        """Run with a watch on `until`; afterwards restore the network and the generators."""
        original, time = brian.snapshot(self.network), float(self.network.t_)
        random_state = brian2.get_device().get_random_state()
        watches = [] if until is None else [self.watch(until)]
        self.network.add(watches)
        for name in self.muted:
            self.network[name].active = False
        unchosen = brian2.prefs.codegen.target == "auto"
        try:
            with brian.without_compiler() if unchosen else contextlib.nullcontext():
                yield
        finally:
            self.network.remove(watches)
            for name in self.muted:
                self.network[name].active = True
            brian.resume(self.network, original, time)
            brian2.get_device().set_random_state(random_state)

    def watch(self, until: str) -> brian2.NetworkOperation:
        def stop_if_set() -> None:
            if self.variables[until].get_value()[0]:
                self.stopped_at = float(clock.t_[:] + clock.dt_)
                self.network.stop()

        clock = min((obj.clock for obj in self.network.sorted_objects), key=lambda c: c.dt_)
        return brian2.NetworkOperation(stop_if_set, clock=clock, when="after_end", order=2**30)
