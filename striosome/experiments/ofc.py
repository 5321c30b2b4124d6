"""OFC learns successor weights, and its values follow a change of subgoal with no relearning."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import sparse

import striosome
from striosome.figures.planning import draw_values, value_scale
from striosome.figures.style import MODEL_COLOURS, MODEL_NAMES, panels, powers_of_ten
from striosome.tabular import successor
from striosome.worlds import Floats, Hierarchy, World, repaired

from .checks import Control, Finding, Setup, Tables, at_most, disputed
from .known_clusters import four_rooms
from .trips import deliberating, full_rate, monitor

TITLE = "OFC: successor values"
CLAIM = "The poster's Hebbian rule and ours learn the successor weights, and OFC then values any subgoal."
NOTE = (
    "The rule as the poster prints it gives a transposed matrix, weighted by occupancy. "
    "Ours changes a unit's synapses only as the animal leaves it."
)
START = "5,2"
GAMMA, GOALS, STEPS = 0.95, ("1,1", "9,9"), 1_000_000
WAIT = 200  # time constants for each goal
WEIGHT_TOLERANCE = 0.1
# The slowest mode decays by at least 1 − γ in each time constant: exp(−0.05 × 200) is 5e-5.
# Spikes add noise with an SD of 0.03.
VALUE_TOLERANCE = {"rate": 1e-4, "spiking": 0.15}


def weight_error(learned: Floats, exact: Floats) -> float:
    return float(np.linalg.norm(learned - exact) / np.linalg.norm(exact))


def explore(setup: Setup, hierarchy: Hierarchy) -> list[sparse.csr_array]:
    """Return the weights that the circuit learns at each level, on a walk of `STEPS` steps."""
    world, options = hierarchy.world, setup.options(setup.model)
    options["set"] |= {"navigation.exploration": STEPS / len(world)}
    agent = striosome.planner(
        world, START, GOALS[0], hierarchy=hierarchy, gamma=GAMMA, seed=setup.seed, **options
    )
    return list(agent.weights)


def follow_goals(setup: Setup, world: World, weights: sparse.csr_array) -> Floats:
    """Return OFC's values, shape (time constant, state), with the goal changed halfway."""
    options = setup.options(setup.model)
    agent = striosome.planner(
        world, START, GOALS[0], clusters=[], weights=[weights], gamma=GAMMA, noise=0, **options
    )
    tau = monitor(agent, "ofc", "r")
    running = deliberating(agent, setup.seed, options)
    for goal in GOALS:
        running["world.final_goal"] = world.index(goal)
        running["world.steps"] = -1  # which begins a trip
        running.run(WAIT * tau)
    return running.recording("ofc_r")[0]["r"] / full_rate(agent, "ofc")


def run(setup: Setup) -> Finding:
    case = four_rooms()
    world, rooms = case.world, repaired(case.world.moves, case.truth)
    hierarchy = Hierarchy(world, (rooms,))
    exact = [w.toarray() for w in successor.hierarchy_weights(hierarchy, GAMMA)]
    walk = successor.random_walk(world, STEPS, setup.seed)
    learned = {
        "tabular": [successor.learned_weights(labels[walk], GAMMA) for labels in hierarchy.labels]
    }
    shuffled = np.random.default_rng(setup.seed).permutation(walk)
    shuffles = [
        Control(
            "a shuffled walk",
            weight_error(successor.learned_weights(labels[shuffled], GAMMA), right),
        )
        for labels, right in zip(hierarchy.labels, exact, strict=True)
    ]
    printed = successor.printed_rule_weights(rooms[walk], GAMMA)
    claim = "Relative error of W at level 1, under the printed rule"
    checks = [
        disputed(
            at_most(
                claim, "tabular", WEIGHT_TOLERANCE, weight_error(printed, exact[1]), shuffles[1]
            )
        )
    ]
    radius = np.abs(np.linalg.eigvals(printed)).max()
    note = f"Among the four rooms the printed rule's spectral radius is {radius:.1f}; above 1, OFC diverges."

    weights = successor.hierarchy_weights(hierarchy, GAMMA)
    if setup.model != "tabular":
        weights = explore(setup, hierarchy)
        learned[setup.model] = [w.toarray() for w in weights]
    solved = np.array(
        [successor.values(weights[0], np.arange(len(world)) == world.index(g)) for g in GOALS]
    )
    tables = {
        "values": pd.DataFrame({"state": world.states, **dict(zip(GOALS, solved, strict=True))})
    }
    if setup.model != "tabular":
        course = follow_goals(setup, world, weights[0])
        gap = np.abs(course - np.repeat(solved, WAIT, axis=0)).max(axis=1)
        tables["settling"] = pd.DataFrame(
            {"model": setup.model, "time": np.arange(len(gap)), "gap": gap}
        )
        tables["values"][list(GOALS)] = course[[WAIT - 1, -1]].T
        checks.append(
            at_most(
                "Largest gap to the linear solve, for either goal",
                setup.model,
                VALUE_TOLERANCE[setup.model],
                gap[[WAIT - 1, -1]].max(),
                Control(
                    "the values from before the change", np.abs(course[WAIT - 1] - solved[1]).max()
                ),
            )
        )

    rows = []
    for model, part in learned.items():
        for level, (ours, right) in enumerate(zip(part, exact, strict=True)):
            checks.append(
                at_most(
                    f"Relative error of W at level {level}",
                    model,
                    WEIGHT_TOLERANCE,
                    weight_error(ours, right),
                    shuffles[level],
                )
            )
            rows.append(
                pd.DataFrame(
                    {
                        "model": model,
                        "level": level,
                        "exact": right[right > 0],
                        "learned": ours[right > 0],
                    }
                )
            )
    return Finding(tables | {"weights": pd.concat(rows)}, checks, note)


def draw(tables: Tables) -> Figure:
    figure, axes = panels("ab;cd", 5.2)
    for panel, goal, when in zip("ab", GOALS, ("First", "Then"), strict=True):
        painted = draw_values(axes[panel], four_rooms().world, tables["values"][goal].to_numpy())
        axes[panel].set_title(f"{when} the subgoal {goal}")
    value_scale(figure, painted, ax=axes["b"])
    axes["c"].axline((0, 0), slope=1, color="black", linewidth=0.6)
    for model, part in tables["weights"].groupby("model", sort=False):
        axes["c"].plot(
            part.exact,
            part.learned,
            "+" if model == "tabular" else "x",
            color=MODEL_COLOURS[str(model)],
            label=MODEL_NAMES[str(model)],
        )
    axes["c"].set(xlabel="exact weight", ylabel="learned weight", title="States and rooms")
    axes["c"].legend()
    if "settling" in tables:
        settling = tables["settling"]
        axes["d"].semilogy(settling.time, settling.gap, color=MODEL_COLOURS[settling.model.iloc[0]])
        axes["d"].set(
            xlabel="time (τ)",
            ylabel="largest gap to the linear solve",
            title=f"The subgoal changes at {WAIT} τ",
        )
        powers_of_ten(axes["d"].yaxis)
    axes["d"].set_visible("settling" in tables)
    return figure
