"""Where each option leads, and how long it takes."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from striosome.worlds import Bools, Floats, Ints, World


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

    def renumbered(self, numbers: Ints, size: int) -> Route:
        """Return this route in a world of `size` states, in which its own have those `numbers`."""
        length, ahead = np.full(size, np.inf), np.full(size, -1)
        length[numbers], ahead[numbers] = self.length, np.append(numbers, -1)[self.ahead]
        moves = self.transitions.tocoo()
        ends = numbers[moves.row], numbers[moves.col]
        transitions = sparse.csr_array((moves.data, ends), shape=(size, size))
        return Route(int(numbers[self.goal]), length, ahead, transitions)


def stopping_at(world: World, ends: Ints) -> sparse.csr_array:
    """Return the world's moves, less those that leave a state at which the episode ends."""
    moves = sparse.diags_array(1.0 * ~np.isin(np.arange(len(world)), ends)) @ world.moves
    moves.eliminate_zeros()
    moves.sort_indices()
    return moves


def _walk_values(moves: sparse.csr_array, goals: Ints) -> Floats:
    """Return a random walk's slightly discounted chance to end at each goal, shape (goal, state)."""
    size = moves.shape[0]
    step = sparse.diags_array((1 - 1 / size) / np.maximum(moves.sum(axis=1), 1)) @ moves
    solve = linalg.splu((sparse.eye_array(size) - step).tocsc()).solve
    return np.array([solve(1.0 * (np.arange(size) == goal)) for goal in goals])


def _aimed(moves: sparse.csr_array, goal: int, preference: Floats) -> tuple[Floats, Ints]:
    """Return each state's distance to `goal`, and the nearer neighbour of highest `preference`."""
    length = csgraph.dijkstra(moves.T, indices=goal, unweighted=True)
    source, target = moves.nonzero()
    nearer = length[target] < length[source]
    source, target = source[nearer], target[nearer]
    # Rounding keeps the states that mirror each other tied, whatever the solver's last bits.
    rank = np.log(np.maximum(preference[target], 1e-300)).round(9)
    best_last = np.lexsort((-target, rank))
    ahead = np.full(len(length), -1)
    ahead[source[best_last]] = target[best_last]
    return length, ahead


def shortest_routes(moves: sparse.csr_array, goals: Ints, slip: float) -> list[Route]:
    """Return a shortest route to each goal. A move that slips goes to any neighbour alike.

    Of equally short moves, a route takes the one from which a random walk is likeliest to end at
    its goal. So it depends on the world's shape, and not on the names or the order of its states.
    """
    routes = []
    for goal, preference in zip(goals, _walk_values(moves, goals), strict=True):
        length, ahead = _aimed(moves, goal, preference)
        routes.append(Route(int(goal), length, ahead, _slipping(moves, ahead, slip)))
    return routes


def route_along(moves: sparse.csr_array, goal: int, ahead: Ints, slip: float) -> Route:
    """Return the route on which each state aims at the one `ahead`, or at none if that is −1."""
    aimed = _slipping(moves, ahead, 0)
    length = csgraph.dijkstra(aimed.T, indices=goal, unweighted=True)
    return Route(int(goal), length, ahead, _slipping(moves, ahead, slip))


def _slipping(moves: sparse.csr_array, ahead: Ints, slip: float) -> sparse.csr_array:
    source, target = moves.nonzero()
    chance = slip / np.diff(moves.indptr)[source] + (1 - slip) * (target == ahead[source])
    transitions = sparse.csr_array(
        (chance * (ahead[source] >= 0), (source, target)), shape=moves.shape
    )
    transitions.eliminate_zeros()
    return transitions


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
    return Route(goal, *_aimed(transitions, goal, value), transitions)


def routes_to(world: World, ends: Ints, goals: Ints, slip: float) -> list[Route]:
    """Return, for each goal, the option that heads for it and avoids the other `ends`."""
    if world.actions is None:
        return shortest_routes(stopping_at(world, ends), goals, slip)
    return [safest_route(world.actions, ends, int(goal)) for goal in goals]


def giving_up(start: int, where: Bools) -> Route:
    """Return the option that ends the episode at once, from any state `where` it is offered."""
    size = len(where)
    return Route(
        start, np.where(where, 0, np.inf), np.full(size, -1), sparse.csr_array((size, size))
    )
