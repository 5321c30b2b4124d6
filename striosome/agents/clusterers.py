"""Clusters replays with either model, level after level."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from striosome.errors import InputError
from striosome.io.arguments import Progress, listed, part_of, silent, whole
from striosome.tasks import Replays
from striosome.worlds import (
    Floats,
    Hierarchy,
    Ints,
    World,
    between,
    default_counts,
    merged,
    repaired,
)
from striosome.worlds.hierarchy import renumbered

from .backends import Backend

BATCH_UP_TO = 5000  # states; above that the reference learns online
RESTARTS = 3
SPARE_CLUSTERS = 4  # for each one that is wanted, when clusters may be unequal
MOST_WEIGHTS = {"tabular": 400_000_000, "circuit": 1_000_000}
MOST_CIRCUIT_STATES = 5000


@dataclass(frozen=True)
class Clustering:
    """Each state's cluster, before any repair, and the weights, shape (feature, cluster)."""

    labels: Ints
    weights: Floats


def replay_count(clusters: int) -> int:
    """Return how many replays the online rule hears: 2000 a cluster, or 500 for very many."""
    return max(500 * clusters, min(2000 * clusters, 64_000))


def replay_length(nodes: int, clusters: int, level: int) -> int:
    """Return a length at which a replay covers much of one cluster, and little of the next."""
    size = nodes / clusters
    return int(np.clip(1.6 * size, 10, 400) if level == 1 else np.clip(size, 4, 400))


def cluster(
    replays: Replays,
    clusters: int,
    seeds: Sequence[int],
    backend: Backend,
    progress: Progress = silent,
) -> list[Clustering]:
    """Cluster once for each seed. A circuit keeps the best of three runs, by its own Σb."""
    if backend.models is not None:
        from striosome.circuits import ClusteringAgents

        runs = [RESTARTS * seed + n for seed in seeds for n in range(RESTARTS)]
        agents = ClusteringAgents(
            replays,
            clusters,
            500 * clusters if backend.spiking else replay_count(clusters),
            runs,
            backend.models,
            **backend.options,
        )
        agents.train(progress)
        if not np.isfinite(agents.b).all():
            raise InputError(
                f"{backend.models.paths['clustering']}: the weights did not stay finite."
            )
        best = agents.b.sum(axis=1).reshape(-1, RESTARTS).argmax(axis=1)
        chosen = best + RESTARTS * np.arange(len(seeds))
        return [Clustering(agents.labels(run), agents.weights[run]) for run in chosen]

    from striosome.tabular import clustering

    found = []
    for rng in map(np.random.default_rng, seeds):
        if replays.states > BATCH_UP_TO:
            weights: np.ndarray = clustering.hebbian(
                replays, clusters, replay_count(clusters), rng
            )[0]
        else:
            count = max(min(2000 * clusters, 16_000), 200 * clusters)
            weights = clustering.k_lines(
                clustering.traces(replays, replays.sample(count, rng)), clusters, rng
            )
        found.append(Clustering(clustering.assignment(replays, weights), weights))
    return found


def checked_counts(world: World, clusters: object, backend: Backend, spare: int = 1) -> list[int]:
    """Return the clusters of each level, after refusing what cannot be done."""
    counts = (
        default_counts(len(world))
        if clusters is None
        else [whole("clusters", n, 1) for n in listed(clusters)]
    )
    for level, (below, count) in enumerate(zip([len(world), *counts], counts, strict=False), 1):
        if count > below or (count == below and level > 1):
            what = (
                f"{world.name} has {below} states" if level == 1 else f"the level below has {below}"
            )
            raise InputError(f"Level {level} cannot have {count} clusters: {what}. Ask for fewer.")
    weights, circuit = len(world) * counts[0] * spare if counts else 0, backend.models is not None
    limit = MOST_WEIGHTS["circuit" if circuit else "tabular"]
    if weights > limit or (circuit and len(world) > MOST_CIRCUIT_STATES):
        gigabytes = weights * (200 if circuit else 4) / 1e9
        size = f"{weights:,} weights for its {len(world):,} states, about {gigabytes:.1f} GB"
        if circuit:
            raise InputError(
                f"{world.name} needs {size}. A circuit is limited to {MOST_CIRCUIT_STATES:,} states "
                f"and {limit:,} weights. Use --model tabular."
            )
        raise InputError(
            f"{world.name} needs {size}; the limit is {limit:,} weights. Ask for fewer --clusters."
        )
    return counts


def find_hierarchy(
    world: World,
    counts: Sequence[int],
    seed: int,
    backend: Backend,
    replays: Replays | None = None,
    *,
    unequal: bool = False,
    progress: Progress = silent,
) -> Hierarchy:
    """Cluster `replays`, by default random walks, and then walks among those clusters, and so on.

    Clusters are repaired to be connected, by moves in either direction, unless cues may have
    joined distant places.
    """
    hierarchy = Hierarchy(world)
    for level, wanted in enumerate(counts, 1):
        graph = hierarchy.graphs[-1]
        nodes = graph.shape[0]
        count = min(wanted * (SPARE_CLUSTERS if unequal else 1), nodes)
        if level == 1 and replays is not None:
            own = replace(replays, length=replays.length or replay_length(nodes, count, level))
        else:
            travelled = (
                graph if replays is None else between(_traffic(replays), hierarchy.labels[-1])
            )
            own = Replays(travelled, replay_length(nodes, count, level))
        labels = np.arange(nodes)
        if count < nodes:
            labels = cluster(
                own, count, [seed], backend, part_of(progress, level - 1, len(counts))
            )[0].labels
        labels = repaired(graph + graph.T, labels) if own.cues is None else renumbered(labels)
        hierarchy = Hierarchy(
            world, (*hierarchy.parents, merged(graph, labels, wanted) if unequal else labels)
        )
    return hierarchy


def _traffic(replays: Replays) -> sparse.csr_array:
    """Return how often each move is replayed, up to a factor."""
    if replays.paths is None:
        return replays.graph
    source, target = np.hstack([[path[:-1], path[1:]] for path in replays.paths])
    return sparse.csr_array((np.ones(len(source)), (source, target)), shape=replays.graph.shape)
