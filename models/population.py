"""What every population shares: how a drive becomes a rate, and how a rate travels."""

from brian2 import Hz, ms

CONVENTIONS = 2

RATE = """
dr/dt = (clip(drive, 0*Hz, inf*Hz) - r) / tau : Hz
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
    "shortfall": 0 * Hz,  # chosen: the mean shortfall of drive above which an agent has a fault
}
