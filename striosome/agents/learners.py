"""Trains a batch of agents with one model: the unit of work of `learn`."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from striosome.io.archives import Arrays, padded
from striosome.io.arguments import Progress, part_of, silent
from striosome.tasks import Conditions, Experience, Tables
from striosome.worlds import Floats

from . import recording
from .backends import Backend
from .recording import Recorded

NOT_RUN = -2  # in place of an outcome, after an agent's last episode


@dataclass(frozen=True)
class Batch:
    """Agents that share a task's tables and a model. Each has a protocol of its own.

    Agents that go on from earlier training have its `values` and its `state`.
    """

    tables: Tables
    seeds: list[int]
    protocols: list[list[Conditions]]
    backend: Backend
    recorded: Recorded = field(default_factory=Recorded)
    values: Floats | None = None
    state: Arrays = field(default_factory=dict)

    def stretches(self) -> Iterator[list[Conditions]]:
        """Yield every agent's next conditions. One whose protocol is over gets no episodes."""
        for stretch in itertools.zip_longest(*self.protocols):
            yield [
                c or replace(own[-1], episodes=0)
                for c, own in zip(stretch, self.protocols, strict=True)
            ]


class TabularAgents:
    """The reference's learners, with the methods of a batch of circuits."""

    def __init__(self, batch: Batch) -> None:
        from striosome.tabular import Learner, check_targets

        check_targets(batch.tables.task.intervention)
        self.learners = [Learner(batch.tables, seed) for seed in batch.seeds]
        self.trace = False

    @property
    def values(self) -> Floats:
        return np.array([learner.values for learner in self.learners])

    def state(self) -> Arrays:
        return {"random": np.array([learner.random for learner in self.learners])}

    def restore(self, values: Floats, state: Arrays) -> None:
        for number, learner in enumerate(self.learners):
            learner.values[:] = values[number]
            if "random" in state:
                learner.random[:] = state["random"][number]

    def train(self, conditions: list[Conditions], report: Progress = silent) -> list[Experience]:
        experiences = []
        for learner, own in zip(self.learners, conditions, strict=True):
            experiences.append(learner.train(own, trace=self.trace))
            report(len(experiences) / len(conditions))
        return experiences


def agents_for(batch: Batch) -> Any:
    """Return the batch's agents, ready to `train`."""
    agents: Any
    if batch.backend.models is None:
        recording.check_tabular(batch.recorded)
        agents = TabularAgents(batch)
    else:
        from striosome.circuits import SpiralAgents

        agents = SpiralAgents(
            batch.tables, batch.seeds, batch.backend.models,
            [conditions for protocol in batch.protocols for conditions in protocol],
            extend=lambda circuit: recording.add_monitors(circuit, batch.recorded),
            **batch.backend.options,
        )  # fmt: skip
    if batch.values is not None:
        agents.restore(batch.values, batch.state)
    return agents


def train(batch: Batch, progress: Progress = silent) -> Arrays:
    """Run every protocol. Each array of the result has a row for each agent."""
    agents, stretches = agents_for(batch), list(batch.stretches())
    recorder = recording.Recorder(batch.recorded, agents, len(batch.seeds))
    outcomes: list[list[np.ndarray]] = [[] for _ in batch.seeds]
    updates = np.zeros((len(batch.seeds), *batch.tables.entries.shape), int)
    for number, conditions in enumerate(stretches):
        experiences = recorder.train(conditions, part_of(progress, number, len(stretches)))
        updates += [experience.updates for experience in experiences]
        for own, experience in zip(outcomes, experiences, strict=True):
            own.append(experience.outcomes.astype(np.int8))
    return {
        "outcomes": padded([np.concatenate(own) for own in outcomes], NOT_RUN),
        "updates": updates,
        "values": agents.values,
        "fault": np.array([experience.fault for experience in experiences]),
        "saturated": np.array([experience.saturated for experience in experiences]),
        **{f"state/{name}": array for name, array in agents.state().items()},
        **{f"record/{name}": array for name, array in recorder.arrays().items()},
    }
