"""The cortical network that clusters replays. Reference: `tabular.clustering.hebbian`.

The poster's rule works only at a slow rate. Here the winner has the largest b·r², not the largest
r, and b changes by a factor, not by a sum. `docs/departures.md` gives the evidence.
A state's cluster is the soma that wins when that state is played alone, with learning stopped.
"""

from brian2 import Hz

CONVENTIONS = 2

# A unit's input and its homeostat change once a replay, on a clock of that period.
DENDRITE = """
response = hippocampus / sqrt(energy + 1e-30) / b : 1   # r = w·x / b
bid = b * response**2 : 1 (constant over dt)
y = clip(response, -ceiling, ceiling) * int(soma > full_rate / 2) : 1
db/dt = revival * eta * (b + 1e-12) * (y**2 - 1) / dt : 1
teaching = y / sqrt(energy + 1e-30) : 1
hippocampus : 1
soma : Hz
energy : 1 (linked)
eta : 1
"""

SYNAPSE = """
dw/dt = eta_post * (teaching_post * x_pre - w) / dt : 1 (clock-driven)
hippocampus_post = w * x_pre : 1 (summed)
"""

# Learning slows in the second half, so that the clusters can come to rest.
ANNEALING = "eta = first_eta / clusters * last_share ** clip(2 * t / duration - 1, 0, 1)"

# Each unit first takes up its bid. Then it excites itself faster than linearly while a shared
# interneuron divides all, which leaves one winner for any number of units.
SOMA = """
strength = loading * bid + (1 - loading) * (r / full_rate)**2 : 1
drive = full_rate * strength / (pool + 1e-30) : Hz
bid : 1
loading : 1
pool : 1 (linked)
"""

BID = "bid_post = bid_pre : 1 (summed)"
POOL = "pool_post = strength_pre : 1 (summed)"
LOADING = "loading = int((t + dt / 4) % period < load_time)"

# The dendrite is no population: it changes once a replay, and is wired to its own soma.
POPULATIONS = {
    "soma": {"circuit": "clustering", "equations": "SOMA", "units": "each cluster"},
}

PARAMETERS = {
    "first_eta": 0.2,  # chosen: per replay, before dividing by the number of clusters
    "last_share": 0.01,  # chosen: of the learning rate that is left at the end
    "revival": 4.0,  # derived: above 2, a silent unit's bid grows until it wins again
    "headroom": 3.0,  # chosen: the ceiling on y, in multiples of the root of the number of clusters
    "full_rate": 100 * Hz,  # chosen: the winner's
}
