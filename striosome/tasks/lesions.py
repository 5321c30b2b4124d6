"""Lesions that hold for a whole run, as in `plan` and `discover`."""

from collections.abc import Sequence

import numpy as np

from striosome.errors import InputError
from striosome.io.arguments import listed
from striosome.worlds import Floats

from .sections import Intervention

Lesions = tuple[Intervention, ...]


def read_lesions(texts: str | Sequence[str]) -> Lesions:
    """Read "NAME", "NAME:LEVEL" or "NAME:LEVEL=SCALE", or a list of those."""
    for text in listed(texts):
        if not isinstance(text, str):
            raise InputError(f'A lesion is text, such as "ofc" or "ofc:1=0.5", not {text!r}.')
    return tuple(Intervention.lesion(text) for text in listed(texts))


def check_levels(lesions: Lesions, levels: range) -> None:
    for lesion in lesions:
        for level in lesion.levels or ():
            if level not in levels:
                raise InputError(
                    f"The lesion of '{lesion.target}' is at level {level}. "
                    f"Use a level from {levels[0]} to {levels[-1]}."
                )


def efficacy(lesions: Lesions, target: str, levels: int) -> Floats:
    """Return how much of `target` is left at each level.

    >>> efficacy(read_lesions(["ofc=0.5", "ofc:1", "acc"]), "ofc", 3).tolist()
    [0.5, 0.0, 0.5]
    """
    left = np.ones(levels)
    for lesion in lesions:
        if lesion.target == target:
            left[lesion.at_levels(levels)] *= lesion.scale
    return left


def at_level(lesions: Lesions, level: int) -> Lesions:
    """Return the lesions of a circuit that serves `level` alone."""
    targets = dict.fromkeys(lesion.target for lesion in lesions)
    return tuple(
        Intervention(target=target, scale=efficacy(lesions, target, level + 1)[level])
        for target in targets
    )
