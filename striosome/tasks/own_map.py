"""What one agent knows of its maze, and what sleep makes of that."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from striosome.worlds import Bools, Floats, Hierarchy, Ints, World, default_counts

from .experience import Steps
from .levels import anchored_levels, cluster_anchors
from .planned_tables import PlannedTables
from .routes import stopping_at

# Given a world, the clusters of each level and some seeds: what each seed's replays find.
type Discoverer = Callable[[World, Sequence[int], Sequence[int]], list[Hierarchy]]


class Chart(NamedTuple):
    """A map as the planner has it. At each level above 0, node k is the place of outcome k."""

    states: Ints  # the maze's state for each of the hierarchy's: the outcomes' places come first
    hierarchy: Hierarchy


@dataclass(frozen=True)
class OwnMap:
    """Views of one agent's row of `known`. An agent that knows nothing has zeros throughout."""

    tables: PlannedTables
    moves: Floats  # (move,) 1 if it was on offer when the agent last stood at either end
    familiar: Floats  # (state,) 1 if it has been there, since it last had to explore
    places: Floats  # (outcome, state) 1 where it was last found
    anchors: Floats  # (level of clusters, state) 1 + the anchor at the last sleep, or else 0
    rested: Floats  # (1,) 1 if nothing has surprised it since that sleep
    intakes: Floats  # (outcome,)
    payoff: Floats  # (outcome,) the mean reward, before satiety
    penalty: Floats  # (outcome,) the mean punishment

    @classmethod
    def of(cls, tables: PlannedTables, known: Floats) -> OwnMap:
        parts = tables.parted(known)
        for name in ("places", "anchors"):
            parts[name] = parts[name].reshape(-1, len(tables.maze))
        return cls(tables, **parts)

    @property
    def key(self) -> bytes:
        """Equal for agents that have the same moves, places and clusters."""
        return self.moves.tobytes() + self.places.tobytes() + self.anchors.tobytes()

    @property
    def holds(self) -> Ints:
        """The outcome that each state is believed to hold, or −1."""
        return np.where(self.places.any(axis=0), self.places.argmax(axis=0), -1)

    @property
    def graph(self) -> sparse.csr_array:
        """The moves that are known."""
        real = self.tables.maze.moves
        graph = sparse.csr_array((self.moves, real.indices, real.indptr), real.shape, copy=True)
        graph.eliminate_zeros()
        return graph

    @property
    def curious(self) -> bool:
        """Whether a known move leads from a familiar state to one that is not."""
        source, target = self.tables.maze.moves.nonzero()
        walkable = self.familiar * (self.holds < 0)
        return bool((self.moves * walkable[source] * (1 - self.familiar[target])).any())

    def lose_familiarity(self, here: int) -> None:
        """Make every state worth a new visit, but for `here` and those of the outcomes."""
        self.familiar[(self.holds < 0) & (np.arange(len(self.familiar)) != here)] = 0

    def settles(self) -> bool:
        """Return whether the agent can sleep: it is not curious, and knows a way to each outcome.

        If it has looked everywhere and yet knows none, it loses its familiarity, and looks again.
        """
        if self.curious or not self.familiar[self.tables.start]:
            return False
        if self.places[:, self._within_reach()].any(axis=1).all():
            return True
        self.lose_familiarity(here=-1)
        return False

    def _within_reach(self) -> Ints:
        moves = stopping_at(self._world(self.graph), np.flatnonzero(self.holds >= 0))
        reached = csgraph.breadth_first_order(moves, self.tables.start, return_predecessors=False)
        return np.sort(reached)

    def _world(self, moves: sparse.csr_array, states: Ints | None = None) -> World:
        maze = self.tables.maze
        if states is None:
            return World(maze.name, maze.states, moves)
        moves = moves[states][:, states]
        moves.sort_indices()
        return World(maze.name, tuple(maze.states[state] for state in states), moves)

    def to_replay(self) -> Ints:
        """Return the states of which it dreams: those within reach that hold no outcome."""
        reached = self._within_reach()
        return reached[self.holds[reached] < 0]

    @property
    def anchor(self) -> Ints:
        """The anchor of each level of the loops, shape (level, state of `tables.task.world`)."""
        anchor = self.tables.anchor[:, : len(self.tables.task.world)].copy()
        clusters = anchor[1:-1, : len(self.tables.maze)]
        clusters[self.anchors > 0] = self.anchors[self.anchors > 0] - 1
        return anchor

    def chart(self) -> Chart:
        """Return the map with the clusters of the last sleep. No move leaves an outcome's place."""
        places, clustered = self.places.argmax(axis=1), np.flatnonzero(self.anchors[0])
        states = np.concatenate([places, clustered])
        world = self._world(stopping_at(self._world(self.graph), places), states)
        own_nodes = np.arange(len(places))
        parents, below = [], np.arange(len(states))
        for anchors in self.anchors[:, clustered]:
            clusters = np.unique(anchors, return_inverse=True)[1]
            labels = np.concatenate([own_nodes, len(places) + clusters])
            parent = np.empty(below.max() + 1, int)
            parent[below] = labels
            parents.append(parent)
            below = labels
        return Chart(states, Hierarchy(world, tuple(parents)))

    def in_use(self) -> Bools:
        """Return which of the tables' units stand for a state or a cluster that the agent knows."""
        level, state = self.tables.units
        used = state >= len(self.tables.maze)
        known = np.flatnonzero(self.anchors[0])
        for number, anchors in enumerate(self.anchor[:, known]):
            used |= (level == number) & np.isin(state, anchors)
        return used | (state == self.tables.start)

    def updates(self, steps: Steps) -> Ints:
        """Return how often these steps taught each (unit, channel) of the tables."""
        tables = self.tables
        assert steps.roaming is not None
        walking = tables.outcome[steps.state] < 0
        state = np.where(walking, steps.state, tables.start)
        levels = anchored_levels(self.anchor, tables.start)
        taught = np.where(walking, levels.teaches[:, state] & ~steps.roaming, True)
        anchor = np.where(walking, levels.anchor[:, state], steps.state)
        level, step = np.nonzero(taught)
        updates = np.zeros(tables.entries.shape, int)
        np.add.at(updates, (tables.unit[level, anchor[level, step]], steps.channel[step]), 1)
        return updates


def find_clusters(maps: Sequence[OwnMap], seeds: Sequence[int], discover: Discoverer) -> list[Ints]:
    """Cluster replays of each agent's own map, and give it the new anchors.

    Return, for each agent, the unit from which each unit inherits its values, or −1 for none: a
    cluster starts from those of the cluster in which its anchor lay before.
    """
    alike: dict[bytes, list[int]] = {}
    for number, own in enumerate(maps):
        alike.setdefault(own.moves.tobytes() + own.places.tobytes(), []).append(number)
    before = [own.anchor for own in maps]
    for numbers in alike.values():
        first = maps[numbers[0]]
        tables, states = first.tables, first.to_replay()
        start = int(np.searchsorted(states, tables.start))
        counts = _cluster_counts(tables, len(states))
        found = [np.zeros((len(counts) + 1, 1), int)] * len(numbers)
        moves = first.graph[states][:, states]
        if len(states) > 1:
            salt = tables.task.discovery_seed * 2**32
            own_seeds = [salt + seeds[number] for number in numbers]
            hierarchies = discover(first._world(first.graph, states), counts, own_seeds)
            found = [hierarchy.labels for hierarchy in hierarchies]
        for number, labels in zip(numbers, found, strict=True):
            anchors = cluster_anchors(moves, start, labels, kinds=np.zeros(len(states), int))
            maps[number].anchors[:] = 0
            maps[number].anchors[:, states] = 1 + states[anchors[1:]]
            maps[number].rested[:] = 1
    return [_heirs(own, anchor) for own, anchor in zip(maps, before, strict=True)]


def _cluster_counts(tables: PlannedTables, states: int) -> list[int]:
    """Return the clusters of each level. By default they follow the size of the agent's own map."""
    wanted = tables.clusters or (*default_counts(states), *[1] * tables.cluster_levels)
    return np.minimum.accumulate([states, *wanted[: tables.cluster_levels]])[1:].tolist()


def _heirs(own: OwnMap, before: Ints) -> Ints:
    tables = own.tables
    level, state = tables.units
    clustered = (level > 0) & (level < tables.levels - 1) & (state < len(tables.maze))
    sources = np.arange(len(level))
    sources[clustered] = tables.unit[level[clustered], before[level[clustered], state[clustered]]]
    return np.where(clustered & ~own.in_use(), -1, sources)
