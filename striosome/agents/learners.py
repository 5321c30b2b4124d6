"""The one interface of a batch of learners, which the reference and the circuits both meet."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from striosome.errors import InputError
from striosome.io.arguments import Progress
from striosome.tasks import Conditions, Discoverer, Experience, PlannedTables, Steps, Tables
from striosome.worlds import Floats, Hierarchy, World

from .backends import Backend
from .clusterers import Discovering
from .learner_probes import CircuitProbes, LearnerProbes, TabularProbes
from .probes import Probes

if TYPE_CHECKING:
    from striosome.circuits import SpiralAgents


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
    if backend.models is None:
        from striosome.tabular import Animals
        from striosome.tabular import Learners as References

        if isinstance(tables, PlannedTables):
            return Animals(tables, seeds, _discoverer(backend), keep_steps=keep_steps)
        return References(tables, seeds, keep_steps=keep_steps, scripts=scripts)
    if scripts:
        raise InputError("Only the tabular model can replay choices. Use model='tabular'.")
    return circuits_for(backend, tables, seeds, expected, extend=probes.attach, **backend.options)


def circuits_for(
    backend: Backend,
    tables: Tables,
    seeds: Sequence[int],
    expected: Sequence[Conditions],
    **options: Any,
) -> SpiralAgents:
    """Return circuits that follow given routes, or that plan their own."""
    from striosome.circuits import AnimalAgents, SpiralAgents

    assert backend.models is not None
    if isinstance(tables, PlannedTables):
        return AnimalAgents(
            tables, seeds, backend.models, expected, _discoverer(backend), **options
        )
    return SpiralAgents(tables, seeds, backend.models, expected, **options)


def _discoverer(backend: Backend) -> Discoverer:
    """Return what finds the clusters of a map, for each seed, as an animal sleeps."""

    def discover(world: World, counts: Sequence[int], seeds: Sequence[int]) -> list[Hierarchy]:
        return [found.hierarchy for found in Discovering(world, counts, backend).run(seeds)]

    return discover
