"""Gives each agent its protocol and its tables, and divides the agents into batches."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from striosome.errors import InputError
from striosome.io.arguments import Progress, silent
from striosome.tasks import (
    Conditions,
    Intervention,
    Steps,
    Task,
    protocol,
    settings_of,
    tabulate_flat,
    tabulate_phases,
)
from striosome.tasks.planned_tables import planned_tables
from striosome.worlds import Ints

from .backends import Backend
from .clusterers import checked_counts, find_hierarchy
from .cohorts import Agent, Cohort, layout_of
from .probes import Probes
from .training import Batch

BATCH_AGENTS = 128


@dataclass(frozen=True)
class Plan:
    """An agent's own task, and its stretches of episodes."""

    task: Task
    stretches: list[Conditions]

    @property
    def episodes(self) -> int:
        return self.stretches[-1].first + self.stretches[-1].episodes

    @cached_property
    def defaults(self) -> dict[str, Any]:
        return self.task.defaults()

    def kind(self) -> Hashable:
        """Return what decides its tables, and which parts a circuit needs for it."""
        tables = tuple(settings_of(self.task, "tables", "levels").values())
        needs = tuple(sorted({(s.phase_number, *s.needs) for s in self.stretches}))
        return tables, needs, tuple(map(_wiring_for, self.task.intervention))


def _wiring_for(change: Intervention) -> Hashable:
    """Return what a circuit is built for. Each agent has a lesion's levels and scale to itself."""
    if change.event or change.stimulation or not change.acts:
        return change
    return change.target, change.first_episode, change.last_episode


@dataclass
class Scheduling:
    """Works out what the agents of one run meet, and remembers what many of them share."""

    task: Task
    probes: Probes = field(default_factory=Probes)
    keep_steps: bool = False
    scripts: Mapping[int, Steps] = field(default_factory=dict)  # by agent
    progress: Progress = silent
    _plans: dict[Hashable, Plan] = field(default_factory=dict)
    _labels: dict[Hashable, Ints] = field(default_factory=dict)

    def plan(self, agent: Agent) -> Plan:
        key = repr(agent.settings), agent.interventions
        if key not in self._plans:
            task = agent.own_task(self.task)
            plan = Plan(task, protocol(task, [self.probes.first - 1, self.probes.last]))
            late = max((change.first_episode for change in task.intervention), default=0)
            if late > plan.episodes:
                raise InputError(
                    f"An intervention starts at episode {late}, "
                    f"after the last, which is {plan.episodes}."
                )
            self._plans[key] = plan
        return self._plans[key]

    def split(self, cohort: Cohort) -> list[Cohort]:
        """Part the agents that need other tables or another circuit.

        So each runs in the very Network that it would have alone, whatever else is in the sweep.
        """
        return cohort.split(lambda agent: self.plan(agent).kind())

    def with_levels(self, cohort: Cohort, backend: Backend) -> Cohort:
        """Discover the task's levels, unless they are given or the cohort has them already."""
        task, labels = self.plan(cohort.agents[0]).task, cohort.labels
        if task.routes == "planned":
            self._check_planned(task, cohort, backend)
        elif task.cluster_counts is not None and labels is None:
            key = backend.digest, task.cluster_counts, task.discovery_seed
            if key not in self._labels:
                tabulate_flat(task)  # which finds a task that cannot be done
                counts = checked_counts(task.world, task.cluster_counts, backend)
                self._labels[key] = find_hierarchy(
                    task.world, counts, task.discovery_seed, backend, progress=self.progress
                ).labels
            labels = self._labels[key]
        return replace(cohort, labels=labels, states=task.states, layout=layout_of(task))

    def _check_planned(self, task: Task, cohort: Cohort, backend: Backend) -> None:
        """Refuse what an agent that finds its own routes and levels cannot do."""
        if cohort.labels is not None:
            raise InputError(
                "With routes = 'planned' each agent finds its own hierarchy. Give none."
            )
        if self.scripts:
            raise InputError(
                "replay needs given routes, since a twin would learn a map of its own. "
                "To compare the models on one map, resume with the other model."
            )
        checked_counts(task.world, task.cluster_counts, backend)
        if backend.models is not None:
            from striosome.circuits.animal import check_range

            check_range(planned_tables(task, task.phases[0]), backend.models)

    def batches(self, cohort: Cohort, backend: Backend) -> Iterator[tuple[Cohort, Batch]]:
        """Yield each part of the cohort, with its batch."""
        plans = [self.plan(agent) for agent in cohort.agents]
        tables = tabulate_phases(plans[0].task, cohort.labels)
        self.probes.count_within(max(plan.episodes for plan in plans))
        if backend.models is not None and backend.models.spiking:
            from striosome.circuits.working_range import check_protocol

            for plan in {id(plan): plan for plan in plans}.values():
                check_protocol(backend.models, tables, plan.stretches)
        for first in range(0, len(plans), BATCH_AGENTS):
            rows = range(len(plans))[first : first + BATCH_AGENTS]
            part = cohort.part(rows)
            if part.memory:
                part.memory.laid_out(tables[0])  # which refuses a task that would lose a value
            batch = Batch(
                tables=tables,
                seeds=[agent.seed for agent in part.agents],
                protocols=[plans[row].stretches for row in rows],
                backend=backend,
                probes=self.probes,
                memory=part.memory,
                keep_steps=self.keep_steps,
                scripts=[self.scripts[agent.number] for agent in part.agents if self.scripts],
            )
            yield part, batch
