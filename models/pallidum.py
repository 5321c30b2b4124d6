"""Globus pallidus. D2 inhibits GPe, and D1 and GPe inhibit GPi, which so falls with value."""

from brian2 import Hz

CONVENTIONS = 2

GPE = """
drive = gpe_baseline - d2 : Hz
d2 : Hz
"""

GPI = """
drive = gpi_baseline - d1 - gpe : Hz
d1 : Hz
gpe : Hz
"""

POPULATIONS = {
    "gpe": {
        "equations": "GPE",
        "units": "each option",
        "baseline": "gpe_baseline",
        "inputs": {"d2": "by channel"},
        "linear": True,
    },
    "gpi": {
        "equations": "GPI",
        "units": "each option",
        "baseline": "gpi_baseline",
        "inputs": {"d1": "by channel", "gpe": "by channel"},
        "linear": True,
    },
}

PARAMETERS = {
    "gpe_baseline": 60 * Hz,  # chosen: above any D2 rate
    "gpi_baseline": 70 * Hz,  # chosen: above any value
}
