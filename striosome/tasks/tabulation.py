"""Compiles any task, phase by phase, with the builder for its kind."""

from collections.abc import Callable
from functools import partial

import numpy as np

from striosome.errors import InputError
from striosome.worlds import Ints

from .option_tables import option_tables, outlines_of
from .planned_tables import planned_tables
from .sections import Phase
from .settings import settings_of
from .tables import Tables
from .task import Task
from .world_tables import world_tables


def tabulate(task: Task, labels: Ints | None = None, phase: Phase | None = None) -> Tables:
    """Return the tables of a `phase` of `task`, by default the first.

    A task with clusters needs their `labels`, shape (level, state), unless its agents find
    their own routes.
    """
    return _builder(task, labels)(phase or task.phases[0])


def _builder(task: Task, labels: Ints | None) -> Callable[[Phase], Tables]:
    if task.option:
        return partial(option_tables, task, outlines_of(task))
    if task.routes == "planned" and labels is None:
        return partial(planned_tables, task)
    return partial(world_tables, task, labels)


def tabulate_flat(task: Task) -> Tables:
    """Return the tables without clusters, which is enough to walk the task or to check it."""
    return tabulate(task, np.arange(len(task.world))[None])


def tabulate_phases(task: Task, labels: Ints | None = None) -> tuple[Tables, ...]:
    """Return each phase's tables. They all have the same entries, and alike ones are one object."""
    found: dict[str, Tables] = {}
    build, keys = _builder(task, labels), []
    for phase in task.phases:
        during = task.during(phase)
        keys.append(repr((settings_of(during, "tables"), during.start, phase.option)))
        if keys[-1] not in found:
            found[keys[-1]] = build(phase)
        if not np.array_equal(found[keys[-1]].available, found[keys[0]].available):
            raise InputError(
                "In this world the phases' rules give no-go other routes. Use one rule."
            )
    return tuple(found[key] for key in keys)
