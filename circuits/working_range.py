"""The gains that `models/dopamine.py` gives, and a bound on the values that follow from them.

The bound only scales rewards into the striatum's range. No value is worked out here.
"""

import functools
from collections.abc import Sequence

import numpy as np

from striosome.errors import InputError
from striosome.model_files import Models
from striosome.tasks import TEACHING, Conditions, Tables
from striosome.worlds import Floats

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
    # From an intake to its punishment both delays count from the start, where the outcome was
    # chosen. That is the same to an exponential discount, and right for any other.
    punishing = tables.above[sites] >= len(tables.task.world)
    to_intake = steps[:, level, tables.start, channel]
    shift = np.where(punishing, to_intake + tables.gamma_steps, 0)
    inputs = {"gamma_steps": np.array(tables.gamma_steps), "level": level}
    for suffix, n, anchor in [
        ("", level, tables.anchor[level, state]),
        ("_above", np.minimum(level + 1, tables.levels - 1), tables.above[sites]),
    ]:
        inputs |= {
            f"gamma{suffix}": gammas[:, n],
            f"span{suffix}": tables.spans[n],
            f"nu{suffix}": (steps[:, n, anchor, channel] + shift) / tables.spans[n],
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


def largest_gains(tables: Tables, gains: Floats) -> Floats:
    """Return each level's largest gain, or 1 if that is larger, shape (agent, level)."""
    level = gain_sites(tables)[0]
    largest = [np.abs(gains[:, level == n]).max(axis=1, initial=1) for n in range(tables.levels)]
    return np.column_stack(largest)


def bounds(tables: Tables, conditions: Conditions, largest: Floats) -> tuple[float, float]:
    """Return an agent's lowest and highest possible value.

    A natural value lies within the payments. The drug adds its bias once for each top-level
    node on the way and once a level, as may a pulse of dopamine, and each level's `largest`
    gain may amplify what it inherits.
    """
    rewards = np.array(conditions.rewards)
    bias = conditions.drug_bias * tables.biased.any()
    pulses = sum(
        abs(pulse.stimulation) * pulse.duration / TEACHING
        for pulse in conditions.timed
        if pulse.target == "dopamine"
    )
    added = float(_most_nodes(tables, counting_all=pulses > 0))
    for gain in largest[-2::-1]:
        added = added * gain + 1
    low = (np.minimum(rewards, 0) + conditions.punishments).min() + (min(bias, 0) - pulses) * added
    high = rewards.max(initial=0) + (max(bias, 0) + pulses) * added
    margin = (_boost(tables, conditions) - 1) * (high - low)
    return float(low - margin), float(high + margin)


def _boost(tables: Tables, conditions: Conditions) -> float:
    """Return by how much interventions with a scale above 1 may multiply a signal.

    Without room for it the circuit would saturate, at a point that only our scaling decides.
    """
    if not conditions.interventions:
        return 1.0

    def above_one(*targets: str) -> Floats:
        scales = [np.maximum(conditions.efficacy(target, tables.levels), 1) for target in targets]
        return np.prod(scales, axis=0)

    gain = above_one("relay", "relay_to_dopamine", "cortex_to_relay")
    gain[-1] *= above_one("look_ahead", "hold", "hold_to_relay")[-1]
    if tables.task.rule == "2023":
        gain[-1] *= above_one("gpi")[-1]
    gain[-1] **= _most_nodes(tables, counting_all=True)
    return float(gain.prod() * above_one("dopamine", "gpi", "gpi_to_thalamus").max())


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


@functools.lru_cache(maxsize=4)
def _most_nodes(tables: Tables, counting_all: bool) -> int:
    """Return the most top-level nodes on one way to an outcome: all, or those with a bias."""
    counted = tables.available if counting_all else tables.biased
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
