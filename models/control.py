"""Who is in control. These parts join the circuit only for a task that needs them."""

from brian2 import Hz

CONVENTIONS = 2

# One unit a level follows the value of its best option: it climbs while any option is above
# it, and sinks toward the nearest while all are below. GPi carries minus the value.
BEST = """
drive = r + (above - int(nearness > 0*second) / (nearness + 1e-30 / Hz)) : Hz
above : Hz
nearness : second
viewed = int(look) * ahead + int(1 - look) * state : integer (constant over dt)
place : integer (constant)
look : 1 (linked)
ahead : integer (linked)
state : integer (linked)
"""

# Only the options that are on offer in the state in view count.
TO_BEST = """
gap = best_baseline + source_baseline - r_pre - r_post : Hz
counts = on_offer * available(viewed_post * second, channel) : 1
above_post = counts * clip(gap, 0*Hz, inf*Hz) / channels : Hz (summed)
nearness_post = counts / clip(-gap, 1e-15*Hz, inf*Hz) : second (summed)
on_offer : 1 (constant)
channel : integer (constant)
"""

# `best` inhibits its targets. It reaches the arbiter by releasing a second inhibitory unit.
BRAKE = "drive = best_baseline - best : Hz"

# Soft allocation (Mahajan et al. 2023): before each decision the levels that could decide
# compete as options do, so that level n wins with chance ∝ exp(selectivity · its best value).
# Given a cost of control the planner competes too, with its best value less that cost.
ARBITER = """
value = outlook - brake - control_cost : Hz
claim = background + spread * (excitability + selectivity * value) / (1 + abs(selectivity) * spread) : Hz
contest = w_claim * claim + w_self * r - w_rivals * arbiter / rivals : Hz
drive = eligible * contends * int(control < 0 and t > go_at) * contest : Hz
brake : Hz
outlook : Hz
arbiter : Hz
excitability : 1
eligible : 1
channel : integer (constant)  # the level, or the one above the top for the planner
rivals : 1 (constant)
selectivity : second (constant)
contends : 1 (constant)
control_cost : Hz (constant)
here = state : integer (constant over dt)
state : integer (linked)
control : integer (linked)
go_at : second (linked)
"""

ON_MOVE = """
excitability_post = -log(-log(rand()))
eligible_post = decides(state_pre * second, channel_post)
"""

# Of the planner's units, only those for the present state are heard.
HERE = "input_post = (r_pre - source_baseline) * int(place_pre == here_post) : Hz (summed)"

# ACC chooses for the planner, or for any weights over the planner and the levels. The planner's
# value has no drug bias. In a world it is OFC's distance to an outcome, times what that is now
# worth, and the loops below carry the choice out. Among options it comes from prefrontal.py.
ACC = """
value = planner_weight * (worth * ofc / full_rate + plan) + loops : Hz
impulse = weighed_temperature * (excitability + urge) : Hz
prospect = (impulse + value) / (1 + weighed_temperature * headroom / spread) : Hz
contest = w_claim * offered * on_offer * (background + prospect) + w_self * r - w_rivals * acc / rivals : Hz
drive = int(control > top and t > go_at) * contest : Hz
ofc : Hz
plan : Hz
loops : Hz
acc : Hz
excitability : 1
urge : 1
offered : 1
channel : integer (constant)
on_offer : 1 (constant)
rivals : 1 (constant)
worth : Hz (constant)
planner_weight : 1 (constant)       # the weights are scaled to add up to 1,
weighed_temperature : Hz (constant)  # and the temperature with them
headroom : 1 (constant)
here = state : integer (constant over dt)
state : integer (linked)
control : integer (linked)
go_at : second (linked)
"""

FROM_LOOPS = """
loops_post = level_weight * (source_baseline - r_pre) : Hz (summed)
level_weight : 1 (constant)
"""

POPULATIONS = {
    "best": {
        "when": ["soft control", "best next value"],
        "equations": "BEST",
        "units": "each level",
        "baseline": "best_baseline",
        "inputs": {"gpi": {"pattern": "by level", "synapse": "TO_BEST"}},
        "time_constant": "channels * tau",
    },
    "brake": {
        "when": "soft control",
        "equations": "BRAKE",
        "units": "each level",
        "baseline": "best_baseline",
        "inputs": {"best": "by level"},
    },
    "arbiter": {
        "when": "soft control",
        "equations": "ARBITER",
        "units": "each controller",
        "inputs": {
            "brake": "to its own controller",
            "outlook": {"pattern": "to the planner", "synapse": "HERE"},
            "arbiter": "from the other controllers",
        },
        "on": {"move": "ON_MOVE"},
        "waits_for": "sense",
        "readout": "world.READOUT",
    },
    "acc": {
        "when": "planner or weights",
        "equations": "ACC",
        "units": "each top option",
        "inputs": {
            "ofc": "from the start",
            "plan": {"pattern": "by channel", "synapse": "HERE"},
            "gpi": {"pattern": "from every level", "synapse": "FROM_LOOPS"},
            "urge": {"pattern": "by channel", "synapse": "temperament.TO_COMPETITION"},
            "acc": "from rivals",
        },
        "on": {"move": "thalamus.ON_MOVE"},
        "waits_for": "sense",
        "readout": "world.READOUT",
    },
}

PARAMETERS = {
    "best_baseline": 30 * Hz,  # chosen: above any loss, and any value
    "w_claim": 0.5,  # chosen, as for the premotor units
    "w_self": 1.0,  # derived: cancels the leak
    "w_rivals": 2.0,  # derived: Euler is stable below 2 tau / dt
    "background": 70 * Hz,  # chosen, as in the thalamus
    "spread": 10 * Hz,  # chosen
}
