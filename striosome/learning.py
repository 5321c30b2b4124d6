"""`learn`: train agents on a task, over any sweep of settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .errors import InputError
from .options import (
    Model,
    PathLike,
    Progress,
    SimulatorName,
    Swept,
    backends,
    combinations,
    digest,
    listed,
    part_of,
    silent,
    whole,
)
from .results import Result, fault_lines
from .tasks import Tables, Task, TaskLike, conditions_of, load_task, tabulate
from .training import Batch, Trained, train

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SETTINGS = ("gamma", "drug_bias", "control", "episodes", "temperature")
CURVE_POINTS = 30
MOST_AGENTS = 1_000_000
BATCH_AGENTS, BATCH_STEPS = 512, 3e6  # which bound the memory of one batch


@dataclass(frozen=True, repr=False)
class Learning(Result):
    """`agents` has a row for each agent, `values` for each of its values, and `curves` for
    each block of its episodes. An agent with a `fault` has no shares and no values.
    """

    COMMAND = "learn"
    TABLES = ("agents", "values", "curves")

    task: Task
    swept: tuple[str, ...]  # the columns of `agents` that vary
    agents: pd.DataFrame
    values: pd.DataFrame
    curves: pd.DataFrame

    def summary(self) -> pd.DataFrame:
        shares = [column for column in self.agents if column.startswith("share_")]
        cells = self.agents.assign(faults=self.agents.fault != "").groupby(
            list(self.swept or ["model"]), sort=False, dropna=False
        )
        means = cells[["drug_share", *shares, "capped"]].mean()
        return pd.concat(
            [cells.size().rename("agents"), means, cells.faults.sum()], axis=1
        ).reset_index()

    def failures(self) -> list[str]:
        return fault_lines(self.agents.fault, "agents")

    def plot(self) -> "Figure":
        from .figures.learning import draw_learning

        return draw_learning(self.task, self.agents, self.values, self.curves, self.swept)


def learn(
    task: TaskLike,
    *,
    model: Swept[Model] = "rate",
    gamma: Swept[float] | None = None,
    drug_bias: Swept[float] | None = None,
    temperature: Swept[float] | None = None,
    control: Swept[int] | None = None,
    episodes: Swept[int] | None = None,
    seeds: int | Sequence[int] = 10,
    seed: int = 0,
    simulator: SimulatorName = "fused",
    set: Mapping[str, Any] | None = None,
    models: PathLike | None = None,
    threads: int | None = None,
    progress: Progress = silent,
) -> Learning:
    """Train agents on a built-in task, a task file or a `Task`.

    A setting overrides the task's, and a list of values is a sweep. Each combination is run
    with `seeds` seeds from `seed` on, or with the listed `seeds`. `set` overrides parameters
    in `models/`, as in `{"dopamine.tonic": "30*Hz"}`.

    >>> result = learn("food-delay", model="tabular", seeds=1)
    >>> result.values.query("state == '8'").value.round(6).tolist()
    [8.1, 9.0, 8.1, 9.0, 8.1, 9.0]
    """
    task = load_task(task)
    variants = backends(model, simulator, models, set, threads)
    numbers = _seeds(seeds, seed)
    given = dict(zip(SETTINGS, (gamma, drug_bias, control, episodes, temperature), strict=True))
    cells = combinations(given)
    if len(variants) * len(cells) * len(numbers) > MOST_AGENTS:
        raise InputError(f"This sweep has more than the limit of {MOST_AGENTS:,} agents. Split it.")
    tables = tabulate(task)
    conditions = [conditions_of(task.changed(**cell), tables.levels) for cell in cells]
    planned = [(number, cell) for cell in conditions for number in numbers]
    size = _batch_size(tables, max(cell.episodes for cell in conditions))

    batches = []
    for backend, labels in variants:
        for first in range(0, len(planned), size):
            part = planned[first : first + size]
            batches.append(
                (Batch(tables, [p[0] for p in part], [p[1] for p in part], backend), labels)
            )

    parts, done = [], 0
    for number, (batch, labels) in enumerate(batches):
        trained = train(batch, part_of(progress, number, len(batches)))
        parts.append(_as_tables(batch, trained, labels, done))
        done += len(batch.seeds)
    agents, values, curves = (pd.concat(t, ignore_index=True) for t in zip(*parts, strict=True))
    options = {"model": model, **given, **(set or {})}
    return Learning(
        settings={"task": _described(task), **options, "seeds": numbers, "simulator": simulator},
        equations=digest(variants),
        task=task,
        swept=tuple(name for name, value in options.items() if len(listed(value)) > 1),
        agents=agents,
        values=values,
        curves=curves,
    )


def _seeds(seeds: int | Sequence[int], first: int) -> list[int]:
    first = whole("seed", first)
    if np.ndim(seeds) == 0:
        return list(range(first, first + min(whole("seeds", seeds, 1), MOST_AGENTS + 1)))
    if first or not listed(seeds):
        raise InputError("Give either a list of seeds, or a first seed and how many.")
    return [whole("a seed", number) for number in listed(seeds)]


def _batch_size(tables: Tables, episodes: int) -> int:
    lengths = [route.length[tables.start] for route in tables.routes]
    steps = episodes * max(length for length in lengths if np.isfinite(length))
    return int(np.clip(BATCH_STEPS / steps // 16 * 16, 16, BATCH_AGENTS))


def _described(task: Task) -> dict[str, Any]:
    return {"world": task.world.name, **task.model_dump(exclude={"world"})}


def _as_tables(
    batch: Batch, trained: Trained, labels: dict[str, str], first: int
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    tables, outcomes = batch.tables, batch.tables.task.outcome
    names, drug = [o.name for o in outcomes], np.array([o.drug for o in outcomes])
    numbers = first + np.arange(len(batch.seeds))
    sound = np.array([np.nan if e.fault else 1.0 for e in trained.experiences])

    counts, curves = [], []
    for number, experience in zip(numbers, trained.experiences, strict=True):
        ended = experience.outcomes[:, None] == np.arange(-1, len(names))
        counts.append(ended.sum(axis=0))
        if len(ended) and not experience.fault:
            edges = np.unique(np.linspace(0, len(ended), CURVE_POINTS + 1).astype(int))
            shares = np.add.reduceat(ended[:, 1:], edges[:-1]) / np.diff(edges)[:, None]
            curves.append(np.column_stack([np.full(len(shares), number), edges[1:], shares]))
    capped, reached = np.array(counts)[:, 0], np.array(counts)[:, 1:]
    settings = {name: [getattr(c, name) for c in batch.conditions] for name in SETTINGS}
    per_episode = sound / settings["episodes"]
    share_names = [f"share_{name}" for name in names]
    agents = pd.DataFrame(
        {
            "agent": numbers,
            "seed": batch.seeds,
            **{name: settings[name] for name in SETTINGS[:4]},
            "capped": capped,
            "drug_share": reached @ drug * per_episode,
            **dict(zip(share_names, reached.T * per_episode, strict=True)),
            "temperature": settings["temperature"],
            **labels,
            "fault": [experience.fault for experience in trained.experiences],
        }
    )

    unit, channel = np.nonzero(tables.entries)
    level, anchor = (np.tile(column[unit], len(numbers)) for column in tables.units)
    values = pd.DataFrame(
        {
            "agent": np.repeat(numbers, len(unit)),
            "level": level,
            "state": np.array(tables.state_names, object)[anchor],
            "option": np.array(names, object)[np.tile(channel, len(numbers))],
            "value": (trained.values[:, unit, channel] * sound[:, None]).ravel(),
            "updates": np.concatenate([e.updates[unit, channel] for e in trained.experiences]),
        }
    )
    rows = np.concatenate(curves) if curves else np.zeros((0, 2 + len(names)))
    blocks = pd.DataFrame(rows, columns=["agent", "episode", *share_names])
    return agents, values, blocks.astype({"agent": int, "episode": int})
