"""The figure of `fit_learning`: the comparison, what is identified, predictions and recovery."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .style import COLOURS, styled

MOST_OPTIONS = 6
ROW_HEIGHT = 0.115  # inches for each parameter


@styled
def draw_learning_fit(tables: Mapping[str, pd.DataFrame]) -> Figure:
    population, contrasts = tables["population"], tables["contrasts"]
    rows = {"comparison": 1.7} if tables["comparison"].nll.notna().any() else {}
    if "predictive" in tables:
        rows["predictive"] = 2.1
    rows["parameters"] = 1.1 + ROW_HEIGHT * len(population)
    figure = Figure(figsize=(7.2, sum(rows.values())), layout="constrained")
    parts = figure.subfigures(len(rows), 1, height_ratios=list(rows.values()), squeeze=False)
    strips = dict(zip(rows, parts[:, 0], strict=True))

    if "comparison" in strips:
        confused = len(tables.get("confusion", ())) > 1
        axes = strips["comparison"].subplots(1, 1 + confused, squeeze=False)[0]
        _comparison(axes[0], tables["comparison"])
        if confused:
            _confusion(axes[1], tables["confusion"])
    if "predictive" in strips:
        _predictive(strips["predictive"].subplots(1, 3), tables["predictive"])
    count = 1 + bool(len(contrasts)) + ("recovery" in tables)
    axes = strips["parameters"].subplots(1, count, sharey=True, squeeze=False)[0]
    _identification(axes[0], population)
    if len(contrasts):
        _contrasts(axes[1], contrasts, list(population.parameter))
    if "recovery" in tables:
        _recovery(axes[-1], tables["recovery"])
    return figure


def _comparison(axes: Axes, comparison: pd.DataFrame) -> None:
    places = np.arange(len(comparison))
    errors = comparison.standard_error.fillna(0)
    axes.errorbar(comparison.nll, places, xerr=errors, fmt="o", color=COLOURS[6], linewidth=1)
    axes.plot(comparison.nll.iloc[0], 0, "o", color=COLOURS[0], zorder=3)
    axes.axvline(comparison.nll.iloc[0], color=COLOURS[0], linewidth=0.6)
    axes.set_yticks(places, comparison.model)
    axes.set(
        title="Held-out choices (lower is better)",
        xlabel="nats a choice, ± the paired standard error",
        ylim=(len(places) - 0.5, -0.5),
    )


def _confusion(axes: Axes, confusion: pd.DataFrame) -> None:
    models = list(dict.fromkeys(confusion.simulated))
    nll = confusion.pivot(index="simulated", columns="fitted", values="nll").loc[models, models]
    behind = nll.sub(nll.min(axis=1), axis=0).to_numpy()
    axes.imshow(behind, cmap="Blues_r", vmin=-0.03, vmax=0.03, aspect="auto")
    for (row, column), value in np.ndenumerate(behind):
        axes.text(column, row, f"{1000 * value:.0f}", ha="center", va="center", fontsize=6)
    numbers = range(1, len(models) + 1)
    axes.set_yticks(range(len(models)), [f"{m} {n}" for n, m in zip(numbers, models, strict=True)])
    axes.set_xticks(range(len(models)), map(str, numbers))
    axes.set(title="Millinats behind the best", xlabel="fitted model", ylabel="simulated")


def _predictive(three: np.ndarray, predictive: pd.DataFrame) -> None:
    labels = {
        "share": ("Observed (dots) and predicted", "tenth of the trials", "share of first choices"),
        "stay": ("Staying", "the trial before", "share that repeat it"),
        "repeat": ("How long a result counts", "trials back", "share that repeat it"),
    }
    for axes, (measure, (title, x, y)) in zip(three, labels.items(), strict=True):
        rows = predictive[predictive.measure == measure]
        totals = rows.groupby("series", sort=False)["observed"].sum()
        shown = totals.index[totals.index.isin(totals[totals > 0].nlargest(MOST_OPTIONS).index)]
        for colour, name in zip(COLOURS, shown, strict=False):
            series = rows[rows.series == name]
            at = series["at"].tolist()
            axes.fill_between(at, series.low, series.high, color=colour, alpha=0.25, linewidth=0)
            axes.plot(at, series.predicted, color=colour, linewidth=0.8)
            axes.plot(at, series.observed, "o", color=colour, markersize=3, label=f" {name}")
        axes.set(title=title, xlabel=x, ylabel=y)
        axes.margins(x=0.1, y=0.25)
        if measure != "stay":
            axes.locator_params(axis="x", integer=True)
        if len(shown) > 1:
            axes.legend(
                ncols=4, columnspacing=0.4, handletextpad=0, loc="upper center", borderpad=0
            )


def _identification(axes: Axes, population: pd.DataFrame) -> None:
    places = np.arange(len(population))
    axes.barh(places, population.learned, color="#cccccc", label="of the mean")
    axes.barh(places, population.reliability, 0.4, color=COLOURS[0], label="of each subject")
    axes.set_yticks(places, population.parameter, fontsize=7)
    axes.set(title="What the choices identify", xlim=(0, 1), ylim=(len(places) - 0.5, -2))
    axes.set_xlabel("share of the prior's variance removed")
    axes.legend(ncols=2, loc="upper left", borderpad=0, handlelength=1, columnspacing=0.8)


def _contrasts(axes: Axes, contrasts: pd.DataFrame, parameters: list[str]) -> None:
    pairs = list(contrasts.groupby(["column", "level", "versus"], sort=False))[:3]
    for number, ((_, level, versus), rows) in enumerate(pairs):
        places = pd.Index(parameters).get_indexer(rows.parameter)
        ratios = rows.difference / (rows.high - rows.difference)
        colour, label = COLOURS[number], f" {level} − {versus}"
        axes.plot(ratios, places, "o", color=colour, markersize=2.5, label=label)
        differs = rows.differs.to_numpy(bool)
        axes.plot(
            ratios[differs], places[differs], "o", color=colour, fillstyle="none", markersize=6
        )
    axes.axvspan(-1, 1, color="#eeeeee", zorder=0)
    axes.set(title="Contrasts (ringed if they differ)")
    axes.set_xlabel("difference / half its 90% interval")
    axes.legend(
        loc="upper center", bbox_to_anchor=(0.5, -0.3 / (0.2 + ROW_HEIGHT * len(parameters)))
    )


def _recovery(axes: Axes, recovery: pd.DataFrame) -> None:
    own = recovery[recovery.model == recovery.model.iloc[0]]
    places = np.arange(len(own))
    axes.axvline(own.nominal.iloc[0], color=COLOURS[1], linewidth=0.6)
    axes.plot(own.correlation, places, "o", color=COLOURS[0], markersize=3, label="correlation")
    axes.plot(own.coverage, places, "s", color=COLOURS[1], markersize=3, label="coverage")
    axes.set(title="Recovery", xlabel="against simulated truth")
    axes.legend(ncols=2, loc="upper left", borderpad=0, handletextpad=0, columnspacing=0.4)
