"""Any task as a Gymnasium environment, so that other agents can be tried on it."""

from typing import Any

import numpy as np

from striosome.errors import InputError
from striosome.io.annotations import checked
from striosome.tabular.surroundings import Surroundings
from striosome.tasks import Task, TaskLike, conditions_of, load_task, tabulate_flat, tabulate_phases
from striosome.worlds.gym_worlds import MISSING

try:
    import gymnasium
except ImportError:
    raise InputError(MISSING) from None

HEADINGS = [(0, -1), (1, 0), (0, 1), (-1, 0)]  # up, right, down, left

Observed = tuple[int, dict[str, Any]]
Stepped = tuple[int, float, bool, bool, dict[str, Any]]


@checked
class TaskEnv(gymnasium.Env[Any, Any]):
    """The observation is the state's number, and `info` has its name. The drug has no bias here.

    In a world, the actions on a grid are up, right, down and left; elsewhere action n leads to the
    state's n-th neighbour. An impossible move stays in place. As for Striosome's own agents, an
    outcome pays on the step after arrival, and a later punishment on the step after that. The
    task's phases do not apply.

    In a task of options, action n takes the whole of `task.options[n]`, and its reward is what that
    pays less what it costs. Observation n is `task.states[n]`, and one more stands for the end. An
    option that `info["action_mask"]` does not offer changes nothing. Schedules and phases move on
    with each `reset`, and start over when it is given a seed. The last phase never ends.
    """

    def __init__(self, task: TaskLike) -> None:
        self.task = task = load_task(task)
        self._kind = _AmongOptions(task) if task.option else _InAWorld(task)
        self._actions = self._kind.actions
        self.observation_space = gymnasium.spaces.Discrete(self._kind.observations)
        self.action_space = gymnasium.spaces.Discrete(self._actions)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Observed:
        super().reset(seed=seed)
        return self._kind.reset(self.np_random, start_over=seed is not None)

    def step(self, action: int) -> Stepped:
        if not self.action_space.contains(action):
            raise InputError(f"The action must be from 0 to {self._actions - 1}, not {action!r}.")
        return self._kind.step(int(action), self.np_random)


class _AmongOptions:
    def __init__(self, task: Task) -> None:
        self.task, self.names = task, [*task.states, None]
        self.observations, self.actions = len(self.names), len(task.options)
        self.tables = tabulate_phases(task)
        self.conditions = [conditions_of(task, phase) for phase in task.phases]
        self._start_over()
        self.state = self.moves = 0

    def _start_over(self) -> None:
        self.phase = self.episodes = 0
        self.surroundings = Surroundings(self.tables[0], self.conditions[0])

    def _next_episode(self) -> None:
        self.surroundings.end_episode()
        self.episodes += 1
        if self.episodes == self.conditions[self.phase].episodes and self.phase + 1 < len(
            self.tables
        ):
            self.phase, self.episodes = self.phase + 1, 0
            self.surroundings = Surroundings(
                self.tables[self.phase], self.conditions[self.phase], self.surroundings.known
            )

    def reset(self, rng: np.random.Generator, start_over: bool) -> Observed:
        if start_over:
            self._start_over()
        elif self.moves:
            self._next_episode()
        self.surroundings.random[:] = rng.integers(2**64, dtype=np.uint64)
        self.state, self.moves = self.surroundings.first_state(), 0
        return self.state, self._info()

    def step(self, action: int, rng: np.random.Generator) -> Stepped:
        end = self.observations - 1
        reward, steps, happened = 0.0, 1, {"outcomes": [], "discounted": 0.0, "discount": 1.0}
        if self._offered()[action]:
            taken = self.surroundings.take(self.state, action)
            self.state = end if taken.following < 0 else taken.following
            reward, steps = taken.reward, taken.steps
            happened = {name: getattr(taken, name) for name in happened}
        self.moves += steps
        ended = self.state == end
        capped = not ended and self.moves >= self.tables[self.phase].cap
        return self.state, reward, ended, capped, self._info() | happened

    def _offered(self) -> np.ndarray:
        if self.names[self.state] is None:
            return np.zeros(self.actions, bool)
        available: np.ndarray = self.tables[self.phase].available[self.state]
        return available & self.conditions[self.phase].offered

    def _info(self) -> dict[str, Any]:
        return {
            "state": self.names[self.state],
            "phase": self.task.phases[self.phase].name or str(self.phase + 1),
            "action_mask": self._offered().astype(np.int8),
        }


class _InAWorld:
    """Its actions are single moves, which the tables lack: Striosome's agents head for outcomes."""

    def __init__(self, task: Task) -> None:
        self.task, self.tables, world = task, tabulate_flat(task), task.world
        self.surroundings = Surroundings(self.tables, conditions_of(task))
        ways = 4 if world.grid else np.diff(world.moves.indptr).max()
        self.actions = int(ways if world.actions is None else world.actions.shape[0] // len(world))
        self.observations = len(self.tables.state_names)
        self.state, self.moves = self.tables.start, 0

    def reset(self, rng: np.random.Generator, start_over: bool) -> Observed:
        self.state, self.moves = self.tables.start, 0
        return self.state, {"state": self.task.start}

    def step(self, action: int, rng: np.random.Generator) -> Stepped:
        tables, outcome = self.tables, self.tables.outcome[self.state]
        if outcome >= 0:
            following, paid = self.surroundings.step(self.state, outcome)
            reward = float(paid.reward)
        else:
            following, reward = self._move(action, rng), 0.0
            self.moves += 1
        self.state = self.state if following < 0 else following
        walking = tables.outcome[self.state] < 0
        ended = bool(following < 0 or (walking and not len(self.task.world.neighbours(self.state))))
        capped = bool(walking and not ended and self.moves >= tables.cap)
        return self.state, reward, ended, capped, {"state": tables.state_names[self.state]}

    def _move(self, action: int, rng: np.random.Generator) -> int:
        world = self.task.world
        neighbours = world.neighbours(self.state)
        if not len(neighbours):
            return -1
        if world.actions is not None:
            row = world.actions[[self.state * self.actions + action]]
            return int(rng.choice(row.indices, p=row.data / row.data.sum()))
        if rng.random() < self.task.slip:
            return int(rng.choice(neighbours))
        if world.grid and world.positions is not None:
            offsets = world.positions[neighbours] - world.positions[self.state]
            ahead = (offsets == HEADINGS[action]).all(axis=1)
            return int(neighbours[ahead][0]) if ahead.any() else self.state
        return int(neighbours[action]) if action < len(neighbours) else self.state
