"""Pulses keep their share of the phase in which they start."""

CONVENTIONS = 2
AMENDS = True

PARAMETERS = {
    "slower_choice": 3.0,  # measured: about how much longer a decision takes than in the plain set
}
