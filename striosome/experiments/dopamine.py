"""The dopamine response at each level over training, for food and for the drug."""

from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from striosome.circuits import SpiralAgents
from striosome.figures.style import COLOURS, MODEL_NAMES, band, intervals, panels
from striosome.figures.worlds import draw_task
from striosome.tabular import Learner
from striosome.tasks import Intervention, Steps, Task, conditions_of, load_task, tabulate
from striosome.tasks import Tables as TaskTables
from striosome.worlds import Floats

from .checks import Check, Control, Finding, Setup, Tables, at_least, at_most, near
from .spiral_protocol import legend_below, replay

TITLE = "Dopamine over training"
CLAIM = (
    "The response to the food cue appears at the top level first and reaches the motor level "
    "last, while the drug drives every level from the first trial; all fade once learned."
)
NOTE = "The paper has no such figure. It shows the errors that its equations imply."
TRIALS = 100  # of each outcome
# An error is the difference of two values, each of which follows the reference within 0.06.
# Spikes give it an SD of 1.2, and of 50,000 errors the furthest lies within 5 SD.
TOLERANCE = {"rate": 0.12, "spiking": 6}


def responses(agents: SpiralAgents, agent: int, steps: Steps) -> Floats:
    """Return the dopamine released in each step, in units of reward, shape (step, level)."""
    record, models = agents.ensemble.recording("dopamine_r")[agent], agents.models
    released = np.cumsum(record["r"] - float(models["dopamine.tonic"]), axis=0)
    assert steps.time is not None
    at_ends = released[np.searchsorted(record["t"], steps.time)]
    per_tick = float(models["population.dt"] / models["world.teach_time"]) / agents.scale[agent]
    return np.diff(at_ends, axis=0, prepend=0) * per_tick


def by_trial(
    tables: TaskTables, steps: Steps, errors: Floats, model: str, seed: int
) -> pd.DataFrame:
    rows = []
    for k, outcome in enumerate(tables.task.outcome):
        for event, state in (("cue", tables.start), ("intake", tables.routes[k].goal)):
            own = errors[(steps.state == state) & (steps.channel == k)][:TRIALS]
            trial, level = np.indices(own.shape).reshape(2, -1)
            labels = {"model": model, "seed": seed, "outcome": outcome.name, "event": event}
            rows.append(
                pd.DataFrame(labels | {"trial": trial + 1, "level": level, "error": own.ravel()})
            )
    return pd.concat(rows)


def reference_responses(task: Task, seeds: list[int]) -> pd.DataFrame:
    tables, parts = tabulate(task), []
    for seed in seeds:
        steps = Learner(tables, seed).train(conditions_of(task), trace=True).steps
        assert steps is not None and steps.errors is not None
        parts.append(by_trial(tables, steps, steps.errors, "tabular", seed))
    return pd.concat(parts)


def circuit_responses(setup: Setup, task: Task) -> tuple[list[pd.DataFrame], Check]:
    """Return each sound agent's responses, and check them against the reference's errors."""
    assert setup.circuit.models is not None
    tables, conditions = tabulate(task), conditions_of(task)
    agents = SpiralAgents(
        tables,
        setup.seeds,
        setup.circuit.models,
        **setup.circuit.options,
        extend=lambda circuit: circuit.record("dopamine", "r"),
    )
    parts, gaps = [], np.full((len(setup.seeds), 2), np.nan)
    for agent, experience in enumerate(agents.train([conditions] * len(setup.seeds))):
        if experience.fault or experience.steps is None:
            continue
        errors = responses(agents, agent, experience.steps)
        for column, replayed in enumerate([conditions, replace(conditions, learning_rate=0)]):
            twin = replay(tables, replayed, experience)[0].steps
            assert twin is not None and twin.errors is not None
            gaps[agent, column] = np.abs(errors - twin.errors).max()
        parts.append(by_trial(tables, experience.steps, errors, setup.model, setup.seeds[agent]))
    gap, unlearned_gap = gaps.max(axis=0)
    claim = "Largest gap between dopamine and the reference's error, over all steps"
    control = Control("the reference with learning off", unlearned_gap)
    return parts, near(claim, setup.model, 0, gap, TOLERANCE[setup.model], control)


def cue_response(table: pd.DataFrame, outcome: str) -> pd.DataFrame:
    """Return the mean response to an outcome's cue, with a row for each trial and a column for each level."""
    rows = table[(table.event == "cue") & (table.outcome == outcome)]
    return rows.pivot_table("error", "trial", "level")


def peak_lag(table: pd.DataFrame) -> float:
    return -np.diff(cue_response(table, "food").idxmax()).max()


def first_drug_response(table: pd.DataFrame) -> float:
    """Return the first response of the level that responds least."""
    return cue_response(table, "drug").iloc[0].min()


def last_response(table: pd.DataFrame) -> float:
    cues = [cue_response(table, outcome) for outcome in ("food", "drug")]
    return max(cue.iloc[-1].abs().max() / cue.max().max() for cue in cues)


def run(setup: Setup) -> Finding:
    task = load_task("food-drug").changed(episodes=3 * TRIALS)
    parts, checks = [reference_responses(task, setup.seeds)], []
    if setup.circuit.models is not None:
        circuit_parts, check = circuit_responses(setup, task)
        parts += circuit_parts
        checks.append(check)

    def controlled(**settings: object) -> pd.DataFrame:
        return reference_responses(task.changed(**settings), setup.seeds[:3])

    cut = Intervention.lesion("relay_to_dopamine:0:1")
    lag = Control("the spiral cut", peak_lag(controlled(intervention=(cut,))))
    first = Control("D = 0", first_drug_response(controlled(drug_bias=0)))
    last = Control("α = 0.01", last_response(controlled(learning_rate=0.01)))
    table = pd.concat(parts)
    for name, rows in table.groupby("model", sort=False):
        model = str(name)
        if model == "spiking":  # single trials are too noisy; the spiking experiment pools them
            continue
        checks += [
            at_least(
                "Trials by which the food cue's peak trails the level above",
                model,
                1,
                peak_lag(rows),
                lag,
            ),
            near(
                "Least first response to the drug cue of any level, which is D",
                model,
                task.drug_bias,
                first_drug_response(rows),
                TOLERANCE["rate"],
                first,
            ),
            at_most(
                "Last response to either cue, as a share of the peak",
                model,
                0.05,
                last_response(rows),
                last,
            ),
        ]
    return Finding({"responses": table}, checks)


def draw(tables: Tables) -> Figure:
    figure, axes = panels("tt;ab;cd", 5, height_ratios=[0.55, 1, 1])
    draw_task(axes["t"], load_task("food-drug"))
    groups = tables["responses"].groupby(["event", "outcome"], sort=False)
    places = {
        "a": ("cue", "food"),
        "b": ("cue", "drug"),
        "c": ("intake", "food"),
        "d": ("intake", "drug"),
    }
    for name, (event, outcome) in places.items():
        for (model, level), own in groups.get_group((event, outcome)).groupby(
            ["model", "level"], sort=False
        ):
            style = {"color": COLOURS[2 + level], "label": f"level {level}, {MODEL_NAMES[model]}"}
            if model == "tabular":
                axes[name].plot(
                    intervals(own, "trial", "error")["mean"].iloc[::4],
                    "o",
                    fillstyle="none",
                    **style,
                )
            else:
                band(axes[name], own, "trial", "error", **style)
        axes[name].set(
            title=f"{outcome}: at the {event}",
            xlabel=f"{outcome} trial",
            ylabel="dopamine (units of reward)",
        )
    legend_below(axes["a"], columns=3)
    return figure
