"""Devaluation and the two-step task: the two tests that tell planning from habit."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from striosome import Phase, Task, load_task
from striosome.figures.style import SHARE, UNBOUNDED, grouped_bars, panels
from striosome.worlds import Floats

from .checks import Control, Finding, Setup, Tables, at_least, at_most
from .lab_protocol import (
    CONTROLLERS,
    above_chance,
    agreement_checks,
    by_controller,
    estimate,
    run_cohorts,
)
from .spiral_panels import legend_below

TITLE = "Devaluation and the two-step task: planner against loops"
CLAIM = "Only the planner is goal-directed. Every loop is model-free, the top one included."
NOTE = (
    "The paper's discussion calls its whole hierarchy habit learning, and leaves a goal-directed "
    "system to future work. The planner and all numbers are ours. Learning is off during the test "
    "of devaluation, so each of its choices shows what an agent would do at once, and the values "
    "are still those of training. In the two-step task, only the top loop has an eligibility trace."
)
NOT_SPIKING = "spiking loops cannot choose at the two-step task's low temperature"
LOOPS = CONTROLLERS[1:]
LEAST_INTERACTION = 0.2
PLANNER_AT_MOST, LOOPS_AT_LEAST = 0.1, 0.4  # of choices, for the devalued outcome
LEAST_VALUE = 0.8  # of 0.9. A loop that had learned nothing would choose each lever evenly too
# Ten agents' 50 choices at even odds have a standard error of 0.022, under a quarter of 0.5 − 0.4.
TEST_EPISODES, DEVALUATION_AGENTS = 50, 10
# The planner's interaction is about 0.45, with an SD of 0.19: over four standard errors above 0.2.
TWO_STEP_AGENTS = 12


def devaluation_task(*, sated: bool = True, pellets: bool = True) -> Task:
    task = load_task("devaluation")
    left, right, _ = task.phase
    if not pellets:
        left = left.model_copy(update={"rewards": {"pellet": 0}})
    worth = {"pellet": 0} if sated else {}
    test = Phase(name="test", episodes=TEST_EPISODES, learning_rate=0, worth=worth)
    # Level 0 learns at third hand, and this brings it within 1% of a lever's value.
    return task.changed(phase=[left, right, test], episodes=50, learning_rate=0.2)


def devaluation_scores(setup: Setup, task: Task, circuit_agents: int = 0) -> Finding:
    """Return each agent's share of the devalued lever, and its controlling level's value of it."""
    cohorts = run_cohorts(
        setup,
        task,
        by_controller(),
        ["controller"],
        reference_agents=40,
        circuit_agents=circuit_agents,
    )
    phases, values = cohorts.table("phases"), cohorts.table("values")
    in_control = (values.level.astype(str) == values.controller) & (values.option == "left")
    tables = {
        "devalued_choices": cohorts.means(phases[phases.phase == "test"], "choices_left"),
        "devalued_values": cohorts.means(values[in_control], "value"),
    }
    return Finding(tables, cohorts.faults())


def of_the_loops(scores: pd.DataFrame, model: str, **labels: str) -> Floats:
    return np.array([estimate(scores, model, controller=level, **labels).mean for level in LOOPS])


def devaluation(setup: Setup) -> Finding:
    found = devaluation_scores(setup, devaluation_task(), DEVALUATION_AGENTS)
    choices = found.tables["devalued_choices"]
    hungry = devaluation_scores(setup, devaluation_task(sated=False)).tables["devalued_choices"]
    unpaid = devaluation_scores(setup, devaluation_task(pellets=False)).tables

    checks = list(found.checks)
    for model in setup.compared:
        claim = "Devaluation: the planner's share of the devalued lever"
        share = estimate(choices, model, controller="planner").mean
        control = Control("no satiety", estimate(hungry, "tabular", controller="planner").mean)
        checks.append(at_most(claim, model, PLANNER_AT_MOST, share, control))
        for table, what, bound in [
            ("devalued_choices", "share", LOOPS_AT_LEAST),
            ("devalued_values", "value", LEAST_VALUE),
        ]:
            claim = f"Devaluation: the lowest {what} of that lever in any loop"
            lowest = of_the_loops(found.tables[table], model).min()
            control = Control("it never paid", of_the_loops(unpaid[table], "tabular").min())
            checks.append(at_least(claim, model, bound, lowest, control))
    checks += agreement_checks(setup, "Devaluation", choices, ["controller"], "no satiety", hungry)
    return Finding(found.tables, checks)


def two_step_scores(setup: Setup, task: Task, circuit_agents: int = 0) -> Finding:
    """Return each agent's two effects on staying."""
    cohorts = run_cohorts(
        setup,
        task,
        by_controller(),
        ["controller"],
        reference_agents=60,
        circuit_agents=circuit_agents,
    )
    measures = cohorts.table("measures")
    effects = cohorts.means(measures[measures.x.isna()], "value", "measure")
    return Finding({"stay_effects": effects}, cohorts.faults())


def two_step(setup: Setup) -> Finding:
    task = load_task("two-step")
    found = two_step_scores(setup, task, TWO_STEP_AGENTS)
    effects = found.tables["stay_effects"]
    traceless = two_step_scores(setup, task.changed(trace=0)).tables["stay_effects"]

    checks = list(found.checks)
    for model in setup.compared:
        planner = estimate(effects, model, controller="planner", measure="interaction").mean
        loops = of_the_loops(effects, model, measure="interaction").max()
        claim = "Two-step: the planner's reward × transition interaction"
        control = Control("a loop in control", loops)
        checks.append(at_least(claim, model, LEAST_INTERACTION, planner, control))
        claim = "Two-step: the largest interaction in any loop"
        control = Control("the planner in control", planner)
        checks.append(at_most(claim, model, LEAST_INTERACTION, loops, control))

        claim = "Two-step: the top loop's main effect of reward"
        main_effect = estimate(effects, model, controller="2", measure="reward_effect")
        without = estimate(traceless, "tabular", controller="2", measure="reward_effect")
        checks.append(above_chance(claim, model, main_effect, Control("no trace", without.mean)))
    labels = ["controller", "measure"]
    checks += agreement_checks(setup, "Two-step", effects, labels, "no trace", traceless)
    return Finding(found.tables, checks)


def run(setup: Setup) -> Finding:
    first, second = devaluation(setup), two_step(setup)
    return Finding(first.tables | second.tables, first.checks + second.checks)


def draw(tables: Tables) -> Figure:
    figure, axes = panels("ab;cd", 4.4)
    effects = tables["stay_effects"]
    shown = {
        "a": (
            tables["devalued_choices"],
            "Devaluation: the sated food's lever",
            "share of choices",
        ),
        "b": (tables["devalued_values"], "What each loop had learned of that lever", "value"),
        "c": (
            effects[effects.measure == "interaction"],
            "Two-step: reward × transition",
            "difference in P(stay)",
        ),
        "d": (
            effects[effects.measure == "reward_effect"],
            "Two-step: main effect of reward",
            "difference in P(stay)",
        ),
    }
    for name, (scores, title, unit) in shown.items():
        bounds = SHARE if name == "a" else UNBOUNDED
        grouped_bars(axes[name], scores, "controller", "value", bounds=bounds)
        axes[name].axhline(0, color="black", linewidth=0.6)
        axes[name].set(title=title, xlabel="in control: the planner, or a level", ylabel=unit)
    axes["a"].set_ylim(0, 1)
    axes["b"].set(ylim=(0, 1), xlabel="level")
    axes["d"].sharey(axes["c"])
    axes["c"].autoscale(axis="y")
    legend_below(axes["a"])
    return figure
