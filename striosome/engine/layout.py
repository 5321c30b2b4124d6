"""Where a kernel's arrays lie in memory.

There are two buffers. `common` holds the constants that agents share, once for all threads.
`block` holds what one thread works on: per-agent arrays as [row, lane], and its control data.

A kernel for one agent can instead work in place: `block` then holds the addresses of the arrays'
own values, and only its scratch and control data themselves. If threads share that agent,
`block` starts with their mailboxes.
"""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .expressions import BOOL, Array, Role

ALIGNMENT = 64  # bytes: a cache line, and the widest vector
ADDRESS = 8  # bytes
MAILBOX = 128  # bytes for each thread of a team: processors fetch cache lines in pairs

Buffer = NDArray[np.uint8]


class Layout:
    """Byte offsets of `arrays` in a block of `lanes` agents."""

    def __init__(
        self,
        arrays: Collection[Array],
        per_agent: set[Array],
        lanes: int,
        in_place: bool = False,
        threads: int = 1,
    ) -> None:
        self.lanes, self.threads = lanes, threads
        self.per_agent = per_agent
        self.in_place = dict.fromkeys(a for a in arrays if in_place and (a.fixed or a.is_state))
        first = threads * MAILBOX if threads > 1 else 0
        self.offsets = {array: first + n * ADDRESS for n, array in enumerate(self.in_place)}
        self.sizes = {"common": 0, "block": first + len(self.in_place) * ADDRESS}
        # Small arrays lie together, where short offsets reach them.
        copied = (array for array in arrays if array not in self.in_place)
        for array in sorted(copied, key=lambda array: len(array.values)):
            buffer = self.buffer(array)
            row = array.values.itemsize * (lanes if self.has_lanes(array) else 1)
            boundary = ALIGNMENT if row * len(array.values) >= ALIGNMENT else row
            self.offsets[array] = offset = -(-self.sizes[buffer] // boundary) * boundary
            self.sizes[buffer] = offset + row * len(array.values)

    def has_lanes(self, array: Array) -> bool:
        return array.role in (Role.STATE, Role.SCRATCH) or array in self.per_agent

    def arrays_in(self, buffer: str) -> list[Array]:
        return [a for a in self.offsets if a not in self.in_place and self.buffer(a) == buffer]

    def buffer(self, array: Array) -> str:
        return "common" if array.fixed and array not in self.per_agent else "block"

    def allocate(self, buffer: str) -> Buffer:
        memory = np.zeros(self.sizes[buffer] + 2 * ALIGNMENT, np.uint8)
        return memory[-memory.ctypes.data % ALIGNMENT :]

    def view(self, memory: Buffer, array: Array) -> NDArray[Any]:
        """Return `array` inside its buffer, shape (row, lane); one lane if it has none.

        A Boolean is a byte of all ones or all zeros.
        """
        shape = (len(array.values), self.lanes if self.has_lanes(array) else 1)
        dtype = np.dtype(np.int8) if array.values.dtype == BOOL else array.values.dtype
        return np.ndarray(shape, dtype, memory.data, self.offsets[array])
