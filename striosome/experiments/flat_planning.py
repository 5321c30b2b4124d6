"""The poster's opening: why flat planning fails, and when it does not."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from striosome.figures.planning import draw_success, draw_values, value_scale
from striosome.figures.style import COLOURS, panels, powers_of_ten
from striosome.tabular import successor
from striosome.tasks import Hierarchy, Planning, load_world
from striosome.travelling import learn_map

from .checks import Finding, Setup, Tables, at_least, at_most
from .trips import go_with_control, outcomes, trips_between

TITLE = "Why flat planning fails"
CLAIM = "Far from the goal, values sink below the noise, and a flat planner wanders."
NOTE = (
    "Holds only in part. It needs the values of a random walk, which fall far faster than the γ^d "
    "that the poster writes, and noise that does not shrink with the signal. With optimal values, "
    "or with multiplicative noise, flat planning succeeds. These controls are tabular; the flat "
    "circuit is in the experiment on planning."
)
WORLD, GOAL, NOISE = "rooms:4x4", "22,22", 0.01


def run(setup: Setup) -> Finding:
    world = load_world(WORLD)
    flat = learn_map(Hierarchy(world), Planning().gamma, setup.seed, setup.backend("tabular"))
    goal = world.index(GOAL)
    values = pd.DataFrame({
        "state": world.states,
        "distance": world.distances_to(goal),
        "value": successor.values(flat.weights[0], np.arange(len(world)) == goal),
    })  # fmt: skip
    count = 20 if setup.quick else 60
    trips = [
        t
        for span in ((1, 6), (7, 12), (13, 20), (21, 30), (31, 44))
        for t in trips_between(world, count, span, setup.seed)
    ]
    cases = {
        "additive noise": go_with_control(flat, trips, NOISE, setup.seed, "none"),
        "no noise": go_with_control(flat, trips, 0, setup.seed, "none"),
        "optimal values": go_with_control(flat, trips, NOISE, setup.seed, "optimal values"),
        "multiplicative noise": go_with_control(
            flat, trips, 0.1, setup.seed, "multiplicative noise"
        ),
    }
    table = pd.concat([outcomes(trips, journeys, case=name) for name, journeys in cases.items()])
    far = table[table.shortest >= 21].groupby("case").reached.mean()
    checks = [
        at_most("Far trips that arrive, with additive noise", "tabular", 0.1, far["additive noise"])
    ]
    checks += [
        at_least(f"Far trips that arrive, with {name}", "tabular", 0.98, far[name])
        for name in list(cases)[1:]
    ]
    return Finding({"values": values, "trips": table}, checks)


def draw(tables: Tables) -> Figure:
    figure, axes = panels("abc", 2.5)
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
    for n, (name, own) in enumerate(tables["trips"].groupby("case", sort=False)):
        draw_success(
            axes["c"],
            own,
            label=name,
            color=COLOURS[[1, 0, 2, 3][n]],
            marker="osx+"[n],
            markersize=4 + n,
            fillstyle="none",
        )
    figure.legend(loc="outside lower center", ncols=4)
    return figure
