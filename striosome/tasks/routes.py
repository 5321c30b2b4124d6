"""Where each option leads, and how long it takes."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from .world import Floats, Ints, World


@dataclass(frozen=True)
class Route:
    """One option, "head for `goal`", in every state of a world.

    `length` counts the steps to the goal if none slips; it is inf where there is no route.
    `ahead` is the state aimed at. `transitions[i, j]` is the chance to move from i to j.
    """

    goal: int
    length: Floats
    ahead: Ints
    transitions: sparse.csr_array

    def arrival(self, step_discount: float) -> tuple[Floats, Floats]:
        """Return the chance to arrive, and ν such that E[g^steps | arrival] = g^ν."""
        routed = np.isfinite(self.length)
        if (self.transitions.data == 1).all():
            return routed.astype(float), self.length
        moves, at_goal = self.transitions.tocoo(), np.arange(len(self.length)) == self.goal

        def solve(weights: Floats, right: Floats) -> Floats:
            matrix = sparse.csc_array((weights, moves.coords), shape=moves.shape)
            return linalg.spsolve(sparse.eye_array(len(right), format="csc") - matrix, right * 1.0)

        chance = solve(moves.data, at_goal * 1.0)
        with np.errstate(all="ignore"):
            if step_discount > 1 - 1e-9:  # the limit: the mean number of steps
                steps = solve(moves.data, chance * ~at_goal) / chance
            else:
                ratio = solve(moves.data * step_discount, at_goal * 1.0) / chance
                steps = np.log(ratio) / np.log(step_discount)
        return np.where(routed, chance, 0), np.where(routed, steps, np.inf)


def stopping_at(world: World, ends: Ints) -> sparse.csr_array:
    """Return the world's moves, less those that leave a state at which the episode ends."""
    moves = sparse.diags_array(1.0 * ~np.isin(np.arange(len(world)), ends)) @ world.moves
    moves.eliminate_zeros()
    moves.sort_indices()
    return moves


def _aimed(moves: sparse.csr_array, goal: int) -> tuple[Floats, Ints]:
    """Return each state's distance to `goal`, and its first neighbour that is nearer."""
    length = csgraph.dijkstra(moves.T, indices=goal, unweighted=True)
    source, target = moves.nonzero()
    nearer, ahead = length[target] < length[source], np.full(len(length), -1)
    ahead[source[nearer][::-1]] = target[nearer][::-1]
    return length, ahead


def shortest_route(moves: sparse.csr_array, goal: int, slip: float) -> Route:
    """Return a shortest route. A move that slips goes to any neighbour with equal chance."""
    length, ahead = _aimed(moves, goal)
    source, target = moves.nonzero()
    chance = slip / np.diff(moves.indptr)[source] + (1 - slip) * (target == ahead[source])
    transitions = sparse.csr_array(
        (chance * (ahead[source] >= 0), (source, target)), shape=moves.shape
    )
    transitions.eliminate_zeros()
    return Route(goal, length, ahead, transitions)


def safest_route(actions: sparse.csr_array, ends: Ints, goal: int) -> Route:
    """Return the route that maximises E[0.99^steps], in a world whose actions may go astray."""
    size = actions.shape[1]
    going_on = ~np.isin(np.arange(size), [*ends, goal])
    value, previous = 1.0 * (np.arange(size) == goal), np.zeros(size)
    while not np.allclose(value, previous, rtol=1e-9, atol=0):
        by_action = (actions @ value).reshape(size, -1)
        value, previous = np.where(going_on, 0.99 * by_action.max(axis=1), value), value
    best = np.arange(size) * by_action.shape[1] + by_action.argmax(axis=1)
    transitions = (sparse.diags_array(1.0 * (going_on & (value > 0))) @ actions[best]).tocsr()
    transitions.eliminate_zeros()
    return Route(goal, *_aimed(transitions, goal), transitions)


def route_to(world: World, ends: Ints, goal: int, slip: float) -> Route:
    """Return the option that heads for `goal` and avoids the other `ends`."""
    if world.actions is None:
        return shortest_route(stopping_at(world, ends), goal, slip)
    return safest_route(world.actions, ends, goal)
