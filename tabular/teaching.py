"""How one step teaches each level."""

from typing import NamedTuple

import numpy as np

from striosome.tasks import Conditions, Tables
from striosome.worlds import Bools, Floats

from .choosing import best_value
from .compiled import Index, Records, Stream, inlined, records, uniform
from .discounting import discount, gains, targets
from .interventions import pulses, transmission
from .mazes import Maze
from .temperament import Traits, traits_of


class Lesson:
    """One level's target at one step:  gain · Q above + share · paid + offset."""

    taught: bool
    best_next: bool  # whether Q above is the next node's best option, and not the source's
    unit: Index
    source: Index  # the unit that holds Q above
    gain: float
    share: float
    offset: float


class Level:
    heard: float  # what interventions leave of its errors
    alpha: float  # for errors above zero
    loss_alpha: float
    pulse: float  # what stimulation adds to this step's error


class Rule(NamedTuple):
    lessons: Records[Lesson]  # (state, channel, level)
    levels: Records[Level]
    offered: Bools  # (channel,)
    kept: float  # of the values of the options not taken

    @classmethod
    def of(cls, tables: Tables, conditions: Conditions, learned: Floats | None) -> Rule:
        """The gains come from the discounts that OFC has `learned`, if any."""
        gain = gains(tables, conditions, learned)
        source, share, offset = targets(tables, conditions, gain)
        lessons = records(Lesson, (*tables.available.shape, tables.levels))
        by_level = lessons.transpose(2, 0, 1)
        by_level["taught"] = tables.teaches
        by_level["best_next"][-1] = tables.best_next
        by_level["unit"] = tables.unit[..., None]
        by_level["source"] = source
        by_level["gain"] = gain
        by_level["share"] = share
        by_level["offset"] = offset
        left = transmission(conditions, tables.levels).error
        levels = records(Level, tables.levels, heard=left)
        set_rates(levels, traits_of(conditions)[0])
        return cls(lessons, levels, np.array(conditions.offered), 1.0 - conditions.forgetting)


@inlined
def set_rates(levels: Records[Level], traits: Traits) -> None:
    for number in range(len(levels)):
        level, top = levels[number], number == len(levels) - 1
        level.alpha = (traits.learning_rate if top else traits.lower_rate) * level.heard
        level.loss_alpha = (traits.loss_rate if top else traits.lower_loss_rate) * level.heard


class Pulses(NamedTuple):
    """Stimulations of dopamine."""

    at: Bools  # (pulse, state, channel)
    chance: Floats  # (pulse,)
    sizes: Floats  # (pulse, level)

    @classmethod
    def of(cls, tables: Tables, conditions: Conditions) -> Pulses | None:
        return cls(*pulses(tables, conditions)) if conditions.timed else None


class Mark:
    """One of the top level's earlier choices of this episode."""

    unit: Index
    channel: Index
    eligibility: float


class Trace(NamedTuple):
    strength: float  # λ
    discounts: Floats  # (state, channel) over the top level's move
    marks: Records[Mark]  # room to work in

    @classmethod
    def of(cls, tables: Tables, conditions: Conditions) -> Trace | None:
        if not conditions.trace:
            return None
        discounts = discount(tables, conditions, tables.move_steps)
        return cls(float(conditions.trace), discounts, records(Mark, tables.entries.size))


class Step(NamedTuple):
    state: int
    channel: int
    following: int
    paid: float  # discounted
    earned: float  # the habit's bias, and the drug's where it is not given


@inlined
def error(maze: Maze, offered: Bools, q: Floats, lesson: Lesson, step: Step) -> float:
    """δ = r + gain · (Q above − r above) + d − Q    (eq. 5)"""
    above = 0.0
    if lesson.best_next:
        move = maze.moves[step.state, step.channel]
        ahead = step.following if move.ends else move.next_node
        if ahead >= 0:
            unit = maze.nodes[ahead, maze.levels - 1].unit
            above = best_value(maze.moves, offered, q[unit], ahead)
    else:
        above = q[lesson.source, step.channel]
    given = step.paid * lesson.share + lesson.offset
    return lesson.gain * above + given + step.earned - q[lesson.unit, step.channel]


@inlined
def stimulate(pulses: Pulses, levels: Records[Level], step: Step, random: Stream) -> None:
    """Set what pulses of dopamine add to each level's error at this step."""
    for level in range(len(levels)):
        levels[level].pulse = 0
    for pulse in range(len(pulses.chance)):
        if pulses.at[pulse, step.state, step.channel] and uniform(random) < pulses.chance[pulse]:
            for level in range(len(levels)):
                levels[level].pulse += pulses.sizes[pulse, level]


@inlined
def carry_back(
    trace: Trace, marked: int, q: Floats, lesson: Lesson, step: Step, change: float
) -> int:
    """Q ← Q + eligibility · α δ, for each of the `marked` earlier choices. Return their new number.

    A step that teaches then becomes fully eligible, and every eligibility falls.
    """
    carried = trace.strength * trace.discounts[step.state, step.channel] if lesson.taught else 1.0
    place = marked
    for number in range(marked):
        mark = trace.marks[number]
        if mark.unit == lesson.unit and mark.channel == step.channel:
            place = number
        else:
            q[mark.unit, mark.channel] += mark.eligibility * change
            mark.eligibility *= carried
    if not lesson.taught:
        return marked
    mark = trace.marks[place]
    mark.unit = lesson.unit
    mark.channel = step.channel
    mark.eligibility = carried
    return max(marked, place + 1)


@inlined
def forget(q: Floats, unit: int, channel: int, kept: float) -> None:
    """Q ← (1 − forgetting) Q, for the options not taken"""
    for other in range(q.shape[1]):
        if other != channel:
            q[unit, other] *= kept
