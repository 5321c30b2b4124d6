"""Where a kernel's arrays lie in memory.

There are two buffers. `common` holds the constants that agents share, once for all threads.
`block` holds what one thread works on: per-agent arrays as [row, lane], and its control data.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .expressions import BOOL, Array, Role

ALIGNMENT = 64  # bytes: a cache line, and the widest vector

Buffer = NDArray[np.uint8]


class Layout:
    """Byte offsets of `arrays` in a block of `lanes` agents."""

    def __init__(self, arrays: Iterable[Array], per_agent: set[Array], lanes: int) -> None:
        self.lanes = lanes
        self.per_agent = per_agent
        self.offsets: dict[Array, int] = {}
        self.sizes = {"common": 0, "block": 0}
        for array in arrays:
            buffer = self.buffer(array)
            row = array.values.itemsize * (lanes if self.has_lanes(array) else 1)
            boundary = ALIGNMENT if row * len(array.values) >= ALIGNMENT else row
            self.offsets[array] = offset = -(-self.sizes[buffer] // boundary) * boundary
            self.sizes[buffer] = offset + row * len(array.values)

    def has_lanes(self, array: Array) -> bool:
        return array.role in (Role.STATE, Role.SCRATCH) or array in self.per_agent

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
