"""What the world pays at a step, and how its schedules move on."""

import functools
from typing import NamedTuple

import numpy as np
from scipy import special

from striosome.tasks import Conditions, Tables
from striosome.tasks.options import LONGEST_DELAY
from striosome.worlds import Floats, Ints

from .compiled import Index, Records, Stream, inlined, records, uniform
from .discounting import discount

UNSCRIPTED = -1
QUANTILES = 4096  # of the normal distribution, among which a drift's step is drawn


class Payment:
    """A row of `Payments` under a phase's terms, as it stands before any schedule has moved."""

    scheduled: bool
    even_if_nothing: bool  # whether an amount of 0 counts as its outcome, and not as an omission
    outcome: Index
    branch: int
    amount: float
    chance: float
    discount: float
    felt: float  # the share that satiety leaves


class Terms(NamedTuple):
    first: Ints  # (payer + 1,) each payer's first payment
    payments: Records[Payment]
    by_outcome: Floats  # what has been paid, discounted and before satiety, until it is learned

    @classmethod
    def of(cls, tables: Tables, conditions: Conditions) -> Terms:
        rows = tables.payments
        varies = (np.diff(rows.deck) > 1) | (rows.blocks > 1) | (rows.drift > 0)
        neutral = np.array([outcome.reward == 0 for outcome in tables.task.outcome])[rows.outcome]
        payments = records(
            Payment,
            len(rows.payer),
            even_if_nothing=(neutral & ~rows.sized) | (not tables.has_options),
            scheduled=varies | (rows.adjuster > 0),
            outcome=rows.outcome,
            branch=rows.branch,
            amount=rows.cards[rows.deck[:-1]] * conditions.sizes(tables),
            chance=rows.probability[:, 0],
            discount=discount(tables, conditions, rows.wait + rows.delay),
            felt=conditions.felt(tables),
        )
        return cls(rows.first, payments, np.zeros(len(tables.task.outcome)))


class Schedule:
    """How one payment changes. The fields are those of `Payments`."""

    first_card: Index
    cards: int
    scale: float  # of its cards
    blocks: int
    drift: float
    low: float
    high: float
    wait: float
    delay: float
    adjuster: Index


class Timetable(NamedTuple):
    """The schedules of one phase, and the agent's discount of a delay that they adjust."""

    schedules: Records[Schedule]  # (payment,)
    cards: Floats
    probability: Floats  # (payment, block)
    adjustments: Floats  # (payer, adjuster)
    adjusting: Ints  # the payments whose delay adjusts
    drifting: Ints  # and those whose probability drifts
    normal: Floats
    step_discount: float
    hyperbolic_k: float
    fewest: int  # episodes in a block; 0 if there are no blocks
    most: int

    @classmethod
    def of(cls, tables: Tables, conditions: Conditions) -> Timetable:
        rows, lengths = tables.payments, conditions.block_length or (0,)
        alike = ("blocks", "drift", "low", "high", "wait", "delay", "adjuster")
        schedules = records(
            Schedule,
            len(rows.payer),
            first_card=rows.deck[:-1],
            cards=np.diff(rows.deck),
            scale=conditions.sizes(tables),
            **{name: getattr(rows, name) for name in alike},
        )
        return cls(
            schedules=schedules,
            cards=rows.cards,
            probability=rows.probability,
            adjustments=rows.adjustments,
            adjusting=np.flatnonzero(rows.adjuster),
            drifting=np.flatnonzero(rows.drift),
            normal=_normal_quantiles(),
            step_discount=float(conditions.gamma ** (1 / tables.gamma_steps)),
            hyperbolic_k=float(conditions.hyperbolic_k or 0),
            fewest=lengths[0],
            most=lengths[-1],
        )


@functools.cache
def _normal_quantiles() -> Floats:
    """Return equally likely values with an SD of 1. Drawing one is far quicker than Box–Muller."""
    quantiles: Floats = special.ndtri((np.arange(QUANTILES) + 0.5) / QUANTILES)
    return quantiles / quantiles.std()


class Schedules(NamedTuple):
    """How far one agent has come through a timetable. Most have an entry for each payment."""

    timetable: Timetable
    drifted: Floats  # added to its probability
    adjusted: Floats  # added to its delay
    dealt: Floats  # the place of its next card
    block: Floats  # its number, and its episodes so far

    @classmethod
    def of(cls, timetable: Timetable, known: dict[str, Floats]) -> Schedules:
        return cls(timetable, *(known[field] for field in cls._fields[1:]))


class Paid(NamedTuple):
    slots: int  # bit n is set if the payer's payment n came
    outcomes: np.uint64  # a bit for each outcome
    reward: float  # as it is felt
    discounted: float


@inlined
def pay(
    terms: Terms,
    schedules: Schedules | None,
    payer: int,
    branch: int,
    scripted: int,
    random: Stream,
) -> Paid:
    """Draw each of a payer's payments, unless `scripted` has a bit for each that comes."""
    slots, outcomes, reward, discounted = 0, np.uint64(0), 0.0, 0.0
    first = terms.first[payer]
    for slot in range(terms.first[payer + 1] - first):
        payment = terms.payments[first + slot]
        amount, chance, factor = payment.amount, payment.chance, payment.discount
        if schedules is not None and payment.scheduled:
            amount, chance, factor = _as_scheduled(schedules, first + slot, factor)
        if scripted != UNSCRIPTED:
            comes = scripted >> slot & 1 == 1
        else:
            due = payment.branch < 0 or payment.branch == branch
            comes = due and chance > 0 and (chance >= 1 or uniform(random) < chance)
        comes &= (amount != 0) | payment.even_if_nothing
        amount *= comes  # and not a jump, which chance would mispredict
        slots |= comes << slot
        outcomes |= np.uint64(comes) << np.uint64(payment.outcome)
        reward += amount * payment.felt
        discounted += amount * payment.felt * factor
        terms.by_outcome[payment.outcome] += amount * factor
    return Paid(slots, outcomes, reward, discounted)


@inlined
def _as_scheduled(schedules: Schedules, row: int, factor: float) -> tuple[float, float, float]:
    """Deal a payment's card. Return its amount, chance and discount, as they now stand."""
    timetable = schedules.timetable
    schedule = timetable.schedules[row]
    place = block = 0
    if schedule.cards > 1:
        place = int(schedules.dealt[row]) % schedule.cards
        schedules.dealt[row] = place + 1 if place + 1 < schedule.cards else 0
    if schedule.blocks > 1:
        block = int(schedules.block[0]) % schedule.blocks
    chance = timetable.probability[row, block]
    if schedule.drift:  # a new phase may have moved the probability or its bounds
        chance = min(max(chance + schedules.drifted[row], schedule.low), schedule.high)
    if schedule.adjuster:
        wait = schedule.wait + max(schedule.delay + schedules.adjusted[row], 0.0)
        factor = timetable.step_discount**wait / (1 + timetable.hyperbolic_k * wait)
    return timetable.cards[schedule.first_card + place] * schedule.scale, chance, factor


@inlined
def adjust(schedules: Schedules, payer: int) -> float:
    """Lengthen or shorten each adjusting delay after a choice. Return their sum as it stood."""
    timetable, total = schedules.timetable, 0.0
    for number in range(len(timetable.adjusting)):
        row = timetable.adjusting[number]
        schedule = timetable.schedules[row]
        delay = max(schedule.delay + schedules.adjusted[row], 0.0)
        total += delay
        if payer >= 0:
            delay += timetable.adjustments[payer, schedule.adjuster]
            schedules.adjusted[row] = min(max(delay, 0.0), LONGEST_DELAY) - schedule.delay
    return total


@inlined
def end_episode(schedules: Schedules, random: Stream) -> None:
    """Let each drifting probability take a Gaussian step, which is reflected at its bounds.

    Then perhaps end the block. Each length from the fewest episodes to the most is as likely.
    """
    timetable = schedules.timetable
    for number in range(len(timetable.drifting)):
        row = timetable.drifting[number]
        schedule, usual = timetable.schedules[row], timetable.probability[row, 0]
        normal = timetable.normal[int(uniform(random) * len(timetable.normal))]
        moved = usual + schedules.drifted[row] + schedule.drift * normal
        if not schedule.low <= moved <= schedule.high:
            width = schedule.high - schedule.low
            moved = schedule.high - abs((moved - schedule.low) % (2 * width) - width)
        schedules.drifted[row] = moved - usual
    if timetable.fewest:
        schedules.block[1] += 1
        age = schedules.block[1]
        if age >= timetable.fewest and uniform(random) * (timetable.most - age + 1) < 1:
            schedules.block[0] += 1
            schedules.block[1] = 0
