"""The gains that `models/dopamine.py` gives, and a bound on the values that follow from them.

The bound only scales rewards into the striatum's range. No value is worked out here.
"""

from collections.abc import Sequence

import numpy as np

from striosome.errors import InputError
from striosome.model_files import Models
from striosome.tasks import Conditions, Floats, Tables

from .assembly import Assembly
from .spiral import gain_sites


def gains(circuit: Assembly, tables: Tables, conditions: Sequence[Conditions]) -> Floats:
    """Return the weight of each gain synapse of each agent."""
    gammas, which = np.unique(
        [c.gammas(tables.levels) for c in conditions], axis=0, return_inverse=True
    )
    arrivals = {gamma: tables.arrival(gamma) for gamma in np.unique(gammas)}
    chance, steps = np.moveaxis(np.array([[arrivals[g] for g in row] for row in gammas]), 2, 0)
    level, state, channel = sites = gain_sites(tables)
    inputs = {"gamma_steps": np.array(tables.gamma_steps), "level": level}
    for suffix, n, anchor in [
        ("", level, tables.anchor[level, state]),
        ("_above", np.minimum(level + 1, tables.levels - 1), tables.above[sites]),
    ]:
        inputs |= {
            f"gamma{suffix}": gammas[:, n],
            f"span{suffix}": tables.spans[n],
            f"nu{suffix}": steps[:, n, anchor, channel] / tables.spans[n],
            f"chance{suffix}": chance[:, n, anchor, channel],
        }
    text = "GAIN" if tables.task.rule == "undiscount" else "NAIVE_GAIN"
    weights = circuit.evaluate(f"dopamine.{text}", "gain", **inputs)
    if not np.isfinite(weights).all():
        raise InputError(
            f"{circuit.models.paths['dopamine']}, in {text}: a gain is not finite. "
            "Check the equation, or discount less steeply (gamma, gamma_steps)."
        )
    return weights[which.ravel()]


def bounds(
    tables: Tables, conditions: Sequence[Conditions], largest: Floats, teach_time: float
) -> Floats:
    """Return each agent's lowest and highest possible value, shape (agent, 2).

    A natural value lies within the payments. The drug adds its bias once for each top-level
    node on the way and once a level, as may a pulse of dopamine, and each level's `largest`
    gain may amplify what it inherits.
    """
    rewards, punishments = (
        np.array([getattr(c, n) for c in conditions]) for n in ("rewards", "punishments")
    )
    bias = np.array([c.drug_bias for c in conditions]) * tables.biased.any()
    pulses = np.array([
        sum(abs(t.stimulation) * t.duration / teach_time for t in c.timed if t.target == "dopamine")
        for c in conditions
    ])  # fmt: skip
    added = np.where(
        pulses > 0, _most_nodes(tables, tables.available), _most_nodes(tables, tables.biased)
    )
    for gain in largest[-2::-1]:
        added = added * gain + 1
    low = (np.minimum(rewards, 0) + punishments).min(axis=1) + (
        np.minimum(bias, 0) - pulses
    ) * added
    return np.column_stack(
        [low, rewards.max(axis=1, initial=0) + (np.maximum(bias, 0) + pulses) * added]
    )


def less_spike_noise(models: Models, asked: Floats) -> Floats:
    """Return the thalamic temperature T that, with the noise n of spikes, makes the one `asked`.

    asked² = T² + n² (1 + T / spread)²
    """
    n = float(models["spiking.choice_noise"]) / np.sqrt(models["spiking.pool_size"])
    ratio = n / float(models["thalamus.spread"])
    root = np.sqrt(np.maximum((1 + ratio**2) * asked**2 - n**2, 0))
    return np.maximum(root - n * ratio, 0) / (1 + ratio**2)


def check_spiking(
    models: Models, span: Floats, largest_reward: Floats, temperature: Floats
) -> None:
    """Refuse what the noise of spikes would drown, given each agent's `span` of values."""
    coldest = models["spiking.coldest"] * span
    if (temperature < coldest).any():
        raise InputError(
            f"Values here may span {span.max():.3g}, and spiking loops cannot choose at a temperature "
            f"below {coldest.max():.3g}. Raise the temperature, or use --model rate."
        )
    if ((largest_reward > 0) & (largest_reward < models["spiking.faintest"] * span)).any():
        raise InputError(
            f"The drug's bias may take values to {span.max():.3g}, beside which spiking loops cannot "
            "resolve the rewards. Lower the bias, discount less steeply, or use --model rate."
        )


def _most_nodes(tables: Tables, counted: np.ndarray) -> int:
    """Return the most top-level nodes with a `counted` step that lie on one way to an outcome."""
    onward = tables.next_node != np.arange(len(tables.outcome))[:, None]  # no-go waits in place
    state, channel = np.nonzero(counted & onward & tables.teaches[-1, :, None])
    counts = np.zeros((len(tables.outcome) + 1, tables.channels), int)  # the last row is "none"
    while True:
        longer = counts.copy()
        ahead = counts[tables.next_node[state, channel], channel]
        np.maximum.at(longer, (tables.anchor[-1, state], channel), ahead + 1)
        if (longer == counts).all():
            return int(counts.max())
        counts = longer
