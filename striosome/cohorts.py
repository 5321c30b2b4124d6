"""Works out which agents `learn` trains, and divides them into batches."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .errors import InputError
from .options import Backend, Progress, listed, whole
from .recording import Recorded
from .replay_clustering import checked_counts, find_hierarchy
from .saved_agents import Cohort
from .tasks import Conditions, Tables, Task, protocol, tabulate
from .training import Batch

MOST_AGENTS = 1_000_000
LONGEST_STRETCH = 20_000  # episodes between which Ctrl-C is heard, and logs are emptied
BATCH_STEPS = 3e6  # in the log of one batch of circuits, which bounds its memory


def seed_numbers(seeds: int | Sequence[int], first: int) -> list[int]:
    first = whole("seed", first)
    if np.ndim(seeds) == 0:
        return list(range(first, first + min(whole("seeds", seeds, 1), MOST_AGENTS + 1)))
    if first or not listed(seeds):
        raise InputError("Give either a list of seeds, or a first seed and how many.")
    return [whole("a seed", number) for number in listed(seeds)]


def crossed(cohort: Cohort, cells: Sequence[Mapping[str, Any]]) -> Cohort:
    """Return each of the cohort's agents once for each cell of options."""
    agents = [
        agent | {"options": agent["options"] | dict(cell)}
        for cell in cells
        for agent in cohort.agents
    ]
    again = np.tile(np.arange(len(cohort.agents)), len(cells))
    return replace(
        cohort,
        agents=agents,
        values=None if cohort.values is None else cohort.values[again],
        state={name: array[again] for name, array in (cohort.state or {}).items()},
    )


def with_hierarchy(
    task: Task, cohort: Cohort, backend: Backend, progress: Progress
) -> tuple[Cohort, Tables]:
    """Discover the task's levels, unless they are given or the cohort has them already."""
    if cohort.states not in (None, list(task.world.states)):
        raise InputError(f"The saved agents learned in another world than {task.world.name}.")
    labels = cohort.labels
    if task.cluster_counts is not None and labels is None:
        tabulate(
            task, np.zeros((1, len(task.world)), int)
        )  # which finds a task that cannot be done
        counts = checked_counts(task.world, task.cluster_counts, backend)
        labels = find_hierarchy(
            task.world, counts, task.discovery_seed, backend, progress=progress
        ).labels
    if labels is not None and len(labels) != task.levels:
        raise InputError(
            f"The saved agents have {len(labels)} levels, and this task has {task.levels}."
        )
    return replace(cohort, labels=labels, states=list(task.world.states)), tabulate(task, labels)


def protocols(
    task: Task, cohort: Cohort, recorded: Recorded
) -> tuple[list[list[Conditions]], list[dict[str, Any]]]:
    """Return each agent's protocol, and its settings for `agents.csv`."""
    known: dict[str, tuple[list[Conditions], dict[str, Any]]] = {}
    for options in (agent["options"] for agent in cohort.agents):
        if repr(options) not in known:
            own = task.changed(**options)
            total = sum(phase.episodes or own.episodes for phase in own.phase) or own.episodes
            if (late := max((i.first_episode for i in own.intervention), default=0)) > total:
                raise InputError(
                    f"An intervention starts at episode {late}, after the last, which is {total}."
                )
            stretches = protocol(
                own, [recorded.first - 1, recorded.last, *range(0, total, LONGEST_STRETCH)]
            )
            known[repr(options)] = stretches, {
                "gamma": stretches[0].gamma,
                "drug_bias": own.drug_bias,
                "control": own.levels - 1 if own.control is None else own.control,
                "episodes": sum(stretch.episodes for stretch in stretches),
                "temperature": own.temperature,
            }  # fmt: skip
    found = [known[repr(agent["options"])] for agent in cohort.agents]
    tags = {"model": cohort.model, **cohort.overrides}
    rows = [
        {"seed": a["seed"], **own, **tags, **a["columns"]}
        for a, (_, own) in zip(cohort.agents, found, strict=True)
    ]
    return [stretches for stretches, _ in found], rows


def batches(
    tables: Tables,
    cohort: Cohort,
    plans: list[list[Conditions]],
    backend: Backend,
    recorded: Recorded,
) -> Iterator[Batch]:
    lengths = [route.length[tables.start] for route in tables.routes]
    steps = 2 + max(length for length in lengths if np.isfinite(length))
    episodes = max(stretch.episodes for plan in plans for stretch in plan)
    size = (
        int(np.clip(BATCH_STEPS / steps / episodes // 16 * 16, 16, 128)) if backend.models else 256
    )
    watched = sum(s.episodes for plan in plans for s in plan if recorded.covers(s))
    if recorded.names and not watched:
        raise InputError("record_episodes lies beyond the last episode.")
    recorded, values = replace(recorded, steps=watched * steps), cohort.values_for(tables)
    for first in range(0, len(plans), size):
        part = slice(first, first + size)
        yield Batch(
            tables, [agent["seed"] for agent in cohort.agents[part]], plans[part], backend, recorded,
            None if values is None else values[part],
            {name: array[part] for name, array in (cohort.state or {}).items()},
        )  # fmt: skip
