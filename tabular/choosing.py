"""Who is in control, and which option they choose."""

from typing import NamedTuple

import numpy as np

from striosome.worlds import Bools, Floats, Ints

from .compiled import Stream, draw, inlined

SOFT = -1  # as a level in control; the planner, or weights, count as the level above the top
NOT_OFFERED = -1e300  # as a score: below any other, and yet above an option with no route


class Maze(NamedTuple):
    """The fields of `Tables` that each step reads."""

    start: int
    starts: Floats
    cap: int
    spans: Floats
    unit: Ints
    decides: Bools
    teaches: Bools
    outcome: Ints
    available: Bools
    successors: Ints
    chances: Floats
    next_node: Ints
    ends: Bools
    waits: Bools
    quits: Bools
    payer: Ints


class Policy(NamedTuple):
    control: int
    offered: Bools  # (channel,)
    sharpness: Floats  # (level,) 1 / temperature
    weights: Floats  # of each level and the planner, over the temperature
    selectivity: Floats  # of each level and the planner
    plans: bool
    control_cost: float
    prospects: Floats  # (state, channel) the planner's values; in a world, the start's alone
    scores: Floats  # (channel,) room to work in
    claims: Floats  # (level + 1,) likewise


@inlined
def best_value(maze: Maze, offered: Bools, values: Floats, row: int, state: int) -> float:
    """Return the best of a row of `values`, among the options that `state` offers."""
    best = -np.inf
    for channel in range(len(offered)):
        if maze.available[state, channel] and offered[channel]:
            best = max(best, values[row, channel])
    return 0.0 if best == -np.inf else best


@inlined
def arbitrate(maze: Maze, policy: Policy, q: Floats, state: int, random: Stream) -> int:
    """P(controller) ∝ exp(selectivity · its best value), among those that decide here.

    The planner's best value counts for `control_cost` less.
    """
    levels, claims = len(maze.unit), policy.claims
    for level in range(levels):
        best = best_value(maze, policy.offered, q, maze.unit[level, state], state)
        claims[level] = policy.selectivity[level] * best if maze.decides[level, state] else -np.inf
    claims[levels] = -np.inf
    if policy.plans and (len(policy.prospects) > 1 or state == maze.start):
        row = min(state, len(policy.prospects) - 1)
        best = best_value(maze, policy.offered, policy.prospects, row, state)
        claims[levels] = policy.selectivity[levels] * (best - policy.control_cost)
    return _softmax_draw(claims, random)


@inlined
def choose(maze: Maze, policy: Policy, q: Floats, level: int, state: int, random: Stream) -> int:
    """P(option) ∝ exp(value / temperature), with one level's value or the weighted sum of all."""
    levels, scores = len(maze.unit), policy.scores
    for channel in range(len(scores)):
        if not maze.available[state, channel]:
            scores[channel] = -np.inf
        elif not policy.offered[channel]:
            scores[channel] = NOT_OFFERED
        elif level < levels:
            scores[channel] = q[maze.unit[level, state], channel] * policy.sharpness[level]
        else:
            row = min(state, len(policy.prospects) - 1)
            scores[channel] = policy.prospects[row, channel] * policy.weights[levels]
            for each in range(levels):
                scores[channel] += q[maze.unit[each, state], channel] * policy.weights[each]
    return _softmax_draw(scores, random)


@inlined
def _softmax_draw(scores: Floats, random: Stream) -> int:
    """Return k with chance in proportion to exp(scores[k]), which it overwrites."""
    best = -np.inf
    for k in range(len(scores)):
        best = max(best, scores[k])
    for k in range(len(scores)):
        scores[k] = 1.0 if scores[k] == best else np.exp(scores[k] - best)
    return draw(scores, random)
