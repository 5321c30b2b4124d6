"""The spiral learner's inner loop: choose, move, pay and teach, step after step."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from striosome.tasks import Choices, Payments
from striosome.worlds import Bools, Floats, Ints

from . import expectations, payouts, teaching
from .choosing import SOFT, Maze, Policy, arbitrate, choose
from .compiled import Stream, compiled_in_place, draw, inlined
from .expectations import Expectations, Learning
from .payouts import UNSCRIPTED, Paid, Schedules, Terms
from .teaching import Rule, Step, Trace


class Script(NamedTuple):
    """What takes the place of chance. An empty array leaves that to chance."""

    channels: Ints  # of each decision
    levels: Ints  # in control at each decision
    starts: Ints  # of each episode
    blocks: Ints  # likewise
    branches: Ints  # of each step
    paid: Ints  # likewise


class Experienced(NamedTuple):
    """What only a task of options has. For a world it is None, and its code is never compiled."""

    choices: Choices
    learning: Learning
    known: Expectations
    best: Floats  # (decision state,) the planner's best value
    several_starts: bool
    adjusts: bool
    drifts: bool


class Scratch(NamedTuple):
    by_outcome: Floats
    pulses: Floats  # (level,)
    left_behind: Ints  # the states that have been left, and not yet taught
    trace: Trace


class Log(NamedTuple):
    """The last three have a row for each step, or none if the steps are not kept."""

    received: NDArray[np.uint64]  # (episode,)
    capped: Bools  # (episode,)
    choices: Ints  # (episode, channel)
    updates: Ints  # (unit, channel)
    steps: Ints  # episode, state, channel, chosen, control, branch, paid and block
    amounts: Floats  # reward and delay
    errors: Floats  # (step, level)


@compiled_in_place
def run_episodes(
    maze: Maze,
    payments: Payments,
    terms: Terms,
    schedules: Schedules,
    options: Experienced | None,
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
    for episode in range(len(log.received)):
        state, channel, level = maze.start, 0, policy.control
        if episode < len(script.starts):
            state, schedules.block[0] = script.starts[episode], script.blocks[episode]
        elif options is not None:  # noqa: SIM102 (Numba drops a branch only if it asks this alone)
            if options.several_starts:
                state = draw(maze.starts, random)
        moves = waited = pending = scratch.trace.size[0] = 0
        deciding, decided_in = True, -1
        while True:
            if deciding:
                if options is not None:  # noqa: SIM102
                    if policy.plans:
                        _plan(options, policy)
                if len(script.levels):
                    level = script.levels[decisions % len(script.levels)]
                elif policy.control == SOFT:
                    level = arbitrate(maze, policy, q, state, random)
                if len(script.channels):
                    channel = script.channels[decisions % len(script.channels)]
                else:
                    channel = choose(maze, policy, q, level, state, random)
                decided_in = maze.unit[level, state] if level < len(maze.unit) else -1
                log.choices[episode, channel] += 1
                decisions += 1
                waited = 0
            elif maze.outcome[state] >= 0:
                channel = maze.outcome[state]

            branch = _branch(maze, script, steps, state, channel, random)
            following = maze.successors[state, channel, branch]
            payer, paid = maze.payer[state, channel], Paid(0, np.uint64(0), 0.0, 0.0)
            if payer >= 0:
                scripted = script.paid[steps] if steps < len(script.paid) else UNSCRIPTED
                paid = payouts.pay(
                    payments, terms, schedules, payer, branch, scripted, random, scratch.by_outcome
                )
                log.received[episode] |= paid.outcomes
            earned = delay = 0.0
            if options is not None:
                earned = _experience(options, state, channel, following, payer, paid, scratch)
                if options.adjusts:
                    delay = payouts.adjust(payments, schedules, payer)
            if len(log.steps):
                block = int(schedules.block[0])
                _note(
                    log.steps,
                    steps,
                    (episode, state, channel, int(deciding), level, branch, paid.slots, block),
                )
                log.amounts[steps, 0], log.amounts[steps, 1] = paid.reward, delay

            steps += 1
            moves += maze.outcome[state] < 0
            waited += maze.waits[state, channel]
            walking = following >= 0 and maze.outcome[following] < 0
            over = following < 0 or (walking and moves >= maze.cap)
            deciding = walking and (
                maze.ends[state, channel] or not maze.available[following, channel]
            )
            if level < len(maze.unit) and not over:
                deciding |= _arrived(maze, level, decided_in, following, waited)

            scratch.left_behind[pending] = state
            pending += 1
            if over or deciding or not (walking and rule.waits):
                step = Step(state, channel, following, paid.discounted, earned)
                if len(rule.pulse_chance):
                    teaching.stimulate(rule, step, scratch.pulses, pulse_random)
                _teach(maze, rule, q, step, scratch, pending, log, steps - pending)
                pending = 0
            if over:
                proper = maze.quits[state, channel] or maze.outcome[state] >= 0
                log.capped[episode] = following >= 0 or not proper
                break
            state = following
        if options is not None:
            if options.drifts:
                payouts.drift(payments, schedules, random)
            if terms.fewest:
                payouts.age_block(terms, schedules, random)
    return decisions, steps


@inlined
def _plan(options: Experienced, policy: Policy) -> None:
    expectations.look_ahead(
        options.choices,
        options.learning,
        options.known,
        policy.offered,
        policy.prospects,
        options.best,
    )


@inlined
def _branch(maze: Maze, script: Script, step: int, state: int, channel: int, random: Stream) -> int:
    if maze.chances[state, channel, 0] == 1:
        return 0
    if step < len(script.branches):
        return min(script.branches[step], maze.chances.shape[2] - 1)
    return draw(maze.chances[state, channel], random)


@inlined
def _experience(
    options: Experienced,
    state: int,
    channel: int,
    following: int,
    payer: int,
    paid: Paid,
    scratch: Scratch,
) -> float:
    """Return d = D · the option's chance of the drug. At its end, then learn what happened."""
    choices, learning, known = options.choices, options.learning, options.known
    choice = choices.at[state, channel]
    earned = learning.drug_bias * known.drug_chance[choice]
    if payer >= 0:
        expectations.learn(
            choices, learning, known, choice, paid.outcomes, scratch.by_outcome, following
        )
    return earned


@inlined
def _arrived(maze: Maze, level: int, decided_in: int, state: int, waited: int) -> bool:
    """A level chooses again at the next node in which it decides, or when it has waited a move."""
    elsewhere = maze.decides[level, state] and maze.unit[level, state] != decided_in
    return elsewhere or waited >= maze.spans[level]


@inlined
def _teach(
    maze: Maze, rule: Rule, q: Floats, last: Step, scratch: Scratch, count: int, log: Log, row: int
) -> None:
    """Q ← Q + α δ    (eq. 8), from level 0 up, in each of the `count` states left behind."""
    top, channel = len(maze.unit) - 1, last.channel
    for level in range(top + 1):
        for number in range(count):
            state = scratch.left_behind[number]
            taught, delta = maze.teaches[level, state, channel], scratch.pulses[level]
            if not taught and delta == 0:
                continue
            node, alpha = maze.unit[level, state], rule.alpha[level]
            if taught:
                step = Step(state, channel, last.following, last.paid, last.earned)
                error = teaching.error(maze, rule, q, level, step)
                delta += error
                alpha = alpha if delta > 0 else rule.loss_alpha[level]
                log.updates[node, channel] += 1
                if len(log.errors):
                    log.errors[row + number, level] = error
            q[node, channel] += alpha * delta
            if level == top and len(scratch.trace.nodes):
                teaching.spread(scratch.trace, q, node, channel, alpha * delta)
                if taught:
                    teaching.mark(scratch.trace, node, channel, rule.carried[state, channel])
            if taught and rule.kept < 1:
                teaching.forget(q, node, channel, rule.kept)


@inlined
def _note(steps: Ints, row: int, values: tuple[int, ...]) -> None:
    for column in range(len(values)):
        steps[row, column] = values[column]
