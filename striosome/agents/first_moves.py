"""Predicts route choice: the planner's first move, averaged over the hierarchies one may hold."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from striosome.tasks import Planning, Trip
from striosome.worlds import Floats, Hierarchy

from .backends import Backend
from .planners import TripBatch, learn_map, travel

PROBE_TRIPS = 48  # on each hierarchy


def first_moves(
    hierarchies: Sequence[Hierarchy],
    probes: Sequence[Trip],
    noise: float,
    seed: int,
    backend: Backend,
) -> Floats:
    """Return how often the planner starts each probe by moving to each state, shape (probe, state).

    The hierarchies are samples, and count alike. One that recurs is planned on only once.
    """
    distinct = {hierarchy.labels.tobytes(): hierarchy for hierarchy in hierarchies}
    counts = Counter(hierarchy.labels.tobytes() for hierarchy in hierarchies)
    trips = [replace(trip, limit=1) for trip in probes for _ in range(PROBE_TRIPS)]
    probe_of_trip = np.arange(len(trips)) // PROBE_TRIPS
    made = np.zeros((len(probes), len(hierarchies[0].world)))
    for number, (labels, hierarchy) in enumerate(distinct.items()):
        known = learn_map(hierarchy.connected(), Planning().gamma, seed, backend)
        first_seed = (seed + number) * len(trips)
        seeds = range(first_seed, first_seed + len(trips))
        batch = TripBatch(known, Planning(), trips, [noise] * len(trips), seeds, backend)
        reached = np.array([journey.route[-1] for journey in travel(batch).journeys])
        np.add.at(made, (probe_of_trip, reached), counts[labels])
    return made / (PROBE_TRIPS * len(hierarchies))
