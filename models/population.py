"""What every population shares: how a drive becomes a rate, and how a rate travels."""

from brian2 import Hz, ms

CONVENTIONS = 2

RATE = """
dr/dt = (clip(drive, 0*Hz, inf*Hz) - r) / tau : Hz
"""

# A rate without drive would take a thousand ticks to decay to exactly zero. In a large population
# one that is fainter than matters follows its drive at once. So it falls silent, and the engine
# can pass over it. HASTENED takes the place of CHANGE, the right side of RATE.
HASTENED = """
CHANGE * (1 + (tau/dt - 1) * int(r != 0*Hz and abs(r) < faintest) * clip(1 - drive/faintest, 0, 1))
"""

# Added to the populations that are declared "linear": they must stay so while a level learns.
WATCH = """
doverload/dt = teach * clip(-drive, 0*Hz, inf*Hz) : 1  # spikes that could not be withheld
teach : 1 (linked)
"""

# A target is adapted to its source's baseline, so a projection carries the change from it.
PROJECTION = """
input_post = r_pre - source_baseline : Hz (summed)
"""

PARAMETERS = {
    "tau": 10 * ms,  # chosen: a usual membrane time constant
    "dt": 5 * ms,  # chosen: the longest step; at dt = tau a population is a shift register
    "many_units": 64,  # chosen: a population of this size or more is large
    "faintest": 1e-9 * Hz,  # chosen: far below any difference that a circuit resolves
    "shortfall": 0 * Hz,  # chosen: the mean shortfall of drive above which an agent has a fault
}
