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

from .compiled import compiled
from .successor import exact_weights, values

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
            yield _mapping(hierarchy, ways, walks, 0, 0, forgets)
    elif model == "successor":
        for gamma, eta, forgets in itertools.product((0.8, 0.95), (0, 0.2), forgetting):
            yield _mapping(hierarchy, ways, walks, gamma, eta, forgets)
    else:
        routes = (0,) if changing else (0, 1)  # a favourite way round belongs to one layout
        for gamma, eta, route in itertools.product((0.8, 0.95), (0, 0.2), routes):
            yield _mapping(hierarchy, ways, walks, gamma, eta, True, route)


def _model_free(
    world: World, ways: Ints, walks: Sequence[Walk], alpha: float, gamma: float, trained: int
) -> Floats:
    """Q(λ) for each goal, from zero or as if `trained` in the world without walls."""
    tables: dict[int, Floats] = {}
    for goal in {walk.goal for walk in walks}:
        tables[goal] = trained * gamma ** world.distances_to(goal)[ways] * (ways >= 0)
    return np.vstack(
        [_q_learning(w.states, w.goal, w.walls, ways, tables[w.goal], alpha, gamma) for w in walks]
    )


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


def _mapping(
    hierarchy: Hierarchy,
    ways: Ints,
    walks: Sequence[Walk],
    gamma: float,
    eta: float,
    forgets: bool,
    route: int | None = None,
) -> Floats:
    """Follow the walks with a map of the walls. One that `forgets` starts afresh in a new layout.

    With a `route`, the agent heads for the next cluster on that one of `_subgoals`' two routes.
    """
    size, seen, layout = len(ways), [], None
    known, habit = np.zeros(size, bool), (ways >= 0).astype(float)
    situation = None
    for walk in walks:
        if forgets and walk.layout != layout:
            known, habit, layout = np.zeros(size, bool), (ways >= 0).astype(float), walk.layout
        labels, onward = np.zeros(size, np.int64), np.full(1, -1)
        if route is not None:
            labels, routes = _subgoals(hierarchy, known.tobytes(), walk.goal)
            onward = routes[route]
        if situation != (known.tobytes(), walk.goal):
            situation = (known.tobytes(), walk.goal)
            worths, current = np.empty((len(onward) + 1, size)), np.zeros(len(onward) + 1, bool)
        memory = (known, habit, worths, current)
        seen.append(
            _follow(walk.states, walk.goal, walk.walls, ways, memory, labels, onward, gamma, eta)
        )
    return np.vstack(seen)


@functools.lru_cache(maxsize=1024)
def _subgoals(hierarchy: Hierarchy, walls: bytes, goal: int) -> tuple[Ints, Ints]:
    """Return the clusters as the known walls split them, and the next one from each, or −1.

    There are two routes, shape (route, cluster). Of the clusters that leave fewer to cross, the
    first takes the one of highest value, and the second that of lowest: the other way round.
    """
    free = sparse.diags_array(1.0 * ~np.frombuffer(walls, bool))
    world = replace(hierarchy.world, moves=(free @ hierarchy.world.moves @ free).tocsr())
    labels = Hierarchy(world, hierarchy.parents[:1]).connected().labels[1]
    weights = exact_weights(world, labels, 0.95)
    at_goal = np.arange(labels.max() + 1) == labels[goal]
    to_cross = csgraph.dijkstra(weights.T > 0, indices=labels[goal], unweighted=True)
    nearer = (weights.toarray() > 0) & (to_cross < to_cross[:, None])
    worth = values(weights, at_goal)
    best = np.where(nearer, worth, -np.inf).argmax(axis=1)
    backwards = np.where(nearer, worth, np.inf)[:, ::-1]  # so that a tie gives two routes
    worst = len(worth) - 1 - backwards.argmin(axis=1)
    return labels, np.where(nearer.any(axis=1), [best, worst], -1)


@compiled
def _follow(
    path: Ints,
    goal: int,
    walls: Bools,
    ways: Ints,
    memory: tuple[Bools, Floats, Floats, Bools],
    labels: Ints,
    onward: Ints,
    gamma: float,
    eta: float,
) -> Floats:
    """`habit` weights the moves of the successor values, and leans toward those taken at rate `eta`.

    `worths` keeps the values for each cluster aimed at, and last for the goal. They stay `current`
    until a wall is found or the habits change.
    """
    known, habit, worths, current = memory
    seen, aim = np.empty((len(path) - 1, ways.shape[1])), -2
    target = np.empty(len(ways), np.bool_)
    for t in range(len(path) - 1):
        state = path[t]
        stale, total = onward[labels[state]] != aim, 0.0
        for way in range(-1, ways.shape[1]):
            near = ways[state, way] if way >= 0 else state
            if near >= 0 and known[near] != walls[near]:
                known[near], stale = walls[near], True
                current[:] = False
        aim = onward[labels[state]]
        worth = worths[aim]
        if stale and not current[aim]:
            current[aim] = eta == 0
            for i in range(len(ways)):
                worth[i] = target[i] = labels[i] == aim if aim >= 0 else i == goal
            _spread_values(ways, known, habit, target, gamma, worth)
        for way in range(ways.shape[1]):
            total += habit[state, way]
        for way in range(ways.shape[1]):
            seen[t, way] = np.log(worth[ways[state, way]] + 1e-300) / (1 if gamma else -np.log(0.9))
            went = ways[state, way] == path[t + 1]
            habit[state, way] += eta * (went * total - habit[state, way])
    return seen


@compiled
def _spread_values(
    ways: Ints, walls: Bools, habit: Floats, target: Bools, gamma: float, v: Floats
) -> None:
    """Grow `v` from the targets into the successor values or, for a `gamma` of 0, 0.9 ** steps."""
    changed, sweep = True, 0
    while changed:
        changed, sweep = False, sweep + 1
        for position in range(len(v)):
            i = position if sweep % 2 else len(v) - 1 - position
            if target[i] or walls[i]:
                continue
            total, weight, best = 0.0, 1e-300, 0.0
            for way in range(ways.shape[1]):
                j = ways[i, way]
                if j >= 0 and not walls[j]:
                    total, weight, best = (
                        total + habit[i, way] * v[j],
                        weight + habit[i, way],
                        max(best, v[j]),
                    )
            new = gamma * total / weight if gamma else 0.9 * best
            changed |= new > 1.001 * v[i]
            v[i] = new
