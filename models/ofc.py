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
        {
            "circuit": "planner",
            "equations": "NEURON",
            "units": "each node",
            "on": {"decision": "ON_DECISION"},
        },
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
