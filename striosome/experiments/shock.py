"""Seeking despite a shock on some intakes, in a cohort whose members lean on habit to any degree."""

import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure

from striosome import load_task
from striosome.figures.style import MODEL_NAMES, SHARE, band, grouped_bars, panels

from .checks import Check, Control, Finding, Setup, Tables, at_least
from .lab_protocol import Cohorts, Estimate, above_chance, agreement_checks, estimate, run_cohorts
from .spiral_panels import legend_below

TITLE = "Seeking despite a shock, in a mixed cohort"
CLAIM = (
    "All agents take the drug until it is punished. Then those who lean on the lowest level go on."
)
NOTE = (
    "The paper's discussion suggests that addicted people rely more on the lower levels. It runs no "
    "such task, so the numbers are ours. In the built-in task a shock follows 30% of intakes, which "
    "makes pressing a loss. Each agent weighs level 0's values against the planner's. Presses are "
    "counted in the second half of the punishment, so that slow unlearning does not pass for "
    "compulsion."
)
NOT_SPIKING = "spiking loops cannot choose at so low a temperature"
HABIT_WEIGHTS = [0, 0.25, 0.5, 0.75, 1]  # of level 0; the planner has the rest
NEARLY_ALWAYS = 0.9
# The planner's share is about 0.14, with an SD of 0.13: twice as far from a half as chance allows.
CIRCUIT_AGENTS = 10
BLOCK = 20  # episodes in a point of the curves


def presses(cohorts: Cohorts) -> pd.DataFrame:
    trials = cohorts.table("trials")
    return trials.assign(pressed=trials.option == "press")


def late_shares(cohorts: Cohorts) -> pd.DataFrame:
    """Return each agent's share of presses in the second half of each phase."""
    trials = presses(cohorts)
    late = trials.episode > trials.groupby("phase").episode.transform("mean")
    return cohorts.means(trials[late], "pressed", "phase")


def model_checks(model: str, shares: pd.DataFrame, controls: Tables) -> list[Check]:
    def lowest_baseline(scores: pd.DataFrame, model: str) -> float:
        found = [estimate(scores, model, phase="baseline", habit=w).mean for w in HABIT_WEIGHTS]
        return pd.Series(found).min(skipna=False)

    punished = {w: estimate(shares, model, phase="punishment", habit=w) for w in (0, 1)}
    unbiased = estimate(controls["D = 0"], "tabular", phase="punishment", habit=1)
    unshocked = estimate(controls["no shock"], "tabular", phase="punishment", habit=0)
    coin = Estimate(0.5, 0)
    return [
        at_least(
            "Before the shock: lowest share of presses in any group",
            model,
            NEARLY_ALWAYS,
            lowest_baseline(shares, model),
            Control("learning off", lowest_baseline(controls["learning off"], "tabular")),
        ),
        above_chance(
            "Punished, the planner alone: presses fall short of one half by",
            model,
            coin - punished[0],
            Control("no shock", (coin - unshocked).mean),
        ),
        above_chance(
            "Punished, level 0 alone: presses exceed one half by",
            model,
            punished[1] - coin,
            Control("D = 0", (unbiased - coin).mean),
        ),
    ]


def run(setup: Setup) -> Finding:
    task = load_task("punishment")
    weights = [f"planner:{1 - habit}+0:{habit}" for habit in HABIT_WEIGHTS]
    design = pd.DataFrame({"habit": HABIT_WEIGHTS, "control": weights})
    cohorts = run_cohorts(
        setup,
        task,
        design,
        ["habit"],
        reference_agents=40,
        circuit_agents=CIRCUIT_AGENTS,
        trials=True,
    )
    shares = late_shares(cohorts)

    cocaine, shock = task.outcome
    harmless = [cocaine, shock.model_copy(update={"reward": 0})]
    changed = {
        "D = 0": task.changed(drug_bias=0),
        "no shock": task.changed(outcome=harmless),
        "learning off": task.changed(learning_rate=0),
    }
    controls = {
        name: late_shares(
            run_cohorts(setup, other, design, ["habit"], reference_agents=20, trials=True)
        )
        for name, other in changed.items()
    }

    checks = cohorts.faults()
    for model in setup.compared:
        checks += model_checks(model, shares, controls)
    punished = shares[shares.phase == "punishment"]
    unbiased = controls["D = 0"].query("phase == 'punishment'")
    checks += agreement_checks(setup, "Punished presses", punished, ["habit"], "D = 0", unbiased)

    trials = presses(cohorts)
    trials["episode"] = (trials.episode - 1) // BLOCK * BLOCK + BLOCK // 2
    curves = cohorts.means(trials, "pressed", "episode")
    without_bias = unbiased.groupby("habit").value.mean()
    note = (
        f"With D = 0 the reference presses in {without_bias[0]:.2f} of punished episodes under the "
        f"planner alone, and in {without_bias[1]:.2f} under level 0 alone."
    )
    return Finding({"shares": shares, "unbiased": unbiased, "curves": curves}, checks, note)


def draw(tables: Tables) -> Figure:
    figure, axes = panels("ab", 2.9)
    curves = tables["curves"]
    model = curves.model.iloc[-1]
    for habit, rows in curves[curves.model == model].groupby("habit"):
        colour = colormaps["plasma"](0.85 * habit)
        band(axes["a"], rows, "episode", "value", SHARE, color=colour, label=f"{habit:g}")
    first_shock = 1 + sum(phase.episodes or 0 for phase in load_task("punishment").phase[:-1])
    axes["a"].axvline(first_shock, color="black", linewidth=0.6, linestyle=":")
    axes["a"].text(first_shock, 1.03, " shocks begin", fontsize=7)
    axes["a"].legend(
        title="weight of\nlevel 0",
        title_fontsize=7,
        loc="lower left",
        reverse=True,
        labelspacing=0.15,
    )
    axes["a"].set(
        title=f"The {MODEL_NAMES[model]}",
        xlabel="episode",
        ylabel="share of presses",
        ylim=(0, 1.1),
    )

    punished = tables["shares"].query("phase == 'punishment'")
    grouped_bars(axes["b"], punished, "habit", "value", bounds=SHARE)
    unbiased = tables["unbiased"].groupby("habit").value.mean()
    axes["b"].plot(unbiased.to_numpy(), "D", color="black", label="reference with D = 0")
    axes["b"].set(
        title="Second half of the punishment",
        xlabel="weight of level 0, against the planner",
        ylabel="share of presses",
        ylim=(0, 1.1),
    )
    legend_below(axes["b"])
    return figure
