"""The whole story in four rooms: discovered levels, learned gains, a planner and habits."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from striosome.figures.planning import draw_clusters
from striosome.figures.style import grouped_bars, panels
from striosome.figures.worlds import draw_task
from striosome.replay_clustering import find_hierarchy
from striosome.tasks import load_task, tabulate

from .checks import Finding, Setup, Tables, at_least, at_most
from .spiral_protocol import legend_below, share_checks, study

TITLE = "One animal in a maze"
CLAIM = "The planner prefers food while the habit loops seek the drug, the more so with steeper discounting."
NOTE = (
    "Replay finds the rooms, and OFC learns the spiral's gains. The last part holds only in part: "
    "level 0 is locked on the drug at every γ, and level 1 is indifferent at γ = 1. "
    "The planner, too, takes the drug more often as "
    "discounting shrinks the punishment and the stakes. Neither paper has this experiment."
)
GAMMAS, CONTROLS, EPISODES = (1.0, 0.6), ("planner", 1, 0), 300


def run(setup: Setup) -> Finding:
    task = load_task("maze").changed(gains="ofc", episodes=EPISODES)
    labels = find_hierarchy(task.world, [4], setup.seed, setup.circuit).labels
    cells = {
        f"γ = {g:g}, control {c}": {"gamma": g, "control": c} for g in GAMMAS for c in CONTROLS
    }
    found = study(setup, tabulate(task, labels), cells)
    checks = [*found.checks, *share_checks(found.agents)]
    for model, own in found.agents.groupby("model", sort=False):
        shares = own.groupby(["control", "gamma"], sort=False).drug_share.mean()
        checks += [
            at_most("The planner's largest drug share", str(model), 0.5, shares["planner"].max()),
            at_least(
                "The loops' smallest drug share at γ = 0.6",
                str(model),
                0.5,
                np.min([shares[n][0.6] for n in (1, 0)]),
            ),
            at_least(
                "Level 1 less the planner, at γ = 1",
                str(model),
                0.1,
                shares[1][1.0] - shares["planner"][1.0],
            ),
            at_least(
                "Rise at level 1 from γ = 1 to 0.6", str(model), 0, shares[1][0.6] - shares[1][1.0]
            ),
        ]
    clusters = pd.DataFrame({"state": task.world.states, "cluster": labels[1]})
    return Finding({"agents": found.agents, "clusters": clusters}, checks)


def draw(tables: Tables) -> Figure:
    figure, axes = panels("tab", 2.9)
    task = load_task("maze")
    draw_task(axes["t"], task)
    draw_clusters(axes["t"], task.world, tables["clusters"].cluster.to_numpy())
    for name, gamma in zip("ab", GAMMAS, strict=True):
        own = tables["agents"][tables["agents"].gamma == gamma]
        grouped_bars(axes[name], own.astype({"control": str}), "control", "drug_share")
        axes[name].axhline(0.5, color="black", linewidth=0.6, linestyle=":")
        axes[name].set(title=f"γ = {gamma:g}", xlabel="in control", ylim=(0, 1))
    axes["a"].set_ylabel("share of episodes ending in the drug")
    legend_below(axes["a"])
    return figure
