"""Checks the arguments of the public functions, and reports their progress."""

import itertools
import numbers
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, get_args

from striosome.errors import InputError

type Swept[Value] = Value | Sequence[Value]
type PathLike = str | os.PathLike[str]
type Progress = Callable[[float], None]  # hears the share of the work that is done


def silent(done: float) -> None:
    """Show no progress."""


def part_of(progress: Progress, part: int, parts: int) -> Progress:
    """Return the progress of one of several equal parts of the work."""
    return lambda done: progress((part + done) / parts)


def listed(value: Any) -> list[Any]:
    """Return the values of a sweep, or a single value in a list."""
    if hasattr(value, "tolist") and not hasattr(value, "dim"):  # NumPy's, but not a quantity
        value = value.tolist()
    several = isinstance(value, Iterable) and not isinstance(value, str)
    return list(value) if several and getattr(value, "ndim", True) else [value]


def combinations(options: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Return every combination of the swept `options`, leaving out those that are None."""
    given = {name: listed(value) for name, value in options.items() if value is not None}
    for name, values in given.items():
        if not values:
            raise InputError(f"{name} needs at least one value.")
    return [dict(zip(given, cell, strict=True)) for cell in itertools.product(*given.values())]


def one_of(name: str, value: Any, kind: Any) -> None:
    if value not in get_args(kind):
        raise InputError(f"{name} must be one of {', '.join(get_args(kind))}, not '{value}'.")


def whole(name: str, value: Any, least: int = 0) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def positive(name: str, value: Any, most: float = 1e12, *, zero: bool = False) -> float:
    if not isinstance(value, numbers.Real) or not (
        0 < float(value) <= most or (zero and value == 0)
    ):
        bounds = ("0 or more" if zero else "above 0") + (
            f" and at most {most:g}" if most < 1e12 else ""
        )
        raise InputError(f"{name} must be a number, {bounds}, not {value!r}.")
    return float(value)
