"""Anterior cingulate cortex: an attractor over paths. Reference: `tabular.paths`.

There is a column for each node in each slot of the plan. Values flow backwards through the
slots and probability flows forwards, so the only rest point is the exact marginal of the
Gibbs distribution over paths. A mean-field attractor does not have it.
"""

from brian2 import Hz

CONVENTIONS = 2

# q: the value of the paths from here.  m: the chance that the plan passes here.
# z: an interneuron that settles at the soft maximum of the successors' q. It moves until the
# mean `support` from them is 1, by the inverse of the synapses' curve.
COLUMN = """
q_drive = (passes + target) * (ofc + z) : Hz
mean = (support + 1e-300) / (degree + 1e-300) : 1
beyond = clip(mean / exp(high) - 1, 0, inf) - clip(exp(low) / mean - 1, 0, inf) : 1
surplus = clip(log(mean), low, high) + beyond : 1
z_drive = int(degree > 0) * (z + full_rate * surplus / beta) : Hz
m_drive = tributary + full_rate * int(shown == first_slot_of) : Hz
ofc : Hz
passes : 1
target : 1
degree : 1
support : 1
tributary : Hz
beta : 1 (constant)
first_slot_of : integer (constant)
shown : integer (linked)
"""

# On an animal's own map the columns hear the place cells too, from which their synapses learn it.
MAPPING_COLUMN = (
    COLUMN
    + """
sees : 1
offered : 1
primitive : 1 (constant)
"""
)

_MASK = """
passes_post = passes_pre : 1 (summed)
target_post = target_pre : 1 (summed)
"""

# All slots read the same noisy value, lifted so that it stays positive, and the same mask.
FROM_OFC = (
    """
ofc_post = r_pre + full_rate * noise_pre * (jitter_pre + 7) : Hz (summed)
"""
    + _MASK
)

FROM_MAP = "ofc_post = r_pre : Hz (summed)" + _MASK

# From a node to each successor in the next slot; a target's only successor is itself.
# The curve is exponential where it matters and linear beyond, so no β overflows it.
_STEP = """
lead = beta_pre * (q_post - z_pre) / full_rate : 1
tails = (1 + clip(lead - high, 0, inf)) / (1 + clip(low - lead, 0, inf)) : 1
curve = exp(clip(lead, low, high)) * tails : 1 (constant over dt)
degree_pre = passable : 1 (summed)
support_pre = passable * curve : 1 (summed)
tributary_post = m_pre * clip(passable * curve / (support_pre + 1e-300), 0, 1) : Hz (summed)
stays : 1 (constant)
"""

_PASSABLE = """
passable = stays * target_pre + {} * passes_pre * (passes_post + target_post) : 1 (constant over dt)
"""

STEP = _PASSABLE.format("(1 - stays)") + _STEP
KNOWN_STEP = _PASSABLE.format("passage") + _STEP  # which learns as ofc.MAP_RULE says

# The choice: units take up the first slot's marginals and compete, as in clustering.py. The
# winner sustains itself, and is the subgoal of the level below until this level decides again.
_CHOICE = """
drive = (1 - idle) * full_rate * strength / (pool + 1e-30) : Hz
acc : Hz
tie_breaker : 1
loading : 1
idle : 1 (linked)
pool : 1 (linked)
"""

_STRENGTH = """
strength = loading * {} * (1 + tie_breaker) + (1 - loading) * (r / full_rate)**2 : 1
"""

CHOICE = _STRENGTH.format("acc / full_rate") + _CHOICE

# An animal makes only the moves that are on offer. Without a plan it makes any of them, on a whim.
MOVE = _STRENGTH.format("(1 - barred) * (acc / full_rate + whim)") + _CHOICE + "barred : 1"

FIRST_SLOT = "acc_post = m_pre : Hz (summed)"
POOL = "pool_post = strength_pre : 1 (summed)"
SUBGOAL = "subgoal_post = r_pre : Hz (summed)"
OWN_SUBGOAL = """
subgoal_post = r_pre * int(parent_post == channel) : Hz (summed)
channel : integer (constant)
"""
ON_DECISION = "tie_breaker_post = 1e-12 * rand()"

_COLUMNS = {"circuit": "planner", "rates": ["q", "z", "m"], "units": "each node of each slot"}
_CHOOSERS = {
    "circuit": "planner",
    "units": "each node",
    "inputs": {"acc": {"pattern": "from the first slot", "synapse": "FIRST_SLOT"}},
    "on": {"decision": "ON_DECISION"},
    "waits_for": "paths",
    "readout": "navigation.READOUT",
}

# The steps from slot to slot follow the world's moves, so they are wired from the world.
POPULATIONS = {
    "acc": [
        {
            **_COLUMNS,
            "when": "own map",
            "equations": "MAPPING_COLUMN",
            "inputs": {"ofc": {"pattern": "by channel", "synapse": "FROM_MAP"}},
        },
        {
            **_COLUMNS,
            "equations": "COLUMN",
            "inputs": {"ofc": {"pattern": "by channel", "synapse": "FROM_OFC"}},
        },
    ],
    "choice": [
        {
            **_CHOOSERS,
            "when": "own map",
            "equations": "MOVE",
            "outputs": {"ofc": {"pattern": "from any parent", "synapse": "OWN_SUBGOAL"}},
        },
        {
            **_CHOOSERS,
            "equations": "CHOICE",
            "outputs": {"ofc": {"pattern": "from the parent", "synapse": "SUBGOAL"}},
        },
    ],
}

PARAMETERS = {
    "full_rate": 100 * Hz,  # chosen: stands for a value, or a chance, of 1
    "low": -30.0,  # chosen: exp(low) is too small a chance to matter
    "high": 10.0,  # derived: above the logarithm of any number of successors
    "whim": 1e-9,  # chosen: far below the chance of any move that a plan favours
}
