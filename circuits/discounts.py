"""Works out the weights that `models/dopamine.py` gives for a task: its gains, and its costs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from striosome.errors import InputError
from striosome.tasks import Conditions, Tables
from striosome.worlds import Floats, Ints

from .assembly import Assembly


def gain_sites(tables: Tables) -> tuple[Ints, ...]:
    """Return the (level, state, channel) of each synapse that sets a relay's gain."""
    return np.nonzero((tables.above >= 0) & tables.teaches)


@dataclass(frozen=True)
class Discounting:
    """One way to discount, as weights. `gains` and the efforts have an entry for each gain site."""

    gains: Floats
    effort: Floats  # ρ, the discounted cost that a level's node still has to pay
    effort_above: Floats
    moves: Floats  # (choice,) the discount over its steps
    exertion: Floats  # (choice,) its whole discounted cost


def discountings(
    circuit: Assembly, tables: Tables, conditions: Sequence[Conditions]
) -> list[Discounting]:
    """Return each agent's weights. Those that discount alike share one object."""
    rows = [[*each.gammas(tables.levels), each.hyperbolic_k or 0] for each in conditions]
    kinds, which = np.unique(rows, axis=0, return_inverse=True)
    gammas, k = kinds[:, :-1], kinds[:, -1:]
    level, state, channel = gain_sites(tables)
    levels = level, np.minimum(level + 1, tables.levels - 1)
    delays = np.array([tables.delays(row) for row in gammas])[..., level, state, channel]
    chance, steps = delays.transpose(1, 2, 0, 3)  # each: own or above, kind, site
    gains = _gains(circuit, tables, gammas, levels, chance, steps)
    if k.any():
        own, above = _discount(circuit, tables, steps, 1, k)
        gains = gains * own / above

    choices = tables.choices
    efforts, moves = np.zeros(steps.shape), np.zeros((len(kinds), len(choices.steps)))
    exertion = moves
    if tables.has_options:
        waits = np.arange(choices.steps.max() + 1)
        discounts = _discount(circuit, tables, waits, gammas[..., None], k[..., None])
        sums = np.cumsum(discounts, axis=2) - discounts  # of the steps before each
        kind = np.arange(len(kinds))[:, None]
        efforts = (
            -tables.cost[state, channel] * sums[kind, np.array(levels)[:, None], steps.astype(int)]
        )
        moves, exertion = (
            discounts[:, -1, choices.steps],
            -choices.cost * sums[:, -1, choices.steps],
        )
    found = list(map(Discounting, gains, efforts[0], efforts[1], moves, exertion, strict=True))
    return [found[kind] for kind in which.ravel()]


def _gains(
    circuit: Assembly,
    tables: Tables,
    gammas: Floats,
    levels: tuple[Ints, Ints],
    chance: Floats,
    steps: Floats,
) -> Floats:
    inputs = {"gamma_steps": np.array(tables.gamma_steps), "level": levels[0]}
    for end, suffix in enumerate(("", "_above")):
        span = tables.spans[levels[end]]
        inputs |= {
            f"gamma{suffix}": gammas[:, levels[end]],
            f"span{suffix}": span,
            f"nu{suffix}": steps[end] / span,
            f"chance{suffix}": chance[end],
        }
    text = "GAIN" if tables.task.rule == "undiscount" else "NAIVE_GAIN"
    gains = circuit.evaluate(f"dopamine.{text}", "gain", **inputs)
    if not np.isfinite(gains).all():
        raise InputError(
            f"{circuit.models.paths['dopamine']}, in {text}: a gain is not finite. "
            "Check the equation, or discount less steeply (gamma, gamma_steps)."
        )
    return gains


def _discount(
    circuit: Assembly, tables: Tables, wait: ArrayLike, gamma: ArrayLike, k: ArrayLike
) -> Floats:
    return circuit.evaluate(
        "dopamine.DISCOUNT",
        "discount",
        wait=wait,
        gamma=gamma,
        hyperbolic_k=k,
        gamma_steps=tables.gamma_steps,
    )
