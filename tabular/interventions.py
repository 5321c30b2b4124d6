"""What a lesion of the circuit means for the algorithm."""

from typing import NamedTuple

import numpy as np

from striosome.errors import InputError
from striosome.tasks import Conditions, Floats

GAIN = ("relay", "relay_to_dopamine", "cortex_to_relay")
NEXT_VALUE = ("look_ahead", "hold", "hold_to_relay")  # the top level's gain alone
ERROR = ("dopamine", "dopamine_to_d1", "dopamine_to_d2")
CHOICE = ("gpi", "gpi_to_thalamus")
TARGETS = (*GAIN, *NEXT_VALUE, *ERROR, *CHOICE)


class Transmission(NamedTuple):
    """For each level, how much is left of the gain, of the error, and of values in choice."""

    gain: Floats
    error: Floats
    choice: Floats


def transmission(conditions: Conditions, levels: int) -> Transmission:
    for change in conditions.interventions:
        if change.target not in TARGETS:
            raise InputError(
                f"The tabular model has nothing like '{change.target}'. "
                f"Use one of {', '.join(TARGETS)}; the rate model has more."
            )

    def left(*targets: str) -> Floats:
        return np.prod([conditions.efficacy(target, levels) for target in targets], axis=0)

    gain = left(*GAIN)
    gain[-1] *= left(*NEXT_VALUE)[-1]
    # D1 and D2 each carry half of a change in value.
    error = left("dopamine") * (left("dopamine_to_d1") + left("dopamine_to_d2")) / 2
    return Transmission(gain, error, left(*CHOICE))
