"""The poster's opening: why flat planning fails, and when it does not."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import striosome
from striosome.figures.planning import draw_success, draw_values, value_scale
from striosome.figures.style import COLOURS, panels, powers_of_ten
from striosome.tabular import Planner, successor
from striosome.tabular.planner import Control as Variant
from striosome.tasks import Planning, make_trips
from striosome.worlds import Hierarchy, World, load_world

from .checks import Control, Finding, Setup, Tables, at_least, at_most
from .trips import outcomes, pairs_between

TITLE = "Why flat planning fails"
CLAIM = "Far from the goal, values sink below the noise, and a flat planner wanders."
NOTE = (
    "The poster writes V = γ^d, the value of the best route, and gives no γ, distance or kind of noise. "
    "A random walk's values fall far faster. All of this is tabular; the flat circuit is in the "
    "experiment on planning."
)
WORLD, GOAL, NOISE = "rooms:4x4", "22,22", 0.01
GAMMA, STEEP = Planning().gamma, 0.5
FAR = 21  # steps


def varied(
    world: World,
    pairs: list[tuple[str, str]],
    noise: float,
    seed: int,
    variant: Variant,
    gamma: float = GAMMA,
) -> pd.DataFrame:
    """Return the trips of a reference with other values or another kind of noise, as `plan` would."""
    flat = Hierarchy(world)
    planner = Planner(flat, successor.hierarchy_weights(flat, GAMMA), Planning(gamma), variant)
    trips = make_trips(world, [(world.index(start), world.index(goal)) for start, goal in pairs], 3)
    rows = []
    for number, trip in enumerate(trips):
        route = planner.travel(trip, noise, seed + number).route
        rows.append((trip.shortest, int(trip.arrived(route)), len(route) - 1))
    return pd.DataFrame(rows, columns=["shortest", "reached", "steps"])


def run(setup: Setup) -> Finding:
    world, seed = load_world(WORLD), setup.seed
    weights = successor.exact_weights(world, np.arange(len(world)), GAMMA)
    goal = world.index(GOAL)
    values = pd.DataFrame({"state": world.states, "distance": world.distances_to(goal)})
    values["value"] = successor.values(weights, np.arange(len(world)) == goal)
    count = 20 if setup.quick else 60
    pairs = [
        pair
        for span in ((1, 6), (7, 12), (13, 20), (21, 30), (31, 44))
        for pair in pairs_between(world, count, span, seed)
    ]
    options: dict[str, Any] = setup.options("tabular") | {
        "clusters": [],
        "planner": "flat",
        "seed": seed,
    }
    flat = striosome.plan(world, pairs=pairs, noise=[NOISE, 0], **options).trips
    walk, quiet, scaled = (
        "random walk",
        "random walk, no noise",
        "random walk, multiplicative noise",
    )
    best, steep = f"best route, γ = {GAMMA}", f"best route, γ = {STEEP}"
    cases = {
        walk: flat[flat.noise == NOISE],
        quiet: flat[flat.noise == 0],
        scaled: varied(world, pairs, 0.1, seed, "multiplicative noise"),
        best: varied(world, pairs, NOISE, seed, "optimal values"),
        steep: varied(world, pairs, NOISE, seed, "optimal values", STEEP),
    }
    table = pd.concat([outcomes(trips).assign(case=name) for name, trips in cases.items()])
    far = table[table.shortest >= FAR].groupby("case").reached.mean()
    claim, most = "Far trips that arrive", 0.1
    no_noise = Control("no noise", far[quiet])
    checks = [
        at_most(f"{claim}: {walk}", "tabular", most, far[walk], no_noise),
        at_most(f"{claim}: {steep}", "tabular", most, far[steep], Control(best, far[best])),
        at_least(
            f"{claim}: {scaled}", "tabular", 0.98, far[scaled], Control("additive noise", far[walk])
        ),
    ]
    note = (
        f"Across these rooms at γ = {GAMMA}, the best route's value falls to "
        f"{GAMMA ** values.distance.max():.2f} and a random walk's to {values.value.min():.0e}, against "
        f"noise of {NOISE}. Of the far trips, {far[walk]:.0%} arrive on a random walk's values and "
        f"{far[best]:.0%} on the best route's; at γ = {STEEP}, {far[steep]:.0%} do."
    )
    return Finding({"values": values, "trips": table}, checks, note)


def draw(tables: Tables) -> Figure:
    figure, axes = panels("abc", 2.7)
    values = tables["values"]
    painted = draw_values(axes["a"], load_world(WORLD), values.value.to_numpy(), floor=1e-8)
    value_scale(
        figure,
        painted,
        ax=axes["a"],
        location="left",
        label="value of the far corner",
        shrink=0.7,
    )
    axes["b"].semilogy(values.distance, values.value, ".", color=COLOURS[1], markersize=2)
    steps = np.arange(values.distance.max() + 1)
    axes["b"].semilogy(steps, Planning().gamma ** steps, color=COLOURS[2])
    powers_of_ten(axes["b"].yaxis)
    axes["b"].axhline(NOISE, color="black", linestyle=":", linewidth=1)
    for text, x, y, colour in (
        ("best route", 24, 0.45, COLOURS[2]),
        ("noise", 34, 0.0025, "black"),
        ("random walk", 0, 1e-7, COLOURS[1]),
    ):
        axes["b"].text(x, y, text, color=colour)
    axes["b"].set(xlabel="steps to the goal", ylabel="value")
    for n, (name, rows) in enumerate(tables["trips"].groupby("case", sort=False)):
        draw_success(
            axes["c"],
            rows,
            label=name,
            color=COLOURS[[1, 0, 3, 2, 4][n]],
            marker="os+x^"[n],
            markersize=4 + n % 4,
            fillstyle="none",
        )
    figure.legend(loc="outside lower center", ncols=3)
    return figure
