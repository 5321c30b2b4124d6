"""Numbers the nodes of all levels of a hierarchy as the units of one population."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from striosome.worlds import Hierarchy, Ints


@dataclass(frozen=True)
class Units:
    """`at` has the unit of each (state, level), and a last column of −1 for "above the top"."""

    first: Ints  # of each level, and one past the last
    level: Ints
    parent: Ints  # −1 at the top
    at: Ints
    source: Ints  # of each move, at any level
    target: Ints

    @classmethod
    def of(cls, hierarchy: Hierarchy) -> Units:
        sizes = hierarchy.labels.max(axis=1) + 1
        first = np.concatenate([[0], np.cumsum(sizes)])
        parents = [parent + first[n + 1] for n, parent in enumerate(hierarchy.parents)]
        source, target = sparse.block_diag(hierarchy.graphs, format="csr").nonzero()
        return cls(
            first=first,
            level=np.repeat(np.arange(len(sizes)), sizes),
            parent=np.concatenate([*parents, np.full(sizes[-1], -1)]),
            at=np.column_stack(
                [hierarchy.labels.T + first[:-1], np.full(len(hierarchy.world), -1)]
            ),
            source=source,
            target=target,
        )

    def __len__(self) -> int:
        return len(self.level)

    def by_level(self, on_moves: np.ndarray) -> list[sparse.csr_array]:
        """Return a matrix for each level from one number for each move."""
        whole = sparse.csr_array((on_moves, (self.source, self.target)), shape=(len(self),) * 2)
        return [whole[a:b, a:b] for a, b in zip(self.first, self.first[1:], strict=False)]
