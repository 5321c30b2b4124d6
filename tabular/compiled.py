"""What the compiled references share: the compiler's settings, records and a random generator."""

import contextlib
import functools
from collections.abc import Callable
from typing import Annotated, Any, Protocol, cast

import numba
import numpy as np
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable
from numpy.typing import ArrayLike, NDArray

from .numba_cache import CheckedCache

Stream = NDArray[np.uint64]
Index = Annotated[int, "never negative"]  # so that no code is spent on counting from the end
FIELD_TYPES = {bool: "?", int: "i8", Index: "u4", float: "f8", np.uint64: "u8"}


def compiled[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    """Compile with Numba, through a cache unless no folder can hold one.

    Write loops: each assignment to a slice, or list or set, takes seconds to compile.
    """
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with contextlib.suppress(RuntimeError):
        dispatcher._cache = CheckedCache(function)  # as `cache=True` would set Numba's own
    return cast(Function, dispatcher)


def compiled_in_place[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that makes no array, and so need not count references to any.

    Its loops run over a few options or levels, where the set-up for SIMD costs more than it saves.
    Numba has only a global switch for that, so it is turned off while this function compiles.
    """
    dispatcher: Any = compiled(function, _nrt=False)
    usual_compile = dispatcher.compile

    @global_compiler_lock
    def compile_without_simd(signature: Any) -> Any:
        config: Any = numba.config
        before, config.LOOP_VECTORIZE = config.LOOP_VECTORIZE, 0
        try:
            return usual_compile(signature)
        finally:
            config.LOOP_VECTORIZE = before

    dispatcher.compile = compile_without_simd
    return cast(Function, dispatcher)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that makes no array into each compiled caller. Python can still call it.

    LLVM does the inlining, since Numba's own takes twice as long to compile. If an argument is
    None, the code under `if argument is not None` is never compiled.
    """
    options = {"forceinline": True, "no_cfunc_wrapper": True, "_nrt": False}
    return register_jitable(error_model="numpy", **options)(function)


class Records[Record](Protocol):
    """An array of records. A loop compiles and runs faster over one than over an array a field."""

    def __getitem__(self, index: int | tuple[int, ...]) -> Record: ...

    def __len__(self) -> int: ...


def records(kind: type, shape: int | tuple[int, ...], **columns: ArrayLike) -> Any:
    """Return `Records` with the fields that the class `kind` annotates; by default, zeros."""
    result = np.zeros(shape, _record_type(kind))
    for name, column in columns.items():
        result[name] = column
    return result


@functools.cache
def _record_type(kind: type) -> np.dtype[np.void]:
    fields = [(name, FIELD_TYPES[field]) for name, field in kind.__annotations__.items()]
    return np.dtype((np.record, np.dtype(fields, align=True)))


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
