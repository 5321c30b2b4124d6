"""`plan`: send the flat and the hierarchical planner on trips."""

import itertools
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from striosome.agents.backends import Model, SimulatorName, backends, digest
from striosome.agents.clusterers import checked_counts, find_hierarchy
from striosome.agents.planners import Outing, learn_map, travel, travel_chunk
from striosome.agents.sweeps import Sweep
from striosome.errors import InputError
from striosome.io.arguments import (
    PathLike,
    Progress,
    Swept,
    combinations,
    listed,
    part_of,
    positive,
    silent,
    whole,
)
from striosome.tasks import Journey, Planning, make_trips, random_pairs
from striosome.tasks.trips import MOST_TRIPS, read_pairs, state_pairs
from striosome.worlds import Hierarchy, World, WorldLike, load_world

from .results import Result, fault_lines

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BATCH_UNITS = 100_000  # trips × states in one batch of circuits, which bounds its memory


@dataclass(frozen=True, repr=False)
class Plans(Result):
    """`trips` has a row for each trip of each planner, and `routes` the states of each row."""

    COMMAND = "plan"
    TABLES = ("trips",)

    hierarchy: Hierarchy
    swept: tuple[str, ...]
    trips: pd.DataFrame
    routes: list[list[int]]
    film: Journey | None

    def summary(self) -> pd.DataFrame:
        trips = self.trips.astype({"reached": float})
        trips["stretch"] = (trips.steps / trips.shortest).where(
            (trips.reached == 1) & (trips.shortest > 0)
        )
        cells = trips.groupby(list(dict.fromkeys([*self.swept, "noise", "planner"])), sort=False)
        return cells.agg(
            trips=("reached", "count"), reached=("reached", "mean"), stretch=("stretch", "mean")
        ).reset_index()

    def failures(self) -> list[str]:
        return fault_lines(self.trips.fault, "trips")

    def plot(self) -> "Figure":
        from striosome.figures.planning import draw_plans

        return draw_plans(self.hierarchy, self.trips, self.routes, self.swept)

    @classmethod
    def file_patterns(cls) -> list[str]:
        return [*super().file_patterns(), "trip.gif"]

    def files(self) -> dict[str, bytes]:
        from striosome.figures.planning import animation

        return super().files() | (
            {"trip.gif": animation(self.hierarchy, self.film)} if self.film else {}
        )


def plan(
    world: WorldLike,
    *,
    clusters: int | Sequence[int] | None = None,
    noise: Swept[float] = 0.01,
    pairs: PathLike | Sequence[tuple[object, object]] | None = None,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, str] | None = None,
    trips: int | None = None,
    gamma: Swept[float] = 0.95,
    budget: Swept[float] = 3,
    beta: float | None = None,
    blocked: Sequence[Sequence[object]] = (),
    animate: bool = False,
    model: Swept[Model] = "rate",
    seed: int = 0,
    simulator: SimulatorName = "fused",
    set: Mapping[str, Any] | None = None,
    models: PathLike | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
    checkpoint: PathLike | None = None,
    progress: Progress = silent,
) -> Plans:
    """Discover a hierarchy, learn its successor weights, and travel between `pairs` of states.

    Without `pairs`, `trips` random ones are drawn, 20 by default. Each value is read with
    noise of SD `noise`, where the goal's value is 1. A trip has reached its goal if it took at
    most `budget` times the shortest route. The moves in `blocked` close after learning.

    >>> plan("four-rooms", pairs=[("0,0", "10,10")], noise=0, model="tabular").trips.reached.tolist()
    [1, 1]
    """
    world, seed = load_world(world), whole("seed", seed)
    variants = backends(model, simulator, models, set, threads)
    for backend, _ in variants:
        counts = checked_counts(world, clusters, backend)
    cells = combinations({"budget": budget, "noise": noise})
    gammas = [positive("gamma", cell["gamma"], 1 - 1e-9) for cell in combinations({"gamma": gamma})]
    for cell in cells:
        positive("noise", cell["noise"], 10, zero=True)
        if positive("budget", cell["budget"], 1000) < 1:
            raise InputError("budget counts shortest routes, so it must be at least 1.")
    beta = None if beta is None else positive("beta", beta)
    doors = state_pairs(world, blocked, "blocked move")
    now = world.without(doors) if doors else world
    if (columns or where) and not isinstance(pairs, str | os.PathLike):
        raise InputError("columns and where are about a file of pairs. Give that file too.")
    ends = _ends(now, pairs, trips, seed, columns, where)
    for backend, _ in variants:
        if backend.models is not None:
            from striosome.circuits import checked_beta

            checked_beta(backend.models, Planning(beta=beta), max(listed(noise)))
    by_budget = {value: make_trips(now, ends, value) for value in listed(budget)}
    planned = [
        (trip, cell, seed + n) for cell in cells for n, trip in enumerate(by_budget[cell["budget"]])
    ]

    outings: list[tuple[Outing, dict[str, Any], Any]] = []
    shown = None
    for backend, labels in variants:
        hierarchy = find_hierarchy(
            world, counts, seed, backend, progress=part_of(progress, 0, 4)
        ).connected()
        size = (
            max(BATCH_UNITS // (len(world) * (20 if backend.spiking else 1)) // 16 * 16, 16)
            if backend.models
            else 256
        )
        for value in gammas:
            known = learn_map(hierarchy, value, seed, backend, doors)
            shown = shown or known
            for name, first in itertools.product(
                ("flat", "hierarchical"), range(0, len(planned), size)
            ):
                own, settings, seeds = zip(*planned[first : first + size], strict=True)
                outing = Outing(
                    known.flat if name == "flat" else known, Planning(gamma=value, beta=beta),
                    own, [cell["noise"] for cell in settings], seeds, backend,
                )  # fmt: skip
                outings.append((outing, {"planner": name, "gamma": value, **labels}, settings))

    rows, routes = [], []
    sweep = Sweep(scheduler, checkpoint, threads)
    done = dict(
        sweep.run(
            travel_chunk, [o for o, _, _ in outings], lambda share: progress(0.25 + 0.75 * share)
        )
    )
    for number, (outing, tags, settings) in enumerate(outings):
        found = zip(done[number]["routes"], done[number]["faults"], strict=True)
        journeys = [Journey(route[route >= 0].tolist(), str(fault)) for route, fault in found]
        routes += [journey.route for journey in journeys]
        for trip, cell, journey in zip(outing.trips, settings, journeys, strict=True):
            rows.append({
                "start": world.states[trip.start], "goal": world.states[trip.goal],
                "planner": tags["planner"], "noise": cell["noise"],
                "reached": None if journey.fault else int(journey.route[-1] == trip.goal),
                "steps": len(journey.route) - 1, "shortest": trip.shortest,
                **cell, **tags, "fault": journey.fault,
            })  # fmt: skip
    assert shown is not None
    options = {"model": model, "gamma": gamma, "budget": budget, "noise": noise, **(set or {})}
    return Plans(
        settings={
            "world": world.name, "clusters": counts, "pairs": pairs, "trips": len(ends),
            "columns": columns, "where": where,
            "blocked": blocked, "beta": beta, **options, "seed": seed, "simulator": simulator,
        },
        equations=digest(variants),
        hierarchy=shown.hierarchy,
        swept=tuple(name for name, value in options.items() if len(listed(value)) > 1),
        trips=pd.DataFrame(rows).astype({"reached": "Int64"}),
        routes=routes,
        film=_film(next(o for o, _, _ in outings if o.map is shown)) if animate else None,
    )  # fmt: skip


def _film(outing: Outing) -> Journey:
    n = int(np.argmax([trip.shortest for trip in outing.trips]))
    alone = replace(
        outing, trips=[outing.trips[n]], noise=[outing.noise[n]], seeds=[outing.seeds[n]]
    )
    return travel(alone, record=True)[0]


def _ends(
    world: World,
    pairs: PathLike | Sequence[tuple[object, object]] | None,
    count: int | None,
    seed: int,
    columns: Mapping[str, str] | None,
    where: Mapping[str, str] | None,
) -> list[tuple[int, int]]:
    if pairs is None:
        count = 20 if count is None else whole("trips", count, 1)
        if count > MOST_TRIPS:
            raise InputError(f"{count:,} trips are more than the limit of {MOST_TRIPS:,}.")
        return random_pairs(world, count, np.random.default_rng(seed))
    if count is not None:
        raise InputError("Give either pairs or a number of trips.")
    if isinstance(pairs, str | os.PathLike):
        return read_pairs(Path(pairs), world, columns or {}, where)
    if not len(pairs):
        raise InputError("pairs needs at least one (start, goal).")
    return state_pairs(world, pairs, "pair")
