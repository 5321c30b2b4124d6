"""`learn`: train agents on a task, over any sweep of settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from . import cohorts, learning_tables, recording, saved_agents
from .archives import Arrays, under
from .errors import InputError
from .options import (
    Backend,
    Model,
    PathLike,
    Progress,
    SimulatorName,
    Swept,
    backends,
    combinations,
    digest,
    listed,
    only,
    positive,
    silent,
    whole,
)
from .recording import Recorded
from .results import Result, fault_lines
from .saved_agents import Cohort
from .sweeps import Sweep
from .tasks import Intervention, Task, TaskLike, conditions_of, load_task, tabulate
from .tasks.subject_files import read_discounts
from .training import Batch, train

if TYPE_CHECKING:
    import xarray
    from matplotlib.figure import Figure

SETTINGS = ("gamma", "drug_bias", "control", "episodes", "temperature")


@dataclass(frozen=True, repr=False)
class Learning(Result):
    """`agents` has a row for each agent, `values` for each of its values, `phases` for each of
    its phases and `curves` for each block of its episodes. One with a `fault` has no results.
    """

    COMMAND = "learn"
    TABLES = ("agents", "values", "phases", "curves")

    task: Task
    swept: tuple[str, ...]  # the columns of `agents` that vary
    agents: pd.DataFrame
    values: pd.DataFrame
    phases: pd.DataFrame
    curves: pd.DataFrame
    recordings: "xarray.Dataset | None"
    cohorts: list[Cohort]

    @property
    def predictions(self) -> pd.DataFrame:
        """Each fitted person's mean drug share for each setting."""
        keys = list(
            dict.fromkeys(["subject", "group", "gamma", "drug_bias", "control", *self.swept])
        )
        return self.agents.groupby(keys, sort=False).drug_share.mean().reset_index()

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return super().tables | (
            {"predictions": self.predictions} if "subject" in self.agents else {}
        )

    def summary(self) -> pd.DataFrame:
        keys, table = list(self.swept or ["model"]), self.agents
        if len(self.task.phase) > 1:
            keys, table = (
                [*keys, "phase"],
                self.phases.drop(columns="episodes").merge(table[["agent", *keys]], on="agent"),
            )
        cells = table.groupby(keys, sort=False)
        means = cells[
            ["drug_share", *(c for c in table if c.startswith("share_")), "capped"]
        ].mean()
        return pd.concat([cells.drug_share.count().rename("agents"), means], axis=1).reset_index()

    def notes(self) -> list[str]:
        counts = self.agents.saturated[self.agents.saturated != ""].value_counts()
        notes = [
            f"In {count} agents, under the intervention: {what}." for what, count in counts.items()
        ]
        differ = "Each level has its own discount, so values no longer agree across levels."
        assumed = "The drug bias and the level in control are assumed. Choices about money reveal neither."
        return (
            notes
            + self._border_notes()
            + [differ] * (len(set(self.task.level_gammas or ())) > 1)
            + [assumed] * ("subject" in self.agents)
        )

    def _border_notes(self) -> list[str]:
        """Say where the borders of clusters favour an outcome before anything is learned."""
        if (labels := self.cohorts[0].labels) is None:
            return []
        from .tabular import outcome_probabilities

        tables, notes = tabulate(self.task, labels), []
        controls = {*self.agents.control, *(phase.control for phase in self.task.phase)}
        for level in filter(controls.__contains__, range(1, tables.levels)):
            naive = replace(conditions_of(self.task), control=level)
            shares = outcome_probabilities(tables, naive, np.zeros(tables.entries.shape))
            if np.ptp(shares[: len(self.task.outcome)]) > 0.05:
                named = (
                    f"{o.name} {s:.2f}" for o, s in zip(self.task.outcome, shares, strict=False)
                )
                notes.append(
                    f"Level {level} chooses again at each border of its clusters, so an agent that has "
                    f"learned nothing ends in {', '.join(named)}. Compare with those shares."
                )
        return notes

    def failures(self) -> list[str]:
        return fault_lines(self.agents.fault, "agents")

    def plot(self) -> "Figure":
        from .figures.learning import draw_learning, draw_predictions

        if "subject" in self.agents:
            return draw_predictions(self.predictions, self.swept)
        return draw_learning(self.task, self.cohorts[0].labels, self.tables, self.swept)

    @classmethod
    def file_patterns(cls) -> list[str]:
        return [*super().file_patterns(), "predictions.csv", "recordings.nc", saved_agents.FILE]

    def files(self) -> dict[str, bytes]:
        files = super().files() | {saved_agents.FILE: saved_agents.as_bytes(self.cohorts)}
        if self.recordings is not None:
            files["recordings.nc"] = recording.as_netcdf(self.recordings)
        return files


def learn(
    task: TaskLike,
    *,
    model: Swept[Model] | None = None,
    gamma: Swept[float] | None = None,
    drug_bias: Swept[float] | None = None,
    temperature: Swept[float] | None = None,
    control: Swept[int | str] | None = None,
    episodes: Swept[int] | None = None,
    seeds: int | Sequence[int] | None = None,
    seed: int = 0,
    lesion: str | Sequence[str] = (),
    interventions: Sequence[Intervention] = (),
    record: str | Sequence[str] = (),
    record_episodes: tuple[int, int] | None = None,
    record_step: float | None = None,
    resume: "PathLike | Learning | None" = None,
    subjects: PathLike | None = None,
    step_duration: str | None = None,
    simulator: SimulatorName = "fused",
    set: Mapping[str, Any] | None = None,
    models: PathLike | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
    checkpoint: PathLike | None = None,
    progress: Progress = silent,
) -> Learning:
    """Train agents on a built-in task, a task file or a `Task`. The model is "rate" by default.

    A setting overrides the task's, and a list of values is a sweep. Each combination is run
    with `seeds` seeds (10) from `seed` on, or with the listed `seeds`. `set` overrides parameters
    in `models/`, as in `{"dopamine.tonic": "30*Hz"}`. `docs/commands.md` has the other options.

    >>> result = learn("food-delay", model="tabular", seeds=1)
    >>> result.values.query("state == '8'").value.round(6).tolist()
    [8.1, 9.0, 8.1, 9.0, 8.1, 9.0]
    """
    task = load_task(task)
    added = [*interventions, *map(Intervention.lesion, listed(lesion))]
    task = task.changed(intervention=(*task.intervention, *added))
    recorded = _recorded(record, record_episodes, record_step)
    given = dict(zip(SETTINGS, (gamma, drug_bias, control, episodes, temperature), strict=True))
    if (subjects is None) != (step_duration is None) or (
        subjects is not None and (gamma is not None or resume)
    ):
        raise InputError(
            "subjects and step_duration go together, and take the place of gamma and resume."
        )
    if subjects is not None and control is None:
        given["control"] = list(range(task.levels))[::-1]
    cells = combinations(given)

    groups: list[tuple[Cohort, Backend]] = []
    if resume is None:
        numbers = cohorts.seed_numbers(10 if seeds is None else seeds, seed)
        people = (
            [({}, {})] if subjects is None else _people(task, Path(subjects), str(step_duration))
        )
        variants = backends(model or "rate", simulator, models, set, threads)
        _check_count(len(variants) * len(cells) * len(people) * len(numbers))
        fresh = [
            {"seed": n, "options": options, "columns": columns}
            for options, columns in people
            for n in numbers
        ]
        groups = [(Cohort(tags.pop("model"), tags, fresh), backend) for backend, tags in variants]
    elif seeds is not None or seed:
        raise InputError("Agents that resume keep their own seeds.")
    else:
        saved = resume.cohorts if isinstance(resume, Learning) else saved_agents.load(Path(resume))
        _check_count(len(cells) * sum(len(cohort.agents) for cohort in saved))
        for cohort in saved:
            name = model or cohort.model
            changes = ({} if name == "tabular" else cohort.overrides) | dict(set or {})
            found = backends(name, simulator, models, changes, threads)
            backend, tags = only(found, "resume"), found[0][1]
            groups.append((replace(cohort, model=tags.pop("model"), overrides=tags), backend))

    trained, tables, records = _train(
        task, groups, cells, recorded, Sweep(scheduler, checkpoint, threads), progress
    )
    candidates = [
        "group",
        "model",
        *SETTINGS[subjects is not None :],
        *(n for c in trained for n in c.overrides),
    ]
    agents = tables["agents"]
    return Learning(
        settings={
            "task": {"world": task.world.name, **task.model_dump(exclude={"world"})},
            "model": [cohort.model for cohort in trained], **given, "set": set, "simulator": simulator,
            "seeds": sorted(agents.seed.unique().tolist()), "subjects": subjects,
            "step_duration": step_duration, "resume": resume, "record": recorded.names,
        },
        equations=digest([(backend, {}) for _, backend in groups]),
        task=task,
        swept=tuple(n for n in dict.fromkeys(candidates) if n in agents and agents[n].nunique() > 1),
        recordings=recording.as_dataset(records) if recorded.names else None,
        cohorts=trained,
        **tables,
    )  # fmt: skip


def _train(
    task: Task,
    groups: list[tuple[Cohort, Backend]],
    cells: list[dict[str, Any]],
    recorded: Recorded,
    sweep: Sweep,
    progress: Progress,
) -> tuple[list[Cohort], dict[str, pd.DataFrame], list[Arrays]]:
    """Return the trained cohorts, their tables, and each batch's recordings."""
    ready: list[tuple[Cohort, range]] = []
    batches: list[Batch] = []
    rows: list[dict[str, Any]] = []
    # Borders shape choice, so all models learn on the same levels: the first circuit's, if any.
    finder = next((backend for _, backend in groups if backend.models), groups[0][1])
    for waiting, backend in groups:
        cohort = cohorts.crossed(waiting, cells)
        plans, own = cohorts.protocols(task, cohort, recorded)
        if ready and cohort.labels is None:
            cohort = replace(cohort, labels=ready[0][0].labels)
        cohort, tables = cohorts.with_hierarchy(task, cohort, finder, progress)
        first = len(batches)
        batches += cohorts.batches(tables, cohort, plans, backend, recorded)
        rows += own
        ready.append(
            (replace(cohort, keys=saved_agents.entry_keys(tables)), range(first, len(batches)))
        )

    starts = np.cumsum([0, *(len(batch.seeds) for batch in batches)])
    frames, kept = {}, {}
    for n, result in sweep.run(train, batches, progress):
        numbers = np.arange(starts[n], starts[n + 1])
        frames[n] = learning_tables.rows(
            batches[n], result, [{"agent": a, **rows[a]} for a in numbers]
        )
        kept[n] = {name: array for name, array in result.items() if "/" in name}
        kept[n] |= {
            "values": result["values"][:, batches[n].tables.entries],
            "record/agent": numbers,
        }

    def joined(parts: range, prefix: str) -> Arrays:
        return {
            name: np.concatenate([kept[n][prefix + name] for n in parts])
            for name in under(prefix, kept[parts[0]])
        }

    return (
        [
            replace(cohort, values=joined(parts, "values")[""], state=joined(parts, "state/"))
            for cohort, parts in ready
        ],
        {
            name: pd.concat([frames[n][name] for n in sorted(frames)], ignore_index=True)
            for name in Learning.TABLES
        },
        [under("record/", kept[n]) for n in sorted(kept)],
    )


def _check_count(agents: int) -> None:
    if agents > cohorts.MOST_AGENTS:
        raise InputError(
            f"This sweep has more than the limit of {cohorts.MOST_AGENTS:,} agents. Split it."
        )


def _recorded(
    names: str | Sequence[str], episodes: tuple[int, int] | None, step: float | None
) -> Recorded:
    if not names and (episodes is not None or step is not None):
        raise InputError("record_episodes and record_step need something to record.")
    recorded = Recorded(
        tuple(dict.fromkeys(listed(names))),
        step=None if step is None else positive("record_step", step),
    )
    if episodes is None:
        return recorded
    if len(listed(episodes)) != 2:
        raise InputError("record_episodes takes the first and the last episode, counted from 1.")
    first = whole("The first recorded episode", episodes[0], 1)
    return replace(
        recorded, first=first, last=whole("The last recorded episode", episodes[1], first)
    )


def _people(
    task: Task, path: Path, step_duration: str
) -> list[tuple[dict[str, Any], dict[str, Any]]]:
    """Return each fitted person's γ as an option, and who they are as columns."""
    gamma_steps = tabulate(task, np.zeros((1, len(task.world)), int)).gamma_steps
    return [
        (
            {"gamma": max(float(np.exp(-rate * gamma_steps)), 1e-12)},
            {"subject": subject, "group": group},
        )
        for subject, group, rate in read_discounts(path, step_duration)
    ]
