"""One agent's recordings as an NWB file: its trials, events, time series and units."""

import datetime
import importlib.util
import io
import uuid
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

import striosome
from striosome.agents.photometry import SYMBOL
from striosome.errors import InputError

from .alignment import unit_table

if TYPE_CHECKING:
    import xarray
    from pynwb import NWBFile

TIMED = {
    "cue": "Dopamine begins to answer the state in which an episode starts.",
    "choice": "A premotor unit wins, and its option begins.",
    "outcome": "A reward, or a neutral outcome, is paid.",
    "omission": "An option that can pay a reward ends without one.",
    "shock": "A punishment or a loss is paid.",
}
MEANINGS = {
    "phase": "The phase of the task.",
    "episode": "The episode, counted from 1.",
    "cue": "The state in which the episode started.",
    "state": "The state at the event; within an option, the one in which it was chosen.",
    "option": "The option that was taken.",
    "outcome": "What was paid or omitted, joined by +; at a cue or a choice, what followed.",
    "reward": "The sum of the payments, in the task's units of reward.",
}
SYNTHETIC = "http://purl.obolibrary.org/obo/NCBITaxon_32630"  # NCBI's "synthetic construct"


def check_installed() -> None:
    if importlib.util.find_spec("pynwb") is None:
        raise InputError("NWB needs pynwb. Install it with: pip install 'striosome[nwb]'")


def nwb_file(recording: xarray.Dataset, events: pd.DataFrame, description: str) -> NWBFile:
    """Return the session of one agent, from its part of the recordings and of the events."""
    check_installed()
    import pynwb

    if events.empty:
        raise InputError("NWB needs the events of `learn`, and this recording has none.")
    agent, model = recording.agent.item(), recording.model.item()
    if model == "tabular":
        raise InputError("NWB counts seconds, and the tabular model has none. Use a circuit.")
    swept = [name for name in events if name not in ("agent", "time", "event", *MEANINGS)]
    settings = [f"{name} {value}" for name in swept for value in events[name].head(1)]
    about = ", ".join(dict.fromkeys([f"model {model}", *settings]))
    file = pynwb.NWBFile(
        session_description=f"A simulation of agent {agent}, with {about}.",
        identifier=str(uuid.uuid4()),
        session_start_time=datetime.datetime.now(datetime.UTC),
        experiment_description=description,
        keywords=["simulation", "basal ganglia", "dopamine"],
        was_generated_by=[["striosome", striosome.__version__]],
        subject=pynwb.file.Subject(
            subject_id=f"agent-{agent}",
            description="A simulated circuit, and no animal. NWB asks for an age and a species.",
            species=SYNTHETIC,
            sex="U",
            age="P0D",
        ),
    )
    _add_trials(file, events)
    _add_events(file, events)
    names = [str(name) for name in recording.data_vars]
    _add_series(file, recording, [name for name in names if not name.endswith(".spikes")])
    _add_units(file, recording, [name for name in names if name.endswith(".spikes")])
    return file


def as_bytes(file: NWBFile) -> bytes:
    import h5py
    import pynwb

    with io.BytesIO() as buffer:
        with h5py.File(buffer, "w") as target, pynwb.NWBHDF5IO(file=target, mode="w") as writer:
            writer.write(file)
        return buffer.getvalue()


def _columns(table: pd.DataFrame, meanings: dict[str, str]) -> list[Any]:
    from pynwb.core import VectorData

    columns = []
    for name, meaning in meanings.items():
        numeric = pd.api.types.is_numeric_dtype(table[name])
        values = table[name].to_numpy() if numeric else table[name].tolist()
        columns.append(VectorData(name=name, description=meaning, data=values))
    return columns


def _add_trials(file: NWBFile, events: pd.DataFrame) -> None:
    from pynwb.epoch import TimeIntervals

    trials = events[events.event == "start"].set_index("episode", drop=False)
    meanings = {"start_time": "When the episode began, in seconds.", "stop_time": "When it ended."}
    meanings |= {name: MEANINGS[name] for name in ("phase", "episode", "cue")}
    meanings |= {
        "option": "The episode's first option.",
        "outcome": "All that the episode paid, joined by +.",
        "reward": MEANINGS["reward"],
    }
    firsts = events.groupby(["episode", "event"]).time.first().unstack()
    trials = trials.assign(start_time=firsts.start, stop_time=firsts.end)
    for kind in TIMED:
        if kind in firsts:
            trials[f"{kind}_time"] = firsts[kind]
            meanings[f"{kind}_time"] = f"When the episode's first {kind} came, or NaN."
    file.trials = TimeIntervals(
        name="trials", description="The episodes.", columns=_columns(trials, meanings)
    )


def _add_events(file: NWBFile, events: pd.DataFrame) -> None:
    from pynwb.event import EventsTable, TimestampVectorData

    for kind, description in TIMED.items():
        rows = events[events.event == kind]
        if rows.empty:
            continue
        times = TimestampVectorData(
            name="timestamp", description="In seconds.", data=rows.time.to_numpy()
        )
        meanings = {"event_times": "The timestamp again, where pynapple finds it.", **MEANINGS}
        columns = [times, *_columns(rows.assign(event_times=rows.time), meanings)]
        file.add_events_table(EventsTable(name=kind, description=description, columns=columns))


def _add_series(file: NWBFile, recording: xarray.Dataset, names: list[str]) -> None:
    """Add each variable, and a table of the labels of its columns."""
    from pynwb import H5DataIO, TimeSeries
    from pynwb.core import DynamicTable

    recorded = np.isfinite(recording.time.values) if names else np.zeros(0, bool)
    if not recorded.any():
        return
    time = recording.time.values[recorded].round(9)
    steps = np.unique(np.diff(time).round(8))
    # A phase that needs another circuit restarts its clock's samples, which can leave a gap.
    timing = (
        {"starting_time": time[0], "rate": 1 / steps[0]}
        if len(steps) == 1
        else {"timestamps": time}
    )
    tables = {}
    for name in names:
        part = name.partition(".")[0]
        labels, symbol = unit_table(recording, name), recording[name].attrs.get("units", "1")
        description = f"The simulated {name}, with a column for each unit."
        if not labels.columns.empty:
            description += f" Their labels are in processing/misc/{part}_units."
            meanings = {str(label): f"The unit's {label}." for label in labels}
            tables[part] = DynamicTable(
                name=f"{part}_units",
                description=f"A row for each column of the series of {part}.",
                columns=_columns(labels, meanings),
            )
        series = TimeSeries(
            name=name,
            description=description,
            data=H5DataIO(recording[name].values[recorded], compression="gzip", compression_opts=1),
            unit="dF/F" if symbol == SYMBOL else symbol,
            **timing,
        )
        file.add_acquisition(series)
    if tables:
        module = file.create_processing_module("misc", "What each column of a series stands for.")
        module.add(list(tables.values()))


def _add_units(file: NWBFile, recording: xarray.Dataset, names: list[str]) -> None:
    from pynwb.core import VectorData, VectorIndex
    from pynwb.misc import Units

    tables, trains = [], []
    for name in names:
        time, cell = recording[name].values[np.isfinite(recording[name].values[:, 0])].T
        labels = unit_table(recording, name).assign(population=name.removesuffix("_cells.spikes"))
        tables.append(labels.assign(count=np.bincount(cell.astype(int), minlength=len(labels))))
        trains.append(time[np.argsort(cell, kind="stable")])
    if not sum(map(len, trains)):
        return
    cells = pd.concat(tables, ignore_index=True)
    for label in cells:  # which some populations lack
        cells[label] = cells[label].fillna(
            -1 if pd.api.types.is_numeric_dtype(cells[label]) else ""
        )
    times = VectorData(name="spike_times", description="In seconds.", data=np.concatenate(trains))
    ends = VectorIndex(
        name="spike_times_index", data=cells.pop("count").cumsum().to_numpy(), target=times
    )
    meanings = {str(label): f"The cell's {label}." for label in cells}
    file.units = Units(
        name="units",
        description="Simulated cells.",
        columns=[times, ends, *_columns(cells, meanings)],
        resolution=float(np.diff(np.unique(np.concatenate(trains))).min(initial=1).round(9)),
    )
