"""Counter-based random numbers that vectorise.

A draw is a hash of the agent's seed, its tick, the place in the code and the element.
So it does not depend on the lane, the batch, the thread or any other draw.
"""

import functools
import math
import pickle
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from numpy.typing import NDArray

from .elementary import log_of_positive, polynomial
from .expressions import F32, F64, I32, Array, Expr, Type, call, cast, fma, reinterpret
from .program import Assign, assign

GOLDEN = 0x9E3779B9  # 2³² / φ: its multiples spread evenly over 32 bits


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
    """Permute 32-bit words so that each input bit flips each output bit half the time.

    The constants are those of Wellons's `lowbias32`.
    """
    x = (x ^ (x >> 16)) * 0x7FEB352D
    x = (x ^ (x >> 15)) * 0x846CA68B
    return x ^ (x >> 16)


def refresh(tick_key: Array, key: Array, tick: Expr) -> Assign:
    """Derive this tick's 64-bit key from the agent's key."""
    low, high = cast(tick, I32), cast(tick >> 32, I32)
    words = [_mix(_mix(low * GOLDEN + key[n]) ^ (key[n + 1] + high)) for n in (0, 2)]
    return assign((tick_key[0], words[0]), (tick_key[1], words[1]))


@functools.cache
def _normal_quantile() -> tuple[float, list[float]]:
    """Fit z/x, where P(|Z| < z) = x, by a polynomial in √(2 − ln(1 − x²)) − centre."""

    def ratio(root: float) -> float:
        inside = math.exp(2 - root**2)
        x = math.sqrt(1 - inside)
        return -NormalDist().inv_cdf(inside / (1 + x) / 2) / x

    ends = [math.sqrt(2), math.sqrt(2 + 31 * math.log(2))]
    centre = sum(ends) / 2
    fit = Chebyshev.interpolate(np.vectorize(ratio), 12, domain=ends)
    about_centre = fit.convert(kind=Polynomial, domain=[centre - 1, centre + 1])
    return centre, [float(c.real) for c in about_centre.coef]


@dataclass(frozen=True)
class Draw:
    """One random word for one element at one place in the code."""

    tick_key: Array
    site: int
    element: Expr

    @property
    def bits(self) -> Expr:
        first = _mix(cast(self.element, I32) * GOLDEN + (self.tick_key[0] + self.site))
        return _mix(first ^ (self.tick_key[1] + self.site * GOLDEN % 2**32))

    def uniform(self, dtype: Type) -> Expr:
        """Return a number strictly between 0 and 1, with 31 random bits (23 in float32)."""
        width = 31 if dtype == F64 else 23
        return fma(cast(self.bits >> (32 - width), dtype), 2.0**-width, 2.0 ** -(width + 1))

    def normal(self, dtype: Type) -> Expr:
        """Return a standard normal number, by its quantile function; |z| stays below 6.4."""
        tail = fma(cast(self.bits & 0x7FFFFFFF, F32), 2.0**-31, 2.0**-32)
        centre, coefficients = _normal_quantile()
        root = call("sqrt", 2 - log_of_positive(tail * (2 - tail)))
        size = (1 - tail) * polynomial(root - centre, coefficients)
        return cast(reinterpret(reinterpret(size, I32) ^ (self.bits & 0x80000000), F32), dtype)
