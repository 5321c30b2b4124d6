"""Premotor units that ramp to a threshold over hundreds of ms, and faster for a higher value."""

CONVENTIONS = 2
AMENDS = True

# One interneuron serves a level. All its options get the same inhibition, so none overtakes another.
PREMOTOR = """
drive = go * (w_thalamus * thalamus + w_self * recurrent - w_rivals * pv) : Hz
leaders : 1
"""

POOL = "drive = premotor : Hz"

# Of units that cross the threshold within one tick, the highest crossed first. Only the read-out
# uses this count of the units that are higher.
RANKING = "leaders_post = int(r_pre > r_post) : 1 (summed)"

POPULATIONS = {
    "premotor": {
        "inputs": {"pv": "by level", "premotor": {"pattern": "from rivals", "synapse": "RANKING"}},
        "readout": "world.FIRST_TO_CROSS",
    },
    "pv": {
        "equations": "POOL",
        "units": "each level",
        "inputs": {"premotor": "by level", "thalamus": None, "pv": None},
    },
}

PARAMETERS = {
    "w_thalamus": 0.04,  # chosen: sets the slope of the ramp
    "w_self": 1.03,  # chosen: a little more than cancels the leak, so that a lead grows
    "w_rivals": 0.02,  # chosen
}
