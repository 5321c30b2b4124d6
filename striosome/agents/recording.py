"""What probes have recorded, and the labelled Dataset that it becomes."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from striosome.tasks import Labels
from striosome.worlds import Floats, Ints

from .events import COLUMNS, Events

if TYPE_CHECKING:
    import pandas as pd  # which the workers of a sweep need not wait for
    import xarray

FORMAT = 1
SAMPLES = ("agent", "sample")


@dataclass(frozen=True)
class Trace:
    """What was recorded of one agent. `time` is in seconds or, for a tabular model, in steps."""

    time: Floats  # (sample,)
    labels: dict[str, Floats]  # (sample,): first the episode, step or replay, then any others
    samples: dict[str, Floats]  # (sample, unit), by "part.variable"
    spikes: dict[str, Floats]  # (spike, 3): the time, the cell, and the first label
    symbols: dict[str, str] = field(default_factory=dict)  # the SI unit of samples that have one
    events: Events = field(default_factory=dict)  # of a learner

    @property
    def size(self) -> int:
        arrays = [self.time, *self.labels.values(), *self.samples.values(), *self.spikes.values()]
        events = sum(column.nbytes for column in self.events.values()) // 8
        return sum(array.size for array in arrays) + events


@dataclass(frozen=True)
class Recording:
    """The traces of agents that share a circuit.

    `units` has the labels of each recorded part. A label of the samples that is in `names`,
    such as "state", is a position in those names, or −1 for none.
    """

    traces: list[Trace]
    units: dict[str, Labels]
    names: dict[str, np.ndarray]


def joined(pieces: Sequence[Trace]) -> Trace:
    """Return the pieces of one agent's trace, one after the other."""
    if not pieces:
        return Trace(np.zeros(0), {}, {}, {})

    def end_to_end(parts: list[dict[str, Floats]]) -> dict[str, Floats]:
        parts = [part for part in parts if part] or [{}]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    return Trace(
        np.concatenate([piece.time for piece in pieces]),
        end_to_end([piece.labels for piece in pieces]),
        end_to_end([piece.samples for piece in pieces]),
        end_to_end([piece.spikes for piece in pieces]),
        pieces[0].symbols,
        end_to_end([piece.events for piece in pieces]),
    )


def event_table(recordings: Sequence[Recording], agents: pd.DataFrame) -> pd.DataFrame:
    """Return the events of all traces. `agents` is as for `as_dataset`."""
    import pandas as pd

    events = [trace.events for recording in recordings for trace in recording.traces]
    counts = [len(own.get("time", ())) for own in events]
    table = {"agent": np.repeat(agents.agent.to_numpy(), counts)}
    for name in COLUMNS:
        table[name] = np.concatenate([own[name] for own in events if own] or [np.zeros(0)])
    return pd.DataFrame(table).sort_values("agent", kind="stable", ignore_index=True)


def as_dataset(recordings: Sequence[Recording], agents: pd.DataFrame) -> xarray.Dataset:
    """Join recordings. `agents` has a row for each trace, with its `agent` and any other labels.

    Where circuits differ, units with the same labels are lined up. What an agent lacks is NaN.
    """
    import xarray

    traces = [trace for recording in recordings for trace in recording.traces]
    coordinates: dict[str, Any] = {
        str(name): ("agent", np.array(column.tolist())) for name, column in agents.items()
    }
    if any(trace.samples for trace in traces):
        coordinates |= _sample_coordinates(recordings)
    symbols = {name: symbol for trace in traces for name, symbol in trace.symbols.items()}
    variables: dict[str, Any] = {}
    for part in recordings[0].units:
        units, places = _lined_up(recordings, part)
        for label, column in units.items():
            coordinates[f"{part}_{label}"] = (f"{part}_unit", np.array(column.tolist()))
        for name in dict.fromkeys(name for trace in traces for name in trace.samples):
            if name.startswith(f"{part}."):
                samples = _samples(traces, name, places, len(units))
                attributes = {"units": symbols[name]} if name in symbols else {}
                variables[name] = ((*SAMPLES, f"{part}_unit"), samples, attributes)
        if any(f"{part}.spikes" in trace.spikes for trace in traces):
            spikes = _spikes(traces, f"{part}.spikes", places)
            axes = ("agent", f"{part}_spike")
            variables[f"{part}.spikes"] = ((*axes, "time_and_cell"), spikes[..., :2])
            label = next(label for trace in traces for label in trace.labels)
            coordinates[f"{part}_spike_{label}"] = (axes, spikes[..., 2])
    dataset = xarray.Dataset(variables, coordinates, {"format": FORMAT})
    if not agents.agent.is_monotonic_increasing:
        dataset = dataset.sortby("agent")
    return dataset


def _sample_coordinates(recordings: Sequence[Recording]) -> dict[str, Any]:
    traces = [(trace, recording.names) for recording in recordings for trace in recording.traces]
    shape = len(traces), max(len(trace.time) for trace, _ in traces)
    arrays: dict[str, np.ndarray] = {"time": np.full(shape, np.nan)}
    for agent, (trace, names) in enumerate(traces):
        arrays["time"][agent, : len(trace.time)] = trace.time
        for label, values in trace.labels.items():
            if label not in arrays:
                arrays[label] = (
                    np.full(shape, "", object) if label in names else np.full(shape, np.nan)
                )
            if label in names:
                values = np.append(names[label], "").astype(object)[values.astype(int)]
            arrays[label][agent, : len(values)] = values
    return {label: (SAMPLES, array) for label, array in arrays.items()}


def _lined_up(recordings: Sequence[Recording], part: str) -> tuple[pd.DataFrame, list[Ints]]:
    """Return the labels of all circuits' units, and for each trace where its units lie in those."""
    import pandas as pd

    tables = []
    for recording in recordings:
        table = pd.DataFrame(recording.units[part])
        if table.columns.empty:
            table = pd.DataFrame({"repeat": range(_width(recording, part))})
        else:  # such as the cells of one pool
            table["repeat"] = table.groupby(list(table), sort=False).cumcount()
        tables.append(table)
    everyone = pd.concat(sorted(tables, key=len, reverse=True)).drop_duplicates()
    index = pd.MultiIndex.from_frame(everyone)
    places = []
    for recording, table in zip(recordings, tables, strict=True):
        place = index.get_indexer(pd.MultiIndex.from_frame(table))
        places += [place for _ in recording.traces]
    return everyone.drop(columns="repeat"), places


def _width(recording: Recording, part: str) -> int:
    """Return how many units a part has that has no labels."""
    width = 0
    for trace in recording.traces:
        for name, samples in trace.samples.items():
            if name.startswith(f"{part}."):
                width = samples.shape[1]
    return width


def _samples(traces: list[Trace], name: str, places: list[Ints], units: int) -> Floats:
    longest = max(len(trace.time) for trace in traces)
    samples = np.full((len(traces), longest, units), np.nan)
    for target, trace, place in zip(samples, traces, places, strict=True):
        if name in trace.samples:
            target[: len(trace.time), place] = trace.samples[name]
    return samples


def _spikes(traces: list[Trace], name: str, places: list[Ints]) -> Floats:
    trains = [trace.spikes.get(name, np.zeros((0, 3))) for trace in traces]
    spikes = np.full((len(traces), max(map(len, trains)), 3), np.nan)
    for target, train, place in zip(spikes, trains, places, strict=True):
        target[: len(train)] = train
        target[: len(train), 1] = place[train[:, 1].astype(int)]
    return spikes


def as_netcdf(dataset: xarray.Dataset) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "recordings.nc")
        dataset.assign_coords(_as_characters(dataset)).to_netcdf(path, engine="h5netcdf")
        return path.read_bytes()


def _as_characters(dataset: xarray.Dataset) -> Mapping[str, Any]:
    """Return the samples' names at a fixed width, which xarray reads back as text.

    To write each as a string of its own would take longer than the simulation.
    """
    import pandas as pd

    encoded = {}
    for name, coordinate in dataset.coords.items():
        if coordinate.dims == SAMPLES and coordinate.dtype == object:
            positions, names = pd.factorize(coordinate.values.ravel())
            characters = np.array([text.encode() for text in names], "S")[positions]
            encoded[str(name)] = (
                SAMPLES,
                characters.reshape(coordinate.shape),
                {"_Encoding": "utf-8"},
            )
    return encoded
