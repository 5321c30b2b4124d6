"""The dopamine response at each level over training, for food and for the drug."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from striosome.circuits import SpiralAgents
from striosome.figures.style import COLOURS, MODEL_NAMES, band, intervals, panels
from striosome.figures.worlds import draw_task
from striosome.tabular import Learner
from striosome.tasks import Floats, Steps, conditions_of, load_task, tabulate
from striosome.tasks import Tables as TaskTables

from .checks import Finding, Setup, Tables, at_least, at_most, near
from .spiral_protocol import legend_below, replay

TITLE = "Dopamine over training"
CLAIM = (
    "The response to the food cue appears at the top level first and reaches the motor level "
    "last, while the drug drives every level from the first trial; all fade once learned."
)
NOTE = (
    "The paper has no such figure. It shows the errors that its equations imply. "
    "At the intake of food, all levels coincide."
)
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


def run(setup: Setup) -> Finding:
    tables = tabulate(load_task("food-drug").changed(episodes=3 * TRIALS))
    conditions, parts, checks = conditions_of(tables.task), [], []
    for seed in setup.seeds:
        steps = Learner(tables, seed).train(conditions, trace=True).steps
        assert steps is not None and steps.errors is not None
        parts.append(by_trial(tables, steps, steps.errors, "tabular", seed))
    if setup.circuit.models is not None:
        agents = SpiralAgents(
            tables, setup.seeds, setup.circuit.models, **setup.circuit.options,
            extend=lambda circuit: circuit.record("dopamine", "r"),
        )  # fmt: skip
        gaps = []
        for agent, experience in enumerate(agents.train([conditions] * len(setup.seeds))):
            if experience.fault or experience.steps is None:
                gaps.append(np.nan)
                continue
            errors, twin = (
                responses(agents, agent, experience.steps),
                replay(tables, conditions, experience)[0].steps,
            )
            assert twin is not None and twin.errors is not None
            gaps.append(np.abs(errors - twin.errors).max())
            parts.append(
                by_trial(tables, experience.steps, errors, setup.model, setup.seeds[agent])
            )
        claim = "Largest gap between dopamine and the reference's error, over all steps"
        checks.append(near(claim, setup.model, 0, np.max(gaps), TOLERANCE[setup.model]))

    table = pd.concat(parts)
    for model, own in table[table.event == "cue"].groupby("model", sort=False):
        if model == "spiking":  # single trials are too noisy; the spiking experiment pools them
            continue
        food, drug = (
            own[own.outcome == o].pivot_table("error", "trial", "level") for o in ("food", "drug")
        )
        checks += [
            at_least(
                "Trials by which the food cue's peak trails the level above",
                str(model),
                1,
                -np.diff(food.idxmax()).max(),
            ),
            near(
                "First response to the drug cue at level 0, which is D",
                str(model),
                3,
                drug.iloc[0, 0],
                0.12,
            ),
            at_most(
                "Last response to either cue, as a share of the peak",
                str(model),
                0.05,
                max(abs(t.iloc[-1]).max() / t.max().max() for t in (food, drug)),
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
