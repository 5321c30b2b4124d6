"""Saved agents go on with all that they had, unless a run gives them something else."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from striosome.errors import InputError
from striosome.io.arguments import Swept
from striosome.model_files import folder_digest, is_set
from striosome.tasks import Intervention, Task

from .backends import Backend
from .cohorts import Agent, Cohort, EditedModels, Runner, layout_of


def resumed(
    saved: Sequence[Cohort],
    task: Task,
    runner: Runner,
    cells: Sequence[Mapping[str, Any]],
    interventions: Sequence[Intervention],
) -> list[tuple[Cohort, Backend]]:
    """Return the saved cohorts, with what this run gives them in place of what they had."""
    changed = [*cells[0], *runner.overrides]
    if runner.model is not None:
        changed += ["model", *(name for cohort in saved for name in cohort.overrides)]
    groups = []
    for cohort in with_histories(saved, list(dict.fromkeys(changed))):
        first = cohort.agents[0]
        for cell in cells:
            own_task = task.changed(**(first.settings | dict(cell)))
            check_task(cohort, own_task)
        model = runner.model or cohort.model
        keeps_folder = runner.folder is None and model != "tabular"
        kept = replace(
            runner,
            model=model,
            overrides=kept_overrides(cohort, model) | runner.overrides,
            folder=models_folder(cohort.edited) if keeps_folder else runner.folder,
        )
        variants = kept.variants()
        if len(variants) > 1:
            raise InputError("resume takes one model, and one value for each parameter.")
        ((empty, backend),) = variants
        agents = []
        for agent in cohort.agents:
            in_force = still_in_force(agent.interventions, agent.episodes_done)
            changes = superseded(in_force, interventions, own_task.levels)
            agents.append(replace(agent, interventions=changes, episodes_done=0))
        cohort = replace(cohort, model=empty.model, overrides=empty.overrides, edited=empty.edited)
        groups.append((replace(cohort, agents=agents), backend))
    return groups


def check_task(cohort: Cohort, task: Task) -> None:
    """Refuse a task that would need other levels than the agents have."""
    if not task.option and cohort.states != task.states:
        raise InputError(f"The saved agents learned in another world than {task.world.name}.")
    given = layout_of(task)
    for name, value in (cohort.layout or {}).items():
        if given[name] != value:
            raise InputError(
                f"The saved agents learned with {name} = {value}, and this task has {given[name]}. "
                "Their levels cannot change: restore the setting, or train new agents."
            )
    if cohort.memory and (levels := max(cohort.memory.keys)[0] + 1) != task.levels:
        raise InputError(f"The saved agents have {levels} levels, and this task has {task.levels}.")


def models_folder(edited: EditedModels | None) -> Path | None:
    """Return the folder of model files with which the agents learned, if it is as it was."""
    if edited is None:
        return None
    if not is_set(edited.folder) and folder_digest(edited.folder) != edited.digest:
        raise InputError(
            f"The saved agents learned with the model files in {edited.folder}, which have moved "
            "or changed since. Say which to use with --models."
        )
    return Path(edited.folder)


def kept_overrides(cohort: Cohort, model: Swept[str]) -> dict[str, str]:
    """Return the cohort's parameter values that `model` has too."""
    if model == "tabular":
        return {}
    return {
        name: value
        for name, value in cohort.overrides.items()
        if model == "spiking" or not name.startswith("spiking.")
    }


def with_histories(cohorts: Sequence[Cohort], changed: Collection[str]) -> list[Cohort]:
    """Note in a column `history` each value that told agents apart, and is about to be replaced."""

    def earlier(cohort: Cohort, agent: Agent) -> Mapping[str, Any]:
        return {"model": cohort.model, **cohort.overrides, **agent.settings}

    before = [earlier(cohort, agent) for cohort in cohorts for agent in cohort.agents]
    varied = [name for name in changed if len({str(row.get(name)) for row in before}) > 1]
    if not varied:
        return list(cohorts)

    def noted(cohort: Cohort, agent: Agent) -> Agent:
        values = earlier(cohort, agent)
        history = ", ".join(f"{name} {values.get(name, 'as usual')}" for name in varied)
        if "history" in agent.columns:
            history = f"{agent.columns['history']}; then {history}"
        return replace(agent, columns=agent.columns | {"history": history})

    return [
        replace(cohort, agents=[noted(cohort, agent) for agent in cohort.agents])
        for cohort in cohorts
    ]


def still_in_force(changes: Sequence[Intervention], episodes: int) -> tuple[Intervention, ...]:
    """Return the interventions that outlast a run of `episodes`, as the next run counts them."""
    remaining = []
    for change in changes:
        last = change.last_episode and change.last_episode - episodes
        if change.acts and (last is None or last > 0):
            remaining.append(change.model_copy(update={"first_episode": 1, "last_episode": last}))
    return tuple(remaining)


def superseded(
    kept: Sequence[Intervention], given: Sequence[Intervention], levels: int
) -> tuple[Intervention, ...]:
    """Return `kept` and `given`. At its levels, a new one replaces any of its target and event."""
    remaining = []
    for old in kept:
        free = {level for level, acts in enumerate(old.at_levels(levels)) if acts}
        before = len(free)
        for new in given:
            if (new.target, new.event, new.option) == (old.target, old.event, old.option):
                free -= {level for level, acts in enumerate(new.at_levels(levels)) if acts}
        if len(free) == before:
            remaining.append(old)
        elif free:
            remaining.append(old.model_copy(update={"levels": tuple(sorted(free))}))
    return (*remaining, *given)
