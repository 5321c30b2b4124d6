"""Sends the planner's circuit on trips, one agent for each."""

from collections.abc import Callable, Sequence

import brian2
import numpy as np
from scipy import sparse

from striosome.engine import Simulator
from striosome.errors import InputError
from striosome.model_files import Models
from striosome.tasks import USUAL_BETA, Journey, Planning, Trip
from striosome.worlds import Floats, Hierarchy

from .assembly import FOREVER, Assembly, single_signals
from .pacing import whole_ticks
from .planner import wire
from .units import Units

SLOWEST_DECAY = 0.01  # of OFC's error in one τ that is waited for, however near γ is to 1


def checked_beta(models: Models, settings: Planning, noise: float) -> float:
    """Return β, after refusing what pools of spiking cells cannot carry."""
    if not models.spiking:
        return settings.beta or USUAL_BETA
    beta, largest = settings.beta or models["spiking.usual_beta"], models["spiking.largest_beta"]
    if beta > largest:
        raise InputError(
            f"A spiking ACC carries β up to {largest:g}, not {beta:g}. Use --model rate."
        )
    # A column adds up a value for each slot, and each is lifted by seven times the noise.
    loudest = (
        float(1 / (models["population.dt"] * models["acc.full_rate"])) / settings.horizon - 1
    ) / 7
    if noise > loudest + 1e-9:
        raise InputError(
            f"With {settings.horizon} slots a spiking ACC carries noise up to {max(loudest, 0):.2g}, "
            "or its cells would have to fire more than once a step. Use --model rate."
        )
    return beta


class PlannerAgents:
    """One circuit for each trip, side by side. `weights` has each level's W."""

    def __init__(
        self,
        hierarchy: Hierarchy,
        weights: Sequence[sparse.csr_array],
        settings: Planning,
        trips: Sequence[Trip],
        noise: Sequence[float],
        seeds: Sequence[int],
        models: Models,
        *,
        simulator: Simulator = "fused",
        threads: int | None = None,
        extend: Callable[[Assembly], None] = lambda circuit: None,
    ) -> None:
        self.units, self.trips, self.models = Units.of(hierarchy), trips, models
        beta = checked_beta(models, settings, max(noise))
        self.circuit = circuit = Assembly(models)
        on_moves = sparse.block_diag(weights, format="csr")[self.units.source, self.units.target]
        wire(circuit, self.units, np.ravel(on_moves), settings.horizon)
        extend(circuit)
        self.ensemble = ensemble = circuit.ensemble(seeds, simulator, threads)
        ensemble["ofc.noise"], ensemble["acc.beta"] = noise, beta
        ensemble["world.state"] = [trip.start for trip in trips]
        ensemble["world.goal"] = [t.goal if t.first_goal is None else t.first_goal for t in trips]
        ensemble["world.final_goal"] = [trip.goal for trip in trips]
        ensemble["world.switch_after"] = [trip.switch_after for trip in trips]
        ensemble["world.limit"] = [trip.limit for trip in trips]

        # Values need to settle no further than the noise with which they are read.
        errors = np.clip(noise, models["navigation.precision"], 0.01)
        decay = max(1 - settings.gamma, SLOWEST_DECAY) / float(circuit.tau)
        ensemble["world.value_time"] = -np.log(errors) / decay
        ticks = whole_ticks(circuit, 2 * settings.horizon + 3, errors / 100)
        ensemble["world.path_time"] = ticks * float(circuit.dt)

    def values(self) -> list[list[Floats]]:
        """Return each agent's OFC activity at each level, as values."""
        rates = self.ensemble["ofc.r"] / float(self.models["ofc.full_rate"])
        return [np.split(own, self.units.first[1:-1]) for own in rates]

    def marginals(self) -> Floats:
        """Return ACC's marginals, shape (agent, slot, unit), from slot 1 on."""
        rates = self.ensemble["acc.m"] / float(self.models["acc.full_rate"])
        return rates.reshape(len(rates), -1, len(self.units))[:, 1:]

    def ponder(self, duration: brian2.Quantity, goal: int | None = None) -> None:
        """Work on the first decision of a trip, to a new `goal` if given, and never take it."""
        if goal is not None:
            self.ensemble["world.final_goal"], self.ensemble["world.steps"] = goal, -1
        self.ensemble["world.path_time"] = float(FOREVER)
        with single_signals():
            self.ensemble.run(duration)

    def travel(self, report: Callable[[float], None] = lambda done: None) -> list[Journey]:
        ensemble, limits = self.ensemble, np.array([trip.limit for trip in self.trips])

        def share_done() -> None:
            steps = ensemble["world.steps"][:, 0] / np.maximum(limits, 1)
            report(float(np.where(ensemble["world.done"][:, 0], 1, steps.clip(0, 1)).mean()))

        with single_signals():
            ensemble.run(FOREVER, until="world.done", report=share_done)
        rates = np.hstack([ensemble[name] for name in ("ofc.r", "acc.q", "choice.r")])
        faults = np.where(ensemble["world.stalled"][:, 0], "a decision never came", "")
        faults = np.where(np.isfinite(rates).all(axis=1), faults, "a rate is not finite")
        routes = (
            r["state"][np.diff(r["steps"], prepend=-1) > 0] for r in ensemble.recording("decisions")
        )
        return [
            Journey(route.tolist(), str(fault)) for route, fault in zip(routes, faults, strict=True)
        ]

    def travel_in_view(self) -> Journey:
        """Make the first agent's trip, pausing after each move to read OFC."""
        activity: list[list[Floats]] = []
        trip = self.trips[0]
        for steps in range(min(trip.limit, 1), trip.limit + 1):
            self.ensemble["world.limit"], self.ensemble["world.done"] = steps, False
            journey = self.travel()[0]
            activity += self.values()[:1] * (len(journey.route) > len(activity) + 1)
            if journey.fault or journey.route[-1] == trip.goal:
                break
        return Journey(journey.route, journey.fault, activity)
