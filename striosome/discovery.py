"""`discover`: find a world's hierarchy by clustering replays."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .errors import InputError
from .options import Model, PathLike, Progress, SimulatorName, backends, only, silent, whole
from .replay_clustering import SPARE_CLUSTERS, checked_counts, find_hierarchy
from .results import Result, problem_lines
from .tasks import Floats, Hierarchy, Replays, World, WorldLike, load_world
from .tasks.cue_files import read_cues
from .tasks.path_files import read_paths
from .tasks.replay import toward

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class Discovery(Result):
    """`clusters` has each state's cluster at each level; `problems`, the paths' dirty rows."""

    COMMAND = "discover"
    TABLES = ("clusters", "problems")

    hierarchy: Hierarchy
    clusters: pd.DataFrame
    problems: pd.DataFrame

    def summary(self) -> pd.DataFrame:
        sizes = [np.bincount(labels) for labels in self.hierarchy.labels[1:]]
        rows = [(level, len(own), own.min(), own.max()) for level, own in enumerate(sizes, 1)]
        return pd.DataFrame(rows, columns=["level", "clusters", "fewest_states", "most_states"])

    def notes(self) -> list[str]:
        found = self.summary().clusters.tolist()
        differs = (
            f"Asked for {self.settings['clusters']} clusters, and found {found}: a cluster must be "
        )
        reason = "connected, and must win some state."
        return problem_lines(self.problems) + [differs + reason] * (
            found != self.settings["clusters"]
        )

    def plot(self) -> "Figure":
        from .figures.planning import draw_hierarchy

        return draw_hierarchy(self.hierarchy)


def discover(
    world: WorldLike,
    *,
    clusters: int | Sequence[int] | None = None,
    paths: PathLike | None = None,
    columns: Mapping[str, str] | None = None,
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
    if columns and paths is None:
        raise InputError("columns names the columns of a file of paths. Give that file too.")
    recorded = None if paths is None else read_paths(Path(paths), world, columns)
    goals = [world.index(state, "reward") for state in rewards]
    replays = Replays(
        graph=toward(world, goals) if goals else world.moves,
        length=0
        if replay_length is None
        else min(whole("replay_length", replay_length, 2), 10_000),
        paths=recorded.paths if recorded else None,
        cues=_cues(cues, world),
    )
    hierarchy = find_hierarchy(
        world, counts, whole("seed", seed), backend, replays, unequal=unequal, progress=progress
    )
    levels = {f"level_{n}": hierarchy.labels[n] for n in range(1, hierarchy.levels)}
    return Discovery(
        settings={
            "world": world.name, "clusters": counts, "paths": paths, "columns": columns,
            "rewards": list(rewards), "cues": cues, "replay_length": replay_length,
            "unequal": unequal, "model": model, "seed": seed, "simulator": simulator, "set": set,
        },
        equations=backend.digest,
        hierarchy=hierarchy,
        clusters=pd.DataFrame({"state": world.states, **levels}),
        problems=pd.DataFrame(recorded.problems if recorded else [], columns=["line", "problem"]),
    )  # fmt: skip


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
