"""Signals around events, from ventral to dorsal: means, with heat maps or rasters of the trials."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from striosome.worlds import Floats, Ints

from .style import COLOURS, styled

DASHES = ("solid", (0, (3, 1.2)), (0, (1, 1)), "dashdot")  # for the kinds of event in one panel
MOST_RASTER_TRIALS = 100  # of each label; more would hide each other's spikes


@dataclass(frozen=True)
class Trials:
    """A signal around some events.

    `table` has each trial's `agent`, `event` and `label`, and whether it is `averaged`.
    A raster has the trial, the site and the time of each spike of one cell at each site.
    """

    table: pd.DataFrame
    time: Floats
    values: Floats  # (trial, time, site)
    raster: tuple[Ints, Ints, Floats] | None = None


@styled
def draw_aligned(
    columns: Mapping[str, Trials | None], sites: Sequence[str], quantity: str, unit: str, title: str
) -> Figure:
    """Draw a row for each site, with the means around each event and then the single trials.

    `unit` is that of time. An event that never came is None, and gets empty panels.
    """
    present = [trials for trials in columns.values() if trials]
    labels = list(dict.fromkeys(label for trials in present for label in trials.table.label))
    colours = dict(zip(labels, COLOURS, strict=False))
    figure = Figure(figsize=(max(7.2, 3.6 * len(columns)), 1.3 + 1.3 * len(sites)))
    figure.set_layout_engine("constrained")
    grid = figure.subplots(len(sites), 2 * len(columns), sharex=True, squeeze=False)
    means, singles = np.hsplit(grid, 2)
    for axes in means.flat[1:]:
        axes.sharey(means[0, 0])
    shades = _shades(present)
    image = None
    dashes: dict[str, Any] = {}
    for column, (name, trials) in enumerate(columns.items()):
        for axes in (means[-1, column], singles[-1, column]):
            axes.set_xlabel(f"from {name.partition('+')[0]} ({unit})")
        if trials is None:
            means[0, column].set_title(f"no {name}")
            for axes in singles[:, column]:
                axes.set_yticks([])
            continue
        kinds = [kind for kind in name.split("+") if kind in set(trials.table.event)]
        own_dashes = dict(zip(kinds or trials.table.event.unique(), DASHES * 2, strict=False))
        dashes |= own_dashes if len(own_dashes) > 1 else {}
        shown = _single_trials(trials, labels, list(own_dashes))
        for row in range(len(sites)):
            _draw_means(means[row, column], trials, row, colours, own_dashes)
            if trials.raster:
                _draw_raster(singles[row, column], trials, row, shown, colours)
            else:
                values = trials.values[shown.index, :, row]
                image = singles[row, column].imshow(
                    values, "RdBu_r", shades, aspect="auto", extent=_extent(trials.time, len(shown))
                )
            _mark_groups(singles[row, column], shown, colours)
        means[0, column].set_title("mean ± s.e.")
        singles[0, column].set_title("one cell" if trials.raster else "single trials")
    for axes in grid.flat:
        axes.axvline(0, color="0.4", linewidth=0.5)
        axes.margins(x=0)
    for row, site in enumerate(sites):
        means[row, 0].set_ylabel(f"{site}\n{quantity}".strip())
        singles[row, 0].set_ylabel("trial")
    for axes in means[:, 1:].flat:
        axes.tick_params(labelleft=False)
    if image:
        figure.colorbar(image, ax=singles, label=quantity, aspect=12 * len(sites), pad=0.03)
    keys = [Line2D([], [], color=colour, label=f" {label}") for label, colour in colours.items()]
    keys = keys if len(keys) > 1 else []
    keys += [Line2D([], [], color="k", linestyle=dash, label=kind) for kind, dash in dashes.items()]
    if keys:
        widest = max(len(str(key.get_label())) for key in keys)
        figure.legend(handles=keys, loc="outside lower center", ncols=max(110 // (widest + 8), 1))
    figure.suptitle(title, fontsize=8.5)
    return figure


def _shades(columns: list[Trials]) -> CenteredNorm:
    """Return one scale for all heat maps, which is white at the usual value."""
    values = np.concatenate([trials.values.ravel() for trials in columns] or [np.zeros(1)])
    values = values[np.isfinite(values)]
    if not len(values):
        return CenteredNorm(0, 1)
    centre = float(np.median(values))
    return CenteredNorm(centre, float(np.abs(values - centre).max()) or 1)


def _extent(time: Floats, trials: int) -> tuple[float, float, float, float]:
    half = (time[1] - time[0]) / 2 if len(time) > 1 else 0.5
    return time[0] - half, time[-1] + half, trials + 0.5, 0.5


def _single_trials(trials: Trials, labels: list[str], kinds: list[str]) -> pd.DataFrame:
    """Return the first agent's trials of each label, by label, then by event, then in time."""
    table = trials.table
    table = table[table.agent == table.groupby("label").agent.transform("first")]
    if trials.raster:
        table = table.groupby("label").tail(MOST_RASTER_TRIALS)
    return table.iloc[np.lexsort([table.event.map(kinds.index), table.label.map(labels.index)])]


def _draw_means(
    axes: Axes, trials: Trials, site: int, colours: Mapping[str, str], dashes: Mapping[str, Any]
) -> None:
    """Draw the mean of the agents' means with its standard error; of one agent, that of its trials."""
    table = trials.table[trials.table.averaged]
    for (label, kind), rows in table.groupby(["label", "event"], sort=False):
        samples = pd.DataFrame(trials.values[rows.index, :, site])
        if rows.agent.nunique() > 1:
            samples = samples.groupby(rows.agent.to_numpy()).mean()
        mean = samples.mean()
        half = samples.sem().fillna(0)
        colour = colours[str(label)]
        style = {
            "linestyle": dashes[str(kind)],
            "drawstyle": "steps-mid" if trials.raster else None,
        }
        axes.plot(trials.time, mean, color=colour, linewidth=1.1, **style)
        axes.fill_between(trials.time, mean - half, mean + half, color=colour, alpha=0.2, lw=0)


def _draw_raster(
    axes: Axes, trials: Trials, site: int, shown: pd.DataFrame, colours: Mapping[str, str]
) -> None:
    assert trials.raster is not None
    trial, sites, time = trials.raster
    row = shown.index.get_indexer(pd.Index(trial))
    for label, colour in colours.items():
        own = (row >= 0) & (sites == site) & (trials.table.label.to_numpy()[trial] == label)
        axes.plot(time[own], row[own] + 1, ".", color=colour, ms=1.6, mew=0, rasterized=True)
    axes.set_ylim(len(shown) + 0.5, 0.5)


def _mark_groups(axes: Axes, shown: pd.DataFrame, colours: Mapping[str, str]) -> None:
    """Rule off each label and event, and put the label's colour beside its trials."""
    first = 0.5
    for (label, _), rows in shown.groupby(["label", "event"], sort=False):
        if first > 1:
            axes.axhline(first, color="0.3", linewidth=0.4)
        axes.plot(
            [1.02, 1.02],
            [first, first + len(rows)],
            color=colours[str(label)],
            linewidth=2.5,
            solid_capstyle="butt",
            transform=axes.get_yaxis_transform(),
            clip_on=False,
            scalex=False,
            scaley=False,
        )
        first += len(rows)
    axes.set_yticks(sorted({1, len(shown)}))
