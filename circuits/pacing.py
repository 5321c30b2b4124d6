"""How long a chain of populations needs to settle, and which chains the wiring has."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import nbdtrik

from .anatomy import Anatomy
from .assembly import Assembly
from .pools import pool_lag

FINEST_RESIDUAL = 1e-14  # of a step; below this, rounding outweighs what is left of a transient


def whole_ticks(
    circuit: Assembly, stages: int, residual: ArrayLike, slowed: float = 1
) -> np.ndarray:
    """Return the ticks after which `stages` populations in a row are within `residual` of a step.

    Each passes on the share h = dt / τ a tick, or less if `slowed`. What remains after n ticks
    is the chance of fewer than `stages` successes in n trials.
    """
    h = float(circuit.dt / (circuit.tau + pool_lag(circuit.models))) / slowed
    failures = nbdtrik(1 - np.clip(residual, FINEST_RESIDUAL, 0.99), stages, h)
    return (stages + np.ceil(failures)).astype(int)


@dataclass(frozen=True)
class Chain:
    """What a change must pass through: ordinary populations in a row, and slow ones."""

    stages: int
    slow: tuple[float, ...]  # each one's time constant, as a multiple of τ

    def longer(self, stages: int) -> Chain:
        return replace(self, stages=self.stages + stages)

    def ticks(self, circuit: Assembly, residual: ArrayLike) -> np.ndarray:
        """Return the wait for the ordinary stages, and then for each slow one in turn."""
        ticks = whole_ticks(circuit, max(self.stages, 1), residual)
        for slowed in self.slow:
            ticks = ticks + whole_ticks(circuit, 1, residual, slowed)
        return ticks


def chain_to(circuit: Assembly, anatomy: Anatomy, ends: Iterable[str]) -> Chain:
    """Return the longest chain of declared projections that finishes with one of `ends`.

    A population that waits for a phase passes nothing on meanwhile, so it can only start a chain.
    A loop is gone round twice.
    """
    sources = {
        name: set() if population.waits_for else population.inputs.keys() & anatomy.keys()
        for name, population in anatomy.items()
    }
    upstream = {name: _reached(sources, sources[name]) for name in anatomy}
    slow = {
        name: float(population.time_constant / circuit.tau)
        for name, population in anatomy.items()
        if population.time_constant is not None and not population.waits_for
    }

    def loop_of(name: str) -> set[str]:
        return {other for other in upstream[name] if name in upstream[other]}

    def rounds(name: str) -> int:
        return 2 if loop_of(name) else 1

    depth: dict[str, int] = {}
    for name in sorted(anatomy, key=lambda name: len(upstream[name] | {name})):
        members = loop_of(name) | {name}
        before = max((depth[other] for other in upstream[name] - members), default=0)
        depth[name] = before + rounds(name) * len(members - slow.keys())

    passed = _reached(sources, set(ends))
    slowed = [slow[name] for name in sorted(passed & slow.keys()) for _ in range(rounds(name))]
    return Chain(max((depth[name] for name in passed), default=0), tuple(slowed))


def _reached(sources: dict[str, set[str]], first: set[str]) -> set[str]:
    """Return the populations `first`, and all that feed them by any path."""
    reached = set(first)
    while further := {source for name in reached for source in sources[name]} - reached:
        reached |= further
    return reached


def phase_ticks(
    circuit: Assembly, anatomy: Anatomy, phase: str, residual: ArrayLike, lead: int = 0
) -> np.ndarray:
    """Return the ticks in which the inputs of all that wait for `phase` settle within `residual`.

    `lead` counts the stages that come before the declared ones. A waiting population with a
    time constant of its own follows its input during the phase, which must last for that too.
    """
    waiting = [population for population in anatomy.values() if population.waits_for == phase]
    ends = {source for population in waiting for source in population.inputs if source in anatomy}
    chain = chain_to(circuit, anatomy, ends).longer(lead)
    ticks = chain.ticks(circuit, residual)
    for population in waiting:
        if population.time_constant is None:
            continue
        slowed = float(population.time_constant / circuit.tau)
        ticks = np.maximum(ticks, whole_ticks(circuit, chain.stages + 1, residual))
        if slowed > 1:  # the slowest stage decides, and the others only delay it
            delay = whole_ticks(circuit, max(chain.stages, 1), 0.5)
            ticks = np.maximum(ticks, delay + whole_ticks(circuit, 1, residual, slowed))
    return ticks
