"""What an agent meets while it learns, and what it did."""

from dataclasses import dataclass

import numpy as np

from .tables import Tables
from .task import Intervention, Task
from .world import Bools, Floats, Ints


@dataclass(frozen=True)
class Conditions:
    """The settings for one stretch of episodes. `rewards` has one amount for each outcome."""

    episodes: int
    gamma: float
    drug_bias: float
    temperature: float
    learning_rate: float
    control: int
    rewards: tuple[float, ...]
    punishments: tuple[float, ...]
    interventions: tuple[Intervention, ...] = ()

    def efficacy(self, target: str, levels: int) -> Floats:
        """Return how far `target` is scaled at each level."""
        efficacy = np.ones(levels)
        for change in self.interventions:
            if change.target == target:
                efficacy[slice(None) if change.levels is None else list(change.levels)] *= (
                    change.scale
                )
        return efficacy

    def payments(self, tables: Tables) -> Floats:
        return tables.payments(np.array(self.rewards), np.array(self.punishments))


def conditions_of(task: Task, levels: int) -> Conditions:
    """Return the task's own settings. The top level is in control unless it names another."""
    return Conditions(
        episodes=task.episodes,
        gamma=task.gamma,
        drug_bias=task.drug_bias,
        temperature=task.temperature,
        learning_rate=task.learning_rate,
        control=levels - 1 if task.control is None else task.control,
        rewards=tuple(outcome.reward for outcome in task.outcome),
        punishments=tuple(outcome.punishment for outcome in task.outcome),
        interventions=task.intervention,
    )


@dataclass(frozen=True)
class Steps:
    """Every step that an agent took, and whether it had just chosen the channel."""

    episode: Ints
    state: Ints
    channel: Ints
    chosen: Bools
    time: Floats | None = None  # of a circuit: seconds, at the step's end
    errors: Floats | None = None  # of the reference: δ, shape (step, level); 0 if not taught


@dataclass(frozen=True)
class Experience:
    """One agent's stretch of episodes.

    `outcomes` has the outcome of each episode, or −1 where it was capped. `updates` counts
    the teaching of each (unit, channel). `fault` says why the agent cannot be trusted, if so.
    """

    outcomes: Ints
    updates: Ints
    fault: str = ""
    steps: Steps | None = None
