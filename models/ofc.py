"""Orbitofrontal cortex: a recurrent network whose rest point is the successor value of a
subgoal, V = r + W V. Reference: `tabular.successor`.
"""

from brian2 import Hz

CONVENTIONS = 2

# A unit is a target if ACC's choice at the level above is its parent, or if it holds the goal
# and we are in its parent already. All but the targets and that parent's children are masked.
NEURON = """
inside = int(parent_shown == parent) : 1
target = clip(int(subgoal > full_rate / 2) + inside * int(wanted == unit), 0, 1) : 1 (constant over dt)
passes = inside * (1 - target) : 1 (constant over dt)
drive = (1 - clear) * (passes * ofc + target * full_rate) : Hz
ofc : Hz
subgoal : Hz
jitter : 1
noise : 1 (constant)
unit : integer (constant)
parent : integer (constant)
wanted : integer (linked)
parent_shown : integer (linked)
clear : 1 (linked)
"""

# On an animal's own map, each state's unit learns whether it is `familiar`, and which outcome it
# `holds`, counted from 1. While the animal roams, the hierarchy masks nothing. While it is curious,
# the targets are the states that are not familiar.
MAPPING = """
inside = clip(int(parent_shown == parent) + roaming * primitive, 0, 1) : 1
novel = curious * primitive * int(familiar < 0.5) : 1
sought = (1 - curious) * inside * int(abs(holds - goal - 1) < 0.5) : 1
target = clip(int(subgoal > full_rate / 2) + novel + sought, 0, 1) : 1 (constant over dt)
passes = inside * (1 - target) * int(holds < 0.5) : 1 (constant over dt)
drive = (1 - clear) * (passes * ofc / clip(primitive * ways, 1, inf) + target * full_rate) : Hz
displaced = located * primitive * (1 - here) * int(found >= 0 and abs(holds - found - 1) < 0.5) : 1
forgotten = forgets * (1 - here) * int(holds < 0.5) + looking * displaced : 1
dfamiliar/dt = (looking * here * (1 - familiar) - forgotten * familiar) / dt : 1
dholds/dt = looking * (here * (found + 1 - holds) - displaced * holds) / dt : 1
ofc : Hz
subgoal : Hz
ways : 1
unexpected : 1
unexplored : 1
here : 1
sees : 1
offered : 1
curious : 1
located : 1
forgets : 1
primitive : 1 (constant)
parent : integer (constant)
parent_shown : integer (linked)
clear : 1 (linked)
roaming : 1 (linked)
looking : 1 (linked)
goal : integer (linked)
found : integer (linked)
"""

# One look teaches the synapses both ways between a place and its neighbours. At level 0 the
# weights are then γ / ways, which is where the exit rule ends up when every move is made as often.
MAP_RULE = """
dknown/dt = (sees_post * (offered_pre - known) + sees_pre * (offered_post - known)) / dt : 1 (clock-driven)
passage = int(known > 0.5) : 1
"""

MAP_SYNAPSE = (
    MAP_RULE
    + """
ofc_post = passage * w * r_pre : Hz (summed)
ways_post = passage : 1 (summed)
unexpected_post = abs(offered_pre - passage) : 1 (summed)
unexplored_post = passage * int(familiar_pre < 0.5) : 1 (summed)
w : 1 (constant)
"""
)

# For the loops there is one network for each outcome, which is its only target.
OPTION = """
drive = (1 - target) * ofc + target * full_rate : Hz
ofc : Hz
target : 1 (constant)
place : integer (constant)
"""

# Onto each unit from its successors.
SYNAPSE = """
ofc_post = w * r_pre : Hz (summed)
w : 1 (constant)
"""

# With planned routes that network learns as the animal goes, or dreams that it goes: by the exit
# rule, from the moves made toward its own outcome. Its rates are the discount along those routes.
ROUTE = """
drive = (1 - target) * gamma ** (1 / gamma_steps) * ofc + target * full_rate : Hz
leaves = closing * int(state == place and action == channel) : 1 (constant over dt)
rate = closing * int(state == place and action == channel) / (exits + 1) : 1 (constant over dt)
entered = int(following == place) : 1 (constant over dt)
dexits/dt = leaves / dt : 1
ofc : Hz
gamma : 1 (constant)
target : 1 (constant)
place : integer (constant)
channel : integer (constant)
closing : 1 (linked)
state : integer (linked)
action : integer (linked)
following : integer (linked)
"""

ROUTE_SYNAPSE = """
dw/dt = rate_post * (entered_pre - w) / dt : 1 (clock-driven)
ofc_post = w * r_pre : Hz (summed)
"""

# ACC reads each value with noise that is drawn once for a decision.
ON_DECISION = "jitter_post = randn()"

# While the animal explores, a unit fires as it is entered or left.
LEARNING_NEURON = """
deligibility/dt = -(1 - gamma) * was_active * eligibility / dt : 1
active = int(shown == unit) : 1 (constant over dt)
was_active : 1
walked_in : 1
exits : 1
gamma : 1 (constant)
primitive : 1 (constant)  # a single state is left alike however it was entered
unit : integer (constant)
shown : integer (linked)
walked : 1 (linked)
leaves = was_active * walked_in * walked : 1 (constant over dt)
"""

CHANGES = "active != was_active or (active > 0 and walked == 0)"

# Only the synapses onto the unit that was left learn, and only then. The rule as the poster
# prints it gives a transposed, unstable matrix: see `docs/departures.md`.
ON_CHANGE = "w += leaves_post * (eligibility_post * active_pre - w) / (exits_post + 1)"

AFTER_CHANGE = """
exits += leaves
was_active = active
walked_in = clip(walked + primitive, 0, 1)
eligibility = 1
"""

# The recurrent synapses follow the world's moves, so they are wired from the task.
POPULATIONS = {
    "ofc": [
        {"circuit": "planner", "when": "own map", "equations": "MAPPING", "units": "each node"},
        {
            "circuit": "planner",
            "equations": "NEURON",
            "units": "each node",
            "on": {"decision": "ON_DECISION"},
        },
        {"when": "planned routes", "equations": "ROUTE", "units": "each state of each option"},
        {
            "when": ["planner in a world", "learned gains"],
            "equations": "OPTION",
            "units": "each state of each option",
        },
    ],
}

PARAMETERS = {
    "full_rate": 100 * Hz,  # chosen: stands for a value of 1
    "naive_sum": 0.5,  # chosen: of the weights onto a unit that has never been left
}
