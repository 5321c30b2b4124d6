"""Records learners during chosen episodes, and keeps nothing else."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from striosome.io.arguments import Progress
from striosome.tasks import Conditions, Experience, Steps, Tables, task_labels
from striosome.worlds import Floats, Ints

from . import photometry
from .events import Moments, WorldClock, events_of
from .probes import Monitors, Probes
from .recording import Recording, Trace, joined

STEP_SECONDS = 0.5  # a generous guess at one step of a circuit


def _labels(steps: Steps | None, stretch: Conditions, rows: Ints) -> dict[str, Floats]:
    """Return the episode, counted from 1, the state and the option of some `rows` of the steps."""
    if steps is None or not len(steps.episode):
        return dict.fromkeys(("episode", "state", "option"), np.full(len(rows), -1.0))
    rows = rows.clip(max=len(steps.episode) - 1)
    return {
        "episode": steps.episode[rows] - steps.episode[0] + stretch.first + 1.0,
        "state": steps.state[rows].astype(float),
        "option": steps.channel[rows].astype(float),
    }


def _recording(pieces: list[list[Trace]], units: dict[str, Any], tables: Tables) -> Recording:
    names = {"state": np.array(tables.state_names), "option": np.array(tables.task.options)}
    return Recording([joined(agent) for agent in pieces], units, names)


class TabularProbes:
    """Takes a sample at each step of the reference's learners."""

    FIELDS = (("world.state", "state"), ("world.action", "channel"), ("dopamine.error", "errors"))

    def __init__(self, probes: Probes, agents: int, expected_steps: float) -> None:
        probes.check_tabular(dict(self.FIELDS))
        probes.check_size(10 * expected_steps)
        self.probes = probes
        self.pieces: list[list[Trace]] = [[] for _ in range(agents)]

    def attach(self, circuit: Any) -> None:
        """The reference has no circuit."""

    def train(
        self, learners: Any, conditions: Sequence[Conditions], progress: Progress
    ) -> list[Experience]:
        wanted = [self.probes.covers(stretch.first + 1) for stretch in conditions]
        learners.trace = any(wanted)
        experiences: list[Experience] = learners.train(conditions, progress)
        for agent in np.flatnonzero(wanted).tolist():
            pieces, steps = self.pieces[agent], experiences[agent].steps
            assert steps is not None
            rows = np.arange(len(steps.episode))
            samples = {
                name: np.column_stack([getattr(steps, field)]).astype(float)
                for name, field in self.FIELDS
                if name in self.probes.names
            }
            time = rows.astype(float) + sum(len(piece.time) for piece in pieces)
            labels = _labels(steps, conditions[agent], rows)
            tables = learners.learners[agent].tables
            events = events_of(tables, conditions[agent], steps, Moments.at_once(time))
            pieces.append(Trace(time, labels, samples, {}, events=events))
            self.probes.check_size(sum(piece.size for piece in pieces))
        return experiences

    def recording(self, tables: Tables) -> Recording:
        units = {"world": {}, "dopamine": {"level": np.arange(tables.levels)}}
        return _recording(self.pieces, {part: units[part] for part in self.probes.parts}, tables)


class CircuitProbes:
    """Switches the monitors of learning circuits on and off."""

    def __init__(self, probes: Probes, agents: int, expected_steps: float) -> None:
        sensors = [name for name in probes.names if name.startswith(f"{photometry.PART}.")]
        variables = tuple(name for name in probes.names if name not in sensors)
        self.probes, self.expected_steps = probes, expected_steps
        self.monitors = Monitors(replace(probes, names=variables))
        self.photometer = photometry.Photometer(sensors, probes.step) if sensors else None
        self.clock = WorldClock()
        self.pieces: list[list[Trace]] = [[] for _ in range(agents)]

    def attach(self, circuit: Any) -> None:
        self.monitors.attach(circuit)
        if self.probes.names:
            self.clock.attach(circuit)
        if self.photometer:
            self.photometer.attach(circuit)
            self.monitors.values_per_second += self.photometer.values_per_second
        seconds = self.expected_steps * STEP_SECONDS
        self.probes.check_size(seconds * self.monitors.values_per_second)

    def train(
        self, learners: Any, conditions: Sequence[Conditions], progress: Progress
    ) -> list[Experience]:
        monitors, ensemble = self.monitors, learners.ensemble
        wanted = [self.probes.covers(stretch.first + 1) for stretch in conditions]
        others = [photometry.MONITOR] if self.photometer else []
        monitors.switch(ensemble, on=any(wanted), others=others)
        if not any(wanted):
            return learners.train(conditions, progress)
        progress = monitors.limited(ensemble, "world.look_until", progress)
        experiences: list[Experience] = learners.train(conditions, progress)

        def labels_at(agent: int, times: Floats) -> dict[str, Floats]:
            steps = experiences[agent].steps
            assert steps is not None
            rows = np.searchsorted(np.asarray(steps.time), times)
            return _labels(steps, conditions[agent], rows)

        signals = self.photometer.signals(ensemble) if self.photometer else []
        traces = monitors.traces(ensemble, labels_at, signals)
        moments = self.clock.moments(ensemble)
        for agent in np.flatnonzero(wanted).tolist():
            steps = experiences[agent].steps
            assert steps is not None
            events = events_of(learners.tables, conditions[agent], steps, moments[agent])
            self.pieces[agent].append(replace(traces[agent], events=events))
        return experiences

    def recording(self, tables: Tables) -> Recording:
        units = self.monitors.units(task_labels(tables))
        if self.photometer:
            units[photometry.PART] = photometry.site_labels(tables.levels)
        return _recording(self.pieces, {part: units[part] for part in self.probes.parts}, tables)


LearnerProbes = TabularProbes | CircuitProbes
