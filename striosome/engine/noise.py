"""Counter-based random numbers that vectorise.

A draw is a hash of the agent's seed, its tick, the place in the code and the element.
So it does not depend on the lane, the batch, the thread or any other draw.
"""

import pickle
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .expressions import F64, I32, Array, Expr, Type, cast, fma
from .gaussian import gaussian
from .indexing import Element
from .program import Assign, assign

GOLDEN = 0x9E3779B9  # 2³² / φ: its multiples spread evenly over 32 bits
MIXING = ((16, 0x7FEB352D), (15, 0x846CA68B))  # the shifts and factors of Wellons's `lowbias32`


def key_words(seed: int) -> NDArray[np.int32]:
    """Return the four words that stand for `seed`."""
    return np.random.SeedSequence(seed).generate_state(4).view(np.int32)


@dataclass
class Stream:
    """The random numbers of successive runs on the device, which follow NumPy's global generator.

    Brian2 seeds, stores and restores that generator. While nothing else touches it, one key goes
    on serving, so that two runs draw what one longer run would.
    """

    seed: int = 0
    ticks: int = 0  # that have drawn from the key
    left_as: bytes = b""  # NumPy's state after the seed was drawn

    def key(self) -> NDArray[np.int32]:
        if _numpy_state() != self.left_as:
            self.seed = int.from_bytes(np.random.bytes(16), "little")  # noqa: NPY002
            self.ticks, self.left_as = 0, _numpy_state()
        return key_words(self.seed)

    def state(self) -> tuple[int, int, bytes]:
        return self.seed, self.ticks, self.left_as


def _numpy_state() -> bytes:
    return pickle.dumps(np.random.get_state(legacy=False))  # noqa: NPY002


def _mix(x: Expr) -> Expr:
    """Permute 32-bit words so that each input bit flips each output bit half the time."""
    for shift, factor in MIXING:
        x = (x ^ (x >> shift)) * factor
    return x ^ (x >> 16)


def refresh(tick_key: Array, key: Array, tick: Expr) -> Assign:
    """Derive this tick's 64-bit key from the agent's key."""
    low, high = cast(tick, I32), cast(tick >> 32, I32)
    words = [_mix(_mix(low * GOLDEN + key[n]) ^ (key[n + 1] + high)) for n in (0, 2)]
    return assign((tick_key[0], words[0]), (tick_key[1], words[1]))


def scrambled(elements: NDArray[np.integer[Any]]) -> NDArray[np.int64]:
    """Return a random-looking word for each element, and a different one for each."""
    words = (elements + 1).astype(np.uint32) * np.uint32(GOLDEN)
    for shift, factor in MIXING:
        words = (words ^ (words >> shift)) * np.uint32(factor)
    return (words ^ (words >> 16)).view(np.int32).astype(np.int64)


@dataclass(frozen=True)
class Draw:
    """One random number for one element at one place in the code."""

    tick_key: Array
    site: int
    element: Element

    def uniform(self, dtype: Type) -> Expr:
        """Return a number strictly between 0 and 1, with 31 random bits (23 in float32)."""
        element = cast(self.element.pick(lambda ids: ids), I32)
        first = _mix(element * GOLDEN + (self.tick_key[0] + self.site))
        bits = _mix(first ^ (self.tick_key[1] + self.site * GOLDEN % 2**32))
        width = 31 if dtype == F64 else 23
        return fma(cast(bits >> (32 - width), dtype), 2.0**-width, 2.0 ** -(width + 1))

    def normal(self, dtype: Type) -> Expr:
        """Return a standard normal number.

        Noisy cells spend most of their time here. So the element and the keys are each mixed
        beforehand, outside the loop over cells, and two multiplications suffice to combine them.
        """
        flips = _mix(self.tick_key[0] + self.site)
        factor = _mix(self.tick_key[1] + self.site * GOLDEN % 2**32) | 1
        word = (cast(self.element.pick(scrambled), I32) ^ flips) * factor
        return cast(gaussian((word ^ (word >> 16)) * MIXING[0][1]), dtype)
