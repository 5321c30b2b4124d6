"""Drug seeking against discounting and the level in control: the design of Figs. 4 and 5."""

import pandas as pd
from matplotlib.figure import Figure

from striosome.figures.style import grouped_bars, panels
from striosome.figures.worlds import draw_task
from striosome.tasks import load_task, tabulate

from .checks import Finding, Setup, Tables
from .spiral_protocol import draw_values, legend_below, share_checks, study, value_checks

GAMMAS, LEVELS = (1.0, 0.8, 0.6), (2, 1, 0)


def run_sweep(setup: Setup, task: str) -> Finding:
    cells = {f"γ = {g:g}, control {n}": {"gamma": g, "control": n} for g in GAMMAS for n in LEVELS}
    found = study(setup, tabulate(load_task(task)), cells)
    # Under lower control the food is visited too seldom for its values to converge.
    converged = found.values[found.values.control == LEVELS[0]]
    checks = [*found.checks, *share_checks(found.agents), *value_checks(converged)]
    return Finding({"agents": found.agents, "values": converged}, checks)


def mean_shares(agents: pd.DataFrame, model: str) -> pd.DataFrame:
    """Return the mean drug share, with a row for each γ and a column for each level."""
    means = agents[agents.model == model].groupby(["gamma", "control"]).drug_share.mean()
    return means.unstack().reindex(index=GAMMAS, columns=LEVELS)


def draw_sweep(tables: Tables, task: str) -> Figure:
    figure, axes = panels("tttttt;aabbcc;defghi", 5.6, height_ratios=[0.6, 1.2, 1])
    draw_task(axes["t"], load_task(task))
    agents, values = tables["agents"], tables["values"]
    for gamma, share, pair in zip(GAMMAS, "abc", ("de", "fg", "hi"), strict=True):
        grouped_bars(axes[share], agents[agents.gamma == gamma], "control", "drug_share")
        axes[share].set(title=f"γ = {gamma:g}", xlabel="level in control", ylim=(0, 1))
        draw_values(
            [axes[name] for name in pair], values[values.gamma == gamma], f"γ = {gamma:g}, "
        )
        axes[pair[0]].set(ylabel="", ylim=(0, 18))
    axes["a"].set_ylabel("share of episodes ending in the drug")
    axes["d"].set_ylabel("value at the start")
    legend_below(axes["d"])
    return figure
