"""Who is in control, and which option they choose."""

from typing import NamedTuple

import numpy as np

from striosome.tasks import Conditions, Tables
from striosome.worlds import Bools, Floats

from .compiled import Records, Stream, draw, inlined, records
from .interventions import transmission
from .mazes import Maze, Move
from .temperament import Temperament, add_urges

SOFT = -1  # as a level in control; the planner, or weights, count as the level above the top
NOT_OFFERED = -1e300  # as a score: below any other, and yet above an option with no route


class Controller:
    """A level or, last, the planner."""

    span: float  # the length of its move
    sharpness: float  # 1 / temperature
    weight: float  # over the temperature
    selectivity: float


class Policy(NamedTuple):
    control: int
    offered: Bools  # (channel,)
    controllers: Records[Controller]
    plans: bool
    control_cost: float
    prospects: Floats  # (decision state, channel) the planner's values; in a world, the start's
    scores: Floats  # (channel,) room to work in
    claims: Floats  # (controller,) likewise

    @classmethod
    def of(cls, tables: Tables, conditions: Conditions) -> Policy:
        control = conditions.control
        if not isinstance(control, int):
            control = SOFT if control == "soft" else tables.levels
        left = transmission(conditions, tables.levels)
        heard = np.append(left.best, 1)  # the planner's values do not pass through GPi
        controllers = records(
            Controller,
            tables.levels + 1,
            weight=heard * conditions.weights(tables.levels) / conditions.temperature,
            selectivity=heard * conditions.selectivity,
        )
        controllers["span"][:-1] = tables.spans
        controllers["sharpness"][:-1] = left.choice / conditions.temperature
        return cls(
            control=control,
            offered=np.array(conditions.offered),
            controllers=controllers,
            plans=conditions.plans,
            control_cost=float(conditions.control_cost or 0),
            prospects=np.zeros((tables.choices.state.max(initial=0) + 1, tables.channels)),
            scores=np.empty(tables.channels),
            claims=np.empty(tables.levels + 1),
        )


@inlined
def best_value(moves: Records[Move], offered: Bools, values: Floats, state: int) -> float:
    """Return the best of the channels' `values`, among the options that `state` offers."""
    best = -np.inf
    for channel in range(len(offered)):
        if moves[state, channel].available and offered[channel]:
            best = max(best, values[channel])
    return 0.0 if best == -np.inf else best


@inlined
def arbitrate(maze: Maze, policy: Policy, q: Floats, state: int, random: Stream) -> int:
    """P(controller) ∝ exp(selectivity · its best value), among those that decide here.

    The planner's best value counts for `control_cost` less.
    """
    levels, claims = maze.levels, policy.claims
    for level in range(levels):
        node = maze.nodes[state, level]
        best = best_value(maze.moves, policy.offered, q[node.unit], state)
        claims[level] = policy.controllers[level].selectivity * best if node.decides else -np.inf
    claims[levels] = -np.inf
    if policy.plans and (len(policy.prospects) > 1 or state == maze.start):
        row = min(state, len(policy.prospects) - 1)
        best = best_value(maze.moves, policy.offered, policy.prospects[row], state)
        claims[levels] = policy.controllers[levels].selectivity * (best - policy.control_cost)
    exponentiate(claims)
    return draw(claims, random)


@inlined
def weigh(
    maze: Maze, policy: Policy, temperament: Temperament | None, q: Floats, level: int, state: int
) -> None:
    """P(option) ∝ exp(value / temperature + urges), which is left in the policy's `scores`.

    The value is one level's, or the weighted sum of all.
    """
    levels, scores, controllers = maze.levels, policy.scores, policy.controllers
    for channel in range(len(scores)):
        if not maze.moves[state, channel].available:
            score = -np.inf
        elif not policy.offered[channel]:
            score = NOT_OFFERED
        elif level < levels:
            score = q[maze.nodes[state, level].unit, channel] * controllers[level].sharpness
        else:
            row = min(state, len(policy.prospects) - 1)
            score = policy.prospects[row, channel] * controllers[levels].weight
            for each in range(levels):
                score += q[maze.nodes[state, each].unit, channel] * controllers[each].weight
        scores[channel] = score
    if temperament is not None:
        add_urges(temperament, maze.moves, state, scores)
    exponentiate(scores)


@inlined
def exponentiate(scores: Floats) -> None:
    """score ← exp(score − the best score)"""
    best = -np.inf
    for k in range(len(scores)):
        best = max(best, scores[k])
    for k in range(len(scores)):
        scores[k] = 1.0 if scores[k] == best else np.exp(scores[k] - best)
