"""The options that the public functions share."""

import itertools
import numbers
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, TypeVar, get_args

from .errors import InputError
from .model_files import Models

Value = TypeVar("Value")
Swept: TypeAlias = Value | Sequence[Value]
Model = Literal["tabular", "rate", "spiking"]
SimulatorName = Literal["fused", "brian2"]
PathLike: TypeAlias = str | os.PathLike[str]
Progress: TypeAlias = Callable[[float], None]  # hears the share of the work that is done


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


@dataclass(frozen=True)
class Backend:
    """What runs a model. `models` is None for the tabular reference."""

    models: Models | None = None
    simulator: SimulatorName = "fused"
    threads: int | None = None

    @property
    def options(self) -> dict[str, Any]:
        """The keywords that every circuit takes."""
        return {"simulator": self.simulator, "threads": self.threads}

    @property
    def spiking(self) -> bool:
        return self.models is not None and self.models.spiking

    @property
    def digest(self) -> str | None:
        return self.models.digest if self.models else None


def backends(
    model: Swept[str],
    simulator: SimulatorName,
    folder: PathLike | None,
    overrides: Mapping[str, Any] | None,
    threads: int | None,
) -> list[tuple[Backend, dict[str, str]]]:
    """Return a backend for each swept model and parameter value, with the labels for its rows."""
    equations = _circuit_models(model, simulator, folder, overrides)
    threads = threads if threads is None else whole("threads", threads, 1)
    found = []
    for variant in combinations({"model": model, **(overrides or {})}):
        values = {name: value for name, value in variant.items() if name != "model"}
        own = equations.changed(values) if equations and variant["model"] != "tabular" else None
        own = own.as_spiking() if own and variant["model"] == "spiking" else own
        if (
            own
            and not own.spiking
            and "spiking" not in listed(model)
            and any(n.startswith("spiking.") for n in values)
        ):
            raise InputError("The pool size and the other spiking parameters need --model spiking.")
        found.append((Backend(own, simulator, threads), {n: str(v) for n, v in variant.items()}))
    return found


def only(found: list[tuple[Backend, dict[str, str]]], command: str) -> Backend:
    if len(found) > 1:
        raise InputError(f"{command} takes one model, and one value for each parameter.")
    return found[0][0]


def digest(found: list[tuple[Backend, dict[str, str]]]) -> str | None:
    """Return the hash of the equations; for a sweep of parameters, one for each."""
    return " ".join(dict.fromkeys(b.digest for b, _ in found if b.digest)) or None


def _circuit_models(
    model: Swept[str], simulator: str, folder: PathLike | None, overrides: Mapping[str, Any] | None
) -> Models | None:
    """Check the options for circuits, and return the equations; None if no circuit will run."""
    for name in listed(model):
        one_of("model", name, Model)
    one_of("simulator", simulator, SimulatorName)
    if any(name != "tabular" for name in listed(model)):
        return Models.load(folder)
    if folder is not None or overrides or simulator != "fused":
        raise InputError(
            "--set, --models and --simulator are for circuits. Drop them, or use --model rate."
        )
    return None
