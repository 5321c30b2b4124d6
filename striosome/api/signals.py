"""`Signals`: a run's recordings with its events, in the form in which labs analyse theirs."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from striosome.agents.events import COLUMNS, EVENTS
from striosome.agents.probes import full_name
from striosome.agents.recording import FORMAT
from striosome.errors import InputError, choices
from striosome.io.annotations import checked
from striosome.io.arguments import listed, positive, whole
from striosome.io.output import FORMULA

from . import alignment, nwb

if TYPE_CHECKING:
    import xarray
    from matplotlib.figure import Figure
    from pynwb import NWBFile

WINDOW = (-0.3, 1.0)
BIN_WIDTH = 0.02
CUE_AND_OUTCOME = ("cue", "outcome+omission+shock")
TEXTS = ("phase", "event", "cue", "state", "option", "outcome")  # of the events' columns


def event_names(text: str) -> list[str]:
    """Return the kinds of event in a text such as "outcome+omission"."""
    names = [name.strip() for name in text.split("+")]
    for name in names:
        if name not in EVENTS:
            raise InputError(f"There is no event '{name}'. Use {', '.join(EVENTS)}.")
    return names


@dataclass(frozen=True, repr=False)
class Signals:
    """What `learn` recorded, and what happened meanwhile. See `docs/signals.md`.

    Attributes
    ----------
    recordings : xarray.Dataset
    events : DataFrame
        A row for each event, with its `agent`, and its `time` on the clock of the recordings.
    """

    recordings: xarray.Dataset
    events: pd.DataFrame

    def __repr__(self) -> str:
        names = ", ".join(map(str, self.recordings.data_vars))
        return (
            f"Signals({names}; {self.recordings.sizes['agent']} agents, {len(self.events)} events)"
        )

    @classmethod
    @checked
    def load(cls, folder: str | os.PathLike[str]) -> Signals:
        """Read `recordings.nc`, and any `events.csv`, from a folder of results."""
        import xarray

        path = Path(folder, "recordings.nc")
        try:
            recordings = xarray.load_dataset(path, engine="h5netcdf")
        except OSError:
            raise InputError(
                f"{path} cannot be read. It is written by a run with --record."
            ) from None
        if recordings.attrs.get("format") != FORMAT:
            raise InputError(f"{path} is not of format {FORMAT}. A later Striosome may read it.")
        return cls(recordings, _read_events(path.with_name("events.csv")))

    @checked
    def align(
        self,
        name: str,
        events: str | pd.DataFrame,
        window: tuple[float, float] = WINDOW,
        *,
        bin_width: float = BIN_WIDTH,
    ) -> xarray.DataArray:
        """Return a recorded variable around each of some events.

        Parameters
        ----------
        name : str
            As in `record`. Spikes become each cell's rate, in bins.
        events : str or DataFrame
            A kind of event, several as in "outcome+omission", or rows with an `agent` and a `time`.
        window : (float, float)
            The seconds from the event at which a trial begins and ends; in the tabular model, steps.
        bin_width : float
            For spikes, in seconds.

        Returns
        -------
        xarray.DataArray
            Shape (trial, time, unit). The events' columns label the trials. What was not recorded
            is NaN.

        Examples
        --------
        >>> from striosome import learn
        >>> run = learn("pavlovian", model="tabular", seeds=1, record="dopamine.error")
        >>> paid = run.events.query("event == 'outcome' and cue == 'CS+'")
        >>> errors = run.signals.align("dopamine.error", paid, (-1, 1))
        >>> errors.sel(dopamine_level=2, time=0).values[:3].round(2)
        array([0.9 , 0.81, 0.73])
        """
        name, rows = self._recorded(name), self._rows(events)
        _check_window(window)
        if not name.endswith(".spikes"):
            return alignment.aligned_samples(self.recordings[name], rows, window)
        width = positive("bin_width", bin_width)
        return alignment.binned_spikes(self.recordings, name, self.events, rows, window, width)

    @checked
    def spike_times(
        self, name: str, events: str | pd.DataFrame, window: tuple[float, float] = WINDOW
    ) -> pd.DataFrame:
        """Return a row for each spike near an event, as for a raster. The arguments are `align`'s.

        It has the `trial`, as in `align`, the `time` from the event, the `cell`, and its labels.
        """
        name, rows = self._recorded(name), self._rows(events)
        _check_window(window)
        if not name.endswith(".spikes"):
            raise InputError(f"'{name}' has no spikes. Use align for it.")
        trial, cell, time = alignment.aligned_spikes(self.recordings[name], rows, window)
        spikes = pd.DataFrame({"trial": trial, "time": time, "cell": cell})
        return spikes.join(alignment.unit_table(self.recordings, name), on="cell")

    @checked
    def plot_aligned(
        self,
        name: str,
        events: str | pd.DataFrame | Sequence[str] = CUE_AND_OUTCOME,
        window: tuple[float, float] = WINDOW,
        *,
        by: str | Sequence[str] | None = None,
        episodes: tuple[int, int] | None = None,
        units: Mapping[str, Any] | None = None,
        bin_width: float = BIN_WIDTH,
    ) -> Figure:
        """Draw a variable around events, in a row for each level from ventral to dorsal.

        Mean traces stand beside heat maps of the trials; for spikes, histograms beside rasters.

        Parameters
        ----------
        name, window, bin_width
            As in `align`.
        events : str, DataFrame or list of str
            As in `align`. Each in a list gets panels of its own.
        by : str or list of str
            The events' columns that tell lines apart. By default anything swept, and the cue or option.
        episodes : (int, int)
            The first and the last in the means. By default all.
        units : dict
            The labels of the units to average at each level, as in `{"option": "press"}`.
        """
        from .aligned_plots import plot

        name = self._recorded(name)
        _check_window(window)
        if isinstance(events, pd.DataFrame):
            kinds = "+".join(map(str, events.event.unique())) if "event" in events else "event"
            columns = {kinds: self._rows(events)}
        else:
            self._rows("+".join(listed(events)))  # of which some kinds may never have come
            columns = {text: self._of_kinds(text) for text in listed(events)}
        if episodes and any("episode" not in rows for rows in columns.values()):
            raise InputError("These events have no episode to choose by.")
        return plot(
            self.recordings,
            self.events,
            name,
            columns,
            window,
            by=None if by is None else listed(by),
            episodes=episodes,
            units=units or {},
            bin_width=positive("bin_width", bin_width),
        )

    @checked
    def to_nwb(self, agent: int = 0, description: str = "A simulation by Striosome.") -> NWBFile:
        """Return one agent's session as a `pynwb.NWBFile`, to add to and to write.

        It has the trials, a table for each kind of event, each variable as a series, and units.
        """
        if whole("agent", agent) not in self.recordings.agent:
            raise InputError(f"Agent {agent} was not recorded.")
        events = self.events[self.events.agent == agent]
        return nwb.nwb_file(self.recordings.sel(agent=agent), events, description)

    def _of_kinds(self, text: str) -> pd.DataFrame:
        return self.events[self.events.event.isin(event_names(text))]

    def _recorded(self, name: str) -> str:
        known = [str(each) for each in self.recordings.data_vars]
        if full_name(name) not in known:
            raise InputError(f"'{name}' was not recorded. Use {choices(name, known)}.")
        return full_name(name)

    def _rows(self, events: str | pd.DataFrame) -> pd.DataFrame:
        if isinstance(events, str):
            rows = self._of_kinds(events)
        elif {"agent", "time"} <= set(events) and pd.api.types.is_numeric_dtype(events.time):
            rows = events
        else:
            raise InputError("A table of events needs an agent, and a time in seconds.")
        if rows.empty:
            present = ", ".join(self.events.event.unique()) or "none"
            raise InputError(f"There are no such events to align to. This run has: {present}.")
        if not np.isfinite(rows.time).all():
            raise InputError("Each event needs a time. Drop the rows that have none.")
        unknown = set(rows.agent) - set(self.recordings.agent.values.tolist())
        if unknown:
            raise InputError(f"Agent {unknown.pop()!r} was not recorded.")
        if len(alignment.counts_steps(self.recordings, rows)) > 1:
            raise InputError(
                "The tabular model counts steps, and a circuit seconds. Give the events of one."
            )
        return rows


def _read_events(path: Path) -> pd.DataFrame:
    if not path.exists():
        return pd.DataFrame(columns=["agent", *COLUMNS])
    try:
        events = pd.read_csv(path, dtype=dict.fromkeys(TEXTS, str), keep_default_na=False)
        for name in TEXTS:  # which may have been kept from running as formulas
            events[name] = events[name].str.replace(f"^'(?={FORMULA.pattern})", "", regex=True)
    except (ValueError, KeyError) as error:
        raise InputError(f"{path} is not as `learn` wrote it: {error}.") from None
    return events


def _check_window(window: tuple[float, float]) -> None:
    if not (np.isfinite(window).all() and window[0] < window[1]):
        raise InputError(f"window takes a start and a later end, as in {WINDOW}, not {window}.")
