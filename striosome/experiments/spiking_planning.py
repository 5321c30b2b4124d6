"""OFC, ACC and the whole planner as pools of spiking cells."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import brian2
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import sparse

import striosome
from striosome.engine import Ensemble
from striosome.figures.planning import draw_clusters, draw_route, mark_ends
from striosome.figures.style import MODEL_COLOURS, MODEL_NAMES, grouped_bars, panels
from striosome.tabular import successor
from striosome.worlds import Bools, Floats, Hierarchy, World, repaired

from . import acc
from .checks import Check, Control, Finding, Setup, Tables, at_least, at_most, disputed, near
from .known_clusters import four_rooms
from .ofc import weight_error
from .rasters import MODELS, draw_raster, spikes
from .spiral_panels import legend_below
from .trips import deliberating, full_rate, monitor, outcomes, pairs_between

TITLE = "Spiking OFC, ACC and planner"
CLAIM = "Spiking OFC and ACC carry the same values and marginals, and the planner still crosses four rooms."
NOTE = (
    "A population code limits the range: ACC runs at β = 10 with three slots, where the rate circuit "
    "carries a million. Values and marginals are averaged over time. Here the rooms and the "
    "successor weights are given, so that only these circuits are tested."
)
BETA, SLOTS = 10, 3


class Rooms(NamedTuple):
    hierarchy: Hierarchy
    weights: list[sparse.csr_array]


def rooms_map() -> Rooms:
    case = four_rooms()
    hierarchy = Hierarchy(case.world, (repaired(case.world.moves, case.truth),))
    return Rooms(hierarchy, successor.hierarchy_weights(hierarchy, 0.95))


def mean_values(
    world: World, weights: sparse.csr_array, goal: int, seed: int, options: Mapping[str, Any]
) -> tuple[Floats, Ensemble]:
    """Return OFC's values over 20 time constants, once settled, and the agent that has them."""
    agent = striosome.planner(
        world,
        world.states[goal + 2],
        world.states[goal],
        clusters=[],
        weights=[weights],
        noise=0,
        **options,
    )
    tau = monitor(agent, "ofc", "r")
    if options["model"] == "spiking":
        for cells in ("ofc_cells", "acc_m_cells"):
            agent.network.add(brian2.SpikeMonitor(agent.network[cells], name=f"{cells}_spikes"))
    running = deliberating(agent, seed, options)
    running.run(100 * tau)
    return running.recording("ofc_r")[0]["r"][80:].mean(axis=0) / full_rate(agent, "ofc"), running


def mean_marginals(seed: int, beta: float, options: Mapping[str, Any]) -> tuple[Floats, Floats]:
    """Return a random graph's exact marginals, and the circuit's over 250 time constants."""
    known = acc.random_map(seed)
    course = acc.settle(known, (beta,), seed, options, SLOTS, wait=300)
    return acc.references(known, beta, SLOTS)[0], course[0, 50:].mean(axis=0)


def correlation(exact: Floats, values: Floats) -> float:
    """Return Pearson's r, and 0 for values that do not vary."""
    return 0.0 if np.ptp(values) == 0 else np.corrcoef(exact, values)[0, 1]


def value_checks(model: str, solved: Floats, values: Floats, inside: Bools) -> list[Check]:
    """Check OFC in the goal's room and beyond it apart, since the room's large values hide the rest."""
    outside, zeroed = ~inside, values * inside
    only_goal = Control(
        "OFC zeroed but for the goal",
        weight_error(np.isclose(solved, 1)[inside].astype(float), solved[inside]),
    )
    name = "OFC zeroed outside the goal's room"
    size = near(
        "Beyond the goal's room: OFC's summed value over the solve's",
        model,
        1,
        values[outside].sum() / solved[outside].sum(),
        0.1,
        Control(name, zeroed[outside].sum() / solved[outside].sum()),
    )
    return [
        at_most(
            "In the goal's room: relative error of OFC's values",
            model,
            0.1,
            weight_error(values[inside], solved[inside]),
            only_goal,
        ),
        at_least(
            "Beyond the goal's room: correlation of OFC's values with the solve",
            model,
            0.5,  # four standard errors above chance, for these states
            correlation(solved[outside], values[outside]),
            Control(name, correlation(solved[outside], zeroed[outside])),
        ),
        disputed(size) if model == "spiking" else size,
    ]


def run(setup: Setup) -> Finding:
    known, seed = rooms_map(), setup.seed
    world, goal = known.hierarchy.world, known.hierarchy.world.index("1,1")
    solved = successor.values(known.weights[0], np.arange(len(world)) == goal)
    ends = pairs_between(world, 2 if setup.quick else 8, (12, 14), seed)
    inside = known.hierarchy.labels[1] == known.hierarchy.labels[1][goal]
    given: dict[str, Any] = known._asdict() | {
        "planner": "hierarchical",
        "pairs": ends,
        "seed": seed,
    }
    silent = striosome.plan(world, lesion="ofc_to_ofc", model="tabular", **given)
    unguided = outcomes(silent.trips).reached.mean()
    noisy = outcomes(striosome.plan(world, noise=10, model="tabular", **given).trips)
    drowned = Control("noise of 10, which drowns the values", noisy.reached.mean())
    unvalued = acc.unvalued_marginals(acc.random_map(seed), SLOTS)
    pairs, journeys, checks = [], [], []
    for model in MODELS:
        options = setup.options(model)
        plans = striosome.plan(world, **given, **options)
        journeys.append(outcomes(plans.trips).assign(model=model))
        checks.append(
            at_least(
                "Trips that arrive",
                model,
                0.85,
                journeys[-1].reached.mean(),
                drowned,
            )
        )
        if model == "tabular":
            continue
        values, running = mean_values(world, known.weights[0], goal, seed, options)
        exact, marginals = mean_marginals(seed, BETA, options)
        pairs.append(
            pd.DataFrame({"model": model, "area": "OFC", "exact": solved, "circuit": values})
        )
        pairs.append(
            pd.DataFrame(
                {
                    "model": model,
                    "area": "ACC",
                    "exact": exact.ravel(),
                    "circuit": marginals.ravel(),
                }
            )
        )
        checks += value_checks(model, solved, values, inside)
        checks.append(
            at_most(
                f"Largest gap of ACC's marginals at β = {BETA}",
                model,
                0.1,
                np.abs(exact - marginals).max(),
                Control(acc.NO_VALUES, np.abs(exact - unvalued).max()),
            )
        )
    rasters = pd.concat([spikes(running, name, 0, 0.4) for name in ("ofc_cells", "acc_m_cells")])
    route = pd.DataFrame({"state": plans.routes[0], "goal": world.index(ends[0][1])})
    return Finding(
        {
            "rates": pd.concat(pairs),
            "trips": pd.concat(journeys),
            "route": route,
            "spikes": rasters,
        },
        checks,
        f"Beyond the goal's room, where no value exceeds {solved[~inside].max():.2f}, the spiking OFC "
        f"carries {values[~inside].sum() / solved[~inside].sum():.0%} of the exact values. "
        f"The trips ask little of OFC: with its weights at 0, {unguided:.0%} of the reference's arrive, "
        "since ACC looks three steps ahead.",
    )


def draw(tables: Tables) -> Figure:
    figure, axes = panels("abc;def", 5)
    draw_raster(axes["a"], tables["spikes"], "ofc_cells", "OFC, as value spreads")
    draw_raster(axes["b"], tables["spikes"], "acc_m_cells", "ACC's marginals, slot by slot")
    hierarchy, route = rooms_map().hierarchy, tables["route"]
    places = draw_clusters(axes["c"], hierarchy.world, hierarchy.labels[1])
    draw_route(axes["c"], places, route.state.tolist(), color="black")
    mark_ends(axes["c"], places, route.state.iloc[0], route.goal.iloc[0])
    axes["c"].set_title("A trip of the spiking planner")
    for (area, model), rows in tables["rates"].groupby(["area", "model"], sort=False):
        panel = axes["d" if area == "OFC" else "e"]
        panel.axline((0, 0), slope=1, color="black", linewidth=0.5)
        panel.plot(
            rows.exact,
            rows.circuit,
            "+" if model == "rate" else ".",
            color=MODEL_COLOURS[model],
            label=MODEL_NAMES[model],
        )
        panel.set(title=area, xlabel="exact", ylabel="circuit")
    grouped_bars(axes["f"], tables["trips"].assign(all="trips that arrive"), "all", "stretch")
    axes["f"].set_ylabel("steps over the shortest")
    legend_below(axes["f"])
    return figure
