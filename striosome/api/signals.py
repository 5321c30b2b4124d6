"""`Signals`: a run's recordings with its events, in the form in which labs analyse theirs."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from striosome.agents.events import EVENTS
from striosome.agents.probes import full_name
from striosome.errors import InputError, choices
from striosome.io.annotations import checked
from striosome.io.arguments import positive

from . import alignment

if TYPE_CHECKING:
    import xarray

WINDOW = (-0.3, 1.0)
BIN_WIDTH = 0.02


def event_names(text: str) -> list[str]:
    """Return the kinds of event in a text such as "outcome+omission"."""
    names = [name.strip() for name in text.split("+")]
    for name in names:
        if name not in EVENTS:
            raise InputError(f"There is no event '{name}'. Use {', '.join(EVENTS)}.")
    return names


@dataclass(frozen=True, repr=False)
class Signals:
    """What `learn` recorded, and what happened meanwhile. See `docs/recording.md`.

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
        spans = self.events.groupby("agent").time.agg(["min", "max"])
        width = positive("bin_width", bin_width)
        return alignment.binned_spikes(self.recordings, name, rows, window, width, spans)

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

    def _recorded(self, name: str) -> str:
        known = [str(each) for each in self.recordings.data_vars]
        if full_name(name) not in known:
            raise InputError(f"'{name}' was not recorded. Use {choices(name, known)}.")
        return full_name(name)

    def _rows(self, events: str | pd.DataFrame) -> pd.DataFrame:
        if isinstance(events, str):
            rows = self.events[self.events.event.isin(event_names(events))]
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
        models = self.recordings.model.sel(agent=rows.agent.unique()).values
        if len(set(models == "tabular")) > 1:
            raise InputError(
                "The tabular model counts steps, and a circuit seconds. Give the events of one."
            )
        return rows


def _check_window(window: tuple[float, float]) -> None:
    if not (np.isfinite(window).all() and window[0] < window[1]):
        raise InputError(f"window takes a start and a later end, as in {WINDOW}, not {window}.")
