"""Everything that a task can pay, as a table with a row for each payment."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from striosome.worlds import Bools, Floats, Ints

from .options import Payment

ANY_BRANCH = -1


@dataclass(frozen=True)
class Row:
    """One payment, while a task is being tabulated."""

    payer: int
    outcome: int
    payment: Payment
    lead: int = 0
    branch: int = ANY_BRANCH
    punishes: bool = False
    rivals: Sequence[int] = ()  # the payers whose choice shortens an adjusting delay


class Payments(NamedTuple):
    """A payer is an option, or a state of a world in which an outcome is consumed or punished.

    The rows are sorted by payer. A payment's size is its card times what the phase gives for its
    outcome. The table holds no discount: it only says how long each payment takes.
    """

    first: Ints  # (payer + 1,) each payer's first row
    payer: Ints
    outcome: Ints
    punishes: Bools  # whether it pays the outcome's punishment, in place of its reward
    sized: Bools  # whether its cards are amounts of its own, and not just 1
    branch: Ints  # on which alone it is paid, or ANY_BRANCH
    probability: Floats  # (payment, block)
    blocks: Ints  # after which its probabilities repeat
    drift: Floats
    low: Floats
    high: Floats
    wait: Floats  # the steps from the decision to the payer's end
    delay: Floats  # and from there to the payment
    adjuster: Ints  # its column in `adjustments`; the first, of zeros, if its delay is fixed
    adjustments: Floats  # (payer, adjuster) what the end of each payer adds to a delay
    deck: Ints  # (payment + 1,) each payment's first card
    cards: Floats


def payments_of(rows: Sequence[Row], payers: int) -> Payments:
    given = [row.payment for row in rows]
    payer = np.array([row.payer for row in rows], int)
    blocks = np.array([len(payment.probability) for payment in given], int)
    probability = np.zeros((len(rows), blocks.max(initial=1)))
    for number, payment in enumerate(given):
        probability[number, : blocks[number]] = payment.probability
    adjusting = [number for number, payment in enumerate(given) if payment.adjust]
    adjuster = np.zeros(len(rows), int)
    adjustments = np.zeros((payers, len(adjusting) + 1))
    for column, number in enumerate(adjusting, 1):
        adjuster[number] = column
        adjustments[list(rows[number].rivals), column] = -given[number].adjust
        adjustments[payer[number], column] = given[number].adjust
    decks = [payment.amount or (1,) for payment in given]
    return Payments(
        first=np.searchsorted(payer, np.arange(payers + 1)),
        payer=payer,
        outcome=np.array([row.outcome for row in rows], int),
        punishes=np.array([row.punishes for row in rows], bool),
        sized=np.array([payment.amount is not None for payment in given], bool),
        branch=np.array([row.branch for row in rows], int),
        probability=probability,
        blocks=blocks,
        drift=np.array([payment.drift for payment in given], float),
        low=np.array([payment.bounds[0] for payment in given], float),
        high=np.array([payment.bounds[1] for payment in given], float),
        wait=np.array([row.lead for row in rows], float),
        delay=np.array([payment.delay for payment in given], float),
        adjuster=adjuster,
        adjustments=adjustments,
        deck=np.cumsum([0, *map(len, decks)]),
        cards=np.array([card for deck in decks for card in deck], float),
    )
