"""What the world pays at a step, and how its schedules move on."""

from typing import NamedTuple

import numpy as np

from striosome.tasks import Conditions, Payments, Tables
from striosome.tasks.options import LONGEST_DELAY
from striosome.worlds import Floats

from .compiled import Stream, inlined, uniform
from .discounting import discount

UNSCRIPTED = -1


class Terms(NamedTuple):
    """A phase's terms for each payment, and the agent's discount."""

    sizes: Floats
    felt: Floats
    discounts: Floats  # while no delay has been adjusted
    step_discount: float
    hyperbolic_k: float
    even_if_nothing: bool  # whether a payment of 0 counts as its outcome, as in a world
    fewest: int  # episodes in a block; 0 if there are no blocks
    most: int

    @classmethod
    def of(cls, tables: Tables, conditions: Conditions) -> "Terms":
        payments, lengths = tables.payments, conditions.block_length or (0,)
        return cls(
            sizes=conditions.sizes(tables).astype(float),
            felt=conditions.felt(tables).astype(float),
            discounts=discount(tables, conditions, payments.wait + payments.delay),
            step_discount=float(conditions.gamma ** (1 / tables.gamma_steps)),
            hyperbolic_k=float(conditions.hyperbolic_k or 0),
            even_if_nothing=not tables.has_options,
            fewest=lengths[0],
            most=lengths[-1],
        )


class Schedules(NamedTuple):
    """How far one agent's schedules have come. Each but `block` has an entry for each payment."""

    drifted: Floats  # added to its probability
    adjusted: Floats  # added to its delay
    dealt: Floats  # the place of its next card
    block: Floats  # its number, and its episodes so far


class Paid(NamedTuple):
    slots: int  # bit n is set if the payer's payment n came
    outcomes: np.uint64  # a bit for each outcome
    reward: float  # as it is felt
    discounted: float


@inlined
def pay(
    payments: Payments,
    terms: Terms,
    schedules: Schedules,
    payer: int,
    branch: int,
    scripted: int,
    random: Stream,
    by_outcome: Floats,
) -> Paid:
    """Draw each of a payer's payments. Add each, discounted and before satiety, to `by_outcome`."""
    slots, outcomes, reward, discounted = 0, np.uint64(0), 0.0, 0.0
    for row in range(payments.first[payer], payments.first[payer + 1]):
        slot = row - payments.first[payer]
        amount = _deal(payments, schedules, row) * terms.sizes[row]
        if scripted != UNSCRIPTED:
            comes = scripted >> slot & 1 == 1
        else:
            due = payments.branch[row] < 0 or payments.branch[row] == branch
            chance = _probability(payments, schedules, row)
            comes = due and chance > 0 and (chance >= 1 or uniform(random) < chance)
        if comes and (amount != 0 or terms.even_if_nothing):
            factor = terms.discounts[row]
            if payments.adjuster[row]:
                wait = payments.wait[row] + _delay(payments, schedules, row)
                factor = terms.step_discount**wait / (1 + terms.hyperbolic_k * wait)
            slots |= 1 << slot
            outcomes |= np.uint64(1) << np.uint64(payments.outcome[row])
            reward += amount * terms.felt[row]
            discounted += amount * terms.felt[row] * factor
            by_outcome[payments.outcome[row]] += amount * factor
    return Paid(slots, outcomes, reward, discounted)


@inlined
def _deal(payments: Payments, schedules: Schedules, row: int) -> float:
    first, cards = payments.deck[row], payments.deck[row + 1] - payments.deck[row]
    if cards == 1:
        return payments.cards[first]
    place = int(schedules.dealt[row]) % cards
    schedules.dealt[row] = (place + 1) % cards
    return payments.cards[first + place]


@inlined
def _probability(payments: Payments, schedules: Schedules, row: int) -> float:
    if payments.blocks[row] > 1:
        return payments.probability[row, int(schedules.block[0]) % payments.blocks[row]]
    return payments.probability[row, 0] + (schedules.drifted[row] if payments.drift[row] else 0)


@inlined
def _delay(payments: Payments, schedules: Schedules, row: int) -> float:
    return max(payments.delay[row] + schedules.adjusted[row], 0)


@inlined
def adjust(payments: Payments, schedules: Schedules, payer: int) -> float:
    """Lengthen or shorten each adjusting delay after a choice. Return the longest as it stood."""
    longest = 0.0
    for row in range(len(payments.payer)):
        if payments.adjuster[row]:
            delay = _delay(payments, schedules, row)
            longest = max(longest, delay)
            if payer >= 0:
                delay += payments.adjustments[payer, payments.adjuster[row]]
                schedules.adjusted[row] = min(max(delay, 0), LONGEST_DELAY) - payments.delay[row]
    return longest


@inlined
def drift(payments: Payments, schedules: Schedules, random: Stream) -> None:
    """Let each drifting probability take a Gaussian step, which is reflected at its bounds."""
    for row in range(len(payments.payer)):
        if payments.drift[row]:
            normal = np.sqrt(-2 * np.log(1 - uniform(random))) * np.cos(2 * np.pi * uniform(random))
            low, width = payments.low[row], payments.high[row] - payments.low[row]
            moved = _probability(payments, schedules, row) + payments.drift[row] * normal - low
            folded = width - abs(moved % (2 * width) - width)
            schedules.drifted[row] = low + folded - payments.probability[row, 0]


@inlined
def age_block(terms: Terms, schedules: Schedules, random: Stream) -> None:
    """Count an episode, and perhaps end the block. Each length within the terms is as likely."""
    schedules.block[1] += 1
    age = schedules.block[1]
    if age >= terms.fewest and uniform(random) * (terms.most - age + 1) < 1:
        schedules.block[0] += 1
        schedules.block[1] = 0
