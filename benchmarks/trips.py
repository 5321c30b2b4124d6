"""Trips on a map that is learned once, which the benchmarks of planning share."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from striosome.tabular.planner import Control

from striosome.agents.backends import Backend
from striosome.agents.clusterers import find_hierarchy
from striosome.agents.planners import Map, TripBatch, learn_map, travel
from striosome.tabular import Planner
from striosome.tasks import Journey, Planning, Trip, make_trips, random_pairs
from striosome.worlds import World

BUDGET = 3


def discovered_map(world: World, counts: Sequence[int], seed: int, backend: Backend) -> Map:
    return learn_map(find_hierarchy(world, counts, seed, backend), Planning().gamma, seed, backend)


def trips_between(
    world: World, count: int, distances: tuple[float, float], seed: int
) -> list[Trip]:
    return make_trips(
        world, random_pairs(world, count, np.random.default_rng(seed), distances), BUDGET
    )


def outcomes(trips: Sequence[Trip], journeys: Sequence[Journey], **labels: object) -> pd.DataFrame:
    """Return a row for each trip. One with a fault counts as not having arrived."""
    table = pd.DataFrame(labels | {"shortest": [trip.shortest for trip in trips]})
    table["reached"] = [
        int(j.route[-1] == trip.goal) for trip, j in zip(trips, journeys, strict=True)
    ]
    table["stretch"] = ([len(j.route) - 1 for j in journeys] / table.shortest).where(
        table.reached == 1
    )
    return table


def go(
    known: Map, trips: Sequence[Trip], noise: float, seed: int, backend: Backend
) -> list[Journey]:
    seeds = range(seed, seed + len(trips))
    return travel(
        TripBatch(known, Planning(), trips, [noise] * len(trips), seeds, backend)
    ).journeys


def go_with_control(
    known: Map,
    trips: Sequence[Trip],
    noise: float,
    seed: int,
    control: Control,
    gamma: float = Planning().gamma,
) -> list[Journey]:
    planner = Planner(known.hierarchy, known.weights, Planning(gamma), control)
    return [planner.travel(trip, noise, seed + n) for n, trip in enumerate(trips)]
