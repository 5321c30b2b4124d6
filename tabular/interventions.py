"""What a lesion of the circuit means for the algorithm."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from striosome.errors import InputError
from striosome.tasks import TEACHING, Conditions, Intervention, Tables, triggers
from striosome.worlds import Bools, Floats

GAIN = ("relay", "relay_to_dopamine")
GIVEN_GAIN = ("cortex_to_relay",)  # not a gain that OFC has learned
NEXT_VALUE = ("hold", "hold_to_relay")  # the top level's gain alone
ERROR = ("dopamine", "dopamine_to_d1", "dopamine_to_d2")
CHOICE = ("gpi", "gpi_to_thalamus")
TARGETS = (*GAIN, *GIVEN_GAIN, "look_ahead", *NEXT_VALUE, *ERROR, *CHOICE)


class Transmission(NamedTuple):
    """How much is left of each quantity, for each level."""

    gain: Floats
    given_gain: Floats
    look_ahead: Floats
    error: Floats
    choice: Floats  # of the values among which an option is chosen
    best: Floats  # of the best value, which soft control, weights and the top level may read


def check_targets(interventions: Iterable[Intervention]) -> None:
    for change in interventions:
        if change.target not in TARGETS:
            raise InputError(
                f"The tabular model has nothing like '{change.target}'. "
                f"Use one of {', '.join(TARGETS)}; the rate model has more."
            )

        pulse = change.target == "dopamine" and change.event not in (None, "choice")
        if (change.event or change.stimulation) and not (
            pulse and change.scale == 1 and change.duration <= 2 * TEACHING
        ):
            raise InputError(
                f"The tabular model has no time within a step. It can stimulate only dopamine, for "
                f"at most {2 * TEACHING} s, at a start, step, outcome or punishment. Use --model rate."
            )


def pulses(tables: Tables, conditions: Conditions) -> tuple[Bools, Floats, Floats]:
    """Return where each stimulation may fire, its chance, and what it adds to each level's error."""
    timed = conditions.timed
    where = np.array([triggers(tables, change) for change in timed], bool)
    added = [
        np.multiply(c.at_levels(tables.levels), c.stimulation * c.duration / TEACHING)
        for c in timed
    ]
    return (
        where.reshape(len(timed), *tables.available.shape),
        np.array([change.probability for change in timed], float),
        np.array(added, float).reshape(len(timed), tables.levels),
    )


def transmission(conditions: Conditions, levels: int) -> Transmission:
    check_targets(conditions.interventions)
    if not conditions.interventions:
        return Transmission(*np.ones((len(Transmission._fields), levels)))

    def left(*targets: str) -> Floats:
        return np.prod([conditions.efficacy(target, levels) for target in targets], axis=0)

    gain = left(*GAIN)
    gain[-1] *= left(*NEXT_VALUE)[-1]
    # D1 and D2 each carry half of a change in value.
    error = left("dopamine") * (left("dopamine_to_d1") + left("dopamine_to_d2")) / 2
    return Transmission(
        gain, left(*GIVEN_GAIN), left("look_ahead"), error, left(*CHOICE), left("gpi")
    )
