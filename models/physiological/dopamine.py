"""Dopamine cells that idle at 5 Hz, burst and pause, and the dopamine that they release.

The error is the plain set's. Here the reward comes through PPTg, and the cue through the VTA's
GABA cells. `hold` stands for the lateral habenula, and `relay` for RMTg.
"""

from brian2 import Hz, nmolar, second, umolar

CONVENTIONS = 2
AMENDS = True

NEURON = "reward = pptg : Hz"
RELAY = "reward = pptg : Hz"

# A cell cannot fire below zero. Inhibition beyond that is a debt, which lengthens the pause, so
# the spikes that are gained or lost stay in proportion to the error.
# Each spike releases dopamine, and the transporter clears it with Michaelis-Menten kinetics.
PAUSING = """
net = drive - debt / tau : Hz
ddebt/dt = clip(-net, 0*Hz, inf*Hz) - debt / tau : 1
dr/dt = (clip(net, 0*Hz, inf*Hz) - r) / tau : Hz
dconcentration/dt = per_spike * r - uptake : mmolar
uptake = fastest_uptake * concentration / (affinity + concentration) : mmolar/second
doverload/dt = closing * int(net < 0*Hz) / dt : 1  # pauses that outlasted their step
closing : 1 (linked)
teach : 1 (linked)
"""

# Receptors with the transporter's affinity are occupied in proportion to the uptake. So, over a
# step, they count the spikes, which the concentration itself does not.
RECEPTORS = "dopamine_post = uptake_pre / per_spike - source_baseline : Hz (summed)"

PPTG = """
drive = pptg_baseline + reward : Hz
reward : Hz (linked)
"""

VTA_GABA = "drive = gaba_baseline - d1 - gpe : Hz"

_AT_REST = "affinity * per_spike * tonic / (fastest_uptake - per_spike * tonic)"

POPULATIONS = {
    "dopamine": {
        "dynamics": "PAUSING",
        "initial": {"concentration": _AT_REST},
        "inputs": {
            "pptg": "by level",
            "gpi": None,
            "vta_gaba": {"pattern": "by level", "synapse": "CUE_SYNAPSE"},
        },
        "linear": False,
    },
    "relay": {"inputs": {"pptg": "by level"}},
    "pptg": {
        "equations": "PPTG",
        "units": "each level",
        "baseline": "pptg_baseline",
        "linear": True,
    },
    "vta_gaba": {
        "equations": "VTA_GABA",
        "units": "each option",
        "baseline": "gaba_baseline",
        "inputs": {"d1": "by channel", "gpe": "by channel"},
    },
}

PARAMETERS = {
    "tonic": 5 * Hz,  # measured: 6.4 Hz, with an SD of 3.2, in the cells of Eshel et al. (2016)
    "per_spike": 120 * nmolar,  # chosen: the concentration then rests at 35 nM
    "fastest_uptake": 4 * umolar / second,  # chosen: a usual Vmax for the striatum
    "affinity": 200 * nmolar,  # chosen: a usual Km
    "pptg_baseline": 25 * Hz,  # chosen: above any loss
    "gaba_baseline": 25 * Hz,  # chosen: above any value
}
