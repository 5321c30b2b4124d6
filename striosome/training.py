"""Trains a batch of agents with one model: the unit of work of `learn`."""

from dataclasses import dataclass

import numpy as np

from .options import Backend, Progress, silent
from .tasks import Conditions, Experience, Floats, Tables


@dataclass(frozen=True)
class Batch:
    """Agents that share a task's tables and a model."""

    tables: Tables
    seeds: list[int]
    conditions: list[Conditions]
    backend: Backend


@dataclass(frozen=True)
class Trained:
    """Each agent's experience, and its final values, shape (agent, unit, channel)."""

    experiences: list[Experience]
    values: Floats


def train(batch: Batch, progress: Progress = silent) -> Trained:
    if batch.backend.models is None:
        from striosome.tabular import Learner

        learners, experiences = [Learner(batch.tables, seed) for seed in batch.seeds], []
        for learner, conditions in zip(learners, batch.conditions, strict=True):
            experiences.append(learner.train(conditions))
            progress(len(experiences) / len(learners))
        return Trained(experiences, np.array([learner.values for learner in learners]))

    from striosome.circuits import SpiralAgents

    agents = SpiralAgents(
        batch.tables, batch.seeds, batch.backend.models, **batch.backend.options,
        adjustable={change.target for c in batch.conditions for change in c.interventions},
    )  # fmt: skip
    return Trained(agents.train(batch.conditions, progress), agents.values)
