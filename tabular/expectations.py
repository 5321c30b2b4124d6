"""What an agent learns about its options beside their values: the drug's chance, and a model.

Each is a running mean, at the rate max(1 / tries, α). The planner looks ahead through the model.
"""

from typing import NamedTuple

import numpy as np

from striosome.tasks import Choices, Conditions, Tables
from striosome.worlds import Bools, Floats, Ints

from .compiled import inlined
from .discounting import discount, efforts

PRECISION = 1e-9  # of the planner's values, as a share of the largest payment
MOST_SWEEPS = 10_000


class Expectations(NamedTuple):
    """Each has an entry for each choice, and `expected` and `leads` have several."""

    tries: Floats
    drug_chance: Floats
    highest_chance: Floats
    effort: Floats  # the discounted cost, below zero
    expected: Floats  # (choice · outcome) the discounted amount of each outcome
    leads: Floats  # (link,) the chance of each next state, times the discount on the way


class Learning(NamedTuple):
    """What is the same for all choices of a phase, or is felt whenever one is made."""

    rate: float
    transition_rate: float
    drugs: np.uint64  # a bit for each outcome that is a drug
    drug_bias: float
    effort: Floats  # (choice,)
    discount: Floats  # (choice,) over its steps
    satiety: Floats  # (outcome,)
    first_choice: Ints  # (decision state + 1,)
    largest: float  # payment
    ceiling: float  # of any value

    @classmethod
    def of(cls, tables: Tables, conditions: Conditions) -> "Learning":
        choices, outcomes = tables.choices, tables.task.outcome
        largest = conditions.largest_payment(tables)
        return cls(
            rate=float(conditions.learning_rate),
            transition_rate=float(conditions.transition_learning_rate),
            drugs=np.uint64(sum(outcome.drug << bit for bit, outcome in enumerate(outcomes))),
            drug_bias=float(conditions.drug_bias),
            effort=efforts(tables, conditions, conditions.gamma)[choices.state, choices.channel],
            discount=discount(tables, conditions, choices.steps),
            satiety=np.array(conditions.satiety, float),
            first_choice=np.searchsorted(choices.state, np.arange(choices.state.max() + 2)),
            largest=largest,
            ceiling=largest * tables.cap,
        )


@inlined
def learn(
    choices: Choices,
    learning: Learning,
    known: Expectations,
    choice: int,
    outcomes: np.uint64,
    by_outcome: Floats,
    following: int,
) -> None:
    """mean ← mean + max(1 / tries, α) · (what happened − mean)"""
    known.tries[choice] += 1
    at_first = 1 / known.tries[choice]
    rate = max(at_first, learning.rate)
    intake = 1.0 if outcomes & learning.drugs else 0.0
    known.drug_chance[choice] += rate * (intake - known.drug_chance[choice])
    known.highest_chance[choice] = max(known.highest_chance[choice], known.drug_chance[choice])
    known.effort[choice] += rate * (learning.effort[choice] - known.effort[choice])
    for outcome in range(len(by_outcome)):
        entry = choice * len(by_outcome) + outcome
        known.expected[entry] += rate * (by_outcome[outcome] - known.expected[entry])
        by_outcome[outcome] = 0
    rate = max(at_first, learning.transition_rate)
    for link in range(choices.first_link[choice], choices.first_link[choice + 1]):
        came = learning.discount[choice] if choices.link_state[link] == following else 0.0
        known.leads[link] += rate * (came - known.leads[link])


@inlined
def look_ahead(
    choices: Choices,
    learning: Learning,
    known: Expectations,
    offered: Bools,
    prospects: Floats,
    best: Floats,
) -> None:
    """Update `prospects`, shape (state, channel), and each state's `best`, until they stand still.

    P(s, o) = effort + Σ satiety · expected + Σ leads · max P(next)
    """
    outcomes = len(learning.satiety)
    for _ in range(MOST_SWEEPS):
        change = 0.0
        for state in range(len(best) - 1, -1, -1):
            highest = -np.inf
            for choice in range(learning.first_choice[state], learning.first_choice[state + 1]):
                value = known.effort[choice]
                for outcome in range(outcomes):
                    value += learning.satiety[outcome] * known.expected[choice * outcomes + outcome]
                for link in range(choices.first_link[choice], choices.first_link[choice + 1]):
                    value += known.leads[link] * best[choices.link_state[link]]
                prospects[state, choices.channel[choice]] = value
                if offered[choices.channel[choice]]:
                    highest = max(highest, value)
            # A loop that has never been seen to end could otherwise be worth anything.
            highest = 0.0 if highest == -np.inf else min(highest, learning.ceiling)
            change = max(change, abs(highest - best[state]))
            best[state] = highest
        if change <= PRECISION * learning.largest:
            return
