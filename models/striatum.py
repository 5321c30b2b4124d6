"""Striatum: D1 and D2 units, one of each for every option of every level.

An option's value is its D1 rate less its D2 rate. Reference: `tabular.spiral`.
"""

from brian2 import Hz

CONVENTIONS = 2

# While one option is executed the others are silenced, so that only it takes the credit.
_SHARED = """
vetoed = int(action >= 0 and action != channel) * (1 - peeks * look) : 1
teaching = learning_rate * clip(r / gate, 0, 1) * dopamine : 1
cortex : Hz
dopamine : Hz
channel : integer (constant)
peeks : 1 (constant)  # under the rule of 2023, all options answer while cortex looks ahead
look : 1 (linked)
learning_rate : second (constant)
action : integer (linked)
"""

D1 = (
    """
drive = cortex + w_premotor * premotor - veto * vetoed : Hz
premotor : Hz
"""
    + _SHARED
)

D2 = (
    """
drive = cortex - veto * vetoed : Hz
"""
    + _SHARED
)

# Three factors: cortical activity, the striatal unit's own, and dopamine's change from baseline.
SYNAPSE_D1 = """
dw/dt = r_pre * teaching_post : 1 (clock-driven)
cortex_post = w * r_pre : Hz (summed)
"""

SYNAPSE_D2 = """
dw/dt = -r_pre * teaching_post : 1 (clock-driven)
cortex_post = w * r_pre : Hz (summed)
"""

POPULATIONS = {
    "d1": {
        "equations": "D1",
        "units": "each option",
        "inputs": {
            "cortex": {
                "pattern": "by channel",
                "synapse": "SYNAPSE_D1",
                "initial": {"w": "naive_rate / active_rate"},
            },
            "premotor": "by channel",
            "dopamine": "by level",
        },
    },
    "d2": {
        "equations": "D2",
        "units": "each option",
        "inputs": {
            "cortex": {
                "pattern": "by channel",
                "synapse": "SYNAPSE_D2",
                "initial": {"w": "naive_rate / active_rate"},
            },
            "dopamine": "by level",
        },
    },
}

PARAMETERS = {
    "naive_rate": 20 * Hz,  # chosen: the response before learning
    "value_range": 20 * Hz,  # chosen: rewards are scaled so that all values span no more
    "gate": 5 * Hz,  # chosen: any unit that is not vetoed fires faster, and so learns in full
    "veto": 200 * Hz,  # chosen: far above any drive
    "w_premotor": 0.1,  # chosen: the return path, which closes the loop and helps the leader
}
