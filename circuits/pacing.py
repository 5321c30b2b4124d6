"""How long a chain of populations needs to settle."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import nbdtrik

from .assembly import Assembly

FINEST_RESIDUAL = 1e-14  # of a step; below this, rounding outweighs what is left of a transient


def whole_ticks(
    circuit: Assembly, stages: int, residual: ArrayLike, slowed: float = 1
) -> np.ndarray:
    """Return the ticks after which `stages` populations in a row are within `residual` of a step.

    Each passes on the share h = dt / τ a tick, or less if `slowed`. What remains after n ticks
    is the chance of fewer than `stages` successes in n trials.
    """
    h = float(circuit.dt / circuit.tau) / slowed
    failures = nbdtrik(1 - np.clip(residual, FINEST_RESIDUAL, 0.99), stages, h)
    return (stages + np.ceil(failures)).astype(int)
