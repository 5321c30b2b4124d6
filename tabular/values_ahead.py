"""The value of each move that a subject could have made, given its walls and habits by then.

    V(i) = γ Σ_j habit(i, j) V(j) / Σ_j habit(i, j),    over the j that are not known to be walls,

and V = 1 at the states aimed for. Paths pose thousands of these problems, and each is read at a few
states only. So V is spread no further than it can matter to those, whatever the size of the world.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from striosome.worlds import Bools, Floats, Ints, World

from .compiled import compiled_in_place

type Unsigned = NDArray[np.uint32]  # as indices, they need no check of their sign

STEP = 0.9  # with a γ of 0, V is this to the power of the fewest steps
SETTLED = 1.001  # a problem is solved when a sweep raises no value by more than this factor
# A rise is dropped if it is below this share of the least value that is read. All such rises
# together change that value by at most 1 / (1 − γ) times the share.
NEGLIGIBLE = 1e-4


class Track(NamedTuple):
    """A subject's moves, in order. Before those that are `afresh`, it forgets walls and habits."""

    state: Ints
    following: Ints
    goal: Ints
    afresh: Bools
    layout: Ints
    partition: Ints
    walls: Bools  # (layout, state)
    labels: NDArray[np.int32]  # (partition, state): the clusters


class _Map(NamedTuple):
    """The world's moves, as edges from and into each state, and what the agent makes of them."""

    starts: Unsigned
    targets: Unsigned
    source_starts: Unsigned
    sources: Unsigned
    known: Bools  # (state,): known to be a wall
    habit: Floats  # (edge,)
    value: Floats  # (state,)
    stale: Bools  # (state,): a successor's value has risen since this one's was worked out


def values_ahead(
    world: World, track: Track, aim: Ints, posed_at: Ints, gamma: float, eta: float
) -> Floats:
    """Return V of the state that each way leads to, shape (route, move, way).

    `aim` is the cluster that is headed for, or −1 for the goal, and V is as it was found before
    the move `posed_at`. Both are (route, move). Habits lean toward the moves taken at rate `eta`.
    """
    moves, into, size = world.moves, world.moves.tocsc(), len(world)
    edges = (moves.indptr, moves.indices, into.indptr, into.indices)
    starts, targets, source_starts, sources = (array.astype(np.uint32) for array in edges)
    blank = (np.zeros(size, bool), np.ones(moves.nnz), np.zeros(size), np.zeros(size, bool))
    known_map = _Map(starts, targets, source_starts, sources, *blank)

    problem = (posed_at * (size + 1) + aim).ravel()
    order = np.argsort(problem)
    firsts = np.unique(problem[order], return_index=True)[1]
    times, aims = posed_at.ravel()[order[firsts]], aim.ravel()[order[firsts]]
    read_at, bounds = track.state[order % len(track.state)], np.append(firsts, len(order))
    found = np.zeros((len(order), np.diff(moves.indptr).max()))
    _follow(known_map, track, times, aims, bounds, read_at, float(gamma), float(eta), found)
    return found[np.argsort(order)].reshape(*aim.shape, -1)


@compiled_in_place
def _follow(
    known_map: _Map,
    track: Track,
    times: Ints,
    aims: Ints,
    bounds: Ints,
    read_at: Ints,
    gamma: float,
    eta: float,
    found: Floats,
) -> None:
    """Solve each problem at its time. Within its `bounds`, fill `found` for the states `read_at`."""
    starts, targets, _, _, known, habit, value, _ = known_map
    problem = 0
    for t in range(len(track.state)):
        if track.afresh[t]:
            for i in range(len(known)):
                known[i] = False
            for edge in range(len(habit)):
                habit[edge] = 1
        state, layout = track.state[t], track.layout[t]
        known[state] = track.walls[layout, state]
        for edge in range(starts[state], starts[state + 1]):
            known[targets[edge]] = track.walls[layout, targets[edge]]

        while problem < len(times) and times[problem] == t:
            aim, first, last = aims[problem], bounds[problem], bounds[problem + 1]
            for i in range(len(value)):
                value[i] = track.labels[track.partition[t], i] == aim
            if aim < 0:
                value[track.goal[t]] = 1
            _spread(known_map, gamma, read_at[first:last])
            for row in range(first, last):
                for way in range(starts[read_at[row] + 1] - starts[read_at[row]]):
                    found[row, way] = value[targets[starts[read_at[row]] + way]]
            problem += 1

        total = 0.0
        for edge in range(starts[state], starts[state + 1]):
            total += habit[edge]
        for edge in range(starts[state], starts[state + 1]):
            went = targets[edge] == track.following[t]
            habit[edge] += eta * (went * total - habit[edge])


@compiled_in_place
def _spread(known_map: _Map, gamma: float, read_at: Ints) -> None:
    """Grow the values from the targets, by Gauss–Seidel sweeps to and fro. They only ever rise."""
    starts, targets, source_starts, sources, known, habit, value, stale = known_map
    low, high = len(value), -1  # every stale state lies between these
    for state in range(len(value)):
        stale[state] = False
    for state in range(len(value)):
        if value[state]:
            for edge in range(source_starts[state], source_starts[state + 1]):
                stale[sources[edge]] = True
                low, high = min(low, sources[edge]), max(high, sources[edge])

    settled, forward = False, True
    while not settled:
        least = 1.0
        for state in read_at:
            for edge in range(starts[state], starts[state + 1]):
                if not known[targets[edge]]:
                    least = min(least, value[targets[edge]])
        settled, position = True, low if forward else high
        raised_low, raised_high = len(value), -1
        while low <= position <= high:
            i = np.uint32(position)
            position += 1 if forward else -1
            if not stale[i] or known[i]:
                continue
            stale[i] = False
            total, weight, best = 0.0, 1e-300, 0.0
            for edge in range(starts[i], starts[i + 1]):
                if not known[targets[edge]]:
                    total += habit[edge] * value[targets[edge]]
                    weight += habit[edge]
                    best = max(best, value[targets[edge]])
            new = total * (gamma / weight) if gamma else STEP * best
            if new - value[i] > NEGLIGIBLE * least:
                settled &= new <= SETTLED * value[i]
                value[i] = new
                first, last = source_starts[i], source_starts[i + 1]
                for edge in range(first, last):
                    stale[sources[edge]] = True
                if last > first:  # sources are in order
                    raised_low = min(raised_low, sources[first])
                    raised_high = max(raised_high, sources[last - 1])
                    low, high = min(low, raised_low), max(high, raised_high)
        low, high, forward = raised_low, raised_high, not forward
