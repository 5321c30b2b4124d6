"""A thalamus that fires at about 12 Hz, with a soft threshold that keeps its options' order."""

from brian2 import Hz

CONVENTIONS = 2
AMENDS = True

NEURON = """
net = background + signal : Hz
drive = offered * on_offer * (net + sqrt(net**2 + 4 * softness**2)) / 2 : Hz
"""

PARAMETERS = {
    "background": 12 * Hz,  # chosen
    "softness": 4 * Hz,  # chosen
}
