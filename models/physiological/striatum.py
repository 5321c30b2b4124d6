"""Projection neurons that are nearly silent at rest, under feed-forward inhibition.

The soft threshold f(x) = (x + √(x² + 4k²)) / 2 has f(x) − f(−x) = x. Learning moves D1's input up
as far as D2's goes down, so D1 − D2 is still the value, exactly.
"""

from brian2 import Hz

CONVENTIONS = 2
AMENDS = True

# Cortex's input is filtered, to arrive with the inhibition that cancels its naive share.
# `softness` is k. It grows with that input, as in an up state.
# A unit sums the dopamine that follows an outcome, and its synapses change as the step closes. If
# they changed at once, a burst would already hear the new value, and teach less than α·δ.
_SHARED = """
dfiltered/dt = (cortex - filtered) / tau : Hz
dup_state/dt = (volley / active_rate - up_state) / tau : 1
balance = 2 * (filtered - naive_rate / active_rate * fsi) : Hz
softness = down_rate + (up_rate - down_rate) * up_state * (1 - vetoed) : Hz
net = excitation - veto * vetoed : Hz
drive = (net + sqrt(net**2 + 4 * softness**2)) / 2 : Hz
engaged = 1 - vetoed : 1 (constant over dt)
dphasic/dt = plastic * (1 - closing) * dopamine - closing * phasic / dt : 1
signal = closing * phasic / dt : Hz (constant over dt)
volley : Hz
closing : 1 (linked)
"""

D1 = SLOW_D1 = LATE_D1 = "excitation = balance + w_premotor * premotor : Hz" + _SHARED
D2 = SLOW_D2 = LATE_D2 = "excitation = balance : Hz" + _SHARED

_VOLLEY = "volley_post = r_pre : Hz (summed)"

SYNAPSE_D1 = SLOW_SYNAPSE_D1 = LATE_SYNAPSE_D1 = _VOLLEY
SYNAPSE_D2 = SLOW_SYNAPSE_D2 = LATE_SYNAPSE_D2 = _VOLLEY

FSI = "drive = fsi_baseline + cortex : Hz"

_INPUTS = {"fsi": "by level", "dopamine": {"pattern": "by level", "synapse": "dopamine.RECEPTORS"}}

POPULATIONS = {
    "d1": {"inputs": _INPUTS},
    "d2": {"inputs": _INPUTS},
    "fsi": {
        "equations": "FSI",
        "units": "each level",
        "baseline": "fsi_baseline",
        "inputs": {"cortex": "by level"},
    },
}

PARAMETERS = {
    "down_rate": 0.2 * Hz,  # measured: 0 to 1 Hz at rest, in monkeys (Liénard and Girard 2014)
    "up_rate": 4 * Hz,  # chosen: the response to a state before learning
    "fsi_baseline": 10 * Hz,  # measured: 8 to 14 Hz, likewise
}
