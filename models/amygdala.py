"""Amygdala: how likely each option is to bring the drug. Reference: `tabular.expectations`.

Among options the drug's bias is earned: d = D × that chance, which is 0 before the first intake and
fades in extinction.
"""

from brian2 import Hz

CONVENTIONS = 2

# A synapse cannot read a linked signal, so the unit passes on those that its synapses need.
NEURON = """
drive = int(action == channel) * certain_rate * cortex / active_rate : Hz
taken = closing * ended * int(action == channel) : 1 (constant over dt)
drugged = clip(intake, 0, 1) : 1 (constant over dt)
dosed = primed : 1 (constant over dt)
bias = drug_bias : Hz (constant over dt)
cortex : Hz
channel : integer (constant)
alpha : 1 (constant)
action : integer (linked)
closing : 1 (linked)
ended : 1 (linked)
intake : 1 (linked)
primed : 1 (linked)
drug_bias : Hz (linked)
"""

# The weight is a running mean of the intakes, at the rate max(1 / tries, α). It leaves a mark at
# its highest, to which a free dose returns it.
SYNAPSE = """
tried = taken_post * int(r_pre > active_rate / 2) : 1
rate = tried * clip(1 / (tries + 1), alpha_post, 1) : 1
change = rate * (drugged_post - w) + dosed_post * (highest - w) : 1
dw/dt = change / dt : 1 (clock-driven)
dhighest/dt = clip(w + change - highest, 0, 1) / dt : 1 (clock-driven)
dtries/dt = tried / dt : 1 (clock-driven)
cortex_post = w * r_pre : Hz (summed)
"""

TO_DOPAMINE = "earned_post = bias_pre * r_pre / certain_rate : Hz (summed)"

POPULATIONS = {
    "incentive": {
        "when": "earned bias",
        "equations": "NEURON",
        "units": "each top option",
        "inputs": {"cortex": {"pattern": "by channel", "synapse": "SYNAPSE"}},
    },
}

PARAMETERS = {
    "certain_rate": 40 * Hz,  # chosen: stands for a chance of 1
}
