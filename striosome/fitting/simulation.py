"""Fitted models make their own choices, in the very trials that each subject met.

An option pays what it paid, or was shown to pay, in that trial. If the subject did not find out,
it does what it did at one of the nearest times that they took it.
"""

import numpy as np

from striosome.tasks import SubjectTrials
from striosome.worlds import Floats, Ints

from .models import Player, Yoked
from .studies import Study, Unit

NEAREST = 5  # times, on either side
MOST_STAND_INS = 5_000_000  # trials × options, for one subject


def can_be_yoked(study: Study) -> bool:
    longest = max(int(unit.trials.begins.sum()) for unit in study.units)
    return longest * len(study.tables.choices.state) <= MOST_STAND_INS


def yoked(study: Study, unit: Unit, rng: np.random.Generator) -> Yoked:
    own, choices = unit.trials, study.tables.choices
    episode = np.cumsum(own.begins) - 1
    episodes, count = episode[-1] + 1, len(choices.state)
    choice = choices.at[own.state, own.channel]
    borrowed = np.zeros((episodes, count), np.int64)
    strangers = []
    for number in range(count):
        rows = np.flatnonzero(choice == number)
        if not len(rows):
            strangers.append(number)
            continue
        nearest = np.searchsorted(episode[rows], np.arange(episodes))
        first, last = np.maximum(nearest - NEAREST, 0), np.minimum(nearest + NEAREST, len(rows))
        borrowed[:, number] = rows[rng.integers(first, last)]
    borrowed[episode, choice] = np.arange(len(choice))
    pool = own.rows(borrowed.ravel())
    for number in strangers:
        _borrow_from_others(study, pool, number, rng)

    stand_ins = np.arange(episodes * count).reshape(episodes, count)
    row, other = np.nonzero(~np.isnan(own.forgone))
    shown = stand_ins[episode[row], choices.at[own.state[row], other]]
    pool.reward[shown] = own.forgone[row, other]
    pool.forgone[shown] = np.nan
    pool.forgone[shown, own.channel[row]] = own.reward[row]
    pool.forced[:] = False
    forced = np.flatnonzero(own.forced)
    taken = stand_ins[episode[forced], choice[forced]]
    pool.forced[taken] = True
    which, barred = np.nonzero(own.state[forced, None] == choices.state)
    stand_ins[episode[forced][which], barred] = taken[which]
    pool = pool._replace(
        offered=np.repeat(own.offered[own.begins], count, axis=0), ends=pool.following < 0
    )
    return Yoked(own, pool, stand_ins, 2 * int(np.bincount(episode).max()))


def _borrow_from_others(
    study: Study, pool: SubjectTrials, choice: int, rng: np.random.Generator
) -> None:
    """Fill in a choice that this subject never made. One that nobody made pays nothing."""
    choices, everyone = study.tables.choices, study.trials
    mine = slice(choice, None, len(choices.state))
    rows = np.flatnonzero(choices.at[everyone.state, everyone.channel] == choice)
    if len(rows):
        theirs = everyone.rows(rng.choice(rows, len(pool.state[mine])))
        for column, values in zip(pool, theirs, strict=True):
            column[mine] = values
        return
    pool.state[mine], pool.channel[mine] = choices.state[choice], choices.channel[choice]
    pool.reward[mine], pool.outcomes[mine] = 0, 0
    pool.forgone[mine], pool.following[mine] = np.nan, -1


def simulated(
    player: Player, point: Floats, given: Yoked, rng: np.random.Generator
) -> SubjectTrials:
    rows, lengths = player.simulate(point, given, int(rng.integers(2**62)))
    last: Ints = np.cumsum(lengths) - 1
    ends, afresh = np.zeros((2, len(rows)), bool)
    ends[last] = True
    afresh[last - lengths + 1] = given.original.afresh[given.original.begins]
    return given.pool.rows(rows)._replace(ends=ends, afresh=afresh)
