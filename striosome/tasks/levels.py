"""How each level sees the world: options of fixed length in a corridor, or clusters."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from striosome.worlds import Bools, Floats, Ints, between

CENTRAL_SOURCES = 50  # of a large cluster's children, from which distances are measured


@dataclass(frozen=True)
class Levels:
    """Each array but `spans` has shape (level, state)."""

    anchor: Ints  # the state that stands for the level's node
    decides: Bools
    teaches: Bools
    spans: Floats  # the length of each level's move, in primitive steps


def corridor_levels(size: int, start: int, option_steps: tuple[int, ...]) -> Levels:
    """Return anchors every `option_steps` from the start. A state's node lies toward the start."""
    spans, offset = np.array(option_steps)[:, None], np.arange(size) - start
    anchor = start + np.sign(offset) * (np.abs(offset) // spans * spans)
    at_anchor = offset % spans == 0
    return Levels(anchor, at_anchor, at_anchor, spans.ravel().astype(float))


def maze_levels(
    moves: sparse.csr_array, start: int, labels: Ints, kinds: Ints, farthest: float
) -> Levels:
    """Return the states, the clusters in `labels` and, above any clusters, a level of one node.

    That level's one move runs from the start to an outcome, at most `farthest` steps away, so the
    drug's bias counts once however many clusters lie on the way. Levels above 0 decide at the
    start only, and the start's own node is taught there only. Deciding at each border, or
    teaching on each step up to one, would make choices depend on where the borders fall.
    """
    anchor = cluster_anchors(moves, start, labels, kinds)
    # A cluster is about as wide as the root of its area. The gains do not depend on this.
    spans = np.sqrt(labels.shape[1] / (labels.max(axis=1) + 1))
    if len(labels) > 1:
        anchor = np.vstack([anchor, np.full(labels.shape[1], start)])
        spans = np.append(spans, farthest)
    return anchored_levels(anchor, start, spans)


def anchored_levels(anchor: Ints, start: int, spans: Floats | None = None) -> Levels:
    """Return a maze's levels, given the anchor of each (level, state)."""
    at_start = np.arange(anchor.shape[1]) == start
    decides = np.tile(at_start, (len(anchor), 1))
    decides[0] = True
    teaches = at_start | (anchor != start)
    return Levels(anchor, decides, teaches, np.ones(len(anchor)) if spans is None else spans)


def cluster_anchors(moves: sparse.csr_array, start: int, labels: Ints, kinds: Ints) -> Ints:
    """Return the anchor of each (level, state): the start, or else the most central child's.

    States of different `kinds`, such as those that reach different outcomes, share no node.
    """
    anchors = [np.arange(labels.shape[1])]
    for clusters in labels[1:]:
        children, child = np.unique(anchors[-1], return_inverse=True)
        graph = between(moves + moves.T, child)
        nodes = clusters * (kinds.max() + 1) + kinds
        parent = np.unique(nodes[children], return_inverse=True)[1]
        chosen = np.empty(parent.max() + 1, int)
        for node in range(len(chosen)):
            members = np.flatnonzero(parent == node)
            sources = np.arange(0, len(members), -(-len(members) // CENTRAL_SOURCES))
            steps = csgraph.dijkstra(graph[members][:, members], indices=sources, unweighted=True)
            chosen[node] = children[members[np.minimum(steps, len(members)).sum(axis=0).argmin()]]
        chosen[parent[child[start]]] = start
        anchors.append(chosen[parent[child]])
    return np.array(anchors)
