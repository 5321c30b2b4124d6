"""The figure of `learn`."""

import pandas as pd
from matplotlib.figure import Figure

from striosome.tasks import Ints, Task

from .planning import draw_clusters
from .style import band, grouped_bars, panels, styled
from .worlds import draw_task

MOST_CELLS = 12  # of a sweep that get bars of their own


@styled
def draw_learning(
    task: Task,
    labels: Ints | None,
    tables: dict[str, pd.DataFrame],
    swept: tuple[str, ...],
) -> Figure:
    agents, values, phases, curves = (tables[n] for n in ("agents", "values", "phases", "curves"))
    flat = task.world.name.startswith("corridor:")
    figure, axes = panels(
        "tt;vc;ss" if swept else "tt;vc",
        (1.2 if flat else 2.8) + (4.6 if swept else 2.3),
        height_ratios=[0.5 if flat else 1.3, 1, 1][: 3 if swept else 2],
    )
    draw_task(axes["t"], task)
    if labels is not None and len(labels) > 1:
        draw_clusters(axes["t"], task.world, labels[-1])
    figure.supxlabel("Bars and bands: 95% intervals over seeds", fontsize=7, color="#555555")
    sound = agents[agents.fault == ""]
    if sound.empty:
        axes["v"].set_title("Every agent had a fault: see agents.csv")
        return figure

    # Values and curves of different settings are never averaged: the first setting is shown.
    first = sound[(sound[list(swept)] == sound[list(swept)].iloc[0]).all(axis=1)]
    setting = ", ".join(f"{name} {first[name].iloc[0]}" for name in swept)
    at_start = values[values.agent.isin(first.agent) & (values.state == task.start)]
    grouped_bars(
        axes["v"],
        at_start.sort_values("level", ascending=False, kind="stable"),
        "level",
        "value",
        "option",
    )
    axes["v"].set(
        title=f"Final values of the start state\n{setting}".strip(), xlabel="level", ylabel="value"
    )
    shares = {f"share_{outcome.name}": outcome.name for outcome in task.outcome}
    for column, name in shares.items():
        band(axes["c"], curves[curves.agent.isin(first.agent)], "episode", column, label=f" {name}")
    for end in phases[phases.agent == first.agent.iloc[0]].episodes.cumsum().iloc[:-1]:
        axes["c"].axvline(end, color="#777777", linewidth=0.6, linestyle=":")
    axes["c"].set(
        title=f"Outcomes while learning\n{setting}".strip(),
        xlabel="episode",
        ylabel="share",
        ylim=(0, 1),
    )
    axes["c"].legend(loc="upper left", bbox_to_anchor=(1, 1))

    if swept:
        drug = any(outcome.drug for outcome in task.outcome)
        column, name = ("drug_share", "drug") if drug else next(iter(shares.items()))
        rest = sound[list(swept[1:])].astype(str).agg(", ".join, axis=1) if swept[1:] else ""
        cells = sound.assign(rest=rest)
        if cells[swept[0]].nunique() <= MOST_CELLS:
            grouped_bars(axes["s"], cells, swept[0], column, "rest")
        else:
            for label, cell in cells.groupby("rest", sort=False):
                band(axes["s"], cell, swept[0], column, label=f" {label}")
        axes["s"].set(xlabel=swept[0], ylabel=f"share of episodes ending in {name}", ylim=(0, 1))
        if swept[1:] and cells.rest.nunique() <= MOST_CELLS:
            axes["s"].legend(title=", ".join(swept[1:]), loc="upper left", bbox_to_anchor=(1, 1))
    return figure


@styled
def draw_predictions(predictions: pd.DataFrame, swept: tuple[str, ...]) -> Figure:
    """Draw each person's predicted drug seeking against their γ, and the means of the groups."""
    figure, axes = panels("ab", 3.2)
    others = [name for name in swept if name not in ("group", "control")]
    first = predictions[(predictions[others] == predictions[others].iloc[0]).all(axis=1)]
    for control, own in first.groupby("control", sort=False):
        axes["a"].plot(own.gamma, own.drug_share, ".", markersize=3, label=f" {control}")
    setting = ", ".join(
        f"{name} {first[name].iloc[0]}" for name in dict.fromkeys(["drug_bias", *others])
    )
    axes["a"].set(
        xlabel="γ from the person's choices",
        ylabel="predicted drug share",
        ylim=(0, 1.02),
        title=setting,
    )
    axes["a"].legend(title="level in control", markerscale=3)
    grouped_bars(axes["b"], first, "group", "drug_share", "control")
    axes["b"].set(ylim=(0, 1.02), title="Means of the groups")
    return figure
