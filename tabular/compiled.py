"""What the compiled references share: the compiler's settings and a random generator."""

import contextlib
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from .numba_cache import CheckedCache

Function = TypeVar("Function", bound=Callable[..., Any])
Stream = NDArray[np.uint64]


def compiled(function: Function, **options: Any) -> Function:
    """Compile with Numba, through a cache unless no folder can hold one.

    Write loops: each assignment to a slice, or list or set, takes seconds to compile.
    """
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with contextlib.suppress(RuntimeError):
        dispatcher._cache = CheckedCache(function)  # as `cache=True` would set Numba's own
    return cast(Function, dispatcher)


def compiled_in_place(function: Function) -> Function:
    """Compile a function that makes no array, and so need not count references to any."""
    return compiled(function, _nrt=False)


def inlined(function: Function) -> Function:
    """Compile into each caller, which spares a hot loop the counting of references to arrays."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


def stream(*seed: int) -> Stream:
    """Return a generator's whole state, which is one word and so easy to save."""
    return np.random.SeedSequence(seed).generate_state(1, np.uint64).astype(np.uint64)


@inlined
def uniform(state: Stream) -> float:
    """Return the next number in [0, 1), by SplitMix64 (Steele, Lea and Flood 2014)."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    x = state[0]
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((x ^ (x >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@inlined
def draw(weights: NDArray[np.float64], state: Stream) -> int:
    """Return an index with chance in proportion to its weight."""
    total, last = 0.0, 0
    for index in range(len(weights)):
        total += weights[index]
    left = uniform(state) * total
    for index in range(len(weights)):
        if weights[index] > 0:
            left, last = left - weights[index], index
            if left < 0:
                break
    return last
