"""Records variables during chosen episodes, and keeps nothing else."""

import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from striosome.errors import InputError, choices
from striosome.io.archives import Arrays, padded
from striosome.io.arguments import Progress
from striosome.tasks import Conditions, Experience

if TYPE_CHECKING:
    import xarray

    from striosome.circuits import Assembly

MOST_BYTES = 2e9
STEP_SECONDS = 0.5  # a generous guess at one step of a circuit
TABULAR = {"world.state": "state", "world.action": "channel", "dopamine.error": "errors"}


@dataclass(frozen=True)
class Recorded:
    """What to record: "part.variable" from episode `first` to `last`, every `step` seconds.

    `steps` is about how many steps all agents together will take in those episodes.
    """

    names: tuple[str, ...] = ()
    first: int = 1
    last: int = 10**9
    step: float | None = None
    steps: float = 0

    def covers(self, conditions: Conditions) -> bool:
        return bool(self.names) and self.first <= conditions.first + 1 <= self.last

    def check_size(self, values_a_step: float) -> None:
        if (size := 8 * values_a_step * self.steps) > MOST_BYTES:
            raise InputError(
                f"That recording would take about {size / 1e9:.1f} GB; the limit is {MOST_BYTES / 1e9:g} GB. "
                "Use --record-episodes or --record-step, or fewer agents."
            )


def check_tabular(recorded: Recorded) -> None:
    for name in set(recorded.names) - set(TABULAR):
        raise InputError(f"The tabular model has no '{name}' to record. Use {', '.join(TABULAR)}.")
    if recorded.step is not None:
        raise InputError("The tabular model records once a step, so it takes no record_step.")
    recorded.check_size(10 * bool(recorded.names))


def add_monitors(circuit: "Assembly", recorded: Recorded) -> None:
    known, units = circuit.variables(), 0
    known += [f"{name}.spikes" for name in circuit.parts if name.endswith("_cells")]
    ticks = (recorded.step or float(circuit.dt)) / float(circuit.dt)
    if abs(ticks - round(ticks)) > 1e-9 or ticks < 0.5:
        raise InputError(
            f"record_step must be a multiple of the circuit's step, {float(circuit.dt):g} s."
        )
    for name in recorded.names:
        if name not in known:
            raise InputError(f"The circuit has no '{name}' to record. Try {choices(name, known)}")
        part, variable = name.split(".")
        if variable == "spikes":
            circuit.record_spikes(part)
            units += len(circuit.parts[part]) // 4 * round(ticks)
            continue
        circuit.record(part, variable, **({"dt": round(ticks) * circuit.dt} if ticks > 1.5 else {}))
        units += len(circuit.parts[part]) + 1
    recorded.check_size(units * STEP_SECONDS / (ticks * float(circuit.dt)))


class Recorder:
    """Trains agents stretch by stretch, and gathers what is `recorded`."""

    def __init__(self, recorded: Recorded, agents: Any, count: int) -> None:
        self.recorded, self.agents = recorded, agents
        self.parts: list[dict[str, list[np.ndarray]]] = [defaultdict(list) for _ in range(count)]

    def train(self, conditions: list[Conditions], progress: Progress) -> list[Experience]:
        wanted = [self.recorded.covers(own) for own in conditions]
        monitors = {name: name.replace(".", "_") for name in self.recorded.names}
        ensemble = getattr(self.agents, "ensemble", None)
        if ensemble is None:
            self.agents.trace = any(wanted)
        else:
            ensemble.mute([] if any(wanted) else monitors.values())
        experiences: list[Experience] = self.agents.train(conditions, progress)
        for name, monitor in monitors.items() if any(wanted) else ():
            records = ensemble.recording(monitor) if ensemble else None
            for agent in np.flatnonzero(wanted):
                own, steps = self.parts[agent], experiences[agent].steps
                assert steps is not None
                if name.endswith(".spikes") and records is not None:
                    own[name].append(np.column_stack([records[agent]["t"], records[agent]["i"]]))
                    continue
                if records is None:
                    samples = np.column_stack([getattr(steps, TABULAR[name])])
                    time, episode = (
                        sum(map(len, own[name])) + np.arange(len(samples)),
                        steps.episode,
                    )
                else:
                    samples, time = records[agent][name.split(".")[1]], records[agent]["t"]
                    at = np.searchsorted(np.asarray(steps.time), time).clip(
                        max=len(steps.episode) - 1
                    )
                    episode = steps.episode[at] - steps.episode[:1]
                own[name].append(samples.astype(float))
                if name == next(n for n in self.recorded.names if not n.endswith(".spikes")):
                    own["time"].append(time.astype(float))
                    own["episode"].append(episode + conditions[agent].first + 1.0)
        return experiences

    def arrays(self) -> Arrays:
        """Return each variable with shape (agent, sample, unit), filled up with NaN."""
        shapes = {name: parts[0][:0] for own in self.parts for name, parts in own.items()}
        return {
            name: padded([np.concatenate([empty, *own[name]]) for own in self.parts], np.nan)
            for name, empty in shapes.items()
        }


def as_dataset(batches: list[Arrays]) -> "xarray.Dataset":
    """Join the batches' records. `time` is in seconds or, for the tabular model, in steps."""
    import xarray

    shapes = {
        name: array[0, :0] for batch in batches for name, array in batch.items() if name != "agent"
    }
    joined = {
        name: padded(
            [row for b in batches for row in b.get(name, [empty] * len(b["agent"]))], np.nan
        )
        for name, empty in shapes.items()
    }
    axes = ("agent", "sample")
    coordinates = {name: (axes, joined.pop(name)) for name in ("time", "episode") if name in joined}

    def dimensions(name: str) -> tuple[str, ...]:
        part, variable = name.split(".")
        return (
            ("agent", f"{part}_spike", "time_and_cell")
            if variable == "spikes"
            else (*axes, f"{part}_unit")
        )

    variables = {name: (dimensions(name), array) for name, array in joined.items()}
    return xarray.Dataset(
        variables,
        coordinates | {"agent": np.concatenate([b["agent"] for b in batches])},
        {"format": 1},
    )


def as_netcdf(dataset: "xarray.Dataset") -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        dataset.to_netcdf(path := Path(folder, "recordings.nc"), engine="h5netcdf")
        return path.read_bytes()
