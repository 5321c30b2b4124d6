"""An agent that has not slept on its map: it looks about, and plans without a hierarchy."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from striosome.tasks import OWN_PLANNING, Arrangement, OwnMap
from striosome.worlds import Bools, Ints

from .compiled import Stream, compiled, uniform
from .planner import View, next_node


class Faculties(NamedTuple):
    """What lesions have left."""

    maps: bool  # whether place cells tell it where it is, so that it can learn and replay a map
    plans: bool


class Roamer:
    """Walks through the maze as it is now `arranged`, and changes its `own` map on the way."""

    def __init__(
        self, own: OwnMap, arranged: Arrangement, faculties: Faculties, random: Stream
    ) -> None:
        self.own, self.arranged, self.faculties, self.random = own, arranged, faculties, random
        maze = own.tables.maze.moves
        self.source, self.target = maze.nonzero()
        self.first_move = maze.indptr
        self.way_back = np.lexsort((self.source, self.target))
        self.open = np.ravel(arranged.world.moves[self.source, self.target])
        self.view: View | None = None  # of the present plan, until something changes

    def surprising(self) -> Bools:
        """Return the states at which the maze differs from the map."""
        own, found = self.own, self.arranged.found
        differs = np.bincount(self.source, own.moves != self.open, len(found)) > 0
        return (own.holds != found) | (differs & (found < 0))

    def walk(self, state: int, channel: int, most: int) -> list[int]:
        """Return the states up to an outcome, or up to the end of the `most` moves that are left."""
        route = [state]
        self.view = None
        while len(route) <= most or self.arranged.found[state] >= 0:
            if self.faculties.maps:
                self._look(state)
            if self.arranged.found[state] >= 0:
                break
            offered = self.arranged.world.neighbours(state)
            state = self._plan(state, channel, offered)
            if _chance(self.random) < self.own.tables.task.slip:
                state = self._any_of(offered)
            route.append(state)
        return route

    def _look(self, state: int) -> None:
        """Learn which moves are on offer here, and what lies here."""
        own, found = self.own, self.arranged.found[state]
        moves = slice(self.first_move[state], self.first_move[state + 1])
        changed = False
        if found < 0 and (own.moves[moves] != self.open[moves]).any():
            own.moves[moves] = own.moves[self.way_back[moves]] = self.open[moves]
            changed = True
        expected = own.places[:, state].copy()
        if found >= 0 and not expected[found]:
            own.familiar[own.places[found] > 0] = 0  # its former place is yet to be seen
            own.places[found] = own.places[:, state] = 0
            own.places[found, state] = 1
            changed = True
        if expected.any() and (found < 0 or not expected[found]):  # an outcome is missing
            own.places[expected.argmax(), state] = 0
            own.lose_familiarity(state)
            changed = True
        if changed:
            own.rested[:] = 0
        if changed or not own.familiar[state]:
            own.familiar[state] = 1
            self.view = None

    def _plan(self, state: int, channel: int, offered: Ints) -> int:
        """Head for any state that is not familiar or, if none can be seen, for the chosen outcome."""
        own = self.own
        if self.faculties.plans and self.faculties.maps:
            novel = offered[own.familiar[offered] == 0]
            if len(novel):  # which no plan could better, so none need be made
                return self._any_of(novel)
        if self.faculties.plans:
            self.view = self.view or self._view(channel)
            if self.view.values[state] > 0:
                ahead = next_node(self.view, state, OWN_PLANNING, self.random)
                return ahead if ahead in offered else self._any_of(offered)
        if self.faculties.maps:  # it knows no way there, so it must look again
            own.lose_familiarity(state)
            own.rested[:] = 0
            self.view = None
        return self._any_of(offered)

    def _view(self, channel: int) -> View:
        own = self.own
        target = own.familiar == 0 if own.curious else own.places[channel] > 0
        graph = own.graph
        passes = (own.holds < 0) & ~target
        steps = OWN_PLANNING.gamma * passes / np.maximum(graph.sum(axis=1), 1)
        weights = (sparse.diags_array(steps) @ graph).tocsr()
        passable = graph @ sparse.diags_array(1.0 * (passes | target))
        return View.of(np.arange(len(target)), passable, weights, target)

    def _any_of(self, states: Ints) -> int:
        return int(states[int(_chance(self.random) * len(states))])


@compiled
def _chance(random: Stream) -> float:
    return uniform(random)
