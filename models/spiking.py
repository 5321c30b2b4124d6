"""The spiking form of a population: each unit becomes a pool of leaky integrate-and-fire cells.

The areas' drives and the wiring stay as they are. A unit's rate r is now the trace that its
cells' spikes leave in their targets' synapses.
"""

from brian2 import Hz, Mohm, ms, mV

CONVENTIONS = 2

# Any cell that Brian2 can state will do. Its one linked variable is its input, in any unit.
CELL = """
dv/dt = (rest - v + resistance * current) / tau_m + sigma * sqrt(2 / tau_m) * xi : volt
rest : volt (constant)
current : amp (linked)
"""

THRESHOLD = "v > v_threshold"

# Keeping the overshoot frees the rate from the length of a time step.
RESET = "v += v_reset - v_threshold"

REFRACTORY = False  # or as Brian2 takes it: a time, such as "2*ms", or a condition

METHOD = "euler"

# `position` runs from 0 to 1 across a pool. Resting potentials that are spread from reset to
# threshold keep its cells out of step.
INITIAL = {
    "rest": "v_reset + position * (v_threshold - v_reset)",
    "v": "rest",
}

RATE = """
dr/dt = -r / tau : Hz
"""

# The current at which the pool fires at its drive. `needs` tabulates it in steps of 1 Hz, from
# a run of these very cells.
CURRENT = """
hertz_asked = clip(drive / Hz, 0, top_rate - 1)
table_row = floor(hertz_asked)
row_current = needs(table_row * second)
current = row_current + (hertz_asked - table_row) * (needs((table_row + 1) * second) - row_current)
"""

# Added for cells that exaggerate a quick change, as adapting ones do. CURRENT then reads this in
# place of the drive. `smoothing` is measured on the cells too.
SMOOTHING = """
dsmoothed/dt = (drive - smoothed) / smoothing : Hz
"""

ON_SPIKE = "r_post += 1 / (pool * tau)"

PARAMETERS = {
    "pool_size": 32,  # chosen: small pools bias values down the spiral; see docs/spiking.md
    "tau_m": 100 * ms,  # chosen: slower than most cells; at 50 ms, noise biases dopamine upward
    "v_reset": -65 * mV,  # chosen: a usual value
    "v_threshold": -50 * mV,  # chosen: a usual value
    "resistance": 100 * Mohm,  # chosen: a usual value; the tabulated currents follow from it
    "sigma": 1.5 * mV,  # chosen: enough that no two trials have the same spikes
    "silence": 0.02 * Hz,  # chosen: the rate of a pool with no drive
    "needed_rate": 150 * Hz,  # chosen: cells must reach it; above any drive in the loops
    "amplification": 1.5,  # chosen: of the power of noise by a pool; above it, drives are smoothed
    "choice_noise": 17 * Hz,  # measured: what spikes add to the temperature, times √pool_size
    "coldest": 0.2,  # measured: the lowest temperature, as a share of the range of values
    "faintest": 0.2,  # chosen: the least that the largest reward may be of that range
    "usual_beta": 10.0,  # chosen: ACC's inverse temperature
    "largest_beta": 10.0,  # measured: up to here ACC's mean marginals are within 0.1 of exact
}

# What the other files' parameters become in the spiking form.
OVERRIDES = {
    "population.tau": 20 * ms,  # chosen: a synapse that averages over several spikes
    "population.dt": 2 * ms,  # chosen: a cell fires at most once a step, so up to 500 Hz
    "population.shortfall": 0.05 * Hz,  # chosen: noise alone makes a drive dip below zero
    "world.teach_time": 200 * ms,  # chosen: an error needs this long to be counted in spikes
    "world.cue_time": 100 * ms,  # chosen: likewise, within the sensing phase
    "world.residual": 5e-3,  # chosen: less would drown in the noise
    "world.leak": 3e-2,  # chosen, likewise
    "stimulation.slower_choice": 2.0,  # derived: tau is twice the rate form's
    "dopamine.tau_hold": 60 * ms,  # chosen: averages the value that is held
    "navigation.precision": 1e-2,  # chosen: less would drown in the noise
}
