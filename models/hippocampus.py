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

# The trace is no population: it is read once a replay, and wired from the world's cues.
POPULATIONS = {
    "place": {
        "circuit": "clustering",
        "equations": "PLACE",
        "units": "each state",
        "pool_share": 1 / 8,
    },
}

PARAMETERS = {
    "item_time": 5 * ms,  # chosen: a replay of 40 states takes 200 ms
    "burst_rate": 200 * Hz,  # derived: one spike for each item
}
