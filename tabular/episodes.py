"""The spiral learner's inner loop: choose, move and teach, step after step."""

from typing import NamedTuple

import numpy as np

from striosome.worlds import Bools, Floats, Ints

from .compiled import Stream, compiled_in_place, draw, inlined, uniform

SOFT = -1  # as a level in control; the planner counts as the level above the top
NOT_OFFERED = -1e300  # as a score: below any other, and yet above an option with no route


class Maze(NamedTuple):
    """The fields of `Tables` that the loop reads."""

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


class Policy(NamedTuple):
    control: int
    offered: Bools  # (channel,)
    sharpness: Floats  # (level,) 1 / temperature
    selectivity: Floats  # (level,)
    prospects: Floats  # (channel,) the planner's values, over the temperature
    no_go: int  # its channel, or −1


class Rule(NamedTuple):
    """The target of each (level, state, channel) is gain · Q[source, channel] + offset."""

    source: Ints
    gain: Floats
    offset: Floats
    alpha: Floats  # (level,)
    best_next: bool  # whether the top level looks at its next node's best option
    waits: bool  # for the option to end before it learns
    pulse_at: Bools  # (pulse, state, channel)
    pulse_chance: Floats  # (pulse,)
    pulse_size: Floats  # (pulse, level)


class Script(NamedTuple):
    """What takes the place of chance. An empty array leaves that to chance."""

    channels: Ints  # of each decision
    levels: Ints  # in control at each decision
    following: Ints  # the state after each step


class Scratch(NamedTuple):
    scores: Floats  # (channel,)
    claims: Floats  # (level,)
    left_behind: Ints  # the states that have been left, and not yet taught


class Log(NamedTuple):
    """`steps` and `errors` have a row for each step, or none if the steps are not kept."""

    outcomes: Ints  # (episode,)
    updates: Ints  # (unit, channel)
    steps: Ints  # episode, state, channel, whether it was just chosen, and the level in control
    errors: Floats  # (step, level)


@compiled_in_place
def run_episodes(
    maze: Maze,
    policy: Policy,
    rule: Rule,
    script: Script,
    q: Floats,
    streams: Stream,
    scratch: Scratch,
    log: Log,
) -> tuple[int, int]:
    """Learn `q`, fill in the `log`, and return the number of decisions and of steps."""
    random, pulse_random = streams[:1], streams[1:]
    decisions = steps = 0
    for episode in range(len(log.outcomes)):
        state, channel, level = maze.start, 0, policy.control
        moves = waited = pending = 0
        deciding, decided_in = True, -1
        while True:
            if deciding:
                if len(script.levels):
                    level = script.levels[decisions % len(script.levels)]
                elif policy.control == SOFT:
                    level = _arbitrate(maze, policy, q, state, scratch.claims, random)
                if len(script.channels):
                    channel = script.channels[decisions % len(script.channels)]
                else:
                    channel = _choose(maze, policy, q, level, state, scratch.scores, random)
                decided_in = maze.unit[level, state] if level < len(maze.unit) else -1
                decisions += 1
                waited = 0
            elif maze.outcome[state] >= 0:
                channel = maze.outcome[state]
            if len(log.steps):
                _note(log.steps, steps, episode, state, channel, deciding, level)

            following = _move(maze, script, steps, state, channel, random)
            steps += 1
            moves += maze.outcome[state] < 0
            waited += following == state and channel == policy.no_go
            walking = following >= 0 and maze.outcome[following] < 0
            over = following < 0 or (walking and moves >= maze.cap)
            deciding = walking and not maze.available[following, channel]
            if level < len(maze.unit) and not over:
                deciding |= _option_ends(maze, level, decided_in, following, waited)

            scratch.left_behind[pending] = state
            pending += 1
            if over or deciding or not (walking and rule.waits):
                _teach(maze, rule, q, scratch.left_behind, pending, channel, log, steps - pending)
                pending = 0
            _stimulate(maze, rule, q, state, channel, pulse_random)
            if over:
                log.outcomes[episode] = maze.outcome[state]
                break
            state = following
    return decisions, steps


@inlined
def _arbitrate(
    maze: Maze, policy: Policy, q: Floats, state: int, claims: Floats, random: Stream
) -> int:
    """P(level n) ∝ exp(selectivity · max_k Q(n, k)), among the levels that decide here."""
    for level in range(len(claims)):
        best = -np.inf
        for channel in range(q.shape[1]):
            if maze.available[state, channel]:
                best = max(best, q[maze.unit[level, state], channel])
        claims[level] = policy.selectivity[level] * best if maze.decides[level, state] else -np.inf
    return _softmax_draw(claims, random)


@inlined
def _choose(
    maze: Maze, policy: Policy, q: Floats, level: int, state: int, scores: Floats, random: Stream
) -> int:
    """P(option k) ∝ exp(Q(node, k) / temperature)"""
    for channel in range(len(scores)):
        if not maze.available[state, channel]:
            scores[channel] = -np.inf
        elif not policy.offered[channel]:
            scores[channel] = NOT_OFFERED
        elif level < len(maze.unit):
            scores[channel] = q[maze.unit[level, state], channel] * policy.sharpness[level]
        else:
            scores[channel] = policy.prospects[channel]
    return _softmax_draw(scores, random)


@inlined
def _move(maze: Maze, script: Script, step: int, state: int, channel: int, random: Stream) -> int:
    """Return the next state, or −1 if the episode ends."""
    if maze.chances[state, channel, 0] == 1:
        return maze.successors[state, channel, 0]
    if step < len(script.following):
        return script.following[step]
    return maze.successors[state, channel, draw(maze.chances[state, channel], random)]


@inlined
def _option_ends(maze: Maze, level: int, decided_in: int, state: int, waited: int) -> bool:
    """An option ends at the next node in which its level decides, or when no-go has waited."""
    arrived = maze.decides[level, state] and maze.unit[level, state] != decided_in
    return arrived or waited >= maze.spans[level]


@inlined
def _teach(
    maze: Maze, rule: Rule, q: Floats, states: Ints, count: int, channel: int, log: Log, first: int
) -> None:
    """Q ← Q + α (target − Q)    (eq. 8), from level 0 up, in the first `count` of `states`."""
    levels = len(maze.unit)
    for level in range(levels):
        for step in range(count):
            state = states[step]
            if maze.teaches[level, state]:
                source = rule.source[level, state, channel]
                above = q[source, channel]
                if rule.best_next and level == levels - 1:
                    for other in range(q.shape[1]):
                        above = max(above, q[source, other])
                target = rule.gain[level, state, channel] * above
                target += rule.offset[level, state, channel]
                node = maze.unit[level, state]
                error = target - q[node, channel]
                q[node, channel] += rule.alpha[level] * error
                log.updates[node, channel] += 1
                if len(log.errors):
                    log.errors[first + step, level] = error


@inlined
def _stimulate(maze: Maze, rule: Rule, q: Floats, state: int, channel: int, random: Stream) -> None:
    """Q ← Q + α · pulse"""
    for pulse in range(len(rule.pulse_chance)):
        if rule.pulse_at[pulse, state, channel] and uniform(random) < rule.pulse_chance[pulse]:
            for level in range(len(maze.unit)):
                size = rule.pulse_size[pulse, level]
                q[maze.unit[level, state], channel] += rule.alpha[level] * size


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
def _note(
    steps: Ints, row: int, episode: int, state: int, channel: int, chosen: bool, level: int
) -> None:
    steps[row, 0] = episode
    steps[row, 1] = state
    steps[row, 2] = channel
    steps[row, 3] = chosen
    steps[row, 4] = level
