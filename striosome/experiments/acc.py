"""ACC's marginals settle to those of the Gibbs distribution over paths."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import sparse

import striosome
from striosome.figures.style import COLOURS, panels, powers_of_ten
from striosome.figures.worlds import draw_world
from striosome.tabular import paths, successor
from striosome.worlds import Floats, World

from .checks import Control, Finding, Setup, Tables, at_most
from .trips import deliberating, full_rate, monitor

TITLE = "ACC: an attractor over paths"
CLAIM = (
    "From any initial rates, ACC settles to the exact marginals of a Gibbs distribution over paths."
)
NOTE = (
    "The poster's text gives no equations for its attractor. Ours passes values backwards through the slots "
    "of the plan and probability forwards, and reads its values from the OFC circuit as that settles."
)
HORIZON, WAIT = 5, 100  # slots, and time constants
BETAS = (1, 10, 1e3, 1e6)
NOT_SPIKING = "a spiking ACC carries neither five slots nor such a β; see the spiking planner"
NO_VALUES = "paths that ignore the values"
TOLERANCE = 1e-5  # OFC's error falls by at least 1 − γ = 0.1 in each τ


class Graph(NamedTuple):
    """A world, and the successor weights of its moves."""

    world: World
    weights: sparse.csr_array


def random_map(seed: int, nodes: int = 8) -> Graph:
    """Return a ring with three chords. Uneven weights leave no two paths of equal value."""
    rng = np.random.default_rng(seed)
    edges = [(n, (n + 1) % nodes) for n in range(nodes)] + rng.integers(nodes, size=(3, 2)).tolist()
    world = World.from_edges("graph", edges)
    weights = successor.exact_weights(world, np.arange(nodes), 0.9)
    weights.data *= rng.uniform(0.8, 1, weights.nnz)
    return Graph(world, weights)


def ends(known: Graph) -> tuple[int, int]:
    return int(known.world.distances_to(0).argmax()), 0


def references(known: Graph, beta: float, horizon: int = HORIZON) -> tuple[Floats, Floats]:
    """Return the marginals by enumeration, and by forward-backward."""
    (start, goal), world = ends(known), known.world
    target = np.arange(len(world)) == goal
    problem = (
        paths.absorbing(world.moves, target),
        successor.values(known.weights, target),
        start,
        horizon,
        beta,
    )
    return paths.enumerated_marginals(*problem), paths.marginals(*problem)


def unvalued_marginals(known: Graph, horizon: int = HORIZON) -> Floats:
    """Return the marginals of an ACC that hears no values: those of a random walk."""
    (start, goal), world = ends(known), known.world
    moves = paths.absorbing(world.moves, np.arange(len(world)) == goal)
    return paths.enumerated_marginals(moves, np.zeros(len(world)), start, horizon, beta=1)


def settle(
    known: Graph,
    betas: tuple[float, ...],
    seed: int,
    options: Mapping[str, Any],
    horizon: int = HORIZON,
    wait: int = WAIT,
) -> Floats:
    """Return the circuit's marginals from random rates, shape (β, time constant, slot, node)."""
    start, goal = (known.world.states[state] for state in ends(known))
    agent = striosome.planner(
        known.world,
        start,
        goal,
        clusters=[],
        weights=[known.weights],
        noise=0,
        gamma=0.9,
        horizon=horizon,
        beta=max(betas),
        **options,
    )
    tau, full = monitor(agent, "acc", "m"), full_rate(agent, "acc")
    copies = deliberating(agent, seed, options, len(betas))
    copies["acc.beta"] = betas
    rng = np.random.default_rng(seed)
    for name in ("acc.q", "acc.z", "acc.m", "ofc.r"):
        copies[name] = rng.uniform(0, full, copies[name].shape)
    copies.run((wait + 1) * tau)
    marginals = np.array([record["m"] for record in copies.recording("acc_m")]) / full
    return marginals.reshape(len(betas), -1, horizon + 1, len(known.world))[:, :, 1:]


def run(setup: Setup) -> Finding:
    known, betas = random_map(setup.seed), BETAS
    exact, passed = np.array([references(known, beta) for beta in betas]).swapaxes(0, 1)
    unvalued = np.abs(unvalued_marginals(known) - exact).max(axis=(1, 2))
    checks = [
        at_most(
            "Largest gap between forward-backward and enumeration",
            "tabular",
            1e-9,
            np.abs(exact - passed).max(),
            Control(NO_VALUES, unvalued.max()),
        )
    ]
    course = (
        settle(known, betas, setup.seed, setup.options(setup.model))
        if setup.model != "tabular"
        else passed[:, None]
    )
    gaps = np.abs(course - exact[:, None]).max(axis=(2, 3))
    if setup.model != "tabular":
        claim = f"Largest gap to enumeration at {WAIT} τ, β = "
        checks += [
            at_most(
                f"{claim}{beta:g}", setup.model, TOLERANCE, gap[-1], Control(NO_VALUES, control_gap)
            )
            for beta, gap, control_gap in zip(betas, gaps, unvalued, strict=True)
        ]
    time, slot, node = np.indices(course.shape[1:]).reshape(3, -1)
    marginals = {
        "time": time,
        "slot": slot + 1,
        "node": node,
        "marginal": course[0].ravel(),
        "exact": exact[0][slot, node],
    }
    settling = {
        "beta": np.repeat(betas, gaps.shape[1]),
        "time": np.tile(np.arange(gaps.shape[1]), len(betas)),
        "gap": gaps.ravel(),
    }
    return Finding(
        {
            "marginals": pd.DataFrame(marginals).assign(seed=setup.seed),
            "settling": pd.DataFrame(settling),
        },
        checks,
    )


def draw(tables: Tables) -> Figure:
    figure, axes = panels("ab;cd", 4.8)
    marginals = tables["marginals"]
    known, first_beta = random_map(marginals.seed.iloc[0]), tables["settling"].beta.iloc[0]
    roles = dict(zip(ends(known), (", start", ", goal"), strict=True))
    for node, place in enumerate(draw_world(axes["a"], known.world)):
        axes["a"].annotate(
            f"{node}{roles.get(node, '')}", tuple(place), (5, 5), textcoords="offset points"
        )
    final = marginals[marginals.time == marginals.time.max()].pivot_table(
        "marginal", "node", "slot"
    )
    image = axes["b"].imshow(
        final, cmap="Blues", vmin=0, vmax=1, aspect="auto", extent=(0.5, HORIZON + 0.5, 7.5, -0.5)
    )
    figure.colorbar(image, label="marginal")
    axes["b"].set(title=f"At rest, β = {first_beta:g}", xlabel="slot", ylabel="node")
    for node, rows in marginals[(marginals.slot == 2) & (marginals.exact > 0)].groupby("node"):
        (line,) = axes["c"].plot(rows.time, rows.marginal, label=f"node {node}")
        axes["c"].plot(rows.time.iloc[-1], rows.exact.iloc[-1], "o", color=line.get_color())
    axes["c"].set(title="Slot 2; dots are exact", xlabel="time (τ)", ylabel="marginal")
    for n, (beta, rows) in enumerate(tables["settling"].groupby("beta")):
        axes["d"].semilogy(
            rows.time,
            rows.gap.clip(lower=1e-16),
            color=COLOURS[n],
            label=f"β = {beta:g}",
            marker="." if len(rows) == 1 else "",
        )
    axes["d"].set(xlabel="time (τ)", ylabel="largest gap to enumeration")
    powers_of_ten(axes["d"].yaxis)
    axes["c"].legend(loc="center right", ncols=2, bbox_to_anchor=(1, 0.7))
    axes["d"].legend()
    return figure
