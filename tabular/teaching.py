"""How one step teaches each level."""

from typing import NamedTuple

from striosome.worlds import Bools, Floats, Ints

from .choosing import Maze, best_value
from .compiled import Stream, inlined, uniform


class Rule(NamedTuple):
    """Each (level, state, channel) has the target  gain · Q above + share · paid + offset."""

    source: Ints  # the unit that holds Q above
    gain: Floats
    share: Floats
    offset: Floats
    alpha: Floats  # (level,) for errors above zero
    loss_alpha: Floats
    best_next: bool  # whether the top level looks at its next node's best option
    offered: Bools  # (channel,)
    kept: float  # of the values of the options not taken
    carried: Floats  # (state, channel) λ times the discount of the top level's move
    waits: bool  # for the option to end before it learns
    pulse_at: Bools  # (pulse, state, channel)
    pulse_chance: Floats  # (pulse,)
    pulse_size: Floats  # (pulse, level)


class Trace(NamedTuple):
    """The top level's earlier choices of this episode, and how eligible each still is."""

    size: Ints  # (1,)
    nodes: Ints
    channels: Ints
    eligibility: Floats


class Step(NamedTuple):
    state: int
    channel: int
    following: int
    paid: float  # discounted
    earned: float  # the drug's bias, where it is not given


@inlined
def error(maze: Maze, rule: Rule, q: Floats, level: int, step: Step) -> float:
    """δ = r + gain · (Q above − r above) + d − Q    (eq. 5)"""
    state, channel = step.state, step.channel
    if level == len(maze.unit) - 1 and rule.best_next:
        ahead = step.following if maze.ends[state, channel] else maze.next_node[state, channel]
        above = 0.0
        if ahead >= 0:
            above = best_value(maze, rule.offered, q, maze.unit[level, ahead], ahead)
    else:
        above = q[rule.source[level, state, channel], channel]
    given = step.paid * rule.share[level, state, channel] + rule.offset[level, state, channel]
    target = rule.gain[level, state, channel] * above + given + step.earned
    return target - q[maze.unit[level, state], channel]


@inlined
def stimulate(rule: Rule, step: Step, pulses: Floats, random: Stream) -> None:
    """Set what pulses of dopamine add to each level's error at this step."""
    for level in range(len(pulses)):
        pulses[level] = 0
    for pulse in range(len(rule.pulse_chance)):
        if (
            rule.pulse_at[pulse, step.state, step.channel]
            and uniform(random) < rule.pulse_chance[pulse]
        ):
            for level in range(len(pulses)):
                pulses[level] += rule.pulse_size[pulse, level]


@inlined
def spread(trace: Trace, q: Floats, node: int, channel: int, change: float) -> None:
    """Q ← Q + eligibility · α δ, for each earlier choice"""
    for n in range(trace.size[0]):
        if trace.nodes[n] != node or trace.channels[n] != channel:
            q[trace.nodes[n], trace.channels[n]] += trace.eligibility[n] * change


@inlined
def mark(trace: Trace, node: int, channel: int, carried: float) -> None:
    """Make a choice fully eligible, and then let every eligibility fall to the share `carried`."""
    place = trace.size[0]
    for n in range(trace.size[0]):
        trace.eligibility[n] *= carried
        if trace.nodes[n] == node and trace.channels[n] == channel:
            place = n
    trace.nodes[place] = node
    trace.channels[place] = channel
    trace.eligibility[place] = carried
    trace.size[0] = max(trace.size[0], place + 1)


@inlined
def forget(q: Floats, node: int, channel: int, kept: float) -> None:
    """Q ← (1 − forgetting) Q, for the options not taken"""
    for other in range(q.shape[1]):
        if other != channel:
            q[node, other] *= kept
