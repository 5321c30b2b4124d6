"""Gives each agent its protocol and its levels, and divides the agents into batches."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from striosome.errors import InputError
from striosome.io.arguments import Progress
from striosome.tasks import Conditions, Tables, Task, protocol, tabulate, tabulate_flat
from striosome.worlds import Ints

from .backends import Backend
from .clusterers import checked_counts, find_hierarchy
from .cohorts import Agent, Cohort, layout_of
from .learners import Batch
from .recording import Recorded

LONGEST_STRETCH = 20_000  # episodes between which Ctrl-C is heard, and logs are emptied
BATCH_STEPS = 3e6  # in the log of one batch of circuits, which bounds its memory
BATCH_EPISODES = 5e7  # of all agents of a batch, whose outcomes take a byte each
DISCOVERING = ("clustering", "hippocampus", "navigation", "population", "spiking")


@dataclass(frozen=True)
class Plan:
    """An agent's own task, and its stretches of episodes."""

    task: Task
    stretches: list[Conditions]

    @property
    def episodes(self) -> int:
        return self.stretches[-1].first + self.stretches[-1].episodes

    @property
    def columns(self) -> dict[str, Any]:
        """Its settings, for `agents.csv`."""
        task = self.task
        return {
            "gamma": self.stretches[0].gamma,
            "drug_bias": task.drug_bias,
            "control": task.levels - 1 if task.control is None else task.control,
            "episodes": self.episodes,
            "temperature": task.temperature,
        }

    def circuit(self) -> Hashable:
        """Return what decides which parts its circuit has."""
        controls = {stretch.control for stretch in self.stretches}
        return "soft" in controls, "planner" in controls, self.task.intervention


@dataclass
class Scheduling:
    """Works out what the agents of one run meet, and remembers what many of them share."""

    task: Task
    recorded: Recorded
    progress: Progress
    plans: dict[Hashable, Plan] = field(default_factory=dict)
    hierarchies: dict[Hashable, Ints] = field(default_factory=dict)

    def plan(self, agent: Agent) -> Plan:
        key = repr(agent.settings), agent.interventions
        if key not in self.plans:
            task = agent.own_task(self.task)
            total = sum(phase.episodes or task.episodes for phase in task.phase) or task.episodes
            late = max((change.first_episode for change in task.intervention), default=0)
            if late > total:
                raise InputError(
                    f"An intervention starts at episode {late}, after the last, which is {total}."
                )
            breaks = [
                self.recorded.first - 1,
                self.recorded.last,
                *range(0, total, LONGEST_STRETCH),
            ]
            self.plans[key] = Plan(task, protocol(task, breaks))
        return self.plans[key]

    def split(self, cohort: Cohort) -> list[Cohort]:
        """Part the agents that need other tables or another circuit.

        So each runs in the very Network that it would have alone, whatever else is in the sweep.
        """

        def kind(agent: Agent) -> Hashable:
            plan = self.plan(agent)
            return plan.task.gamma_steps, cohort.model == "tabular" or plan.circuit()

        return cohort.split(kind)

    def with_levels(self, cohort: Cohort, backend: Backend) -> tuple[Cohort, Tables]:
        """Discover the task's levels, unless they are given or the cohort has them already."""
        task, labels = self.plan(cohort.agents[0]).task, cohort.labels
        if task.cluster_counts is not None and labels is None:
            key = backend.models and backend.models.only(*DISCOVERING).digest
            if key not in self.hierarchies:
                tabulate_flat(task)  # which finds a task that cannot be done
                counts = checked_counts(task.world, task.cluster_counts, backend)
                self.hierarchies[key] = find_hierarchy(
                    task.world, counts, task.discovery_seed, backend, progress=self.progress
                ).labels
            labels = self.hierarchies[key]
        states = list(task.world.states)
        cohort = replace(cohort, labels=labels, states=states, layout=layout_of(task))
        return cohort, tabulate(task, labels)

    def batches(self, cohort: Cohort, tables: Tables, backend: Backend) -> Iterator[Batch]:
        plans = [self.plan(agent) for agent in cohort.agents]
        steps = 2 + max(route.length[tables.start] for route in tables.routes)
        size = 256
        if backend.models is not None:
            episodes = max(stretch.episodes for plan in plans for stretch in plan.stretches)
            size = int(np.clip(BATCH_STEPS / steps / episodes // 16 * 16, 16, 128))
        size = int(np.clip(BATCH_EPISODES // max(plan.episodes for plan in plans), 1, size))
        watched = sum(
            stretch.episodes
            for plan in plans
            for stretch in plan.stretches
            if self.recorded.covers(stretch)
        )
        if self.recorded.names and not watched:
            raise InputError("record_episodes lies beyond the last episode.")
        recorded = replace(self.recorded, steps=watched * steps)
        for first in range(0, len(plans), size):
            part = slice(first, first + size)
            values, state = (
                cohort.memory.rows(part).laid_out(tables) if cohort.memory else (None, {})
            )
            seeds = [agent.seed for agent in cohort.agents[part]]
            protocols = [plan.stretches for plan in plans[part]]
            yield Batch(tables, seeds, protocols, backend, recorded, values, state)
