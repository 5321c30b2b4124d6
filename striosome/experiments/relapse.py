"""Extinction, then relapse by a cue, a priming dose and stress, with control won by competition."""

import pandas as pd
from matplotlib.figure import Figure

from striosome import Task, load_task
from striosome.figures.style import MODEL_COLOURS, SHARE, band, grouped_bars, panels

from .checks import Check, Control, Finding, Setup, Tables, disputed
from .lab_protocol import Cohorts, above_chance, agreement_checks, estimate, run_cohorts
from .spiral_panels import legend_below

TITLE = "Extinction and relapse, with control won"
CLAIM = (
    "In extinction the planner wins control and holds a habit down. A cue, a priming dose or stress "
    "hands control back to the loops, and seeking returns."
)
NOTE = (
    "The paper's discussion proposes this for stress and for re-exposure, and leaves the contest "
    "for control to future work; the cue and all numbers are ours. No phase says who chooses. "
    "D = 3 is the paper's bias, and the built-in task has 15. Each rise is from the phase before "
    "a test, and its control is the same run without any trigger. The cue marks a state that was "
    "not extinguished. A dose restores the drug's bias. Stress raises the cost of planning from "
    "−8 to 5: it starts below zero, since the planner could not otherwise outbid a habit."
)
NOT_SPIKING = "spiking loops cannot choose at so low a temperature"
PAPERS_BIAS, LARGE_BIAS = 3, 15
TRIGGERS = ["cue", "priming", "stress"]
TESTS = [*((trigger, PAPERS_BIAS) for trigger in TRIGGERS), ("priming", LARGE_BIAS)]
MEASURES = {"pressed": "share of presses", "by_a_loop": "loops' share of control"}
# The weakest rise in the reference, under stress, is about 0.18 with an SD of 0.11. Twenty agents
# put it nearly twice as far from zero as chance could.
CIRCUIT_AGENTS = 20
BLOCK = 10  # episodes in a point of the curves


def without_triggers(task: Task) -> Task:
    quiet = {"start": None, "priming": False, "control_cost": None}
    phases = [p.model_copy(update=quiet) if p.name in TRIGGERS else p for p in task.phase]
    return task.changed(phase=phases)


def trained(setup: Setup, task: Task, circuit_agents: int = 0) -> Cohorts:
    biases = [PAPERS_BIAS, LARGE_BIAS]
    design = pd.DataFrame({"bias": biases, "drug_bias": biases})
    return run_cohorts(
        setup,
        task,
        design,
        ["bias"],
        reference_agents=60,
        circuit_agents=circuit_agents,
        trials=True,
    )


def scored_trials(cohorts: Cohorts) -> pd.DataFrame:
    trials = cohorts.table("trials")
    return trials.assign(pressed=trials.option == "press", by_a_loop=trials.level != "planner")


def shares(cohorts: Cohorts, trials: pd.DataFrame, *by: str) -> pd.DataFrame:
    means = [cohorts.means(trials, measure, *by).assign(measure=measure) for measure in MEASURES]
    return pd.concat(means, ignore_index=True)


def changes(cohorts: Cohorts, trials: pd.DataFrame) -> pd.DataFrame:
    """Return each agent's fall in each measure through extinction, and its rise in each test."""
    agent = ["model", "bias", "agent", "measure"]
    phases = shares(cohorts, trials, "phase").set_index([*agent, "phase"]).value.unstack(sort=False)
    found = {"extinction": phases["acquisition"] - phases["before cue"]}
    for trigger in TRIGGERS:
        found[trigger] = phases[trigger] - phases[f"before {trigger}"]
    return pd.DataFrame(found).reset_index().melt(agent, var_name="test")


def reference_changes(setup: Setup, task: Task) -> pd.DataFrame:
    cohorts = trained(setup, task)
    return changes(cohorts, scored_trials(cohorts))


def with_rewards(task: Task, **rewards: float) -> Task:
    """Return the task with these `rewards` in every phase. Given none, the drug always pays."""
    return task.changed(phase=[p.model_copy(update={"rewards": rewards}) for p in task.phase])


def model_checks(model: str, found: pd.DataFrame, controls: Tables) -> list[Check]:
    def check(change: str, test: str, bias: float, measure: str, control_name: str) -> Check:
        labels = {"test": test, "bias": bias, "measure": measure}
        claim = f"{test}, D = {bias}: {change} in the {MEASURES[measure]}"
        control = Control(control_name, estimate(controls[control_name], "tabular", **labels).mean)
        return above_chance(claim, model, estimate(found, model, **labels), control)

    checks = []
    for measure in MEASURES:
        checks.append(check("fall", "extinction", PAPERS_BIAS, measure, "no extinction"))
        for trigger, bias in TESTS:
            rise = check("rise", trigger, bias, measure, "no trigger")
            checks.append(disputed(rise) if (trigger, bias) == ("priming", PAPERS_BIAS) else rise)
    # Stress might only hand control to loops that choose at random.
    return [
        *checks,
        check("rise, owed to the earlier habit,", "stress", PAPERS_BIAS, "pressed", "never paid"),
    ]


def run(setup: Setup) -> Finding:
    task = load_task("reinstatement")
    cohorts = trained(setup, task, CIRCUIT_AGENTS)
    trials = scored_trials(cohorts)
    found = changes(cohorts, trials)
    changed = {
        "no trigger": without_triggers(task),
        "no extinction": with_rewards(task),
        "never paid": with_rewards(task, cocaine=0),
        "free planning": task.changed(control_cost=0),
    }
    controls = {name: reference_changes(setup, other) for name, other in changed.items()}
    untriggered = controls["no trigger"]

    checks = cohorts.faults()
    for model in setup.compared:
        checks += model_checks(model, found, controls)
    labels = ["test", "bias", "measure"]
    checks += agreement_checks(setup, "Each change", found, labels, "no trigger", untriggered)

    in_tests = trials[(trials.model == setup.model) & (trials.bias == PAPERS_BIAS) & trials.pressed]
    by_level_0 = (in_tests.level.astype(str) == "0").groupby(in_tests.phase).mean()
    by_level_0 = by_level_0.reindex(TRIGGERS)
    stress = {"test": "stress", "bias": PAPERS_BIAS, "measure": "pressed"}
    from_zero = estimate(controls["free planning"], "tabular", **stress).mean
    note = (
        f"At D = {PAPERS_BIAS}, level 0 chooses {by_level_0['cue']:.2f} of the {setup.model} model's "
        f"presses under the cue, and {by_level_0['stress']:.2f} under stress. "
        f"If the cost starts at 0, stress raises the reference's share of presses by {from_zero:.2f}."
    )
    trials["episode"] = (trials.episode - 1) // BLOCK * BLOCK + BLOCK // 2
    curves = shares(cohorts, trials[trials.bias == PAPERS_BIAS], "phase", "episode")
    return Finding({"changes": found, "untriggered": untriggered, "curves": curves}, checks, note)


def of_the_tests(found: pd.DataFrame, measure: str) -> pd.DataFrame:
    """Return the rises that are checked, in order, each with the `name` of its test."""
    tests = pd.DataFrame(TESTS, columns=["test", "bias"])
    tests["name"] = [f"{trigger}\nD = {bias}" for trigger, bias in TESTS]
    return tests.merge(found[found.measure == measure])


def draw(tables: Tables) -> Figure:
    figure, axes = panels("ab;cd", 4.4, width_ratios=[1.7, 1])
    curves = tables["curves"]
    spans = curves.groupby("phase").episode.agg(["min", "max"])
    for (course, rises), (measure, words) in zip(
        [("a", "b"), ("c", "d")], MEASURES.items(), strict=True
    ):
        for model, rows in curves[curves.measure == measure].groupby("model", sort=False):
            band(axes[course], rows, "episode", "value", SHARE, color=MODEL_COLOURS[model])
        for phase in ["acquisition", *TRIGGERS]:
            first, last = spans["min"][phase], spans["max"][phase]
            axes[course].axvspan(first - BLOCK / 2, last + BLOCK / 2, color="#eeeeee", zorder=0)
            axes[course].text((first + last) / 2, 1.05, phase, ha="center", fontsize=7)
        axes[course].set(xlabel="episode", ylabel=words, ylim=(0, 1.15), xlim=(0, None))

        grouped_bars(axes[rises], of_the_tests(tables["changes"], measure), "name", "value")
        untriggered = of_the_tests(tables["untriggered"], measure)
        means = untriggered.groupby("name", sort=False).value.mean()
        axes[rises].plot(means.to_numpy(), "D", color="black", label="reference with no trigger")
        axes[rises].set(ylabel="rise in that share", ylim=(-0.1, 1))
    axes["a"].set_title(f"At D = {PAPERS_BIAS}. The drug is paid only in acquisition")
    axes["b"].set_title("From the phase before to the test")
    legend_below(axes["b"])
    return figure
