"""How long a chain of populations needs to settle."""

import math

from .assembly import Assembly


def whole_ticks(circuit: Assembly, stages: int, residual: float) -> int:
    """Return the ticks after which `stages` populations in a row are within `residual` of a step.

    Each passes on the share h = dt / τ a tick, so what remains after n ticks is the chance of
    fewer than `stages` successes in n trials.
    """
    h = float(circuit.dt / circuit.tau)
    ticks = stages
    while sum(math.comb(ticks, k) * h**k * (1 - h) ** (ticks - k) for k in range(stages)) > max(
        residual, 1e-15
    ):
        ticks += 1
    return ticks
