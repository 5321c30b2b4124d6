"""How each level sees the world: options of fixed length in a corridor, or clusters."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from .hierarchy import between
from .world import Bools, Floats, Ints

CENTRAL_SOURCES = 50  # of a large cluster's children, from which distances are measured


@dataclass(frozen=True)
class Levels:
    """`anchor` is the state that stands for each (level, state)'s node. `active` says where a
    level may decide and where it teaches. `spans` is the length of its move in primitive steps.
    """

    anchor: Ints
    active: Bools
    spans: Floats


def corridor_levels(size: int, start: int, option_steps: tuple[int, ...]) -> Levels:
    """Return anchors every `option_steps` from the start. A state's node lies toward the start."""
    spans, offset = np.array(option_steps)[:, None], np.arange(size) - start
    anchor = start + np.sign(offset) * (np.abs(offset) // spans * spans)
    return Levels(anchor, offset % spans == 0, spans.ravel().astype(float))


def cluster_levels(moves: sparse.csr_array, start: int, labels: Ints, kinds: Ints) -> Levels:
    """Return the levels of the clusters in `labels`, shape (level, state).

    A cluster's anchor is the start if it holds the start, and else its most central child's.
    States of different `kinds`, such as those that reach different outcomes, share no node.
    """
    anchors = [np.arange(labels.shape[1])]
    for own in labels[1:]:
        children, child = np.unique(anchors[-1], return_inverse=True)
        graph = between(moves + moves.T, child)
        parent = np.unique((own * (kinds.max() + 1) + kinds)[children], return_inverse=True)[1]
        chosen = np.empty(parent.max() + 1, int)
        for node in range(len(chosen)):
            members = np.flatnonzero(parent == node)
            sources = np.arange(0, len(members), -(-len(members) // CENTRAL_SOURCES))
            steps = csgraph.dijkstra(graph[members][:, members], indices=sources, unweighted=True)
            chosen[node] = children[members[np.minimum(steps, len(members)).sum(axis=0).argmin()]]
        chosen[parent[child[start]]] = start
        anchors.append(chosen[parent[child]])
    # A node is about as wide as the root of its area. The gains do not depend on this.
    spans = np.sqrt(labels.shape[1] / (labels.max(axis=1) + 1))
    return Levels(np.array(anchors), np.ones(labels.shape, bool), spans)
