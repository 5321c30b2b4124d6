"""What an agent learns about its options beside their values: the drug's chance, and a model.

Each is a running mean, at the rate max(1 / tries, α). The planner looks ahead through the model.
"""

from typing import NamedTuple

import numpy as np

from striosome.tasks import Conditions, Tables
from striosome.worlds import Floats, Ints

from .compiled import Index, Records, inlined, records
from .discounting import discount, efforts


class Choice:
    """One option in one decision state."""

    state: Index
    channel: Index
    first_link: Index
    last_link: Index  # exclusive
    effort: float  # that is felt whenever it is taken
    discount: float  # over its steps


class Learning(NamedTuple):
    """What holds throughout a phase."""

    choices: Records[Choice]
    link_state: Ints
    rate: float
    transition_rate: float
    drugs: np.uint64  # a bit for each outcome that is a drug
    drug_bias: float

    @classmethod
    def of(cls, tables: Tables, conditions: Conditions) -> Learning:
        given, outcomes = tables.choices, tables.task.outcome
        choices = records(
            Choice,
            len(given.state),
            state=given.state,
            channel=given.channel,
            first_link=given.first_link[:-1],
            last_link=given.first_link[1:],
            effort=efforts(tables, conditions, conditions.gamma)[given.state, given.channel],
            discount=discount(tables, conditions, given.steps),
        )
        return cls(
            choices=choices,
            link_state=given.link_state,
            rate=float(conditions.learning_rate),
            transition_rate=float(conditions.transition_learning_rate),
            drugs=np.uint64(sum(outcome.drug << bit for bit, outcome in enumerate(outcomes))),
            drug_bias=float(conditions.drug_bias),
        )


class Expectations(NamedTuple):
    """One agent's. Most have an entry for each choice, and `expected` and `leads` have several."""

    learning: Learning
    tries: Floats
    drug_chance: Floats
    highest_chance: Floats
    effort: Floats  # the discounted cost, below zero
    expected: Floats  # (choice · outcome) the discounted amount of each outcome
    leads: Floats  # (link,) the chance of each next state, times the discount on the way

    @classmethod
    def of(cls, learning: Learning, known: dict[str, Floats]) -> Expectations:
        return cls(learning, *(known[field] for field in cls._fields[1:]))


@inlined
def learn(
    known: Expectations, choice: int, outcomes: np.uint64, by_outcome: Floats, following: int
) -> None:
    """mean ← mean + max(1 / tries, α) · (what happened − mean)"""
    learning = known.learning
    taken = learning.choices[choice]
    known.tries[choice] += 1
    at_first = 1 / known.tries[choice]
    rate = max(at_first, learning.rate)
    intake = 1.0 if outcomes & learning.drugs else 0.0
    known.drug_chance[choice] += rate * (intake - known.drug_chance[choice])
    known.highest_chance[choice] = max(known.highest_chance[choice], known.drug_chance[choice])
    known.effort[choice] += rate * (taken.effort - known.effort[choice])
    for outcome in range(len(by_outcome)):
        entry = choice * len(by_outcome) + outcome
        known.expected[entry] += rate * (by_outcome[outcome] - known.expected[entry])
        by_outcome[outcome] = 0
    rate = max(at_first, learning.transition_rate)
    for link in range(taken.first_link, taken.last_link):
        came = taken.discount if learning.link_state[link] == following else 0.0
        known.leads[link] += rate * (came - known.leads[link])


@inlined
def fade(known: Expectations, spared: int, share: float, optimism: float) -> None:
    """expectation ← expectation + share · (optimism − expectation), for all choices but one

    The optimism is held with the effort, since satiety changes neither.
    """
    outcomes = len(known.expected) // len(known.effort)
    for choice in range(len(known.effort)):
        lost = 0.0 if choice == spared else share
        known.effort[choice] += lost * (optimism - known.effort[choice])
        for outcome in range(outcomes):
            known.expected[choice * outcomes + outcome] *= 1 - lost
