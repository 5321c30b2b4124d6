"""The spiral learner: each level learns from the value of the level above."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from striosome.tasks import Bools, Conditions, Experience, Floats, Ints, Steps, Tables

from .compiled import Stream, compiled, stream, uniform
from .discounting import gains, targets
from .interventions import transmission

Order = Literal["step", "option"]


class _Maze(NamedTuple):
    start: int
    cap: int
    unit: Ints
    decides: Bools
    teaches: Bools
    outcome: Ints
    available: Bools
    successors: Ints
    chances: Floats


class _Rule(NamedTuple):
    source: Ints
    gain: Floats
    offset: Floats
    alpha: Floats  # of each level
    sharpness: Floats  # of each level's choices: 1 / temperature
    control: int
    waits: bool  # for the option to end before it learns


class Learner:
    """One agent. `values` has shape (unit, channel) and starts at zero.

    With the order "step", every level learns on each step from its parent's old value, as the
    circuit does. With "option", learning waits for the controlling option to end, as in the
    code of Mahajan et al. (2023).
    """

    def __init__(self, tables: Tables, seed: int, order: Order = "step") -> None:
        self.tables, self.order = tables, order
        self.values = np.zeros(tables.entries.shape)
        self.random = stream(seed)

    def train(
        self, conditions: Conditions, script: Sequence[int] = (), *, trace: bool = False
    ) -> Experience:
        """Run the episodes. A `script` gives the channel of each decision in place of chance.

        With `trace`, the experience includes every step and its errors.
        """
        tables = self.tables
        gain = gains(tables, conditions)
        source, offset = targets(tables, conditions, gain)
        intact = transmission(conditions, tables.levels)
        maze = _Maze(*(getattr(tables, field) for field in _Maze._fields))
        alpha, sharpness = (
            conditions.learning_rate * intact.error,
            intact.choice / conditions.temperature,
        )
        rule = _Rule(
            source, gain, offset, alpha, sharpness, conditions.control, self.order == "option"
        )
        outcomes = np.empty(conditions.episodes, np.int64)
        updates = np.zeros(self.values.shape, np.int64)
        choices = np.array(script, np.int64)
        log = np.zeros((conditions.episodes * (tables.cap + 2) * trace, 4 + tables.levels))
        used, taken = _episodes(
            maze, rule, self.values, updates, outcomes, self.random, choices, log
        )
        if len(script) not in (0, used):
            raise ValueError(f"The script has {len(script)} choices, but {used} were needed.")
        fault = "" if np.isfinite(self.values).all() else "a value is not finite"
        episode, state, channel, chosen = log[:taken, :4].astype(int).T
        steps = Steps(episode, state, channel, chosen > 0, errors=log[:taken, 4:].copy())
        return Experience(outcomes, updates, fault, steps if trace else None)


@compiled
def _draw(weights: Floats, random: Stream) -> int:
    """Return an index with chance in proportion to its weight."""
    left, last = uniform(random) * weights.sum(), 0
    for index in range(len(weights)):
        if weights[index] > 0:
            left, last = left - weights[index], index
            if left < 0:
                break
    return last


@compiled
def _episodes(
    maze: _Maze,
    rule: _Rule,
    q: Floats,
    updates: Ints,
    outcomes: Ints,
    random: Stream,
    script: Ints,
    log: Floats,
) -> tuple[int, int]:
    """Fill in `outcomes`, and `log` unless it is empty. Count the decisions and the steps."""
    unit, available, outcome = maze.unit, maze.available, maze.outcome
    levels, channels, control = len(unit), q.shape[1], rule.control
    weights, left_behind = np.empty(channels), np.empty(maze.cap + 2, np.int64)
    decisions = taken = 0
    for episode in range(len(outcomes)):
        state, channel, moves, pending = maze.start, 0, 0, 0
        deciding, decided_in = True, -1
        while True:
            if deciding:  # P(k) ∝ exp(Q(node, k) / temperature)
                decided_in, best = unit[control, state], -np.inf
                for k in range(channels):
                    weights[k] = (
                        q[decided_in, k] * rule.sharpness[control]
                        if available[state, k]
                        else -np.inf
                    )
                    best = max(best, weights[k])
                for k in range(channels):
                    weights[k] = np.exp(weights[k] - best)
                channel = script[decisions % len(script)] if len(script) else _draw(weights, random)
                decisions += 1
            elif outcome[state] >= 0:
                channel = outcome[state]
            if len(log):
                log[taken, 0], log[taken, 1] = episode, state
                log[taken, 2], log[taken, 3] = channel, deciding
            taken += 1

            slips = maze.chances[state, channel, 0] < 1
            branch = _draw(maze.chances[state, channel], random) if slips else 0
            following = maze.successors[state, channel, branch]
            moves += outcome[state] < 0
            walking = following >= 0 and outcome[following] < 0
            over = following < 0 or (walking and moves >= maze.cap)
            deciding = walking and (
                (maze.decides[control, following] and unit[control, following] != decided_in)
                or not available[following, channel]
            )

            left_behind[pending] = state
            pending += 1
            if over or deciding or not (walking and rule.waits):
                for n in range(levels):  # Q ← Q + α (target − Q)    (eq. 8)
                    for step in range(pending):
                        x = left_behind[step]
                        if maze.teaches[n, x]:
                            above = q[rule.source[n, x, channel], channel]
                            target = rule.gain[n, x, channel] * above + rule.offset[n, x, channel]
                            error = target - q[unit[n, x], channel]
                            q[unit[n, x], channel] += rule.alpha[n] * error
                            updates[unit[n, x], channel] += 1
                            if len(log):
                                log[taken - pending + step, 4 + n] = error
                pending = 0
            if over:
                outcomes[episode] = outcome[state]
                break
            state = following
    return decisions, taken
