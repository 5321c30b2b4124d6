"""The planner among options: value iteration on the model that it has learned.

Only the states whose values may have changed are worked out again.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from striosome.tasks import Conditions, Tables
from striosome.tasks.tables import PAPER_CAP
from striosome.worlds import Bools, Floats, Ints

from .compiled import Index, Records, inlined, records
from .discounting import discount
from .expectations import Expectations

PRECISION = 1e-9  # of the planner's values, as a share of the largest payment
MOST_SWEEPS = 10_000


class Outlook:
    """One decision state. Its sources are the states that can lead to it."""

    first_choice: Index
    last_choice: Index  # exclusive
    first_source: Index
    last_source: Index  # exclusive
    best: float
    stale: bool


class Plan(NamedTuple):
    outlooks: Records[Outlook]
    sources: Ints
    satiety: Floats  # (outcome,)
    offered: Bools  # (channel,)
    precision: float
    # An undiscounted loop that has never been seen to end keeps any value, or has no bound.
    afresh: bool  # whether to start from 0 each time
    limit: float  # of any value

    @classmethod
    def of(cls, tables: Tables, conditions: Conditions) -> Plan | None:
        if not (conditions.plans and tables.has_options):
            return None
        choices = tables.choices
        states = int(choices.state.max()) + 1
        links = choices.link_state, choices.state[choices.link_choice]
        sources = sparse.csr_array((np.ones(len(choices.link_state)), links), (states, states))
        parts = csgraph.connected_components(sources, connection="strong", return_labels=False)
        loops = parts < states or sources.diagonal().any()
        first_choice = np.searchsorted(choices.state, np.arange(states + 1))
        outlooks = records(
            Outlook,
            states,
            first_choice=first_choice[:-1],
            last_choice=first_choice[1:],
            first_source=sources.indptr[:-1],
            last_source=sources.indptr[1:],
        )
        afresh = bool(loops and discount(tables, conditions, 1) == 1)
        # In extinction nothing is paid, while the planner still expects the task's own rewards.
        usual = [abs(outcome.reward) for outcome in tables.task.outcome]
        largest = max(*usual, conditions.largest_payment(tables)) or 1.0
        return cls(
            outlooks=outlooks,
            sources=sources.indices.astype(np.int64),
            satiety=np.array(conditions.satiety, float),
            offered=np.array(conditions.offered),
            precision=PRECISION * largest,
            limit=largest * max(tables.cap, PAPER_CAP) if afresh else np.inf,
            afresh=afresh,
        )


@inlined
def start_over(plan: Plan) -> None:
    for state in range(len(plan.outlooks)):
        plan.outlooks[state].best = 0
        plan.outlooks[state].stale = True


@inlined
def look_ahead(plan: Plan, known: Expectations, prospects: Floats) -> None:
    """Update `prospects`, shape (state, channel), until no state is stale."""
    if plan.afresh:
        start_over(plan)
    for _ in range(MOST_SWEEPS):
        settled = True
        for state in range(len(plan.outlooks) - 1, -1, -1):
            outlook = plan.outlooks[state]
            if not outlook.stale:
                continue
            outlook.stale = False
            best = _appraise(plan, known, outlook, prospects)
            if abs(best - outlook.best) > plan.precision:
                outlook.best = best
                for number in range(outlook.first_source, outlook.last_source):
                    source = plan.sources[number]
                    plan.outlooks[source].stale = True
                    settled &= source < state  # which this sweep still comes to
        if settled:
            return


@inlined
def _appraise(plan: Plan, known: Expectations, outlook: Outlook, prospects: Floats) -> float:
    """P(s, o) = effort + Σ satiety · expected + Σ leads · max P(next). Return the state's best."""
    learning, outcomes, best = known.learning, len(plan.satiety), -np.inf
    for number in range(outlook.first_choice, outlook.last_choice):
        choice, value = learning.choices[number], known.effort[number]
        for outcome in range(outcomes):
            value += plan.satiety[outcome] * known.expected[number * outcomes + outcome]
        for link in range(choice.first_link, choice.last_link):
            value += known.leads[link] * plan.outlooks[learning.link_state[link]].best
        prospects[choice.state, choice.channel] = value
        if plan.offered[choice.channel]:
            best = max(best, value)
    return 0.0 if best == -np.inf else min(max(best, -plan.limit), plan.limit)
