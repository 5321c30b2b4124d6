"""OFC, ACC and the whole planner as pools of spiking cells."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from striosome.agents.backends import Backend
from striosome.agents.planners import Map, learn_map
from striosome.circuits import PlannerAgents
from striosome.figures.planning import draw_clusters, draw_route, mark_ends
from striosome.figures.style import MODEL_COLOURS, MODEL_NAMES, grouped_bars, panels
from striosome.tabular import successor
from striosome.tasks import Planning, make_trips
from striosome.worlds import Bools, Floats, Hierarchy, repaired

from . import acc
from .checks import Check, Control, Finding, Setup, Tables, at_least, at_most, disputed, near
from .known_clusters import four_rooms
from .ofc import weight_error
from .rasters import MODELS, draw_raster, spikes
from .spiral_panels import legend_below
from .trips import go, outcomes, trips_between

TITLE = "Spiking OFC, ACC and planner"
CLAIM = "Spiking OFC and ACC carry the same values and marginals, and the planner still crosses four rooms."
NOTE = (
    "A population code limits the range: ACC runs at β = 10 with three slots, where the rate circuit "
    "carries a million. Values and marginals are averaged over time. Here the rooms and the "
    "successor weights are given, so that only these circuits are tested."
)
BETA, SLOTS = 10, 3


def rooms_map() -> Map:
    case = four_rooms()
    return learn_map(
        Hierarchy(case.world, (repaired(case.world.moves, case.truth),)), 0.95, 0, Backend()
    )


def mean_values(flat: Map, goal: int, seed: int, backend: Backend) -> tuple[Floats, PlannerAgents]:
    """Return OFC's values over 20 time constants, once settled, and the agent that has them."""
    assert backend.models is not None
    agents = PlannerAgents(
        flat.hierarchy, flat.weights, Planning(), make_trips(flat.hierarchy.world, [(goal + 2, goal)], 3),
        [0], [seed], backend.models, **backend.options,
        extend=lambda circuit: circuit.record_spikes("ofc_cells", "acc_m_cells"),
    )  # fmt: skip
    agents.ponder(80 * agents.circuit.tau)
    seen = []
    for _ in range(20):
        agents.ponder(agents.circuit.tau)
        seen.append(agents.values()[0][0])
    return np.mean(seen, axis=0), agents


def mean_marginals(seed: int, beta: float, backend: Backend) -> tuple[Floats, Floats]:
    """Return a random graph's exact marginals, and the circuit's over 250 time constants."""
    known = acc.random_map(seed)
    course = acc.settle(known, (beta,), seed, backend, SLOTS, wait=300)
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
    trips = trips_between(world, 2 if setup.quick else 8, (12, 14), seed)
    inside = known.hierarchy.labels[1] == known.hierarchy.labels[1][goal]
    silent = Map(known.hierarchy, [0 * weights for weights in known.weights])
    unguided = outcomes(trips, go(silent, trips, 0.01, seed, Backend())).reached.mean()
    noisy = outcomes(trips, go(known, trips, 10, seed, Backend()))
    drowned = Control("noise of 10, which drowns the values", noisy.reached.mean())
    unvalued = acc.unvalued_marginals(acc.random_map(seed), SLOTS)
    pairs, journeys, checks = [], [], []
    for model in MODELS:
        backend = setup.backend(model)
        travelled = go(known, trips, 0.01, seed, backend)
        journeys.append(outcomes(trips, travelled, model=model))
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
        values, agents = mean_values(known.flat, goal, seed, backend)
        exact, marginals = mean_marginals(seed, BETA, backend)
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
    rasters = pd.concat(
        [spikes(agents.ensemble, name, 0, 0.4) for name in ("ofc_cells", "acc_m_cells")]
    )
    route = pd.DataFrame({"state": travelled[0].route, "goal": trips[0].goal})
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
    for (area, model), own in tables["rates"].groupby(["area", "model"], sort=False):
        panel = axes["d" if area == "OFC" else "e"]
        panel.axline((0, 0), slope=1, color="black", linewidth=0.5)
        panel.plot(
            own.exact,
            own.circuit,
            "+" if model == "rate" else ".",
            color=MODEL_COLOURS[model],
            label=MODEL_NAMES[model],
        )
        panel.set(title=area, xlabel="exact", ylabel="circuit")
    grouped_bars(axes["f"], tables["trips"].assign(all="trips that arrive"), "all", "stretch")
    axes["f"].set_ylabel("steps over the shortest")
    legend_below(axes["f"])
    return figure
