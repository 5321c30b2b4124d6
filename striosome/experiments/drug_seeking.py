"""Drug seeking against discounting and the level in control: the design of Figs. 4 and 5."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from striosome import load_task
from striosome.figures.style import SHARE, grouped_bars, panels
from striosome.figures.worlds import draw_task

from .checks import Check, Control, Setup, Tables, at_least
from .spiral_panels import draw_values
from .spiral_protocol import control_study, share_checks, study, value_checks, with_closed_form

GAMMAS, LEVELS = (1.0, 0.8, 0.6), (2, 1, 0)
NO_BIAS, NO_LEARNING, NAIVE = "D = 0", "learning off", "eq. 2"
CONTROLS: dict[str, dict[str, object]] = {
    NO_BIAS: {"drug_bias": 0},
    NO_LEARNING: {"learning_rate": 0},
    NAIVE: {"rule": "naive"},
}
MARKERS = {NO_BIAS: "o", NO_LEARNING: "x", NAIVE: "^"}
# The paper calls its rises significant and prints no shares. We ask for one episode in a hundred.
LEAST_RISE = 0.01


@dataclass(frozen=True)
class DrugSweep:
    """`shares` has the `mean_shares` of each model, and of the reference under each control."""

    tables: Tables
    checks: list[Check]
    shares: dict[str, pd.DataFrame]
    naive_values: pd.DataFrame


def run_sweep(setup: Setup, name: str) -> DrugSweep:
    """Run a built-in task at each γ and level in control, and again under each control."""
    task = load_task(name)
    cells = {
        f"γ = {gamma:g}, control {level}": {"gamma": gamma, "control": level}
        for gamma in GAMMAS
        for level in LEVELS
    }
    found = study(setup, task, cells)
    controls = {
        control: control_study(control, setup, task.changed(**settings), cells)
        for control, settings in CONTROLS.items()
    }
    # Under lower control the food is visited too seldom for its values to converge.
    converged = with_closed_form(found.values[found.values.control == LEVELS[0]], task, cells)
    checks = [
        *found.checks,
        *share_checks(found.agents, controls[NO_BIAS]),
        # Without discounting, eq. 2 is eq. 5, and so no control.
        *value_checks(converged[converged.gamma == 1], controls[NO_LEARNING]),
        *value_checks(converged[converged.gamma < 1], controls[NAIVE]),
    ]
    shares = {str(model): mean_shares(found.agents, model) for model in setup.compared}
    controlled = []
    for control in controls.values():
        shares[control.name] = mean_shares(control.agents, "tabular")
        controlled.append(control.agents.assign(condition=control.name))
    tables = {"agents": found.agents, "values": converged, "controls": pd.concat(controlled)}
    return DrugSweep(tables, checks, shares, controls[NAIVE].values)


def rise_down_the_levels(found: DrugSweep, model: str) -> Check:
    """Check that the share rises from each level to the one below, at every γ."""
    rise, unbiased = (np.diff(found.shares[name], axis=1).min() for name in (model, NO_BIAS))
    claim = "Smallest rise from a level to the one below"
    return at_least(claim, model, LEAST_RISE, rise, Control(NO_BIAS, unbiased))


def rise_with_discounting(found: DrugSweep, model: str, level: int) -> Check:
    """Check that the share rises from γ = 1 to 0.6, with `level` in control."""
    rise, unlearned = (
        found.shares[name][level][0.6] - found.shares[name][level][1.0]
        for name in (model, NO_LEARNING)
    )
    claim = f"Rise from γ = 1 to 0.6 at level {level}"
    return at_least(claim, model, LEAST_RISE, rise, Control(NO_LEARNING, unlearned))


def in_words(shares: pd.Series[float], digits: int = 2) -> str:
    """Return the shares as in "0.41, 0.48 and 0.93"."""
    *first, last = (f"{share:.{digits}f}" for share in shares)
    return f"{', '.join(first)} and {last}"


def mean_shares(agents: pd.DataFrame, model: str) -> pd.DataFrame:
    """Return the mean drug share, with a row for each γ and a column for each level."""
    means = agents[agents.model == model].groupby(["gamma", "control"]).drug_share.mean()
    return means.unstack().reindex(index=GAMMAS, columns=LEVELS)


def draw_sweep(tables: Tables, task: str) -> Figure:
    figure, axes = panels("tttttt;aabbcc;defghi", 5.6, height_ratios=[0.6, 1.2, 1])
    draw_task(axes["t"], load_task(task))
    agents, values = tables["agents"], tables["values"]
    for gamma, share, pair in zip(GAMMAS, "abc", ("de", "fg", "hi"), strict=True):
        grouped_bars(
            axes[share], agents[agents.gamma == gamma], "control", "drug_share", bounds=SHARE
        )
        for condition, rows in tables["controls"].groupby("condition", sort=False):
            axes[share].plot(
                mean_shares(rows, "tabular").loc[gamma].to_numpy(),
                MARKERS[str(condition)],
                color="black",
                markerfacecolor="white",
                markeredgewidth=0.8,
                clip_on=False,
                label=f"control: {condition}",
            )
        axes[share].set(title=f"γ = {gamma:g}", xlabel="level in control", ylim=(0, 1))
        draw_values(
            [axes[name] for name in pair], values[values.gamma == gamma], f"γ = {gamma:g}, "
        )
        axes[pair[0]].set(ylabel="", ylim=(0, 18))
    axes["a"].set_ylabel("share of episodes ending in the drug")
    axes["d"].set_ylabel("value at the start")
    markers = axes["a"].get_lines()[-len(CONTROLS) :]
    value_marks, _ = axes["d"].get_legend_handles_labels()
    figure.legend(handles=[*value_marks, *markers], loc="outside lower center", ncols=6)
    return figure
