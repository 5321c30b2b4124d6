"""The sequences of states that the hippocampus replays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from striosome.worlds import Floats, Ints, World

CHUNK_STATES = 200_000  # replayed states that are in memory at once
REWARD_PULL = 0.5


@dataclass(frozen=True, eq=False)
class Replays:
    """Replays of `length` states: walks on the weighted `graph`, or pieces of recorded `paths`.

    `cues` gives each state further features, shape (state, cue), beside a place code of
    strength `place`.
    """

    graph: sparse.csr_array
    length: int
    paths: Sequence[Ints] | None = None
    cues: Floats | None = None
    place: float = 1.0

    @property
    def states(self) -> int:
        return int(self.graph.shape[0])

    @property
    def decay(self) -> float:
        """The weight of each state of a replay, relative to the one before."""
        return 1 - 1 / self.length

    @cached_property
    def features(self) -> sparse.csr_array:
        """f(s), shape (state, feature)."""
        places = (
            sparse.eye_array(self.states, self.states * bool(self.place), format="csr") * self.place
        )
        return (
            places
            if self.cues is None
            else sparse.hstack([places, sparse.csr_array(self.cues)], "csr")
        )

    @cached_property
    def seen(self) -> np.ndarray:
        """Which states can appear in a replay."""
        everywhere = np.arange(self.states)
        return np.isin(everywhere, everywhere if self.paths is None else np.concatenate(self.paths))

    def sample(self, count: int, rng: np.random.Generator) -> Ints:
        """Return `count` replays, shape (count, length). One that ends early is filled with −1."""
        return self._walks(count, rng) if self.paths is None else self._pieces(count, rng)

    def stream(self, count: int, rng: np.random.Generator) -> Iterator[Ints]:
        chunk = max(CHUNK_STATES // self.length, 1)
        for first in range(0, count, chunk):
            yield self.sample(min(chunk, count - first), rng)

    def _walks(self, count: int, rng: np.random.Generator) -> Ints:
        starts, targets = self.graph.indptr, np.append(self.graph.indices, -1)
        bounds = np.concatenate([[0], np.cumsum(self.graph.data)])
        even = bool((self.graph.data == 1).all())
        walks = np.empty((self.length, count), np.int64)
        walks[0] = rng.integers(self.states, size=count)
        for step, here in enumerate(walks[:-1]):
            first, last = starts[here], starts[here + 1]
            draw = bounds[first] + rng.random(count) * (bounds[last] - bounds[first])
            move = draw.astype(int) if even else np.searchsorted(bounds, draw, "right") - 1
            walks[step + 1] = np.where(
                (here >= 0) & (last > first), targets[np.minimum(move, last - 1)], -1
            )
        return np.ascontiguousarray(walks.T)

    def _pieces(self, count: int, rng: np.random.Generator) -> Ints:
        assert self.paths is not None
        lengths = np.array([len(path) for path in self.paths])
        which = rng.choice(len(lengths), count, p=lengths / lengths.sum())
        offset = rng.integers(np.maximum(lengths - self.length, 0)[which] + 1)
        steps = offset[:, None] + np.arange(self.length)
        where = (np.cumsum(lengths) - lengths)[which, None] + steps
        return np.where(
            steps < lengths[which, None], np.concatenate(self.paths).take(where, mode="clip"), -1
        )


def toward(world: World, rewards: Sequence[int]) -> sparse.csr_array:
    """Return the moves, each weighted by exp(−0.5 · the distance from its end to a reward)."""
    distance = np.nan_to_num(world.distances_to(rewards).min(axis=0), posinf=0)
    moves = world.moves.tocoo()
    nearer = np.clip(distance[moves.row] - distance[moves.col], -20, 1)
    return sparse.csr_array((np.exp(REWARD_PULL * nearer), moves.coords), shape=moves.shape)
