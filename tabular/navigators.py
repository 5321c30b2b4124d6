"""Agents that follow a subject's own path, and say how good each next move looks to them.

Each learns only from what came before the move. It knows the world and the goal, and finds out
about a wall when it stands beside it.
"""

import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from striosome.worlds import Bools, Floats, Hierarchy, Ints, World
from striosome.worlds.hierarchy import split

from .compiled import compiled
from .successor import exact_weights, values
from .values_ahead import STEP, Track, values_ahead

MODELS = ("random", "model-free", "model-based", "successor", "hierarchical")


@dataclass(frozen=True)
class Walk:
    """An unbroken piece of a trial, with the trial's number, its goal and its walls."""

    states: Ints
    trial: int
    goal: int
    layout: int
    walls: Bools


def neighbour_table(world: World) -> Ints:
    """Return each state's neighbours, filled up with −1, shape (state, way)."""
    source, target = world.moves.nonzero()
    table = np.full((len(world), np.diff(world.moves.indptr).max()), -1)
    table[source, np.arange(len(source)) - world.moves.indptr[source]] = target
    return table


def preferences(model: str, hierarchy: Hierarchy, walks: Sequence[Walk]) -> Iterator[Floats]:
    """Yield, for each setting of the model, its value of each way at each move, shape (move, way).

    Values are logarithmic, so that one temperature serves both near the goal and far from it.
    The first setting has no training before the first walk.
    """
    world, ways = hierarchy.world, neighbour_table(hierarchy.world)
    changing = len({walk.layout for walk in walks}) > 1
    forgetting = (True, False) if changing else (True,)
    if model == "random":
        yield np.zeros((sum(len(walk.states) - 1 for walk in walks), ways.shape[1]))
    elif model == "model-free":
        # Without walls, the values of a trained agent are the model-based agent's distances.
        training = (0, 1) if any(walk.walls.any() for walk in walks) else (0,)
        for alpha, gamma, trained in itertools.product((0.1, 0.5), (0.8, 0.95), training):
            q = _model_free(world, ways, walks, alpha, gamma, trained)
            yield from (np.log(q + 1e-6), 10 * q)
    elif model == "model-based":
        for forgets in forgetting:
            mapping = _Mapping(Hierarchy(world), ways, walks, forgets)
            yield from mapping.log_values(gamma=0, eta=0) / -np.log(STEP)
    elif model == "successor":
        mappings = [_Mapping(Hierarchy(world), ways, walks, forgets) for forgets in forgetting]
        for gamma, eta, mapping in itertools.product((0.8, 0.95), (0, 0.2), mappings):
            yield from mapping.log_values(gamma, eta)
    else:
        routes = 1 if changing else 2  # a favourite way round belongs to one layout
        mapping = _Mapping(hierarchy, ways, walks, forgets=True)
        for gamma, eta in itertools.product((0.8, 0.95), (0, 0.2)):
            yield from mapping.log_values(gamma, eta, routes)


def _model_free(
    world: World, ways: Ints, walks: Sequence[Walk], alpha: float, gamma: float, trained: int
) -> Floats:
    """Q(λ) for each goal, from zero or as if `trained` in the world without walls."""
    seen, goal_now = {}, None
    for number, walk in sorted(enumerate(walks), key=lambda numbered: numbered[1].goal):
        if walk.goal != goal_now:
            goal_now, q = walk.goal, np.zeros(ways.shape)
            if trained:
                q = gamma ** world.distances_to(walk.goal)[ways] * (ways >= 0)
        seen[number] = _q_learning(walk.states, walk.goal, walk.walls, ways, q, alpha, gamma)
    return np.vstack([seen[number] for number in range(len(walks))])


@compiled
def _q_learning(
    path: Ints, goal: int, walls: Bools, ways: Ints, q: Floats, alpha: float, gamma: float
) -> Floats:
    seen, taken = np.empty((len(path) - 1, ways.shape[1])), np.zeros(len(path) - 1, np.int64)
    for t in range(len(path) - 1):
        state, following, onward = path[t], path[t + 1], 0.0
        for way in range(ways.shape[1]):
            seen[t, way] = q[state, way]
            if ways[state, way] == following:
                taken[t] = way
            if ways[following, way] >= 0 and not walls[ways[following, way]]:
                onward = max(onward, q[following, way])
        step = alpha * ((1.0 if following == goal else gamma * onward) - q[state, taken[t]])
        for back in range(t, max(t - 12, -1), -1):  # λ = 0.5
            q[path[back], taken[back]] = max(q[path[back], taken[back]] + step, 0)
            step *= 0.5 * gamma
    return seen


class _Mapping:
    """An agent that follows the walks with a map of the walls, and heads for the next cluster.

    Without clusters it heads for the goal. One that `forgets` starts afresh in a new layout.
    """

    def __init__(
        self, hierarchy: Hierarchy, ways: Ints, walks: Sequence[Walk], forgets: bool
    ) -> None:
        self.world, self.ways = hierarchy.world, ways
        known, layout = np.zeros(len(ways), bool), None
        partitions: dict[bytes, int] = {}  # the walls known at a walk's start, numbered
        labels: list[Ints] = []
        partition, afresh, aims, surprised = [], [], [], []
        for walk in walks:
            afresh.append(forgets and walk.layout != layout)
            if afresh[-1]:
                known, layout = np.zeros(len(ways), bool), walk.layout
            known_at_start = known.tobytes()
            clusters, routes = _subgoals(hierarchy, known_at_start, walk.goal)
            if known_at_start not in partitions:
                partitions[known_at_start] = len(labels)
                labels.append(clusters)
            partition.append(partitions[known_at_start])
            aims.append(routes[:, clusters[walk.states[:-1]]])
            surprised.append(_discover_walls(walk, ways, known))

        lengths = [len(walk.states) - 1 for walk in walks]
        _, examples, layouts = np.unique(
            [walk.layout for walk in walks], return_index=True, return_inverse=True
        )
        self.starts_walk = _differs(np.repeat(np.arange(len(walks)), lengths))
        self.aims = np.hstack(aims)  # (route, move)
        self.track = track = Track(
            state=np.concatenate([walk.states[:-1] for walk in walks], dtype=np.int64),
            following=np.concatenate([walk.states[1:] for walk in walks], dtype=np.int64),
            goal=np.repeat([walk.goal for walk in walks], lengths),
            afresh=self.starts_walk & np.repeat(afresh, lengths),
            layout=np.repeat(layouts, lengths),
            partition=np.repeat(partition, lengths),
            walls=np.array([walks[number].walls for number in examples]),
            labels=np.array(labels, np.int32),
        )
        new_task = track.afresh | _differs(track.goal) | _differs(track.partition)
        self.changes = new_task | np.concatenate(surprised)

    def log_values(self, gamma: float, eta: float, routes: int = 1) -> Floats:
        """Return ln V, shape (route, move, way), on the first or on both of `_subgoals`' routes.

        V is found anew for each aim, and whenever the goal or the known walls change. Habits,
        which are learned at the rate `eta`, come into it then and at the start of each walk.
        """
        aim = self.aims[:routes]
        anew = np.broadcast_to(self.changes, aim.shape)
        if eta:
            anew = anew | self.starts_walk | _differs(aim)
        posed_at = np.maximum.accumulate(anew * np.arange(aim.shape[1]), axis=1)
        return np.log(values_ahead(self.world, self.track, aim, posed_at, gamma, eta) + 1e-300)


def _differs(numbers: Ints) -> Bools:
    """Return whether each move's number differs from the one before. The first does."""
    return np.diff(numbers, prepend=numbers[..., :1] - 1) != 0


def _discover_walls(walk: Walk, ways: Ints, known: Bools) -> Bools:
    """Put the walls beside a walk into `known`, and return the moves before which it was wrong."""
    here = walk.states[:-1]
    near = np.column_stack([here, ways[here]])
    move, way = np.nonzero((near >= 0) & (known[near] != walk.walls[near]))
    surprised = np.zeros(len(here), bool)
    if len(move):
        states, first = np.unique(near[move, way], return_index=True)
        known[states] = walk.walls[states]
        surprised[move[first]] = True
    return surprised


def _subgoals(hierarchy: Hierarchy, walls: bytes, goal: int) -> tuple[Ints, Ints]:
    """Return the clusters as the known walls split them, and the next one from each, or −1.

    There are two routes, shape (route, cluster). Of the clusters that leave fewer to cross, the
    first takes the one of highest value, and the second that of lowest: the other way round.
    """
    if hierarchy.levels == 1:
        return np.zeros(len(walls), np.int64), np.full((1, 1), -1)
    labels, _ = _clusters_among(hierarchy, walls)
    return labels, _routes(hierarchy, walls, int(labels[goal]))


@functools.lru_cache(maxsize=1024)
def _clusters_among(hierarchy: Hierarchy, walls: bytes) -> tuple[Ints, sparse.csr_array]:
    """Return the clusters as the known walls split them, and their successor weights."""
    free = sparse.diags_array(1.0 * ~np.frombuffer(walls, bool))
    world = replace(hierarchy.world, moves=(free @ hierarchy.world.moves @ free).tocsr())
    labels = split(world.moves, hierarchy.labels[1])
    return labels.astype(np.int32), exact_weights(world, labels, 0.95)


@functools.lru_cache(maxsize=1024)
def _routes(hierarchy: Hierarchy, walls: bytes, goal_cluster: int) -> Ints:
    _, weights = _clusters_among(hierarchy, walls)
    to_cross = csgraph.dijkstra(weights.T > 0, indices=goal_cluster, unweighted=True)
    worth = values(weights, np.arange(len(to_cross)) == goal_cluster)
    source, target = weights.nonzero()
    nearer = to_cross[target] < to_cross[source]
    source, target = source[nearer], target[nearer]
    # Each cluster's choices, from worst to best. Equal ones are ordered too, and give two routes.
    target = target[np.lexsort((-target, worth[target], source))]
    choosers, choices = np.unique(source, return_counts=True)
    ends = np.cumsum(choices)
    routes = np.full((2, len(to_cross)), -1)
    routes[:, choosers] = target[ends - 1], target[ends - choices]
    return routes
