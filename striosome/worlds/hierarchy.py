"""Levels of clusters over a world, and the repairs that planning needs."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from .world import Ints, World

STATES_PER_CLUSTER, CHILDREN_PER_PARENT = 25, 8


def default_counts(states: int) -> list[int]:
    """Return the clusters of each level: states / 25, then / 8 while more than 8 remain.

    >>> default_counts(3232)
    [129, 16, 2]
    """
    counts = [max(round(states / STATES_PER_CLUSTER), 2)]
    while counts[-1] > CHILDREN_PER_PARENT:
        counts.append(max(round(counts[-1] / CHILDREN_PER_PARENT), 2))
    return counts


def renumbered(labels: Ints) -> Ints:
    """Return the same partition, numbered from 0 in order of first appearance."""
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def between(graph: sparse.csr_array, labels: Ints) -> sparse.csr_array:
    """Return the summed weight of the moves from each cluster into each other one."""
    moves, size = graph.tocoo(), labels.max() + 1
    source, target = labels[moves.row], labels[moves.col]
    crossing = source != target
    ends = source[crossing].astype(np.int32), target[crossing].astype(np.int32)
    return sparse.csr_array((moves.data[crossing], ends), shape=(size, size))


def within(graph: sparse.csr_array, labels: Ints) -> sparse.csr_array:
    """Return the moves that stay inside a cluster."""
    moves = graph.tocoo()
    keep = labels[moves.row] == labels[moves.col]
    return sparse.csr_array(
        (moves.data[keep], (moves.row[keep], moves.col[keep])), shape=graph.shape
    )


def split(graph: sparse.csr_array, labels: Ints) -> Ints:
    """Make a cluster of each part whose states can all reach each other without leaving it."""
    return renumbered(csgraph.connected_components(within(graph, labels), connection="strong")[1])


def repaired(graph: sparse.csr_array, labels: Ints) -> Ints:
    """Return connected clusters, without which a planner can circle for ever.

    Each cluster keeps its largest part. Other states, and those labelled −1, join the cluster
    that they touch most. What touches none becomes a cluster of its own.
    """
    parts = split(graph, labels)
    sizes = np.bincount(parts)[parts]
    order = np.lexsort((parts, -sizes, labels))
    largest = parts[order][np.unique(labels[order], return_index=True)[1]]
    labels = np.where(np.isin(parts, largest), labels, -1)
    both_ways = graph.multiply(graph.T).tocsr()
    while len(loose := np.flatnonzero(labels < 0)):
        moves = both_ways[loose].tocoo()
        known = labels[moves.col] >= 0
        if not known.any():
            break
        votes = sparse.csr_array(
            (np.ones(known.sum()), (moves.row[known], labels[moves.col[known]]))
        )
        voters = np.flatnonzero(np.diff(votes.indptr))
        labels[loose[voters]] = votes.argmax(axis=1)[voters]
    return split(graph, labels)


def merged(graph: sparse.csr_array, labels: Ints, count: int) -> Ints:
    """Merge clusters down to `count`, always the two with the widest border for their size.

    A border grows as the root of a room's area, so a door stays narrow beside any room.
    """
    while labels.max() >= count and (borders := between(graph, labels).tocoo()).nnz:
        sizes = np.bincount(labels)
        width = borders.data / np.sqrt(np.minimum(sizes[borders.row], sizes[borders.col]))
        a, b = borders.row[width.argmax()], borders.col[width.argmax()]
        labels = renumbered(np.where(labels == a, b, labels))
    return labels


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """`parents[n]` gives each node of level n its cluster at level n + 1. Level 0 is the states."""

    world: World
    parents: tuple[Ints, ...] = ()

    @property
    def levels(self) -> int:
        return len(self.parents) + 1

    @cached_property
    def labels(self) -> Ints:
        """Each state's node at each level, shape (level, state)."""
        rows = [np.arange(len(self.world))]
        for parent in self.parents:
            rows.append(parent[rows[-1]])
        return np.array(rows)

    @cached_property
    def graphs(self) -> list[sparse.csr_array]:
        """For each level, how many of the world's moves lead from each node to each other."""
        return [between(self.world.moves, labels) for labels in self.labels]

    def connected(self) -> "Hierarchy":
        """Return this hierarchy with each disconnected cluster split into its parts."""
        result = Hierarchy(self.world)
        for labels in self.labels[1:]:
            wanted = np.empty(result.labels[-1].max() + 1, int)
            wanted[result.labels[-1]] = labels
            result = Hierarchy(self.world, (*result.parents, split(result.graphs[-1], wanted)))
        return result

    def without(self, doors: Iterable[tuple[int, int]]) -> "Hierarchy":
        """Block moves, and with them every higher move and cluster that relied on them."""
        return Hierarchy(self.world.without(doors), self.parents).connected()
