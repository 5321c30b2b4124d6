"""Cortex: one unit for each node of each level, and the premotor units that choose."""

from brian2 import Hz

CONVENTIONS = 2

# While the top level looks ahead, it shows its next node in place of its own: the one that its
# route leads to or, at the end of an option, the one that it has `met`.
NEURON = """
seen = visible * active_rate * int(shown == unit) : Hz
drive = (1 - look) * seen + look * (ahead + active_rate * int(met == unit)) : Hz
ahead : Hz
unit : integer (constant)
shown : integer (linked)
visible : 1 (linked)
look : 1 (linked)
met : integer (linked)
heading : integer
"""

# With one level, looking ahead silences the unit that it starts from. These units stay active.
SENSORY = """
drive = visible * active_rate * int(shown == unit) : Hz
unit : integer (constant)
shown : integer (linked)
visible : 1 (linked)
"""

ON_ACTION = "heading_post = action_pre"

# From a state's unit to the top level's next node, open for the option being executed.
LOOK_AHEAD = """
ahead_post = r_pre * int(heading_post == channel) : Hz (summed)
channel : integer (constant)
"""

# The options of a level compete once `go` opens: each sustains itself, and its interneuron
# inhibits its rivals, so any lead grows until one is left. Dividing by the number of rivals keeps
# the competition stable for any number of options.
_CONTEST = """
drive = go * (w_thalamus * thalamus + w_self * recurrent - w_rivals * pv / rivals) : Hz
rivals : 1 (constant)
go : 1 (linked)
"""

PREMOTOR = _CONTEST + "recurrent = r : Hz"

# An interneuron has the same inputs as its premotor unit, so inhibition does not lag behind.
PV = _CONTEST + "recurrent = premotor : Hz"

# The look-ahead follows the options' routes, so it is wired from the task.
POPULATIONS = {
    "cortex": {"equations": "NEURON", "units": "each node"},
    "sensory": {"when": "one level", "equations": "SENSORY", "units": "each node"},
    "premotor": {
        "equations": "PREMOTOR",
        "units": "each option",
        "inputs": {"thalamus": "by channel", "pv": "from rivals"},
        "waits_for": "sense",
        "readout": "world.READOUT",
    },
    "pv": {
        "equations": "PV",
        "units": "each option",
        "inputs": {"thalamus": "by channel", "premotor": "by channel", "pv": "from rivals"},
        "waits_for": "sense",
    },
}

PARAMETERS = {
    "active_rate": 40 * Hz,  # chosen
    "w_thalamus": 0.5,  # chosen
    "w_self": 1.0,  # derived: cancels the leak, so that a unit integrates its input
    "w_rivals": 2.0,  # derived: Euler is stable below 2 tau / dt
}
