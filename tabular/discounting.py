"""The spiral's gains and its fixed point (Palod et al. 2025, eqs. 2, 3 and 5)."""

import numpy as np
from scipy import sparse
from scipy.sparse import linalg

from striosome.errors import InputError
from striosome.tasks import Conditions, Tables
from striosome.worlds import Floats, Ints

from .interventions import transmission


def level_discounts(gamma: float | Floats, spans: Floats, gamma_steps: float) -> Floats:
    """Return ζ(n), the discount over one move of each level (eq. 3).

    >>> level_discounts(0.9, np.array([1, 2, 4]), 4).round(4)
    array([0.974 , 0.9487, 0.9   ])
    """
    # ϑ(n) moves of level n make one of the level above; at the top, one period of γ.
    theta = np.append(spans[1:], gamma_steps) / spans
    return gamma ** np.cumprod(1 / theta[::-1])[::-1]


def gains(tables: Tables, conditions: Conditions, learned: Floats | None = None) -> Floats:
    """Return the factor on the value from above, shape (level, state, channel).

    gain = ζ(n)^ν(s) / ζ(n+1)^ν(parent)    (eq. 5; at the top, the next node is the parent)
    gain = Γ(s) / Γ(parent)                (with Γ `learned` by OFC, shape (state, channel))
    gain = γ                               (eq. 2, the naive rule)
    """
    left = transmission(conditions, tables.levels)
    given = (tables.outcome >= 0) | (learned is None)
    intact = (left.gain[:, None] * np.where(given, left.given_gain[:, None], 1))[..., None]
    if tables.task.rule == "2023":
        intact[-1] *= left.best[-1]
    if tables.task.rule != "undiscount":
        return np.where(tables.above >= 0, conditions.gamma, 0.0) * intact
    gammas = conditions.gammas(tables.levels)
    zeta = level_discounts(gammas, tables.spans, tables.gamma_steps)
    arrivals = {gamma: tables.arrival(gamma) for gamma in set(gammas)}
    chance, steps = np.array([arrivals[gamma] for gamma in gammas]).swapaxes(0, 1)
    level, state, channel = where = np.nonzero(tables.above >= 0)
    own, above = tables.anchor[level, state], tables.above[where]

    def log_discount(levels: Ints, anchors: Ints) -> Floats:
        nu = steps[levels, anchors, channel] / tables.spans[levels]
        return np.log(chance[levels, anchors, channel]) + nu * np.log(zeta[levels])

    ratio = np.exp(
        log_discount(level, own) - log_discount(np.minimum(level + 1, tables.levels - 1), above)
    )
    if learned is not None:
        on_the_way = learned[own, channel] / np.maximum(learned[above, channel], 1e-300)
        ratio = np.where(tables.outcome[state] < 0, on_the_way, ratio)
    result = np.zeros(tables.above.shape)
    result[where] = ratio
    return result * intact


def targets(tables: Tables, conditions: Conditions, gain: Floats) -> tuple[np.ndarray, Floats]:
    """Return (source, offset) such that each target is gain·Q[source, channel] + offset.

    target = r + gain·(Q above − r) + d    below the top (eq. 5)
    target = r + gain·Q next + d           at the top
    """
    level = np.minimum(np.arange(tables.levels) + 1, tables.levels - 1)[:, None, None]
    below_top = (np.arange(tables.levels) < tables.levels - 1)[:, None, None]
    reward = conditions.payments(tables)[:, None]
    offset = reward * (1 - gain * below_top) + conditions.drug_bias * tables.biased
    return tables.unit[level, np.maximum(tables.above, 0)], offset


def fixed_point(tables: Tables, conditions: Conditions) -> Floats:
    """Return the values at which no level has an error at its anchors, shape (unit, channel)."""
    if tables.task.rule == "2023":
        raise InputError("There is no closed form for the rule '2023'.")
    gain = gains(tables, conditions)
    source, offset = targets(tables, conditions, gain)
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
