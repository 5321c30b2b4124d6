"""Striatum: D1 and D2 units, one of each for every option of every level.

An option's value is its D1 rate less its D2 rate. Reference: `tabular.spiral`.
"""

from brian2 import Hz

CONVENTIONS = 2

# While one option is executed the others are silenced, so that only it takes the credit.
_SHARED = """
vetoed = int(action >= 0 and action != channel) * (1 - peeks * look) : 1
engaged = clip(r / gate, 0, 1) : 1
receptive = plastic : 1 (constant over dt)  # a synapse cannot read a linked signal
signal = receptive * dopamine : Hz
teaching = learning_rate * engaged * signal : 1
drive = excitation - veto * vetoed : Hz
cortex : Hz
dopamine : Hz
channel : integer (constant)
peeks : 1 (constant)  # if the best next value counts, all options answer while cortex looks ahead
look : 1 (linked)
plastic : 1 (linked)
learning_rate : second (constant)
action : integer (linked)
"""

D1 = "excitation = cortex + w_premotor * premotor : Hz" + _SHARED
D2 = "excitation = cortex : Hz" + _SHARED

# Three factors: cortical activity, the striatal unit's own, and dopamine's change from baseline.
SYNAPSE_D1 = """
dw/dt = r_pre * teaching_post : 1 (clock-driven)
cortex_post = w * r_pre : Hz (summed)
"""

SYNAPSE_D2 = """
dw/dt = -r_pre * teaching_post : 1 (clock-driven)
cortex_post = w * r_pre : Hz (summed)
"""

# Slow plasticity: an eligibility trace, another rate for errors below zero, and forgetting.
# Dopamine teaches at once at the `prompt_rate`. A unit sums the step's dopamine, and as the step
# closes it makes up the rest, by that sum's sign.
_SLOW = """
dphasic/dt = int(t > teach_at) * (1 - closing) * dopamine - closing * phasic / dt : 1
owed = learning_rate * clip(phasic, 0, inf) + loss_rate * clip(phasic, -inf, 0) : second
late = closing * taught * (owed - prompt_rate * phasic) / dt : 1 (constant over dt)
release = prompt_rate * signal + late : 1
marking = closing * taught * int(not over) * (1 - below_top) * trace * move_discount : 1 (constant over dt)
clearing = closing * clip(taught + int(over), 0, 1) : 1 (constant over dt)
fading = closing * taught * vetoed * forgetting : 1 (constant over dt)
loss_rate : second (constant)
trace : 1 (constant)
forgetting : 1 (constant)
below_top : 1 (constant)
move_discount : 1 (linked)
closing : 1 (linked)
taught : 1 (linked)
over : boolean (linked)
teach_at : second (linked)
"""

_LOWER_RATE_AT_ONCE = """
excess = clip(learning_rate - loss_rate, 0*second, inf*second) : second
prompt_rate = learning_rate - taught * excess : second (constant over dt)
"""

SLOW_D1 = D1 + _SLOW + _LOWER_RATE_AT_ONCE
SLOW_D2 = D2 + _SLOW + _LOWER_RATE_AT_ONCE

# A synapse that was paired stays eligible, less so after each move, until the episode is over.
# One whose cortex is active while its option is vetoed falls back toward its naive weight.
_ELIGIBLE = """
paired = r_pre / active_rate * engaged_post : 1
credit = paired + eligibility * (1 - paired) : 1
deligibility/dt = (marking_post * credit - clearing_post * eligibility) / dt : 1 (clock-driven)
cortex_post = w * r_pre : Hz (summed)
"""

_SLOW_SYNAPSE = _ELIGIBLE + (
    "forgotten = fading_post * r_pre / active_rate * (w - naive_rate / active_rate) / dt : Hz"
)

SLOW_SYNAPSE_D1 = "dw/dt = active_rate * credit * release_post - forgotten : 1 (clock-driven)"
SLOW_SYNAPSE_D1 += _SLOW_SYNAPSE
SLOW_SYNAPSE_D2 = "dw/dt = -active_rate * credit * release_post - forgotten : 1 (clock-driven)"
SLOW_SYNAPSE_D2 += _SLOW_SYNAPSE

# Late plasticity, for an agent with a temperament. All of a step's teaching waits until it closes,
# so dopamine never hears the weights that it is changing, however high the learning rate is.
# Frontopolar cortex then teaches the options that were passed over. News that confirms the choice
# is learned at α, so the two rates change places (Palminteri et al. 2017).
_LATE = """
prompt_rate = learning_rate * (1 - taught * int(t > teach_at)) : second (constant over dt)
forgone : Hz
regretting : 1
forgone_learning : 1 (constant)
alpha : 1 (constant)
loss_alpha : 1 (constant)
"""

LATE_D1 = D1 + _SLOW + _LATE
LATE_D2 = D2 + _SLOW + _LATE

# `held` is the half of the value that this synapse holds. It is taught, forgets and regrets, in turn.
_LATE_SYNAPSE = """
activity = r_pre / active_rate : 1
after_teaching = held + active_rate * credit * release_post * dt : 1
after_forgetting = after_teaching * (1 - fading_post * activity) : 1
regret = regretting_post * activity * (forgone_post / (2 * active_rate) - after_forgetting) : 1
lesson = loss_alpha_post * clip(regret, 0, inf) + alpha_post * clip(regret, -inf, 0) : 1
change = after_forgetting + forgone_learning_post * lesson - held : 1
"""

LATE_SYNAPSE_D1 = """
held = w - naive_rate / active_rate : 1
dw/dt = change / dt : 1 (clock-driven)
"""
LATE_SYNAPSE_D1 += _ELIGIBLE + _LATE_SYNAPSE

LATE_SYNAPSE_D2 = """
held = naive_rate / active_rate - w : 1
dw/dt = -change / dt : 1 (clock-driven)
"""
LATE_SYNAPSE_D2 += _ELIGIBLE + _LATE_SYNAPSE

_NAIVE = {"pattern": "by channel", "initial": {"w": "naive_rate / active_rate"}}
_D1_INPUTS = {"premotor": "by channel", "dopamine": "by level"}
_D2_INPUTS = {"dopamine": "by level"}
_FORGONE = {"forgone": {"pattern": "by channel", "synapse": "temperament.TO_STRIATUM"}}

POPULATIONS = {
    "d1": [
        {
            "when": "temperament",
            "equations": "LATE_D1",
            "units": "each option",
            "inputs": {
                "cortex": {**_NAIVE, "synapse": "LATE_SYNAPSE_D1"},
                **_D1_INPUTS,
                **_FORGONE,
            },
        },
        {
            "when": "slow plasticity",
            "equations": "SLOW_D1",
            "units": "each option",
            "inputs": {"cortex": {**_NAIVE, "synapse": "SLOW_SYNAPSE_D1"}, **_D1_INPUTS},
        },
        {
            "equations": "D1",
            "units": "each option",
            "inputs": {"cortex": {**_NAIVE, "synapse": "SYNAPSE_D1"}, **_D1_INPUTS},
        },
    ],
    "d2": [
        {
            "when": "temperament",
            "equations": "LATE_D2",
            "units": "each option",
            "inputs": {
                "cortex": {**_NAIVE, "synapse": "LATE_SYNAPSE_D2"},
                **_D2_INPUTS,
                **_FORGONE,
            },
        },
        {
            "when": "slow plasticity",
            "equations": "SLOW_D2",
            "units": "each option",
            "inputs": {"cortex": {**_NAIVE, "synapse": "SLOW_SYNAPSE_D2"}, **_D2_INPUTS},
        },
        {
            "equations": "D2",
            "units": "each option",
            "inputs": {"cortex": {**_NAIVE, "synapse": "SYNAPSE_D2"}, **_D2_INPUTS},
        },
    ],
}

PARAMETERS = {
    "naive_rate": 20 * Hz,  # chosen: the response before learning
    "value_range": 20 * Hz,  # chosen: rewards are scaled so that all values span no more
    "gate": 5 * Hz,  # chosen: any unit that is not vetoed fires faster, and so learns in full
    "veto": 200 * Hz,  # chosen: far above any drive
    "w_premotor": 0.1,  # chosen: the return path, which closes the loop and helps the leader
}
