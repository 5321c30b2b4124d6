"""Sends a batch of trips through one planner, with either model: the unit of work of `plan`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from striosome.io.archives import Arrays, padded
from striosome.io.arguments import Progress, silent
from striosome.tasks import Journey, Planning, Trip
from striosome.worlds import Hierarchy

from .backends import Backend


@dataclass(frozen=True)
class Map:
    """A hierarchy with the successor weights of each level."""

    hierarchy: Hierarchy
    weights: Sequence[sparse.csr_array]

    @property
    def flat(self) -> "Map":
        return Map(Hierarchy(self.hierarchy.world), self.weights[:1])

    def blocked(self, doors: Sequence[tuple[int, int]]) -> "Map | None":
        """Drop the weights of blocked moves, at every level. None if a cluster falls apart."""
        edited = self.hierarchy.without(doors)
        if (edited.labels != self.hierarchy.labels).any():
            return None
        pairs = zip(self.weights, edited.graphs, strict=True)
        return Map(edited, [weights.multiply(graph > 0).tocsr() for weights, graph in pairs])


def learn_map(
    hierarchy: Hierarchy,
    gamma: float,
    seed: int,
    backend: Backend,
    doors: Sequence[tuple[int, int]] = (),
) -> Map:
    """Return the weights: learned by the circuit on a random walk, or the reference's exact ones.

    `doors` are blocked afterwards. Only if that splits a cluster is anything learned again.
    """
    if backend.models is None:
        from striosome.tabular import successor

        known = Map(hierarchy, successor.hierarchy_weights(hierarchy, gamma))
    else:
        from striosome.circuits import explore

        known = Map(
            hierarchy, explore(hierarchy, gamma, [seed], backend.models, **backend.options)[0]
        )
    if not doors:
        return known
    return known.blocked(doors) or learn_map(hierarchy.without(doors), gamma, seed, backend)


@dataclass(frozen=True)
class Outing:
    """Trips on one map, each with its own noise and seed."""

    map: Map
    settings: Planning
    trips: Sequence[Trip]
    noise: Sequence[float]
    seeds: Sequence[int]
    backend: Backend


def travel_chunk(outing: Outing, progress: Progress) -> Arrays:
    """Return the routes, filled up with −1, and the faults."""
    journeys = travel(outing, progress)
    routes = padded([np.array(journey.route, np.int32) for journey in journeys], -1)
    return {"routes": routes, "faults": np.array([journey.fault for journey in journeys])}


def travel(outing: Outing, progress: Progress = silent, *, record: bool = False) -> list[Journey]:
    """Return each trip's journey. With `record`, only the first's, with its OFC activity."""
    known, backend = outing.map, outing.backend
    if backend.models is None:
        from striosome.tabular import Planner

        planner, journeys = Planner(known.hierarchy, known.weights, outing.settings), []
        for trip, noise, seed in zip(outing.trips, outing.noise, outing.seeds, strict=True):
            journeys.append(planner.travel(trip, noise, seed, record=record))
            progress(len(journeys) / len(outing.trips))
        return journeys

    from striosome.circuits import PlannerAgents

    agents = PlannerAgents(
        known.hierarchy, known.weights, outing.settings, outing.trips, outing.noise, outing.seeds,
        backend.models, **backend.options,
    )  # fmt: skip
    return [agents.travel_in_view()] if record else agents.travel(progress)
