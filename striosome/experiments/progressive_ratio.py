"""The progressive ratio: how hard each level works for food, and for a drug of the same worth."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from striosome import Outcome, Task, load_task
from striosome.figures.style import grouped_bars, panels

from .checks import Check, Control, Finding, Setup, Tables, at_least, at_most
from .lab_protocol import (
    CONTROLLERS,
    Estimate,
    agreement_checks,
    by_controller,
    estimate,
    run_cohorts,
)
from .spiral_panels import legend_below

TITLE = "Progressive ratio: food and drug, by level"
CLAIM = "All levels stop at the same ratio for food, and each lower level works harder for a drug."
NOTE = (
    "The paper's discussion has the drug misvalued most at the lowest levels, and natural rewards "
    "alike at all. It runs no such task, so the numbers are ours. This is the built-in task with "
    "nine ratios, at a cost of 3 a press. Food is the same reinforcer with D = 0. The black marks "
    "are the last ratio that pays for itself, if each level adds D to the reward above it."
)
NOT_SPIKING = "spiking loops cannot choose at so low a temperature"
RATIOS, COST, REWARD = 9, 3, 13.5
BIASES = {"food": 0, "drug": REWARD / 5}  # the paper's proportion
BIASES_ADDED = {"planner": 0, "2": 1, "1": 2, "0": 3}
HALF_A_RATIO = 0.5  # within it, a mean is nearer to the expected ratio than to any other
# A breakpoint's SD is about 0.12, so a rise of 0.9 is then four standard errors above half a ratio.
CIRCUIT_AGENTS = 3


def short_schedule() -> Task:
    """Return the built-in task with fewer, dearer presses, of which a circuit takes every one."""
    ratios = list(range(1, RATIOS + 1))
    presses: list[dict[str, object]] = [
        {
            "name": "press",
            "state": ratio,
            "steps": ratio,
            "cost": COST,
            "pays": "reinforcer",
            "next": ratio + 1 if ratio < RATIOS else {},
        }
        for ratio in ratios
    ]
    return load_task("progressive-ratio").changed(
        option=[*presses, {"name": "quit", "state": ratios}],
        outcome=Outcome(name="reinforcer", reward=REWARD, drug=True),
        episodes=100,
    )


def last_paying_ratio(reinforcer: str, controller: str) -> float:
    return (REWARD + BIASES_ADDED[controller] * BIASES[reinforcer]) // COST


def model_checks(scores: pd.DataFrame, model: str) -> list[Check]:
    """Check one model's breakpoints. Each reinforcer is the other's control."""

    def breakpoints(reinforcer: str) -> list[Estimate]:
        return [estimate(scores, model, reinforcer=reinforcer, controller=c) for c in CONTROLLERS]

    def largest_gap(found: list[Estimate], reinforcer: str) -> float:
        expected = [last_paying_ratio(reinforcer, controller) for controller in CONTROLLERS]
        return np.abs(np.subtract([each.mean for each in found], expected)).max()

    food, drug = breakpoints("food"), breakpoints("drug")
    checks = []
    for name, found, other_name, other in [
        ("food", food, "the drug", drug),
        ("drug", drug, "food", food),
    ]:
        claim = f"{name}: largest gap between a breakpoint and the last ratio that pays"
        control = Control(other_name, largest_gap(other, name))
        checks.append(at_most(claim, model, HALF_A_RATIO, largest_gap(found, name), control))
    for lower, above in enumerate(["the planner", "level 2", "level 1"], start=1):
        claim = f"drug: rise in the breakpoint from {above} to level {CONTROLLERS[lower]}"
        control = Control("food", (food[lower] - food[lower - 1]).mean)
        rise = drug[lower] - drug[lower - 1]
        checks.append(at_least(claim, model, HALF_A_RATIO, rise.mean, control))
    return checks


def run(setup: Setup) -> Finding:
    design = pd.concat(
        [by_controller(reinforcer=name, drug_bias=bias) for name, bias in BIASES.items()],
        ignore_index=True,
    )
    labels = ["reinforcer", "controller"]
    cohorts = run_cohorts(
        setup, short_schedule(), design, labels, reference_agents=30, circuit_agents=CIRCUIT_AGENTS
    )
    measures = cohorts.table("measures")
    scores = cohorts.means(measures[measures.measure == "breakpoint"], "value")

    checks = cohorts.faults()
    for model in setup.compared:
        checks += model_checks(scores, model)
    swapped = scores.replace({"reinforcer": {"food": "drug", "drug": "food"}})
    checks += agreement_checks(setup, "Breakpoint", scores, labels, "the other reinforcer", swapped)
    food = scores[(scores.model == "tabular") & (scores.reinforcer == "food")]
    by_level = food.groupby("controller").value.mean()
    note = (
        f"For food, the reference's breakpoint is {by_level['2']:.2f} at level 2, "
        f"and {by_level['0']:.2f} at level 0, which learns last."
    )
    return Finding({"breakpoints": scores}, checks, note)


def draw(tables: Tables) -> Figure:
    figure, axes = panels("ab", 2.6, sharey=True)
    scores = tables["breakpoints"]
    places = np.arange(len(CONTROLLERS))
    for panel, reinforcer in zip(axes.values(), BIASES, strict=True):
        grouped_bars(panel, scores[scores.reinforcer == reinforcer], "controller", "value")
        expected = [last_paying_ratio(reinforcer, controller) for controller in CONTROLLERS]
        label = "last ratio that pays"
        panel.hlines(expected, places - 0.45, places + 0.45, "black", linewidth=1, label=label)
        panel.set(title=reinforcer, xlabel="in control: the planner, or a level", ylim=(0, RATIOS))
    axes["a"].set_ylabel("breakpoint, in presses")
    legend_below(axes["a"])
    return figure
