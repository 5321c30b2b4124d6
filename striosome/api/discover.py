"""`discover`: find a world's hierarchy by clustering replays."""

import os
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from striosome.agents.backends import Backend, Model, SimulatorName, backends, only
from striosome.agents.clusterers import SPARE_CLUSTERS, checked_counts, find_hierarchy
from striosome.agents.planners import Outing, learn_map, travel
from striosome.data.cue_files import read_cues
from striosome.data.path_files import Recordings, read_paths
from striosome.errors import InputError
from striosome.io.arguments import PathLike, Progress, part_of, positive, silent, whole
from striosome.tasks import Planning, Replays, Trip, make_trips
from striosome.tasks.replay import toward
from striosome.tasks.trips import state_pairs
from striosome.worlds import Floats, Hierarchy, Ints, World, WorldLike, load_world

from .results import Result, problem_lines

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PROBE_TRIPS = 48
LEAST_VISITED = 0.5  # the share of the states that paths must visit to say how they cluster
MOST_NAMED = 10


@dataclass(frozen=True, repr=False)
class Discovery(Result):
    """`clusters` has each state's cluster at each level; `problems`, the paths' dirty rows.

    `coverage` says how much of the world each subject's paths visit, and whether that is `enough`.
    """

    COMMAND = "discover"
    TABLES = ("clusters", "first_moves", "coverage", "problems")

    hierarchies: dict[str, Hierarchy]  # by subject, or one for "all"
    clusters: pd.DataFrame
    first_moves: pd.DataFrame
    coverage: pd.DataFrame
    problems: pd.DataFrame

    @property
    def hierarchy(self) -> Hierarchy:
        """The hierarchy, or the first subject's."""
        return next(iter(self.hierarchies.values()))

    def summary(self) -> pd.DataFrame:
        if len(self.first_moves):
            too_little = self.first_moves.subject.isin(self._too_little_data())
            counted = self.first_moves if too_little.all() else self.first_moves[~too_little]
            probes = counted.groupby(["start", "goal", "first_move"], sort=False)
            return probes.share.mean().reset_index()
        rows = []
        for subject, hierarchy in self.hierarchies.items():
            for level, labels in enumerate(hierarchy.labels[1:], 1):
                sizes = np.bincount(labels)
                rows.append((subject, level, len(sizes), sizes.min(), sizes.max()))
        table = pd.DataFrame(
            rows, columns=["subject", "level", "clusters", "fewest_states", "most_states"]
        )
        if not self.settings["by_subject"]:
            return table.drop(columns="subject")
        return table.merge(self.coverage[["subject", "states_visited", "enough"]])

    def notes(self) -> list[str]:
        notes, wanted = problem_lines(self.problems), self.settings["clusters"]
        by_subject, too_little = self.settings["by_subject"], self._too_little_data()
        if too_little:
            whose = f"paths of {_named(too_little)}" if by_subject else "paths"
            notes.append(
                f"Too little data: the {whose} visit under half of the states, so those clusters "
                "mostly follow the world's moves, and not experience."
            )
            if len(self.first_moves) and len(too_little) < len(self.coverage):
                notes.append("The mean of the first moves leaves those subjects out.")
        subjects_by_count: dict[str, list[str]] = {}
        for subject, hierarchy in self.hierarchies.items():
            found = (hierarchy.labels[1:].max(axis=1) + 1).tolist()
            if found != wanted:
                subjects_by_count.setdefault(str(found), []).append(subject)
        for counts, subjects in subjects_by_count.items():
            whose = f" for {_named(subjects)}" if by_subject else ""
            notes.append(
                f"Asked for {wanted} clusters, and found {counts}{whose}: a cluster must be "
                "connected, and must win some state."
            )
        return notes

    def _too_little_data(self) -> list[str]:
        return [str(row.subject) for row in self.coverage.itertuples() if not row.enough]

    def plot(self) -> "Figure":
        from striosome.figures.planning import draw_hierarchies

        return draw_hierarchies(self.hierarchies)


def discover(
    world: WorldLike,
    *,
    clusters: int | Sequence[int] | None = None,
    paths: PathLike | None = None,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, str] | None = None,
    by_subject: bool = False,
    probe: Sequence[Sequence[object]] = (),
    noise: float = 0.01,
    rewards: Sequence[object] = (),
    cues: PathLike | ArrayLike | None = None,
    replay_length: int | None = None,
    unequal: bool = False,
    model: Model = "rate",
    seed: int = 0,
    simulator: SimulatorName = "fused",
    set: Mapping[str, Any] | None = None,
    models: PathLike | None = None,
    threads: int | None = None,
    progress: Progress = silent,
) -> Discovery:
    """Find `clusters` at each level of a built-in world, a file's, or a NetworkX graph.

    Replays are random walks, walks drawn toward the states in `rewards`, or pieces of the
    recorded `paths`. `cues` is a file, or an array of shape (state, cue). With `unequal`,
    four times the clusters are found, and merged until only doors divide them.
    With `by_subject`, each subject's own paths give a hierarchy. For each (start, goal) in
    `probe`, the planner's first move under `noise` is the route choice that a hierarchy predicts.

    >>> discover("schapiro", clusters=3, model="tabular").clusters.level_1.tolist()
    [0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2]
    """
    world = load_world(world)
    backend = only(backends(model, simulator, models, set, threads), "discover")
    counts = checked_counts(world, clusters, backend, SPARE_CLUSTERS if unequal else 1)
    if not counts:
        raise InputError("clusters needs at least one level.")
    if paths is not None and len(rewards):
        raise InputError("Replays come either from paths or from walks toward rewards. Give one.")
    if (columns or where or by_subject) and paths is None:
        raise InputError(
            "columns, where and by_subject are about a file of paths. Give that file too."
        )
    recorded = None
    if paths is not None:
        recorded = read_paths(Path(paths), world, columns, where, subjects_named=by_subject)
    goals, seed = [world.index(state, "reward") for state in rewards], whole("seed", seed)
    replays = Replays(
        graph=toward(world, goals) if goals else world.moves,
        length=0
        if replay_length is None
        else min(whole("replay_length", replay_length, 2), 10_000),
        cues=_cues(cues, world),
    )
    probes = make_trips(world, state_pairs(world, probe, "probe"), 3) if len(probe) else []
    noise = positive("noise", noise, 10, zero=True)
    if any(trip.shortest == 0 for trip in probes):
        raise InputError("A probe's start and goal must differ.")
    experience = _experience(recorded, by_subject) if recorded else {}
    sources: dict[str, list[Ints] | None] = {"all": None}
    if recorded:
        sources = {subject: replayed for subject, replayed in experience.items() if replayed}

    hierarchies, tables, moves = {}, [], []
    for number, (subject, replayed) in enumerate(sources.items()):
        subject_seed = _subject_seed(seed, replayed) if by_subject and replayed else seed
        hierarchies[subject] = found = find_hierarchy(
            world,
            counts,
            subject_seed,
            backend,
            replace(replays, paths=replayed),
            unequal=unequal,
            progress=part_of(progress, number, len(sources)),
        )
        levels = {f"level_{n}": found.labels[n] for n in range(1, found.levels)}
        tables.append(
            pd.DataFrame(
                {"state": world.states, **levels} | ({"subject": subject} if by_subject else {})
            )
        )
        moves += [
            (subject, *row) for row in _first_moves(found, probes, noise, subject_seed, backend)
        ]
    return Discovery(
        settings={
            "world": world.name, "clusters": counts, "paths": paths, "columns": columns, "where": where,
            "by_subject": by_subject, "probe": probe, "noise": noise, "rewards": list(rewards),
            "cues": cues, "replay_length": replay_length, "unequal": unequal, "model": model,
            "seed": seed, "simulator": simulator, "set": set,
        },
        equations=backend.digest,
        hierarchies=hierarchies,
        clusters=pd.concat(tables, ignore_index=True),
        first_moves=pd.DataFrame(moves, columns=["subject", "start", "goal", "first_move", "share"]),
        coverage=_coverage(experience, world),
        problems=pd.DataFrame(recorded.problems if recorded else [], columns=["line", "problem"]),
    )  # fmt: skip


def _experience(recorded: Recordings, by_subject: bool) -> dict[str, list[Ints]]:
    """Return each subject's paths, or everyone's, in an order that the file's does not affect."""
    experience: dict[str, list[Ints]] = {}
    for trial in recorded.trials:
        experience.setdefault(trial.subject if by_subject else "all", []).extend(trial.pieces)
    return {subject: sorted(paths, key=np.ndarray.tolist) for subject, paths in experience.items()}


def _subject_seed(seed: int, paths: list[Ints]) -> int:
    """Return a seed that differs between subjects, and depends on neither their names nor order."""
    return seed + zlib.crc32(np.concatenate(paths).astype("<i8").tobytes()) % 100_000


def _coverage(experience: dict[str, list[Ints]], world: World) -> pd.DataFrame:
    rows = []
    for subject, paths in experience.items():
        moves = sum(len(path) - 1 for path in paths)
        visited = len(np.unique(np.concatenate(paths))) if paths else 0
        rows.append((subject, moves, visited, visited >= LEAST_VISITED * len(world)))
    return pd.DataFrame(rows, columns=["subject", "moves", "states_visited", "enough"])


def _named(subjects: Sequence[str]) -> str:
    more = f" and {len(subjects) - MOST_NAMED} more" if len(subjects) > MOST_NAMED else ""
    return ", ".join(subjects[:MOST_NAMED]) + more


def _first_moves(
    hierarchy: Hierarchy, probes: list[Trip], noise: float, seed: int, backend: Backend
) -> list[tuple[str, str, str, float]]:
    """Return how often the hierarchical planner starts each probe with each possible move."""
    if not probes:
        return []
    trips, world = (
        [replace(trip, limit=1) for trip in probes for _ in range(PROBE_TRIPS)],
        hierarchy.world,
    )
    known = learn_map(hierarchy.connected(), Planning().gamma, seed, backend)
    seeds = range(seed * len(trips), (seed + 1) * len(trips))
    journeys = travel(Outing(known, Planning(), trips, [noise] * len(trips), seeds, backend))
    firsts = np.reshape([journey.route[-1] for journey in journeys], (len(probes), PROBE_TRIPS))
    return [
        (
            world.states[trip.start],
            world.states[trip.goal],
            world.states[move],
            float(np.mean(own == move)),
        )
        for trip, own in zip(probes, firsts, strict=True)
        for move in world.neighbours(trip.start)
    ]


def _cues(cues: PathLike | ArrayLike | None, world: World) -> Floats | None:
    if cues is None:
        return None
    if isinstance(cues, str | os.PathLike):
        return read_cues(Path(cues), world)
    array = np.asarray(cues, float)
    if array.ndim != 2 or len(array) != len(world) or not np.isfinite(array).all():
        raise InputError(
            f"cues needs finite numbers, with a row for each of the {len(world)} states."
        )
    return array
