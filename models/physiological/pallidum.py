"""The pallidum with the subthalamic nucleus. D1 + ΔGPe is still the value, and GPi falls by it."""

from brian2 import Hz

CONVENTIONS = 2
AMENDS = True

# D2's weight makes up for the negative feedback through the STN.
GPE = "drive = gpe_baseline - (1 + w_loop**2) * d2 + w_loop * stn : Hz"

# What GPe does not bring directly comes through the STN.
GPI = "drive = gpi_baseline - d1 - (1 - w_stn * w_loop) * gpe + w_stn * stn : Hz"

# The hyperdirect path: the more options are active in premotor cortex at once, the more the STN
# holds them all back.
STN = """
conflict = clip(premotor - conflict_threshold, 0*Hz, most_conflict) : Hz
drive = stn_baseline - w_loop * gpe + w_hyperdirect * conflict : Hz
"""

POPULATIONS = {
    "gpe": {"inputs": {"stn": "by channel"}},
    "gpi": {"inputs": {"stn": "by channel"}},
    "stn": {
        "equations": "STN",
        "units": "each option",
        "baseline": "stn_baseline",
        "inputs": {"gpe": "by channel", "premotor": "by level"},
        "linear": True,
    },
}

PARAMETERS = {
    "gpi_baseline": 60 * Hz,  # measured: 59 to 80 Hz at rest, in monkeys (Liénard and Girard 2014)
    "stn_baseline": 15 * Hz,  # measured: 15 to 23 Hz, likewise
    "w_loop": 0.25,  # chosen: from GPe to the STN, and back
    "w_stn": 2.0,  # chosen
    "w_hyperdirect": 1.5,  # chosen
    "conflict_threshold": 16 * Hz,  # chosen: just below the rate at which one option wins
    "most_conflict": 13 * Hz,  # derived: it then drives the STN to 35 Hz at most, and GPi to 100
}
