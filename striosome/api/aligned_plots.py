"""Sorts and averages aligned trials for their figure."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from striosome.agents.events import COLUMNS
from striosome.agents.photometry import SYMBOL, site_labels
from striosome.errors import InputError, choices
from striosome.figures.aligned import Trials, draw_aligned
from striosome.figures.style import COLOURS
from striosome.worlds import Ints

from . import alignment

if TYPE_CHECKING:
    import xarray


def plot(
    recordings: xarray.Dataset,
    all_events: pd.DataFrame,
    name: str,
    columns: Mapping[str, pd.DataFrame],
    window: alignment.Window,
    *,
    by: Sequence[str] | None,
    episodes: tuple[int, int] | None,
    units: Mapping[str, Any],
    bin_width: float,
) -> Figure:
    """Draw a variable around the events of each of the `columns`. See `Signals.plot_aligned`."""
    site, sites = _sites(alignment.unit_table(recordings, name), units)
    rows = pd.concat(columns.values())
    by = (
        _usual_groups(rows[rows.columns.intersection(all_events.columns)])
        if by is None
        else list(by)
    )
    for label in by:
        if label not in rows:
            raise InputError(f"The events have no '{label}'. Use {choices(label, rows)}.")
    labels = list(dict.fromkeys(_labels(rows.drop_duplicates(by or None).sort_values(by), by)))
    kept = labels[: len(COLOURS)]

    drawn: dict[str, Trials | None] = {}
    for title, events in columns.items():
        first, last = episodes or (-np.inf, np.inf)
        if "+" in title:  # an outcome that comes with a shock is drawn once, as the shock
            events = events.drop_duplicates(["agent", "time"], keep="last")
        table = events.assign(label=_labels(events, by), event=events.get("event", title))
        table["averaged"] = table.episode.between(first, last) if episodes else True
        table = pd.concat([table[table.label == label] for label in kept], ignore_index=True)
        if table.empty:
            drawn[title] = None
        elif name.endswith(".spikes"):
            drawn[title] = _spikes(recordings[name], all_events, table, site, window, bin_width)
        else:
            drawn[title] = _samples(recordings[name], table, site, window)

    symbol = "Hz" if name.endswith(".spikes") else recordings[name].attrs.get("units", "")
    about = [name, *(f"{label} {value}" for label, value in units.items())]
    count = rows.agent.nunique()
    title = f"{', '.join(about)}: means of {count} agent{'s' if count > 1 else ''}"
    if episodes:
        title += f" in episodes {episodes[0]} to {episodes[1]}"
    title += ", and one agent's trials in each group" if count > 1 else ", and its trials"
    if len(labels) > len(kept):
        title += f"\nThe first {len(kept)} of {len(labels)} groups"
    in_steps = True in alignment.counts_steps(recordings, rows)
    quantity = f"{SYMBOL} (%)" if symbol == SYMBOL else symbol
    return draw_aligned(drawn, sites, quantity, "steps" if in_steps else "s", title)


def _usual_groups(rows: pd.DataFrame) -> list[str]:
    """Return a sweep's settings, and then the cue or else the option, if there are colours left."""
    varying = [str(name) for name in rows if rows[name].nunique(dropna=False) > 1]
    swept = [name for name in varying if name not in ("agent", *COLUMNS)]
    for name in ("cue", "option"):
        if name in varying and len(rows[[*swept, name]].drop_duplicates()) <= len(COLOURS):
            return [*swept, name]
    return swept


def _labels(rows: pd.DataFrame, by: Sequence[str]) -> list[str]:
    def word(name: str, value: object) -> str:
        return str(value) if name in ("cue", "option", "event") else f"{name} {value}"

    return [", ".join(map(word, by, row, strict=True)) for row in rows[list(by)].to_numpy(object)]


def _sites(labels: pd.DataFrame, chosen: Mapping[str, Any]) -> tuple[Ints, list[str]]:
    """Return each unit's row in the figure, or −1 if it is not `chosen`, and the rows' names."""
    wanted = np.ones(len(labels), bool)
    for name, value in chosen.items():
        if name not in labels:
            raise InputError(f"The units have no '{name}'. Use {choices(name, labels) or 'none'}.")
        wanted &= labels[name].astype(str).to_numpy() == str(value)
    if not wanted.any():
        raise InputError(f"No unit has {dict(chosen)}.")
    column = next((name for name in ("level", "target_level") if name in labels), None)
    if column is None:
        return np.where(wanted, 0, -1), [""]
    level = labels[column].to_numpy(int)
    shown = np.unique(level[wanted])[::-1]
    places = site_labels(level.max() + 1)["site"]
    names = [f"{places[number]}, level {number}" for number in shown]
    return np.where(wanted, (level[:, None] == shown).argmax(axis=1), -1), names


def _samples(
    variable: xarray.DataArray, table: pd.DataFrame, site: Ints, window: alignment.Window
) -> Trials:
    import xarray

    units = str(variable.dims[-1])
    bare = variable.drop_vars([name for name in variable.coords if variable[name].dims == (units,)])
    means = [bare.isel({units: site == row}).mean(units) for row in range(site.max() + 1)]
    by_site = xarray.concat(means, units, coords="minimal", compat="override").transpose(..., units)
    aligned = alignment.aligned_samples(by_site, table[["agent", "time"]], window)
    scale = 100 if variable.attrs.get("units") == SYMBOL else 1
    return Trials(table, aligned.time.values, scale * aligned.values)


def _spikes(
    spikes: xarray.DataArray,
    all_events: pd.DataFrame,
    table: pd.DataFrame,
    site: Ints,
    window: alignment.Window,
    bin_width: float,
) -> Trials:
    time, rates = alignment.spike_rates(spikes, all_events, table, site, window, bin_width)
    trial, cell, lag = alignment.aligned_spikes(spikes, table, window)
    # The cells of a pool differ in how readily they fire, so the middle one stands for them.
    cells = [np.flatnonzero(site == row) for row in range(site.max() + 1)]
    shown = np.isin(cell, [own[len(own) // 2] for own in cells])
    return Trials(table, time, rates, (trial[shown], site[cell[shown]], lag[shown]))
