"""The spiral learner: each level learns from the value of the level above."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from striosome.tasks import Bools, Conditions, Experience, Floats, Ints, Steps, Tables

from .compiled import Stream, compiled_in_place, draw, inlined, stream, uniform
from .discounting import gains, targets
from .interventions import pulses, transmission
from .option_values import learned_discounts

Order = Literal["step", "option"]
SOFT = -1  # as a level in control; the planner counts as the level above the top


class _Maze(NamedTuple):
    start: int
    cap: int
    spans: Floats
    unit: Ints
    decides: Bools
    teaches: Bools
    outcome: Ints
    available: Bools
    successors: Ints
    chances: Floats


class _Choice(NamedTuple):
    control: int
    offered: Bools
    sharpness: Floats  # of each level's choices: 1 / temperature
    selectivity: float
    prospects: Floats  # the planner's value of each outcome, over the temperature
    no_go: int  # its channel, or −1


class _Rule(NamedTuple):
    source: Ints
    gain: Floats
    offset: Floats
    alpha: Floats  # of each level
    best_next: bool  # whether the top level looks at its next node's best option
    waits: bool  # for the option to end before it learns
    pulse_at: Bools
    pulse_chance: Floats
    pulse_size: Floats


class Learner:
    """One agent. `values` has shape (unit, channel) and starts at zero.

    With the order "step", every level learns on each step from its parent's old value, as the
    circuit does. With "option", learning waits for the controlling option to end, as in the
    code of Mahajan et al. (2023).
    """

    def __init__(self, tables: Tables, seed: int, order: Order = "step") -> None:
        self.tables, self.seed, self.order = tables, seed, order
        self.values = np.zeros(tables.entries.shape)
        self.random = np.concatenate([stream(seed), stream(seed, 1)])  # to act, and to stimulate
        self.discounts: dict[float, Floats] = {}

    def ofc(self, gamma: float) -> Floats:
        """Return Γ, which OFC learns from replays before the loops learn."""
        if gamma not in self.discounts:
            self.discounts[gamma] = learned_discounts(self.tables, gamma, stream(self.seed, 2))
        return self.discounts[gamma]

    def train(
        self, conditions: Conditions, script: Sequence[int] = (), *, trace: bool = False
    ) -> Experience:
        """Run the episodes. A `script` gives the channel of each decision in place of chance.

        With `trace`, the experience includes every step and its errors.
        """
        tables = self.tables
        maze = _Maze(*(getattr(tables, field) for field in _Maze._fields))
        choice, rule = self._choice(conditions), self._rule(conditions)
        outcomes = np.empty(conditions.episodes, np.int64)
        updates = np.zeros(self.values.shape, np.int64)
        log = np.zeros((conditions.episodes * (tables.cap + 2) * trace, 4 + tables.levels))
        used, taken = _episodes(
            maze,
            choice,
            rule,
            self.values,
            updates,
            outcomes,
            self.random,
            np.array(script, np.int64),
            log,
            (
                np.empty(tables.channels),
                np.empty(tables.levels),
                np.empty(tables.cap + 2, np.int64),
            ),
        )
        if len(script) not in (0, used):
            raise ValueError(f"The script has {len(script)} choices, but {used} were needed.")
        fault = "" if np.isfinite(self.values).all() else "a value is not finite"
        episode, state, channel, chosen = log[:taken, :4].astype(int).T
        steps = Steps(episode, state, channel, chosen > 0, errors=log[:taken, 4:].copy())
        return Experience(outcomes, updates, fault, steps if trace else None)

    def _choice(self, conditions: Conditions) -> _Choice:
        tables, control = self.tables, conditions.control
        prospects = np.zeros(tables.channels)
        if control == "planner":  # r·Γ, with the punishment and without the drug's bias
            delay = conditions.gamma if tables.task.punishment_timing == "later" else 1
            worth = np.array(conditions.rewards) + delay * np.array(conditions.punishments)
            prospects[: len(worth)] = worth * self.ofc(conditions.gamma)[tables.start, : len(worth)]
        return _Choice(
            control if isinstance(control, int) else SOFT if control == "soft" else tables.levels,
            np.array(conditions.offered),
            transmission(conditions, tables.levels).choice / conditions.temperature,
            float(conditions.selectivity),
            prospects / conditions.temperature,
            tables.channels - 1 if tables.task.no_go else -1,
        )

    def _rule(self, conditions: Conditions) -> _Rule:
        tables = self.tables
        gain = gains(
            tables, conditions, None if tables.task.gains == "task" else self.ofc(conditions.gamma)
        )
        source, offset = targets(tables, conditions, gain)
        alpha = conditions.learning_rate * transmission(conditions, tables.levels).error
        return _Rule(
            source,
            gain,
            offset,
            alpha,
            tables.task.rule == "2023",
            self.order == "option",
            *pulses(tables, conditions),
        )


@inlined
def _softmax_draw(scores: Floats, random: Stream) -> int:
    """Return k with chance in proportion to exp(scores[k]), which it overwrites."""
    best = -np.inf
    for k in range(len(scores)):
        best = max(best, scores[k])
    for k in range(len(scores)):
        scores[k] = 1.0 if scores[k] == best else np.exp(scores[k] - best)
    return draw(scores, random)


@inlined
def _best(q: Floats, node: int, among: Bools, state: int) -> float:
    """Return the node's best value among the options that `state` has."""
    best = -np.inf
    for k in range(q.shape[1]):
        best = max(best, q[node, k]) if among[state, k] else best
    return best


@compiled_in_place
def _episodes(
    maze: _Maze,
    choice: _Choice,
    rule: _Rule,
    q: Floats,
    updates: Ints,
    outcomes: Ints,
    streams: Stream,
    script: Ints,
    log: Floats,
    scratch: tuple[Floats, Floats, Ints],
) -> tuple[int, int]:
    """Fill in `outcomes`, and `log` unless it is empty. Count the decisions and the steps."""
    unit, available, outcome = maze.unit, maze.available, maze.outcome
    levels, channels, random, other_random = len(unit), q.shape[1], streams[:1], streams[1:]
    scores, claims, left_behind = scratch
    decisions = taken = 0
    for episode in range(len(outcomes)):
        state, channel, moves, pending, waited = maze.start, 0, 0, 0, 0
        deciding, decided_in, level = True, -1, choice.control
        while True:
            if deciding:
                if choice.control == SOFT:  # P(n) ∝ exp(selectivity · max_k Q(n, k))
                    for n in range(levels):
                        best = _best(q, unit[n, state], available, state)
                        claims[n] = choice.selectivity * best if maze.decides[n, state] else -np.inf
                    level = _softmax_draw(claims, random)
                decided_in, waited = unit[level, state] if level < levels else -1, 0
                for k in range(channels):  # P(k) ∝ exp(Q(node, k) / temperature)
                    score = (
                        q[decided_in, k] * choice.sharpness[level]
                        if level < levels
                        else choice.prospects[k]
                    )
                    scores[k] = (
                        (score if choice.offered[k] else -1e300) if available[state, k] else -np.inf
                    )
                channel = (
                    script[decisions % len(script)]
                    if len(script)
                    else _softmax_draw(scores, random)
                )
                decisions += 1
            elif outcome[state] >= 0:
                channel = outcome[state]
            if len(log):
                log[taken, 0], log[taken, 1] = episode, state
                log[taken, 2], log[taken, 3] = channel, deciding
            taken += 1

            slips = maze.chances[state, channel, 0] < 1
            following = maze.successors[
                state, channel, draw(maze.chances[state, channel], random) if slips else 0
            ]
            moves += outcome[state] < 0
            waited += following == state and channel == choice.no_go
            walking = following >= 0 and outcome[following] < 0
            over = following < 0 or (walking and moves >= maze.cap)
            deciding = walking and not available[following, channel]
            if level < levels and not over:  # has the option reached its next node, or waited?
                deciding |= maze.decides[level, following] and unit[level, following] != decided_in
                deciding |= waited >= maze.spans[level]

            left_behind[pending] = state
            pending += 1
            if over or deciding or not (walking and rule.waits):
                for n in range(levels):  # Q ← Q + α (target − Q)    (eq. 8)
                    for step in range(pending):
                        x = left_behind[step]
                        if maze.teaches[n, x]:
                            source = rule.source[n, x, channel]
                            above = q[source, channel]
                            if rule.best_next and n == levels - 1:
                                for k in range(channels):
                                    above = max(above, q[source, k])
                            target = rule.gain[n, x, channel] * above + rule.offset[n, x, channel]
                            error = target - q[unit[n, x], channel]
                            q[unit[n, x], channel] += rule.alpha[n] * error
                            updates[unit[n, x], channel] += 1
                            if len(log):
                                log[taken - pending + step, 4 + n] = error
                pending = 0
            for pulse in range(len(rule.pulse_chance)):
                if (
                    rule.pulse_at[pulse, state, channel]
                    and uniform(other_random) < rule.pulse_chance[pulse]
                ):
                    for n in range(levels):
                        q[unit[n, state], channel] += rule.alpha[n] * rule.pulse_size[pulse, n]
            if over:
                outcomes[episode] = outcome[state]
                break
            state = following
    return decisions, taken
