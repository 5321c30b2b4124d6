"""Any task as a Gymnasium environment, so that other agents can be tried on it."""

from typing import Any

import numpy as np

from striosome.errors import InputError
from striosome.tasks import TaskLike, conditions_of, load_task, tabulate_flat
from striosome.worlds.gym_worlds import MISSING

try:
    import gymnasium
except ImportError:
    raise InputError(MISSING) from None

HEADINGS = [(0, -1), (1, 0), (0, 1), (-1, 0)]  # up, right, down, left


class TaskEnv(gymnasium.Env[Any, Any]):
    """The observation is the state's number, and `info` has its name.

    On a grid the actions are up, right, down and left; elsewhere action n leads to the state's
    n-th neighbour. An impossible move stays in place. As for Striosome's own agents, an outcome
    pays on the step after arrival, and a later punishment on the step after that. The task's
    phases do not apply, and neither does the drug bias, which acts on dopamine.
    """

    def __init__(self, task: TaskLike) -> None:
        self.task = task = load_task(task)
        world = task.world
        self.tables = tabulate_flat(task)
        paid = np.bincount(self.tables.payments.payer, conditions_of(task).sizes(self.tables))
        self.payments = np.append(paid, 0)[self.tables.payer.max(axis=1)]
        ways = 4 if world.grid else np.diff(world.moves.indptr).max()
        self.ways = int(ways if world.actions is None else world.actions.shape[0] // len(world))
        self.observation_space = gymnasium.spaces.Discrete(len(self.payments))
        self.action_space = gymnasium.spaces.Discrete(self.ways)
        self.state, self.moves = self.tables.start, 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self.state, self.moves = self.tables.start, 0
        return self.state, {"state": self.task.start}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        if not self.action_space.contains(action):
            raise InputError(f"The action must be from 0 to {self.ways - 1}, not {action!r}.")
        tables, reward, outcome = (
            self.tables,
            float(self.payments[self.state]),
            self.tables.outcome[self.state],
        )
        following = (
            int(tables.successors[self.state, outcome, 0])
            if outcome >= 0
            else self.move(int(action))
        )
        self.moves += int(outcome < 0)
        self.state = self.state if following < 0 else following
        walking = tables.outcome[self.state] < 0
        ended = bool(following < 0 or (walking and not len(self.task.world.neighbours(self.state))))
        capped = bool(walking and not ended and self.moves >= tables.cap)
        return self.state, reward, ended, capped, {"state": tables.state_names[self.state]}

    def move(self, action: int) -> int:
        world, rng = self.task.world, self.np_random
        neighbours = world.neighbours(self.state)
        if not len(neighbours):
            return -1
        if world.actions is not None:
            row = world.actions[[self.state * self.ways + action]]
            return int(rng.choice(row.indices, p=row.data / row.data.sum()))
        if rng.random() < self.task.slip:
            return int(rng.choice(neighbours))
        if world.grid and world.positions is not None:
            ahead = (
                world.positions[neighbours] - world.positions[self.state] == HEADINGS[action]
            ).all(axis=1)
            return int(neighbours[ahead][0]) if ahead.any() else self.state
        return int(neighbours[action]) if action < len(neighbours) else self.state
