"""What the settings of a temperament add: urges to choose, regret, and utility.

Reference: `tabular.temperament`. The populations join the circuit only for an agent that needs them.
"""

from brian2 import Hz

CONVENTIONS = 2

# An `urge` unit adds up all that draws the agent to an option, whatever its value, and excites that
# option in every competition. Its inputs are in log odds, and never add up to more than `urge_span`.
# Only differences count, so an aversion is an urge toward the other options, and nothing inhibits.
_URGE = """
drive = urge_rate * (option_bias + habit + sequel) / urge_span : Hz
noting = closing * int(chosen) * offered * tempered : 1 (constant over dt)
taken = int(action == channel) : 1 (constant over dt)
sequel : 1
offered : 1
channel : integer (constant)
option_bias : 1 (constant)
urge_span : 1 (constant)
perseveration : 1 (constant)
perseveration_rate : 1 (constant)
tempered : 1 (constant)  # traces are laid only while the agent has a temperament
action : integer (linked)
chosen : boolean (linked)
closing : 1 (linked)
"""

# Among options each state has its own habit, in Hebbian synapses that need no dopamine.
URGE = _URGE + "habit : 1"

HABIT_SYNAPSE = """
paired = noting_post * int(r_pre > active_rate / 2) : 1
dw/dt = paired * perseveration_rate_post * (taken_post - w) / dt : 1 (clock-driven)
strength = perseveration_post * w + clip(-perseveration_post, 0, inf) : 1
habit_post = strength * r_pre / active_rate : 1 (summed)
"""

# In a world all states share one habit, which the unit keeps as its own excitability.
URGE_IN_A_WORLD = (
    _URGE
    + """
drecent/dt = noting * perseveration_rate * (taken - recent) / dt : 1
habit = perseveration * recent + clip(-perseveration, 0, inf) : 1
"""
)

ON_OFFER = "offered_post = available(state_pre * second, channel_post)"

TO_COMPETITION = "urge_post = urge_span_pre * r_pre / urge_rate : 1 (summed)"

# Premotor after-activity: a plateau in the unit of the option that was chosen last. It sums what has
# been paid since, whose sign sets how far it is `staying`.
PREVIOUS = """
drive = active_rate * plateau : Hz
renewed = closing * int(chosen) * tempered : 1
dplateau/dt = renewed * (int(action == channel) - plateau) / dt : 1
dpayoff/dt = (closing * tempered * felt - renewed * payoff) / dt : 1
valence = int(payoff > faintest * largest_reward) - int(payoff < -faintest * largest_reward) : 1
staying = repetition + win_stay * valence : 1 (constant over dt)
channel : integer (constant)
repetition : 1 (constant)
win_stay : 1 (constant)
largest_reward : 1 (constant)
tempered : 1 (constant)
action : integer (linked)
chosen : boolean (linked)
closing : 1 (linked)
felt : 1 (linked)
"""

# From the last option to each next one. A Hebbian weight learns how often that one follows.
CHAIN_SYNAPSE = """
paired = noting_post * int(r_pre > active_rate / 2) : 1
dw/dt = paired * chaining_rate * (taken_post - w) / dt : 1 (clock-driven)
chained = chaining * w + clip(-chaining, 0, inf) : 1
repeated = staying_pre * int(channel_pre == channel_post) + clip(-staying_pre, 0, inf) : 1
sequel_post = (chained + repeated) * r_pre / active_rate : 1 (summed)
chaining : 1 (constant)
chaining_rate : 1 (constant)
"""

# Lateral frontopolar cortex: what each option that was passed over would have paid. Unless a subject
# is `told`, those options share the opposite of the reward. It teaches as an episode ends.
FORGONE = """
passed_over = offered * on_offer * int(action != channel) : 1 (constant over dt)
supposed = -reward / clip(alternatives, 1, inf) : Hz
drive = forgone_baseline + passed_over * (told * news + (1 - told) * supposed) : Hz
regretting = closing * ended * int(following < 0) * passed_over : 1 (constant over dt)
alternatives : 1
offered : 1
told : 1
news : Hz
channel : integer (constant)
on_offer : 1 (constant)
action : integer (linked)
following : integer (linked)
closing : 1 (linked)
ended : 1 (linked)
reward : Hz (linked)
"""

SHARING = "alternatives_post = passed_over_pre : 1 (summed)"

TO_STRIATUM = """
forgone_post = r_pre - source_baseline : Hz (summed)
regretting_post = regretting_pre : 1 (summed)
"""

# u(r) / r, for the net `amount` that a step pays (Tversky and Kahneman 1992). It scales the inputs
# that carry reward: that to the loops, and that to the cells that taste each outcome.
UTILITY = (
    "(1 + (loss_weight - 1) * int(amount < 0))"
    " * (abs(amount) / largest_reward + int(amount == 0)) ** (curvature - 1)"
)

TASTES = """
curvature : 1 (constant)
loss_weight : 1 (constant)
largest_reward : 1 (constant)
"""

ON_LEVEL = """
amount = felt_pre
reward_post *= UTILITY
"""

ON_TASTE = """
amount = felt_pre
got_post *= UTILITY
"""

_CHAINS = {"previous": {"pattern": "by level", "synapse": "CHAIN_SYNAPSE"}}
_URGES = {"units": "each top option", "on": {"move": "ON_OFFER"}}

POPULATIONS = {
    "urge": [
        {
            "when": "urges among options",
            "equations": "URGE",
            "inputs": {"cortex": {"pattern": "by channel", "synapse": "HABIT_SYNAPSE"}, **_CHAINS},
            **_URGES,
        },
        {"when": "urges", "equations": "URGE_IN_A_WORLD", "inputs": _CHAINS, **_URGES},
    ],
    "previous": {"when": "urges", "equations": "PREVIOUS", "units": "each top option"},
    "forgone": {
        "when": "forgone learning",
        "equations": "FORGONE",
        "units": "each top option",
        "baseline": "forgone_baseline",
        "inputs": {"forgone": {"pattern": "by level", "synapse": "SHARING"}},
        "initial": {"told": 0, "news": "0 * Hz"},
        "on": {"choice": "ON_OFFER"},
    },
}

PARAMETERS = {
    "urge_rate": 40 * Hz,  # chosen: stands for the strongest urge that an agent can have
    "roomy": 4.0,  # chosen: the log odds of urges that may move the thalamus as far as its noise does
    "faintest": 1e-9,  # chosen: a share of the largest reward below which a payoff has no sign
    "forgone_baseline": 30 * Hz,  # chosen: above any loss
}
