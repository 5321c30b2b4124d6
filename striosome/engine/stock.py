"""The same interface on stock Brian2, one agent after another: the engine's oracle."""

import contextlib
import copy
from collections.abc import Callable, Collection, Iterator
from typing import Any

import brian2
import numpy as np
from brian2.core.functions import timestep
from brian2.synapses.synapses import SynapticPathway
from numpy.typing import NDArray

from . import brian
from .fused import FusedSimulator
from .kernel import Records
from .python_state import PythonState
from .storage import ticks_until
from .targets import TARGET, Setting, stock_target

# Left alone, Brian2 turns Ctrl-C into a `stop()`, which would end only one agent's turn.
SWALLOW_INTERRUPT = Setting(brian2.prefs.core, "stop_on_keyboard_interrupt")


class StockSimulator:
    """Keeps a snapshot of the network for each agent, and leaves the network as it was."""

    def __init__(
        self, network: brian2.Network, seeds: list[int], namespace: brian.Namespace
    ) -> None:
        self.network, self.namespace, self.seeds = network, namespace, seeds
        self.objects = set(network.objects)
        self.variables = brian.state_variables(network)
        self.monitors = brian.monitors(network)
        self.values = {
            name: np.tile(variable.get_value(), (len(seeds), 1))
            for name, variable in self.variables.items()
        }
        self.time = np.full(len(seeds), brian.time_of(network))
        self.muted: Collection[str] = ()
        self.python = PythonState(network, namespace)
        for obj in network.sorted_objects:
            if isinstance(obj, SynapticPathway) and obj.active and len(obj.synapses):
                # A queue adapts to a new dt only once, so that must precede the snapshots.
                obj.initialise_queue()
        self.snapshots = [brian.snapshot(network)] * len(seeds)
        self.records: list[dict[str, Records]] = []
        self.forget_recordings()

    def take_over(self, fused: FusedSimulator) -> None:
        """Continue from where the engine's agents are."""
        self.values = {name: fused.get(name) for name in self.variables}
        self.muted = fused.muted
        self.set_time(fused.time)
        for agent, snapshot in enumerate(self.snapshots):
            for name, under_way in fused.spikes_under_way(agent).items():
                snapshot[name]["_spikequeue"] = (0, under_way)
            for log in fused.program.logs:
                self.records[agent][log.name] = fused.recording(log.name, agent)

    def changes(self, name: str) -> bool:
        return not self.variables[name].constant

    def get(self, name: str) -> NDArray[Any]:
        return self.values[name].copy()

    def set(self, name: str, values: NDArray[Any]) -> None:
        self.values[name][:] = values

    def set_time(self, time: NDArray[np.float64]) -> None:
        self.time = time
        self.snapshots = [copy.deepcopy(snapshot) for snapshot in self.snapshots]
        for obj in self.network.sorted_objects:
            if isinstance(obj, brian2.SpikeGeneratorGroup):
                for snapshot, moment in zip(self.snapshots, time, strict=True):
                    snapshot[obj.name] |= _generator_at(obj, moment)

    def recording(self, monitor: str, agent: int) -> Records:
        return self.records[agent][monitor]

    def forget_recordings(self) -> None:
        self.records = [
            {name: _nothing_yet(monitor) for name, monitor in self.monitors.items()}
            for _ in self.seeds
        ]

    def run(self, duration: float, until: str | None, report: Callable[[], None]) -> None:
        with self.python.run(range(1, len(self.seeds))):
            for agent in range(len(self.seeds)):
                if until is None or not self.values[until][agent, 0]:
                    with self.python.turn(agent), self.borrowed_network(until):
                        self.run_agent(agent, duration, until)
                    report()

    def run_agent(self, agent: int, duration: float, until: str | None) -> None:
        brian.restore(self.network, copy.deepcopy(self.snapshots[agent]))
        for name, variable in self.variables.items():
            variable.set_value(self.values[name][agent])
        self.network.t_ = start = float(self.time[agent])
        moment = int(self.time[agent].view(np.uint64))
        brian2.seed(int(np.random.SeedSequence([self.seeds[agent], moment]).generate_state(1)[0]))
        before = {name: _held(monitor) for name, monitor in self.monitors.items()}

        brian.run_on_stock(self.network, duration * brian2.second, namespace=self.namespace)

        for name, variable in self.variables.items():
            self.values[name][agent] = variable.get_value()
        # After a stop, Brian2's time is that of the next step of any clock, even beyond the end.
        reached = brian.time_of(self.network)
        self.time[agent] = reached if until is None else min(reached, start + duration)
        self.snapshots[agent] = brian.snapshot(self.network)
        for name, monitor in self.monitors.items():
            records = self.records[agent][name]
            for column, after in _held(monitor).items():
                earlier = before[name][column]
                if column == "count" and brian.only_counts(monitor):
                    records[column] = records[column] + after - earlier
                else:
                    records[column] = np.concatenate([records[column], after[len(earlier) :]])

    @contextlib.contextmanager
    def borrowed_network(self, until: str | None) -> Iterator[None]:
        """Run with a watch on `until`; afterwards restore the network and the random state."""
        network = self.network
        present, network.objects = network.objects, set(self.objects)
        original, random_state = brian.snapshot(network), brian2.get_device().get_random_state()
        if until is not None:
            network.add(self.watches(until))
        for name in self.muted:
            self.monitors[name].active = False
        try:
            with (
                brian.borrowed(network),
                TARGET.set_to(stock_target(network, self.namespace)),
                SWALLOW_INTERRUPT.set_to(False),
            ):
                yield
        finally:
            for name in self.muted:
                self.monitors[name].active = True
            brian.restore(network, original)
            network.objects = present
            brian2.get_device().set_random_state(random_state)

    def watches(self, until: str) -> list[brian2.NetworkOperation]:
        def stop_if_set() -> None:
            if self.variables[until].get_value()[0]:
                self.network.stop()

        return [
            brian2.NetworkOperation(stop_if_set, clock=clock, when="after_end", order=2**30)
            for clock in {obj.clock for obj in self.network.sorted_objects}
        ]


def _generator_at(generator: Any, time: float) -> dict[str, Any]:
    """Return the part of a generator's snapshot that says where it is in its script."""
    dt = generator.clock.dt_
    steps = timestep(brian.values(generator, "spike_time"), dt)
    now, period = ticks_until(time, dt), np.round(brian.values(generator, "period")[0] / dt)
    emitted = np.searchsorted(steps, now % period if period else now)
    return {"_lastindex": (emitted, 1), "_spikes_changed": False, "_previous_dt": None}


def _held(monitor: Any) -> Records:
    """Return a copy of what a stock monitor holds, with time as the first axis."""
    names = brian.recorded_names(monitor)
    if brian.only_counts(monitor):
        names.append("count")
    return {name: brian.values(monitor, name).copy() for name in names}


def _nothing_yet(monitor: Any) -> Records:
    records = {name: column[:0] for name, column in _held(monitor).items()}
    if brian.only_counts(monitor):
        records["count"] = np.zeros_like(brian.values(monitor, "count"))
    return records
