"""The whole story in four rooms: discovered levels, learned gains, a planner and habits."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from striosome import discover, load_task
from striosome.figures.planning import draw_clusters
from striosome.figures.style import grouped_bars, panels
from striosome.figures.worlds import draw_task

from .checks import Control, Finding, Setup, Tables, at_least, at_most
from .drug_seeking import LEAST_RISE, NO_BIAS, NO_LEARNING, in_words
from .spiral_panels import legend_below
from .spiral_protocol import control_study, share_checks, study

TITLE = "One animal in a maze"
CLAIM = (
    "The planner prefers food, and each level down seeks the drug more, "
    "with rooms found by replay and gains learned by OFC."
)
NOTE = (
    "Neither paper has this experiment. The planner, too, takes the drug more often as "
    "discounting shrinks the punishment and the stakes."
)
GAMMAS, CONTROLS, EPISODES = (1.0, 0.6), ("planner", 2, 1, 0), 300
UNPUNISHED = "no punishment"


def mean_shares(agents: pd.DataFrame) -> pd.DataFrame:
    """Return the mean drug share, with a row for each γ and a column for each controller."""
    means = agents.groupby(["gamma", "control"], sort=False).drug_share.mean()
    return means.unstack().reindex(index=GAMMAS, columns=CONTROLS)


def run(setup: Setup) -> Finding:
    task = load_task("maze").changed(gains="ofc", episodes=EPISODES)
    discovery = discover(task.world, clusters=4, seed=setup.seed, **setup.options(setup.model))
    rooms = discovery.hierarchy
    cells = {
        f"γ = {gamma:g}, control {control}": {"gamma": gamma, "control": control}
        for gamma in GAMMAS
        for control in CONTROLS
    }
    found = study(setup, task, cells, rooms)
    harmless = [outcome.model_copy(update={"punishment": 0}) for outcome in task.outcome]
    changes: dict[str, dict[str, object]] = {
        NO_BIAS: {"drug_bias": 0},
        NO_LEARNING: {"learning_rate": 0},
        UNPUNISHED: {"outcome": harmless},
    }
    controls = {
        name: control_study(name, setup, task.changed(**settings), cells, rooms)
        for name, settings in changes.items()
    }
    planned = found.agents.control == "planner"
    checks = [
        *found.checks,
        *share_checks(found.agents[~planned], controls[NO_BIAS]),
        *share_checks(found.agents[planned], controls[UNPUNISHED]),
    ]

    def planner(shares: pd.DataFrame) -> float:
        return shares["planner"][1.0]

    def rise(shares: pd.DataFrame) -> float:
        return np.diff(shares, axis=1).min()

    def habit(shares: pd.DataFrame) -> float:
        return shares[0].min()

    def under(name: str, measure: Callable[[pd.DataFrame], float]) -> Control:
        return Control(name, measure(mean_shares(controls[name].agents)))

    for model in setup.compared:
        shares = mean_shares(found.agents[found.agents.model == model])
        claim = "The planner's drug share at γ = 1"
        checks.append(at_most(claim, model, 0.4, planner(shares), under(UNPUNISHED, planner)))
        claim = "Smallest rise from the planner to level 2, and from each level to the one below"
        checks.append(at_least(claim, model, LEAST_RISE, rise(shares), under(NO_BIAS, rise)))
        claim = "Level 0's smallest drug share"
        checks.append(at_least(claim, model, 0.75, habit(shares), under(NO_LEARNING, habit)))
    note = (
        f"At γ = 1 the {setup.model} model's shares are {in_words(shares.loc[1.0])}, "
        "from the planner down to level 0."
    )
    clusters = pd.DataFrame({"state": task.world.states, "cluster": rooms.labels[1]})
    return Finding({"agents": found.agents, "clusters": clusters}, checks, note)


def draw(tables: Tables) -> Figure:
    figure, axes = panels("tab", 2.9)
    task = load_task("maze")
    draw_task(axes["t"], task)
    draw_clusters(axes["t"], task.world, tables["clusters"].cluster.to_numpy())
    for name, gamma in zip("ab", GAMMAS, strict=True):
        rows = tables["agents"][tables["agents"].gamma == gamma]
        grouped_bars(axes[name], rows.astype({"control": str}), "control", "drug_share")
        axes[name].axhline(0.5, color="black", linewidth=0.6, linestyle=":")
        axes[name].set(title=f"γ = {gamma:g}", xlabel="in control", ylim=(0, 1))
    axes["a"].set_ylabel("share of episodes ending in the drug")
    legend_below(axes["a"])
    return figure
