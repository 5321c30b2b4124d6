"""The dopamine spiral (Palod et al. 2025). Reference: `tabular.discounting`.

The striatum of one level inhibits a relay, which inhibits the dopamine cells of the level
below. So each level's error compares its own value with the value from above.
"""

from brian2 import Hz, ms

CONVENTIONS = 2

# Eq. 5:  δ = r + gain·(Q above − r) − Q + d.  The relay brings the second term.
# Among options, r counts the `effort` still to be made, and d is `earned`.
# A `habit_bias` raises the error of whatever is taken.
# Nothing predicts an episode's cue, so its error is the mean value of the options that it offers.
NEURON = """
error = (reward - relay - (d1 + gpe) + drug + earned - effort) + habit_bias : Hz
drive = tonic + teach * error + cue * prospects / clip(offers, 1, inf) : Hz
prospects : Hz
offers : 1
here = state : integer (constant over dt)
state : integer (linked)
cue : 1 (linked)
earned : Hz
effort : Hz
relay : Hz
d1 : Hz
gpe : Hz
reward : Hz (linked)
drug : Hz (linked)
habit_bias : Hz (constant)
"""

# GPi falls with an option's value, and so releases the dopamine cells of its level.
CUE_SYNAPSE = """
counts = on_offer * available(here_post * second, channel) : 1
prospects_post = counts * (source_baseline - r_pre) : Hz (summed)
offers_post = counts : 1 (summed)
on_offer : 1 (constant)
channel : integer (constant)
"""

# The top level has none above. Its relay hears the value of its own next node, from HOLD.
RELAY = """
drive = relay_baseline - gain * (d1 + gpe - hold - below_top * reward + effort_above) : Hz
gain : 1
effort_above : Hz
d1 : Hz
gpe : Hz
hold : Hz
below_top : 1 (constant)
reward : Hz (linked)
"""

# A plateau potential follows the top level's value while cortex looks ahead, and then keeps it.
# It is heard only if there is a next node. Like the habenula, it fires less for a higher value.
HOLD = """
dplateau/dt = look * (d1 + gpe - plateau) / tau_hold : Hz
drive = hold_baseline - onward * plateau : Hz
d1 : Hz
gpe : Hz
onward : 1 (linked)
look : 1 (linked)
"""

# Among options, and under the rule of 2023, it holds the next node's best value.
HOLD_BEST = """
dplateau/dt = look * (int(action == channel) * best - plateau) / tau_hold : Hz
drive = hold_baseline - onward * plateau : Hz
best : Hz
onward : 1 (linked)
channel : integer (constant)
action : integer (linked)
look : 1 (linked)
"""

# The current state's cortical unit sets the relay's gain.
GAIN_SYNAPSE = """
gain_post = w * r_pre / active_rate : 1 (summed)
w : 1 (constant)
"""

# Each of those weights, worked out before the run. `span` is the length of a level's move in
# primitive steps, `nu` the moves to the outcome, and `chance` that of reaching it at all.
GAIN = """
zeta = gamma ** (span / gamma_steps) : 1                                 # eq. 3
zeta_above = gamma_above ** (span_above / gamma_steps) : 1
gain = chance / chance_above * zeta ** nu / zeta_above ** nu_above : 1   # eq. 5
"""

NAIVE_GAIN = """
gain = gamma : 1  # eq. 2
"""

# What is left of a payment after a `wait`. With a hyperbolic_k, γ is 1, and the gain gets a ratio of these.
DISCOUNT = "gamma ** (wait / gamma_steps) / (1 + hyperbolic_k * wait)"

# Inhibitory units carry the discounted cost that is still to pay: a level's own to its dopamine
# cells, and that of the level above to its relay. The current state's cortical unit brings it.
EFFORT = """
drive = cost : Hz
cost : Hz
"""

EFFORT_SYNAPSE = """
cost_post = w * r_pre / active_rate * int(heading_pre == channel) : Hz (summed)
w : Hz (constant)
channel : integer (constant)
"""

# With learned gains no ν is given. OFC's rate for a node is its discount to the outcome, so the
# gain is OFC's rate at this level's node, shunted by its rate at the node above.
SHUNT = """
learned = own / (above + 1e-300*Hz) : 1
own : Hz
above : Hz
gain : 1
own_node : integer
node_above : integer
option : integer (constant)
"""

ON_SHUNT = """
own_node_post = int(own_anchor(state_pre * second, option_post))
node_above_post = int(anchor_above(state_pre * second, option_post))
"""

FROM_OFC = """
own_post = r_pre * int(place_pre == own_node_post) : Hz (summed)
above_post = r_pre * int(place_pre == node_above_post) : Hz (summed)
"""

FROM_SHUNT = "gain_post = learned_pre + gain_pre : 1 (summed)"

# D1 and GPe together carry D1 − D2, the value. The relay's gain and the costs are wired from the task.
POPULATIONS = {
    "dopamine": {
        "equations": "NEURON",
        "units": "each level",
        "baseline": "tonic",
        "inputs": {
            "relay": "by level",
            "d1": "by level",
            "gpe": "by level",
            "effort": "by level",
            "gpi": {"pattern": "by level", "synapse": "CUE_SYNAPSE"},
            "incentive": {"pattern": "diffuse", "synapse": "amygdala.TO_DOPAMINE"},
        },
        "waits_for": "settle",
        "linear": True,
    },
    "relay": {
        "equations": "RELAY",
        "units": "each option",
        "baseline": "relay_baseline",
        "inputs": {
            "d1": "from above",
            "gpe": "from above",
            "hold": "by channel",
            "effort_above": "by channel",
        },
        "linear": True,
    },
    "effort": {"when": "costs", "equations": "EFFORT", "units": "each level"},
    "effort_above": {"when": "costs", "equations": "EFFORT", "units": "each option"},
    "hold": [
        {
            "when": "best next value",
            "equations": "HOLD_BEST",
            "units": "each top option",
            "baseline": "hold_baseline",
            "inputs": {"best": "by level"},
            "waits_for": "look",
            "time_constant": "tau_hold",
            "linear": True,
        },
        {
            "equations": "HOLD",
            "units": "each top option",
            "baseline": "hold_baseline",
            "inputs": {"d1": "by channel", "gpe": "by channel"},
            "waits_for": "look",
            "time_constant": "tau_hold",
            "linear": True,
        },
    ],
}

PARAMETERS = {
    "tonic": 25 * Hz,  # chosen: above striatum.value_range, so that no dip is cut off
    "relay_baseline": 50 * Hz,  # chosen: above any value
    "tau_hold": 10 * ms,  # chosen: as fast as a population
    "hold_baseline": 30 * Hz,  # chosen: above any value
}
