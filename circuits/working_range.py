"""A bound on the values that a task can give, and what spikes can carry.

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
from .discounts import Discounting, discountings, gain_sites
from .pools import POOL_SIZES

USUAL_POOL = 32  # at which `spiking.coldest` was measured


def largest_gains(tables: Tables, gains: Floats) -> Floats:
    """Return each level's largest gain, or 1 if that is larger, shape (agent, level)."""
    level = gain_sites(tables)[0]
    largest = [np.abs(gains[:, level == n]).max(axis=1, initial=1) for n in range(tables.levels)]
    return np.column_stack(largest)


def check_supported(conditions: Conditions) -> None:
    """Refuse a setting that only the reference has."""
    lacking = conditions.temperament
    if conditions.lower_learning_rate is not None:
        lacking.append("lower_learning_rate")
    if lacking:
        raise InputError(f"The circuits have no {lacking[0]}. Drop it, or use --model tabular.")


def bounds(tables: Tables, conditions: Conditions, discounting: Discounting) -> tuple[float, float]:
    """Return an agent's lowest and highest possible value."""
    check_supported(conditions)
    pulses = sum(
        abs(pulse.stimulation) * pulse.duration / TEACHING
        for pulse in conditions.timed
        if pulse.target == "dopamine"
    )
    drugs = tables.biased.any() or (tables.has_options and any(o.drug for o in tables.task.outcome))
    bias = conditions.drug_bias * drugs
    added = np.array([min(bias, 0) - pulses, max(bias, 0) + pulses])  # at most, to one error
    if tables.has_options:
        low, high = _among_options(tables, conditions, discounting, added)
    else:
        low, high = _in_a_world(tables, conditions, discounting, added, pulses > 0)
    # A trace adds a later error to a value that its own has moved already.
    overshoot = conditions.trace * max(conditions.learning_rate, conditions.loss_rate) / 2
    margin = (_boost(tables, conditions) - 1 + overshoot) * (high - low)
    return float(low - margin), float(high + margin)


def _in_a_world(
    tables: Tables, conditions: Conditions, discounting: Discounting, added: Floats, pulsed: bool
) -> tuple[float, float]:
    """A natural value lies within the payments. The drug adds its bias once for each top-level
    node on the way and once a level, as may a pulse of dopamine, and each level's largest gain
    may amplify what it inherits.
    """
    rewards = np.multiply(conditions.rewards, conditions.satiety)
    times = float(_most_nodes(tables, counting_all=pulsed))
    for gain in largest_gains(tables, discounting.gains[None])[0, -2::-1]:
        times = times * gain + 1
    low = (np.minimum(rewards, 0) + conditions.punishments).min()
    return low + added[0] * times, rewards.max(initial=0) + added[1] * times


def _among_options(
    tables: Tables, conditions: Conditions, discounting: Discounting, added: Floats
) -> tuple[float, float]:
    """A value lies between the unluckiest and the luckiest return that a running mean can follow.

    Within an option, undiscounting and the costs already paid can add to that.
    """
    choices, payments = tables.choices, tables.payments
    last = tables.payer >= 0
    payer = tables.payer[last][np.argsort(choices.at[last])]
    possible = (payments.probability > 0).any(axis=1) | (payments.drift > 0)
    least, most = conditions.amounts(tables)
    by_payer = np.zeros((len(payments.first), 2))
    extremes = np.column_stack([np.minimum(least, 0), np.maximum(most, 0)])
    np.add.at(by_payer, payments.payer[possible], extremes[possible])
    moves = discounting.moves[:, None]
    at_once = by_payer[payer] * moves + discounting.exertion[:, None] + added

    # A running mean at the rate α takes a chance p for up to four of its SD more.
    rate, chance = max(conditions.learning_rate, conditions.loss_rate), choices.link_chance
    lucky = chance + 4 * np.sqrt(chance * (1 - chance) * rate / (2 - rate))
    offered = np.array(conditions.offered)[choices.channel]
    states = int(choices.state.max()) + 1
    returns = np.zeros((len(payer), 2))  # the lowest and the highest, of each choice
    for _ in range(states + int(3 * tables.usual_steps / choices.steps.min())):
        best = np.tile([returns.min(), 0.0], (states, 1))
        np.maximum.at(best, choices.state[offered], returns[offered])
        sizes = np.abs(best[choices.link_state]) * (chance > 0)[:, None]
        largest, likely = np.zeros((2, *returns.shape))
        np.maximum.at(largest, choices.link_choice, sizes)
        np.add.at(likely, choices.link_choice, lucky[:, None] * sizes)
        before = returns
        returns = at_once + moves * np.minimum(largest, likely) * [-1, 1]
        returns = returns.clip([-np.inf, 0], [0, np.inf])
        if np.allclose(returns, before, rtol=1e-3, atol=0):
            break
    amplified = np.where(choices.steps > 1, 1 / np.maximum(discounting.moves, 1e-300), 1)
    spent = np.where(choices.steps > 1, discounting.exertion, 0)
    low, high = amplified * (returns.T - spent + (tables.levels - 1) * added[:, None])
    return min(returns.min(), (low + spent).min()), high.max()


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
    if tables.best_next:
        gain[-1] *= above_one("gpi")[-1]
    gain[-1] **= (
        tables.usual_steps if tables.has_options else _most_nodes(tables, counting_all=True)
    )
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
    too_cold = np.max(models["spiking.coldest"] * span / temperature)
    paid = np.where(largest_reward > 0, largest_reward, np.inf)
    too_faint = np.max(models["spiking.faintest"] * span / paid)
    # The noise of a pool falls with the root of its size.
    needed = int(np.ceil(USUAL_POOL * max(too_cold, too_faint) ** 2))
    if needed <= max(models["spiking.pool_size"], USUAL_POOL):
        return
    problem = "resolve the rewards. Lower the drug's bias"
    if too_cold >= too_faint:
        problem = "choose at this temperature. Raise it"
    larger_pools = f", give --pool-size {needed}" if needed in POOL_SIZES else ""
    raise InputError(
        f"Values here may span {span.max():.3g}, beside which spiking loops cannot {problem}"
        f"{larger_pools}, or use --model rate."
    )


def check_protocol(
    models: Models, phases: Sequence[Tables], protocol: Sequence[Conditions]
) -> None:
    """Refuse, before any of it is run, a protocol that spikes could not carry to its end."""
    circuit, extremes = Assembly(models), [0.0]
    for conditions in protocol:
        tables = phases[conditions.phase_number]
        extremes += bounds(tables, conditions, *discountings(circuit, tables, [conditions]))
        numbers = np.ptp(extremes), conditions.largest_payment(tables), conditions.temperature
        check_spiking(models, *np.array(numbers)[:, None])


@functools.lru_cache(maxsize=4)
def _most_nodes(tables: Tables, counting_all: bool) -> int:
    """Return the most top-level nodes on one way to an outcome: all, or those with a bias."""
    counted = tables.available if counting_all else tables.biased
    onward = tables.next_node != np.arange(len(tables.outcome))[:, None]  # no-go waits in place
    state, channel = np.nonzero(counted & onward & tables.teaches[-1])
    counts = np.zeros((len(tables.outcome) + 1, tables.channels), int)  # the last row is "none"
    while True:
        longer = counts.copy()
        ahead = counts[tables.next_node[state, channel], channel]
        np.maximum.at(longer, (tables.anchor[-1, state], channel), ahead + 1)
        if (longer == counts).all():
            return int(counts.max())
        counts = longer
