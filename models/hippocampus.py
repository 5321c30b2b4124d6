"""Hippocampal replay: place cells play a sequence, and a leaky trace sums it to φ(s).

A replay runs backwards, so that its first state is the freshest in the trace and has the
largest weight. Reference: `tabular.clustering.traces`.
"""

from brian2 import Hz, ms

CONVENTIONS = 2

PLACE = """
drive = burst_rate * int(shown == place) : Hz
place : integer (constant)
shown : integer (linked)
"""

# From a place cell to its own trace, and to those of the cues that its state carries.
FEATURE = """
input_post = w * r_pre : Hz (summed)
w : 1 (constant)
"""

TRACE = """
dtrace/dt = place - trace / tau_trace : 1
place : Hz
x : 1  # the last complete replay, which cortex works on while the next one plays
"""

AFTER_REPLAY = """
x = trace
trace = 0
"""

# An interneuron measures the trace's energy, by which cortex divides its input.
ENERGY = "energy_post = x_pre**2 : 1 (summed)"

# In an animal that finds its own routes, place cells follow its position. The world also shows
# each cell whether a move to its place is on offer. What they then tell OFC and ACC becomes the map.
NEARBY = (
    PLACE
    + """
here = int(r > burst_rate / 2) : 1 (constant over dt)
sees = int(r > burst_rate / 2) * looking * int(found < 0) : 1 (constant over dt)
offered : 1
found : integer (linked)
looking : 1 (linked)
"""
)

TO_COLUMNS = """
sees_post = sees_pre : 1 (summed)
offered_post = offered_pre : 1 (summed)
"""

TO_OFC = TO_COLUMNS + "here_post = here_pre : 1 (summed)"
TO_CHOICE = "barred_post = 1 - offered_pre : 1 (summed)"

# A comparator fires where the maze differs from the map. From then on the animal is not `rested`,
# until it has slept. It is `lost` if no plan has any value. That, or a missing outcome, makes every
# place unfamiliar again.
NOVELTY = """
missing = int(expected > 0.5 and abs(expected - found - 1) > 0.5) : 1
surprised = located * int(abs(expected - found - 1) > 0.5 or (unexpected > 0.5 and found < 0)) : 1
lost = located * int(hope < faintest_value * full_rate) : 1
drive = burst_rate * surprised : Hz
drested/dt = -(looking * surprised + checking * lost) * rested / dt : 1
forgets = looking * missing + checking * lost : 1 (constant over dt)
located : 1
expected : 1
unexpected : 1
frontier : 1
hope : Hz
found : integer (linked)
looking : 1 (linked)
checking : 1 (linked)
"""

FROM_MAP = """
located_post = here_pre : 1 (summed)
expected_post = here_pre * holds_pre : 1 (summed)
unexpected_post = here_pre * unexpected_pre : 1 (summed)
frontier_post = unexplored_pre * int(familiar_pre > 0.5 and holds_pre < 0.5) : 1 (summed)
"""

FROM_PLANS = "hope_post = primitive_pre * q_pre * m_pre / full_rate : Hz (summed)"

TO_MAP = """
curious_post = int(frontier_pre > 0.5) : 1 (summed)
located_post = located_pre : 1 (summed)
forgets_post = forgets_pre : 1 (summed)
"""

# The trace is no population: it is read once a replay, and wired from the world's cues.
POPULATIONS = {
    "place": [
        {
            "circuit": "clustering",
            "equations": "PLACE",
            "units": "each state",
            "pool_share": 1 / 8,
        },
        {
            "circuit": "planner",
            "when": "own map",
            "equations": "NEARBY",
            "units": "each state",
            "outputs": {
                "ofc": {"pattern": "by channel", "synapse": "TO_OFC"},
                "acc": {"pattern": "by channel", "synapse": "TO_COLUMNS"},
                "choice": {"pattern": "by channel", "synapse": "TO_CHOICE"},
            },
        },
    ],
    "novelty": {
        "circuit": "planner",
        "when": "own map",
        "equations": "NOVELTY",
        "units": "one",
        "inputs": {
            "ofc": {"pattern": "diffuse", "synapse": "FROM_MAP"},
            "acc": {"pattern": "from the present", "synapse": "FROM_PLANS"},
        },
        "outputs": {"ofc": {"pattern": "diffuse", "synapse": "TO_MAP"}},
        "readout": "navigation.RESTED",
    },
}

PARAMETERS = {
    "item_time": 5 * ms,  # chosen: a replay of 40 states takes 200 ms
    "burst_rate": 200 * Hz,  # derived: one spike for each item
    "faintest_value": 1e-13,  # chosen: above what clearing leaves of an earlier plan
}
