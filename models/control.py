"""Who is in control. These parts join the circuit only for a task that needs them."""

from brian2 import Hz

CONVENTIONS = 2

# One unit a level follows the value of its best option: it climbs while any option is above
# it, and sinks toward the nearest while all are below. GPi carries minus the value.
BEST = """
drive = r + (above - 1 / (nearness + 1e-30 / Hz)) : Hz
above : Hz
nearness : second
"""

TO_BEST = """
gap = best_baseline + source_baseline - r_pre - r_post : Hz
above_post = clip(gap, 0*Hz, inf*Hz) / channels : Hz (summed)
nearness_post = 1 / clip(-gap, 1e-15*Hz, inf*Hz) : second (summed)
"""

# Soft allocation (Mahajan et al. 2023): before each decision the levels that could decide
# compete as options do, so that level n wins with chance ∝ exp(selectivity · its best value).
ARBITER = """
claim = background + spread * (excitability + selectivity * best) / (1 + abs(selectivity) * spread) : Hz
contest = w_claim * claim + w_self * r - w_rivals * arbiter / rivals : Hz
drive = eligible * int(control < 0 and t > go_at) * contest : Hz
best : Hz
arbiter : Hz
excitability : 1
eligible : 1
level : integer (constant)
rivals : 1 (constant)
selectivity : second (constant)
control : integer (linked)
go_at : second (linked)
"""

ON_MOVE = """
excitability_post = -log(-log(rand()))
eligible_post = decides(state_pre * second, level_post)
"""

# The planner. OFC's distance to each outcome, times what the outcome is now worth, with no drug
# bias, is the value of a plan of one slot. ACC samples one, and the loops below carry it out.
ACC = """
prospect = (temperature * excitability + worth * ofc / full_rate) / (1 + temperature / spread) : Hz
contest = w_claim * offered * on_offer * (background + prospect) + w_self * r - w_rivals * acc / rivals : Hz
drive = int(control > top and t > go_at) * contest : Hz
ofc : Hz
acc : Hz
excitability : 1
offered : 1
channel : integer (constant)
on_offer : 1 (constant)
rivals : 1 (constant)
worth : Hz (constant)
temperature : Hz (constant)
control : integer (linked)
go_at : second (linked)
"""

POPULATIONS = {
    "best": {
        "when": ["soft control", "rule of 2023"],
        "equations": "BEST",
        "units": "each level",
        "baseline": "best_baseline",
        "inputs": {"gpi": {"pattern": "from the options at the start", "synapse": "TO_BEST"}},
        "time_constant": "channels * tau",
    },
    "arbiter": {
        "when": "soft control",
        "equations": "ARBITER",
        "units": "each level",
        "inputs": {"best": "by level", "arbiter": "from rivals"},
        "on": {"move": "ON_MOVE"},
        "waits_for": "sense",
        "readout": "world.READOUT",
    },
    "acc": {
        "when": "planner control",
        "equations": "ACC",
        "units": "each top option",
        "inputs": {"ofc": "from the start", "acc": "from rivals"},
        "on": {"move": "thalamus.ON_MOVE"},
        "waits_for": "sense",
        "readout": "world.READOUT",
    },
}

PARAMETERS = {
    "best_baseline": 30 * Hz,  # chosen: above any loss
    "w_claim": 0.5,  # chosen, as for the premotor units
    "w_self": 1.0,  # derived: cancels the leak
    "w_rivals": 2.0,  # derived: Euler is stable below 2 tau / dt
    "background": 70 * Hz,  # chosen, as in the thalamus
    "spread": 10 * Hz,  # chosen
}
