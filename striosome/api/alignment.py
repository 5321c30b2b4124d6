"""Cuts recordings into trials around events, as for a peri-event histogram."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from striosome.agents.probes import MOST_BYTES
from striosome.errors import InputError
from striosome.worlds import Floats, Ints

if TYPE_CHECKING:
    import xarray

ROUNDING = 1e-7  # seconds: far below a tick, and far above the error of a time

type Window = tuple[float, float]


def aligned_samples(
    variable: xarray.DataArray, events: pd.DataFrame, window: Window
) -> xarray.DataArray:
    """Return a variable around each event, at its own sampling step. Outside the record it is NaN."""
    all_times = variable.time.values
    own_times = all_times[np.isin(variable.agent, events.agent)]
    steps = np.diff(own_times[:, :2], axis=1)
    step = round(float(np.nanmin(steps)), 9) if np.isfinite(steps).any() else 1.0
    lags = _multiples(step, window)
    aligned = _empty(len(events), len(lags), variable.shape[-1])
    for place, rows in _by_agent(variable, events):
        time = all_times[place][np.isfinite(all_times[place])]
        if not len(time):
            continue
        wanted = events.time.to_numpy()[rows, None] + lags
        inside = (wanted > time[0] - ROUNDING) & (wanted < time[-1] + ROUNDING)
        position = np.interp(wanted, time, np.arange(len(time))).round(5)
        earlier = position.astype(int)
        later = np.minimum(earlier + 1, len(time) - 1)
        samples = variable.values[place]
        share = np.where(inside, position - earlier, np.nan)[..., None]
        aligned[rows] = samples[earlier] + share * (samples[later] - samples[earlier])
    return _labelled(aligned, variable, events, lags, variable.attrs)


def aligned_spikes(
    spikes: xarray.DataArray, events: pd.DataFrame, window: Window
) -> tuple[Ints, Ints, Floats]:
    """Return the row of `events`, the cell, and the time from the event, of each spike near one."""
    parts = [(np.zeros(0, int), np.zeros(0, int), np.zeros(0))]
    for place, rows in _by_agent(spikes, events):
        time, cell = spikes.values[place].T
        moments = events.time.to_numpy()[rows]
        first, stop = (np.searchsorted(time, moments + end - ROUNDING) for end in window)
        counts = stop - first
        _check_size(3 * counts.sum())
        trial = np.repeat(np.arange(len(rows)), counts)
        spike = np.arange(counts.sum()) + (stop - np.cumsum(counts))[trial]
        parts.append(
            (rows[trial], cell[spike].astype(int), (time[spike] - moments[trial]).round(9))
        )
    trial, cell, lag = map(np.concatenate, zip(*parts, strict=True))
    return trial, cell, lag


def spike_rates(
    spikes: xarray.DataArray,
    all_events: pd.DataFrame,
    events: pd.DataFrame,
    pool: Ints,
    window: Window,
    bin_width: float,
) -> tuple[Floats, Floats]:
    """Return the middles of bins around each event, and the rates in them, shape (trial, bin, pool).

    `pool` says which cells are averaged, with −1 for none. One bin begins at the event. A bin
    that reaches past the first or the last of an agent's events is NaN.
    """
    edges = _multiples(bin_width, window)
    if len(edges) < 2:
        raise InputError("The window holds no whole bin. Widen it, or lower bin_width.")
    sizes = np.bincount(pool[pool >= 0])
    rates = _empty(len(events), len(edges) - 1, len(sizes))
    trial, cell, lag = aligned_spikes(spikes, events, (edges[0], edges[-1]))
    bins = (np.searchsorted(edges, lag + ROUNDING) - 1).clip(0, len(edges) - 2)
    counted = pool[cell] >= 0
    places = np.ravel_multi_index((trial[counted], bins[counted], pool[cell[counted]]), rates.shape)
    rates[:] = np.bincount(places, minlength=rates.size).reshape(rates.shape) / (bin_width * sizes)

    spans = all_events.groupby("agent").time.agg(["min", "max"]).reindex(events.agent)
    first, last = spans.to_numpy(float).T[..., None]
    times = events.time.to_numpy()[:, None] + edges
    rates[(times[:, :-1] < first - ROUNDING) | (times[:, 1:] > last + ROUNDING)] = np.nan
    return (edges[:-1] + bin_width / 2).round(9), rates


def binned_spikes(
    recordings: xarray.Dataset,
    name: str,
    all_events: pd.DataFrame,
    events: pd.DataFrame,
    window: Window,
    bin_width: float,
) -> xarray.DataArray:
    """Return each cell's rate in bins around each event."""
    cells = np.arange(len(unit_table(recordings, name)))
    middles, rates = spike_rates(recordings[name], all_events, events, cells, window, bin_width)
    return _labelled(rates, recordings, events, middles, {"units": "Hz"}, name)


def counts_steps(recordings: xarray.Dataset, events: pd.DataFrame) -> set[bool]:
    """Return, for the agents of some events, whether time is in the tabular model's steps."""
    if "model" not in recordings.coords:  # the first release did not say
        return {False}
    return set((recordings.model.sel(agent=events.agent.unique()) == "tabular").values.tolist())


def unit_table(recordings: xarray.Dataset | xarray.DataArray, name: str) -> pd.DataFrame:
    """Return a row for each unit of a recorded part, with its labels, such as `level`."""
    part = name.partition(".")[0]
    labels = {
        str(label).removeprefix(f"{part}_"): coordinate.values
        for label, coordinate in recordings.coords.items()
        if coordinate.dims == (f"{part}_unit",)
    }
    if f"{part}_unit" in recordings.sizes:
        count = recordings.sizes[f"{part}_unit"]
    else:  # cells without labels are known only by their spikes
        count = int(np.nanmax(recordings[name].values[..., 1], initial=-1)) + 1
    return pd.DataFrame(labels, index=range(count))


def _by_agent(variable: xarray.DataArray, events: pd.DataFrame) -> list[tuple[int, Ints]]:
    """Return each agent's place in the recording, with the positions of its events."""
    places = {agent: place for place, agent in enumerate(variable.agent.values.tolist())}
    return [
        (places[agent], np.asarray(rows)) for agent, rows in events.groupby("agent").indices.items()
    ]


def _multiples(step: float, window: Window) -> Floats:
    first, last = np.ceil((window[0] - ROUNDING) / step), np.floor((window[1] + ROUNDING) / step)
    _check_size(last - first)
    return (np.arange(first, last + 1) * step).round(9) + 0.0


def _check_size(values: float) -> None:
    if 8 * values > MOST_BYTES:
        raise InputError(
            f"Those trials would take {8 * values / 1e9:.1f} GB; the limit is "
            f"{MOST_BYTES / 1e9:g} GB. Use fewer events, or a shorter window."
        )


def _empty(*shape: int) -> Floats:
    _check_size(float(np.prod(shape, dtype=float)))
    return np.full(shape, np.nan)


def _labelled(
    values: Floats,
    source: xarray.Dataset | xarray.DataArray,
    events: pd.DataFrame,
    lags: Floats,
    attributes: dict[str, str],
    name: str = "",
) -> xarray.DataArray:
    import xarray

    name = name or str(source.name)
    part = name.partition(".")[0]
    trials = events.rename(columns={"time": "event_time"})
    coordinates = {str(label): ("trial", column.to_numpy()) for label, column in trials.items()}
    for label, column in unit_table(source, name).items():
        coordinates[f"{part}_{label}"] = (f"{part}_unit", column.to_numpy())
    coordinates["time"] = ("time", lags)
    return xarray.DataArray(
        values, coordinates, ("trial", "time", f"{part}_unit"), name, attributes
    )
