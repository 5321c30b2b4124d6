"""The one interface of a batch of learners, which the reference and the circuits both meet."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Protocol

import numpy as np

from striosome.errors import InputError
from striosome.io.arguments import Progress
from striosome.tasks import Conditions, Experience, PlannedTables, Steps, Tables
from striosome.worlds import Floats, Hierarchy, World

from .backends import Backend
from .clusterers import Discovering
from .learner_probes import CircuitProbes, LearnerProbes, TabularProbes
from .probes import Probes


class Learners(Protocol):
    """Agents that share a task's tables. Each has its own seed and conditions."""

    @property
    def values(self) -> Floats:
        """What each agent has learned, shape (agent, unit, channel)."""

    def train(self, conditions: Sequence[Conditions], report: Progress) -> list[Experience]:
        """Run each agent's episodes. `report` hears the share of them that is done."""

    def state(self) -> dict[str, np.ndarray]:
        """Return all that is needed to go on exactly from here, with a row for each agent."""

    def restore(self, values: Floats, state: Mapping[str, np.ndarray]) -> None:
        """Go on from as much of `state` as fits this model, and else from `values`."""


def probes_for(backend: Backend, probes: Probes, agents: int, steps: float) -> LearnerProbes:
    """Return what records the backend's learners, each for about that many `steps`."""
    kind = TabularProbes if backend.models is None else CircuitProbes
    return kind(probes, agents, steps)


def learners_for(
    backend: Backend,
    tables: Tables,
    seeds: Sequence[int],
    expected: Sequence[Conditions],
    probes: LearnerProbes,
    *,
    keep_steps: bool = False,
    scripts: Sequence[Steps] = (),
) -> Learners:
    """Return the backend's learners, with the parts that the `expected` conditions need.

    With `scripts`, each agent repeats another's choices and luck.
    """
    if isinstance(tables, PlannedTables):
        from striosome.tabular import Animals

        return Animals(tables, seeds, partial(_discovered, backend), keep_steps=keep_steps)
    if backend.models is None:
        from striosome.tabular import Learners as References

        return References(tables, seeds, keep_steps=keep_steps, scripts=scripts)
    if scripts:
        raise InputError("Only the tabular model can replay choices. Use model='tabular'.")
    from striosome.circuits import SpiralAgents

    return SpiralAgents(
        tables,
        seeds,
        backend.models,
        expected,
        extend=probes.attach,
        **backend.options,
    )


def _discovered(
    backend: Backend, world: World, counts: Sequence[int], seeds: Sequence[int]
) -> list[Hierarchy]:
    """Return the clusters that each seed's sleep finds in a map."""
    return [found.hierarchy for found in Discovering(world, counts, backend).run(seeds)]
