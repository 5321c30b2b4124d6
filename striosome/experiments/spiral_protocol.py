"""The protocol, checks and panels that the experiments on the spiral share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.special import stdtrit

from striosome.agents.learners import learners_for
from striosome.agents.recording import Recorded
from striosome.agents.training import Batch, phase_edges, train
from striosome.figures.style import grouped_bars
from striosome.io.arguments import silent
from striosome.tabular import Learner, fixed_point
from striosome.tasks import Conditions, Experience, Tables, Task, conditions_of, protocol, tabulate
from striosome.worlds import Floats

from .checks import Check, Control, Setup, at_most, faults, near

REFERENCE_SEEDS = 200
CONTROL_SEEDS = 40
# What is left of a transient when teaching starts shifts a circuit's values by about
# world.residual of their range, once for each level that hands them down.
# A spiking value wanders with an SD of up to 0.5, and three agents or more are averaged.
VALUE_TOLERANCE = {"tabular": 0.005, "rate": 0.02, "spiking": 1.2}
# While values still move, the tail of each dopamine response leaks into the next step.
# Of thousands of spiking values, the furthest lies within 5 SD.
REPLAY_TOLERANCE = {"rate": 0.1, "spiking": 2.5}
# Spiking loops meet the temperature within 10%, which moves a share by up to 0.03.
SHARE_ALLOWANCE = {"rate": 0, "spiking": 0.03}


@dataclass(frozen=True)
class Study:
    """`agents` has a row for each agent, and `values` for each of its values at the start."""

    agents: pd.DataFrame
    values: pd.DataFrame
    checks: list[Check]
    name: str = ""  # of a control


def replay(
    tables: Tables, conditions: Conditions, experience: Experience
) -> tuple[Experience, Floats]:
    """Give the reference a circuit's own choices, and return its experience and values."""
    assert experience.steps is not None
    learner = Learner(tables, seed=0)
    return learner.replay(conditions, experience.steps), learner.values


def study(
    setup: Setup,
    tables: Tables,
    cells: Mapping[str, Mapping[str, Any]],
    reference_seeds: int = REFERENCE_SEEDS,
) -> Study:
    """Train both models in each cell of settings. The reference gets many more seeds."""
    outcomes, start = tables.task.outcome, tables.unit[:, tables.start]
    drug = [k for k, outcome in enumerate(outcomes) if outcome.drug]
    conditions = {name: conditions_of(tables.task.changed(**s)) for name, s in cells.items()}
    settled = {name: fixed_point(tables, conditions[name]) for name in cells}
    agents, values, checks = [], [], []
    for model in setup.compared:
        many = setup.many_seeds(reference_seeds)
        plan = [
            (cell, seed) for cell in cells for seed in (many if model == "tabular" else setup.seeds)
        ]
        each = [conditions[cell] for cell, _ in plan]
        trainees = learners_for(
            setup.backend(model), tables, [s for _, s in plan], each, Recorded()
        )
        experiences, replays = trainees.train(each, silent), []
        for (cell, seed), experience, q in zip(plan, experiences, trainees.values, strict=True):
            if experience.fault:
                continue
            own = conditions[cell]
            row = {
                "model": model,
                "cell": cell,
                "gamma": own.gamma,
                "control": own.control,
                "seed": seed,
            }
            agents.append(row | {"drug_share": np.isin(experience.outcomes, drug).mean()})
            values += [
                row
                | {
                    "level": n,
                    "option": o.name,
                    "value": q[unit, k],
                    "closed_form": settled[cell][unit, k],
                }
                for n, unit in reversed(list(enumerate(start)))
                for k, o in enumerate(outcomes)
            ]
            if model != "tabular":
                replays.append(replay_gaps(tables, own, experience, q, seed))
        faulty = sum(bool(experience.fault) for experience in experiences)
        checks += faults("Agents that stalled or saturated", model, faulty)
        if replays:
            checks += replay_checks(model, pd.DataFrame(replays).max())
    return Study(pd.DataFrame(agents), pd.DataFrame(values), checks)


def control_study(
    name: str, setup: Setup, tables: Tables, cells: Mapping[str, Mapping[str, Any]]
) -> Study:
    """Train the reference alone in the same cells, on the `tables` of a control's task."""
    found = study(replace(setup, model="tabular"), tables, cells, CONTROL_SEEDS)
    return replace(found, name=name)


def replay_gaps(
    tables: Tables, conditions: Conditions, experience: Experience, values: Floats, seed: int
) -> dict[str, float]:
    """Return how far the reference ends from one agent of a circuit, and how far its controls do."""
    twin, twin_values = replay(tables, conditions, experience)
    _, steeper_values = replay(tables, replace(conditions, gamma=conditions.gamma / 2), experience)
    unscripted = Learner(tables, seed).train(conditions)
    return {
        "episodes": (twin.outcomes != experience.outcomes).sum(),
        "episodes_unscripted": (unscripted.outcomes != experience.outcomes).sum(),
        "values": abs(twin_values - values).max(),
        "values_steeper": abs(steeper_values - values).max(),
    }


def replay_checks(model: str, largest: "pd.Series[float]") -> list[Check]:
    claim = "Its choices, replayed through the reference:"
    unscripted = Control("the reference chooses for itself", largest["episodes_unscripted"])
    steeper = Control("the reference at half the γ", largest["values_steeper"])
    return [
        near(f"{claim} episodes that end otherwise", model, 0, largest["episodes"], 0, unscripted),
        near(
            f"{claim} largest gap in any value",
            model,
            0,
            largest["values"],
            REPLAY_TOLERANCE[model],
            steeper,
        ),
    ]


def phase_shares(
    setup: Setup, task: Task, cells: Mapping[tuple[str, int], Mapping[str, Any]]
) -> pd.DataFrame:
    """Return each agent's drug share in the task's last phase, for cells named (panel, x)."""
    rows = []
    protocols = {cell: protocol(task.changed(**settings)) for cell, settings in cells.items()}
    drug = [outcome.drug for outcome in task.outcome].index(True)
    for model in setup.compared:
        seeds = setup.many_seeds(100) if model == "tabular" else setup.seeds
        plan = [(cell, seed) for cell in cells for seed in seeds]
        batch = Batch(
            (tabulate(task),) * len(task.phase),
            [s for _, s in plan],
            [protocols[c] for c, _ in plan],
            setup.backend(model),
        )
        trained = train(batch)
        for (cell, seed), tally, fault in zip(plan, trained.tallies, trained.faults, strict=True):
            last = tally.between(phase_edges(protocols[cell]))[-1]
            rows.append((model, *cell, seed, np.nan if fault else last[drug + 1] / last.sum()))
    return pd.DataFrame(rows, columns=["model", "panel", "x", "seed", "drug_share"])


def draw_published(axes: Axes, results: Sequence[tuple[float, float]], seeds: int) -> None:
    means, spreads = np.transpose(results)
    half = spreads / np.sqrt(seeds) * stdtrit(seeds - 1, 0.975)
    axes.errorbar(
        range(len(means)),
        means,
        half,
        fmt="D",
        color="black",
        elinewidth=0.8,
        label="the authors' code",
    )


def value_checks(values: pd.DataFrame, control: Study) -> list[Check]:
    """Check each option's mean start value at the level that is furthest from the closed form."""
    checks = []
    for (cell, option, model), rows in values.groupby(["cell", "option", "model"], sort=False):
        closed = rows.groupby("level").closed_form.first()
        controlled = control.values[
            (control.values.cell == cell) & (control.values.option == option)
        ]
        gap, control_gap = (
            (table.groupby("level").value.mean() - closed).abs().max()
            for table in (rows, controlled)
        )
        claim = f"{cell}: largest gap between a level's start value of {option} and the closed form"
        tolerance = VALUE_TOLERANCE[str(model)]
        checks.append(
            at_most(claim, str(model), tolerance, gap, Control(control.name, control_gap))
        )
    return checks


def share_checks(agents: pd.DataFrame, control: Study) -> list[Check]:
    """Check the circuit's drug share within 4 standard errors of the reference's, or 0.005."""
    stats = agents.groupby(["model", "cell"], sort=False).drug_share.agg(["mean", "std", "count"])
    checks = []
    for (model, cell), circuit in stats.drop("tabular").iterrows():
        reference = stats.loc["tabular", cell]
        tolerance = (
            max(0.005, 4 * reference["std"] / np.sqrt(circuit["count"])) + SHARE_ALLOWANCE[model]
        )
        under_control = control.agents[control.agents.cell == cell].drug_share.mean()
        controlled = Control(control.name, under_control)
        checks.append(
            near(
                f"{cell}: drug share",
                model,
                reference["mean"],
                circuit["mean"],
                tolerance,
                controlled,
            )
        )
    return checks


def draw_values(axes: Sequence[Axes], values: pd.DataFrame, prefix: str = "") -> None:
    """Draw each option's start values by level, with the closed form as black marks."""
    for panel, (option, own) in zip(axes, values.groupby("option", sort=False), strict=True):
        grouped_bars(panel, own, "level", "value")
        closed = own.groupby("level", sort=False).closed_form.first()
        places = np.arange(len(closed))
        panel.hlines(
            closed, places - 0.45, places + 0.45, "black", linewidth=1, label="closed form"
        )
        panel.set(title=f"{prefix}{option}", xlabel="level")
        if panel is not axes[0]:
            panel.sharey(axes[0])
    axes[0].set_ylim(min(0, 1.1 * values.value.min()), 1.1 * values.value.max())
    axes[0].set_ylabel("value at the start")


def legend_below(axes: Axes, columns: int = 5) -> None:
    figure = axes.get_figure(root=True)
    assert figure is not None
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=columns)
