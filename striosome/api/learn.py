"""`learn`: train agents on a task, over any sweep of settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from striosome.agents import cohorts, recording, resuming, saved_agents
from striosome.agents.backends import Backend, Model, SimulatorName, backends, digest, only
from striosome.agents.batching import Scheduling
from striosome.agents.cohorts import Agent, Cohort, EditedModels, Memory
from striosome.agents.learners import Batch, train
from striosome.agents.recording import Recorded
from striosome.agents.sweeps import Sweep
from striosome.data.subject_files import read_discounts
from striosome.errors import InputError
from striosome.io.archives import Arrays, under
from striosome.io.arguments import (
    PathLike,
    Progress,
    Swept,
    combinations,
    listed,
    positive,
    silent,
    whole,
)
from striosome.model_files import folder_digest
from striosome.tasks import Intervention, Task, TaskLike, load_task, tabulate_flat

from . import learn_tables as learning_tables
from .results import Result, fault_lines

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
        """Each fitted person's mean drug share for each setting, and for each phase if several."""
        keys = list(
            dict.fromkeys(["subject", "group", "gamma", "drug_bias", "control", *self.swept])
        )
        keys, table = self._by_phase(keys)
        return table.groupby(keys, sort=False).drug_share.mean().reset_index()

    def _by_phase(self, keys: list[str]) -> tuple[list[str], pd.DataFrame]:
        """Return the shares with the columns `keys`, and with their phase if the task has several."""
        if len(self.task.phase) < 2:
            return keys, self.agents
        shares = self.phases.drop(columns="episodes")
        return [*keys, "phase"], shares.merge(self.agents[["agent", *keys]], on="agent")

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return super().tables | (
            {"predictions": self.predictions} if "subject" in self.agents else {}
        )

    def summary(self) -> pd.DataFrame:
        keys, table = self._by_phase(list(self.swept or ["model"]))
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
        if len(set(self.task.level_gammas or ())) > 1:
            notes.append(
                "Each level has its own discount, so values no longer agree across levels."
            )
        if "subject" in self.agents:
            notes.append(
                "The drug bias and the level in control are assumed. "
                "Choices about money reveal neither."
            )
        return notes

    def failures(self) -> list[str]:
        return fault_lines(self.agents.fault, "agents")

    def plot(self) -> "Figure":
        from striosome.figures.learning import draw_learning, draw_predictions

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
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, str] | None = None,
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
    added = (*interventions, *map(Intervention.lesion, listed(lesion)))
    task.changed(intervention=(*task.intervention, *added))  # which checks their levels
    recorded = _recorded(record, record_episodes, record_step)
    given = dict(zip(SETTINGS, (gamma, drug_bias, control, episodes, temperature), strict=True))
    if (subjects is None) != (step_duration is None) or (
        subjects is not None and (gamma is not None or resume)
    ):
        raise InputError(
            "subjects and step_duration go together, and take the place of gamma and resume."
        )
    if subjects is None and (columns or where):
        raise InputError("columns and where are about a file of subjects. Give that file too.")
    if subjects is not None and control is None:
        given["control"] = list(range(task.levels))[::-1]
    cells = combinations(given)

    waiting: list[Cohort] = []
    runners: list[Backend] = []
    if resume is None:
        numbers = cohorts.seed_numbers(10 if seeds is None else seeds, seed)
        people: list[tuple[dict[str, Any], dict[str, Any]]] = [({}, {})]
        if subjects is not None:
            people = _people(
                task, read_discounts(Path(subjects), str(step_duration), columns, where)
            )
        variants = backends(model or "rate", simulator, models, set, threads)
        cohorts.check_count(len(variants) * len(cells) * len(people) * len(numbers))
        for backend, tags in variants:
            first = sum(len(cohort.agents) for cohort in waiting)
            agents = [
                Agent(number, seed, settings, added, about)
                for number, ((settings, about), seed) in enumerate(product(people, numbers), first)
            ]
            waiting.append(Cohort(tags.pop("model"), tags, agents, _edited(backend, models)))
            runners.append(backend)
    elif seeds is not None or seed:
        raise InputError("Agents that resume keep their own seeds.")
    else:
        saved = (
            resume.cohorts
            if isinstance(resume, Learning)
            else saved_agents.load(Path(resume), task)
        )
        changed = [*cells[0], *(set or {})]
        if model is not None:
            changed += ["model", *(name for cohort in saved for name in cohort.overrides)]
        for cohort in resuming.with_histories(saved, list(dict.fromkeys(changed))):
            resuming.check_task(cohort, task)
            name = listed(model or cohort.model)[0]
            changes = resuming.kept_overrides(cohort, name) | dict(set or {})
            folder = models
            if models is None and name != "tabular":
                folder = resuming.models_folder(cohort.edited)
            found = backends(model or name, simulator, folder, changes, threads)
            backend, tags = only(found, "resume"), found[0][1]
            agents = [
                replace(
                    agent,
                    interventions=resuming.superseded(agent.interventions, added, task.levels),
                )
                for agent in cohort.agents
            ]
            edited = _edited(backend, folder)
            waiting.append(
                replace(
                    cohort, model=tags.pop("model"), overrides=tags, agents=agents, edited=edited
                )
            )
            runners.append(backend)

    waiting = cohorts.crossed(waiting, cells)
    scheduling = Scheduling(task, recorded, progress)
    sweep = Sweep(scheduler, checkpoint, threads)
    trained, tables, records = _train(waiting, runners, scheduling, sweep)
    candidates = ["group", "history", "model", *SETTINGS]
    candidates += [name for cohort in trained for name in cohort.overrides]
    table = tables["agents"]
    if "subject" in table:
        candidates.remove("gamma")
    swept = [name for name in candidates if name in table and table[name].nunique() > 1]
    everyone = [agent for cohort in waiting for agent in cohort.agents]
    applied = dict.fromkeys(change for agent in everyone for change in agent.interventions)
    task = task.changed(intervention=(*task.intervention, *applied))
    return Learning(
        settings=_what_ran(task, waiting) | {
            "simulator": simulator, "subjects": subjects, "step_duration": step_duration,
            "resume": resume, "record": recorded.names,
        },
        equations=digest([(backend, {}) for backend in runners]),
        task=task,
        swept=tuple(dict.fromkeys(swept)),
        recordings=recording.as_dataset(records).sortby("agent") if recorded.names else None,
        cohorts=trained,
        **tables,
    )  # fmt: skip


def _edited(backend: Backend, folder: PathLike | None) -> EditedModels | None:
    if folder is None or backend.models is None:
        return None
    return EditedModels(str(Path(folder).resolve()), folder_digest(folder))


def _what_ran(task: Task, waiting: list[Cohort]) -> dict[str, Any]:
    """Return the settings for `run.json`, as the agents had them, whether given or kept."""

    def distinct(rows: list[dict[str, Any]]) -> dict[str, Any]:
        names = dict.fromkeys(name for row in rows for name in row)
        found = {name: list(dict.fromkeys(row.get(name) for row in rows)) for name in names}
        return {name: values if len(values) > 1 else values[0] for name, values in found.items()}

    agents = [agent for cohort in waiting for agent in cohort.agents]
    settings = dict.fromkeys(SETTINGS) | distinct([agent.settings for agent in agents])
    if "gamma_steps" not in settings:
        settings["gamma_steps"] = tabulate_flat(task).gamma_steps
    return {
        "task": {"world": task.world.name, **task.model_dump(exclude={"world"})},
        "model": list(dict.fromkeys(cohort.model for cohort in waiting)),
        **settings,
        "set": distinct([cohort.overrides for cohort in waiting]),
        "models": next((cohort.edited.folder for cohort in waiting if cohort.edited), None),
        "seeds": sorted({agent.seed for agent in agents}),
    }


def _train(
    waiting: list[Cohort], runners: list[Backend], scheduling: Scheduling, sweep: Sweep
) -> tuple[list[Cohort], dict[str, pd.DataFrame], list[Arrays]]:
    """Return the trained cohorts, their tables, and each batch's recordings."""
    ready: list[tuple[Cohort, range]] = []
    batches: list[Batch] = []
    rows: list[dict[str, Any]] = []
    parted = [scheduling.split(cohort) for cohort in waiting]
    for parts, backend in zip(parted, runners, strict=True):
        for part in parts:
            cohort, tables = scheduling.with_levels(part, backend)
            first = len(batches)
            batches += scheduling.batches(cohort, tables, backend)
            ready.append((cohort, range(first, len(batches))))
            tags = {"model": cohort.model, **cohort.overrides}
            for agent in cohort.agents:
                settings = scheduling.plan(agent).columns
                rows.append(
                    {"agent": agent.number, "seed": agent.seed, **settings, **tags, **agent.columns}
                )

    starts = np.cumsum([0, *(len(batch.seeds) for batch in batches)])
    frames, values, states, records = {}, {}, {}, {}
    for n, result in sweep.run(train, batches, scheduling.progress):
        described = rows[starts[n] : starts[n + 1]]
        frames[n] = learning_tables.rows(batches[n], result, described)
        values[n] = result["values"][:, batches[n].tables.entries]
        states[n] = under("state/", result)
        numbers = np.array([row["agent"] for row in described])
        records[n] = under("record/", result) | {"agent": numbers}

    trained = []
    for cohort, span in ready:
        state = {name: np.concatenate([states[n][name] for n in span]) for name in states[span[0]]}
        keys = cohorts.entry_keys(batches[span[0]].tables)
        memory = Memory(keys, np.concatenate([values[n] for n in span]), state)
        agents = [
            replace(
                agent,
                interventions=resuming.still_in_force(
                    agent.interventions, scheduling.plan(agent).episodes
                ),
            )
            for agent in cohort.agents
        ]
        trained.append(replace(cohort, agents=agents, memory=memory))
    joined = {}
    for name in Learning.TABLES:
        table = pd.concat([frames[n][name] for n in sorted(frames)], ignore_index=True)
        joined[name] = table.sort_values("agent", kind="stable", ignore_index=True)
    return trained, joined, [records[n] for n in sorted(records)]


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
    task: Task, discounts: list[tuple[str, str, float]]
) -> list[tuple[dict[str, Any], dict[str, Any]]]:
    """Return each fitted person's γ as an option, and who they are as columns."""
    gamma_steps = tabulate_flat(task).gamma_steps
    return [
        (
            {"gamma": max(float(np.exp(-rate * gamma_steps)), 1e-12)},
            {"subject": subject, "group": group},
        )
        for subject, group, rate in discounts
    ]
