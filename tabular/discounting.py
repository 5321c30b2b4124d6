"""The spiral's gains and its fixed point (Palod et al. 2025, eqs. 2, 3 and 5)."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse import linalg

from striosome.errors import InputError
from striosome.tasks import Conditions, Tables
from striosome.worlds import Floats, Ints

from .interventions import Transmission, transmission


def level_discounts(gamma: float | Floats, spans: Floats, gamma_steps: float) -> Floats:
    """Return ζ(n), the discount over one move of each level (eq. 3).

    >>> level_discounts(0.9, np.array([1, 2, 4]), 4).round(4)
    array([0.974 , 0.9487, 0.9   ])
    """
    # ϑ(n) moves of level n make one of the level above; at the top, one period of γ.
    theta = np.append(spans[1:], gamma_steps) / spans
    return gamma ** np.cumprod(1 / theta[::-1])[::-1]


def discount(
    tables: Tables, conditions: Conditions, steps: ArrayLike, gamma: float | None = None
) -> Floats:
    """Return γ^(steps / gamma_steps), or else 1 / (1 + k · steps)."""
    steps = np.asarray(steps, float)
    if conditions.hyperbolic_k:
        return 1 / (1 + conditions.hyperbolic_k * steps)
    return (gamma or conditions.gamma) ** (steps / tables.gamma_steps)


def efforts(tables: Tables, conditions: Conditions, gamma: float) -> Floats:
    """Return ρ = −cost · Σ discount(i), over the steps still to take, shape (state, channel)."""
    if tables.steps_left is None:
        return np.zeros(tables.available.shape)
    steps = tables.steps_left.astype(int)
    sums = np.cumsum(np.append(0, discount(tables, conditions, np.arange(steps.max()), gamma)))
    return -tables.cost * sums[steps]


def gains(tables: Tables, conditions: Conditions, learned: Floats | None = None) -> Floats:
    """Return the factor on the value from above, shape (level, state, channel).

    gain = ζ(n)^ν(s) / ζ(n+1)^ν(parent)    (eq. 5; at the top, the next node is the parent)
    gain = Γ(s) / Γ(parent)                (with Γ hyperbolic, or `learned` by OFC)
    gain = γ                               (eq. 2, the naive rule)
    """
    level, state, channel = where = np.nonzero(tables.above >= 0)
    gammas = conditions.gammas(tables.levels)
    chance, steps = (part[:, level, state, channel] for part in tables.delays(gammas))
    levels = np.array([level, np.minimum(level + 1, tables.levels - 1)])
    zeta = level_discounts(gammas, tables.spans, tables.gamma_steps)[levels]
    logarithms = np.log(chance) + steps / tables.spans[levels] * np.log(zeta)
    logarithms -= np.log1p((conditions.hyperbolic_k or 0) * steps)
    ratio = np.exp(logarithms[0] - logarithms[1])
    if learned is not None:
        own, above = (
            learned[tables.anchor[level, state], channel],
            learned[tables.above[where], channel],
        )
        ratio = np.where(tables.outcome[state] < 0, own / np.maximum(above, 1e-300), ratio)
    result = np.zeros(tables.above.shape)
    result[where] = ratio if tables.task.rule == "undiscount" else conditions.gamma
    return result * _transmitted(tables, conditions, learned is not None)[..., None]


def _transmitted(tables: Tables, conditions: Conditions, learned: bool) -> Floats:
    """Return what interventions leave of each gain, shape (level, state)."""
    left = transmission(conditions, tables.levels)
    given = (tables.outcome >= 0) | (not learned)
    return (
        left.gain[:, None]
        * np.where(given, left.given_gain[:, None], 1)
        * _ahead(tables, left)[:, None]
    )


def _ahead(tables: Tables, left: Transmission) -> Floats:
    """Return what is left of the next node's value, which only the top level hears."""
    ahead = np.ones(tables.levels)
    if tables.best_next:
        ahead[-1] *= left.best[-1]
    if not tables.has_options:  # among options the next state is seen, and not looked ahead to
        ahead[-1] *= left.look_ahead[-1]
    return ahead


def targets(tables: Tables, conditions: Conditions, gain: Floats) -> tuple[Ints, Floats, Floats]:
    """Return (source, share, offset): each target is gain·Q[source] + share·paid + offset.

    target = r + gain·(Q above − r above) + d    below the top (eq. 5)
    target = r + gain·Q next + d                 at the top

    In a world, r is what the step pays. Among options it is ρ, the discounted cost that a node
    still has to pay, and only the top level is paid.
    """
    level, state, channel = np.indices(gain.shape)
    upper, top = np.minimum(level + 1, tables.levels - 1), level == tables.levels - 1
    share = 1.0 * top if tables.has_options else 1 - gain * ~top
    rho = np.array(
        [efforts(tables, conditions, gamma) for gamma in conditions.gammas(tables.levels)]
    )
    own, above = rho[level, tables.anchor[level, state], channel], rho[upper, tables.above, channel]
    offset = own - gain * above + conditions.drug_bias * tables.biased
    return tables.unit[upper, np.maximum(tables.above, 0)], share, offset


def fixed_point(tables: Tables, conditions: Conditions) -> Floats:
    """Return the values at which no level has an error at its anchors, shape (unit, channel).

    It is for a world. `natural_values` is the closed form for a task of options.
    """
    if tables.best_next:
        raise InputError("This closed form is neither for the rule '2023' nor for options.")
    gain = gains(tables, conditions)
    source, share, offset = targets(tables, conditions, gain)
    payments = tables.payments
    by_payer = np.bincount(payments.payer, conditions.sizes(tables) * conditions.felt(tables))
    offset = offset + share * np.append(by_payer, 0)[tables.payer]
    at_anchors = tables.units
    columns = source[at_anchors] * tables.channels + np.arange(tables.channels)
    size = columns.size
    teaching = sparse.csc_array(
        (gain[at_anchors].ravel(), (np.arange(size), columns.ravel())), shape=(size, size)
    )
    right = (offset[at_anchors] * tables.entries).ravel()
    values = linalg.spsolve(sparse.eye_array(size, format="csc") - teaching, right)
    return values.reshape(-1, tables.channels)


def outcome_probabilities(tables: Tables, conditions: Conditions, values: Floats) -> Floats:
    """Return the exact chance of each outcome for an agent with fixed `values` and no cap.

    In a corridor, or at level 0, this is not the softmax at the start: an agent may turn back.
    """
    size, channels = tables.available.shape
    if not isinstance(level := conditions.control, int):
        raise InputError("The exact choice is known only when one level is in control.")
    unit = tables.unit[level]
    preference = np.where(
        tables.available & conditions.offered, values[unit] / conditions.temperature, -1e300
    )
    policy = np.exp(preference - preference.max(axis=1, keepdims=True))
    policy /= policy.sum(axis=1, keepdims=True)
    if level > 0 and tables.chances.min(where=tables.chances > 0, initial=1) < 1:
        raise InputError("Above level 0, the exact choice is known only if moves never slip.")

    # A Markov chain over (state, channel being executed).
    moving = (tables.outcome < 0)[:, None, None] & tables.available[..., None]
    state, channel, _ = where = np.nonzero(moving & (tables.successors >= 0))
    following = tables.successors[where]
    renewed = tables.decides[level, following] & (following != state)
    decides = renewed | ~tables.available[following, channel]
    taken = np.where(decides[:, None], policy[following], np.eye(channels)[channel])
    rows = np.repeat(state * channels + channel, channels)
    columns = (following[:, None] * channels + np.arange(channels)).ravel()
    weights = (tables.chances[where][:, None] * taken).ravel()
    chain = sparse.csc_array((weights, (columns, rows)), shape=(size * channels,) * 2)
    first = np.zeros((size, channels))
    first[tables.start] = policy[tables.start]
    visits = linalg.spsolve(sparse.eye_array(first.size, format="csc") - chain, first.ravel())
    arrivals, ending = visits.reshape(size, channels).sum(axis=1), tables.outcome >= 0
    return np.bincount(tables.outcome[ending], arrivals[ending], channels).astype(float)
