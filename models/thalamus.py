"""Motor thalamus: relays each option's value to premotor cortex, with the noise of choice."""

from brian2 import Hz

CONVENTIONS = 2

# `temperature` is in the circuit's units. A high one lowers the gain on the value, so the
# noise never outgrows `spread`. Strong urges, which are in log odds, lower it further by `headroom`.
NEURON = """
signal = (temperature * (excitability + urge) - gpi) / (1 + temperature * headroom / spread) : Hz
drive = offered * on_offer * (background + signal) : Hz
gpi : Hz
excitability : 1
urge : 1
offered : 1  # whether the option has a route from here
on_offer : 1 (constant)
channel : integer (constant)
temperature : Hz (constant)
headroom : 1 (constant)
"""

# Excitability drifts from step to step. It has the distribution of the strongest of many
# inputs (Gumbel's), for which the winner of a fair competition follows the softmax, at any
# step size and for any number of options.
ON_MOVE = """
excitability_post = -log(-log(rand()))
offered_post = available(state_pre * second, channel_post)
"""

POPULATIONS = {
    "thalamus": {
        "equations": "NEURON",
        "units": "each option",
        "inputs": {
            "gpi": "by channel",
            "urge": {"pattern": "to every level", "synapse": "temperament.TO_COMPETITION"},
        },
        "on": {"move": "ON_MOVE"},
    },
}

PARAMETERS = {
    "background": 70 * Hz,  # chosen: above the lowest value plus the lowest noise
    "spread": 10 * Hz,  # chosen
}
