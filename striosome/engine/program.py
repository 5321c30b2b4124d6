"""A network as loops and assignments: the form that the passes rewrite."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from .description import Variable
from .expressions import I64, Array, Expr, Type, literal, select, walk

if TYPE_CHECKING:
    from .events import EventRing
    from .queues import Queue

type Store = tuple[Expr, Expr]  # a place, and the value for it

COUNTED = "_counted"  # the column of a monitor that only counts, with the element of each event


class UnsupportedFeature(Exception):
    """The network uses something that the engine cannot compile. The message names it."""


class Unsettled(UnsupportedFeature):
    """The engine cannot take up the network's present state, but can a few steps later."""


class IndexOutOfRange(IndexError):
    """The code of `runner` has indexed beyond `array`."""

    def __init__(self, runner: str, array: str) -> None:
        super().__init__(runner, array)
        self.runner, self.array = runner, array

    def __str__(self) -> str:
        return f"'{self.runner}' indexes beyond '{self.array}'."


@contextlib.contextmanager
def compiling() -> Iterator[None]:
    """Treat any failure of the engine's own as a feature that it lacks, so that Brian2 steps in."""
    try:
        yield
    except UnsupportedFeature, IndexOutOfRange, MemoryError:
        raise
    except Exception as error:
        reason = str(error).strip().partition("\n")[0]
        raise UnsupportedFeature(f"this network ({type(error).__name__}: {reason})") from error


@dataclass(frozen=True)
class Assign:
    """Evaluate every (place, value) pair, then store them all. A place is `array[index]`."""

    stores: tuple[Store, ...]


class Kind(Enum):
    """In what order the iterations of a loop may run."""

    SERIAL = "serial"  # one after another
    PARALLEL = "parallel"  # in any order, or at once: none touches a row that another writes
    THREADED = "threaded"  # parallel, and each iteration is meant for a thread of its own


@dataclass(frozen=True)
class Loop:
    counter: str
    start: Expr
    stop: Expr
    body: tuple[Statement, ...]
    kind: Kind = Kind.SERIAL


@dataclass(frozen=True)
class When:
    """Run `body` if `condition`, which is the same for all agents of a block, holds."""

    condition: Expr
    body: tuple[Statement, ...]


type Statement = Assign | Loop | When


def assign(*stores: tuple[Expr, Expr | float]) -> Assign:
    return Assign(tuple((place, literal(value, place.dtype)) for place, value in stores))


def loop(
    counter: str,
    stop: Expr | int,
    *body: Statement,
    start: Expr | int = 0,
    kind: Kind = Kind.SERIAL,
) -> Loop:
    return Loop(counter, literal(start, I64), literal(stop, I64), body, kind)


@dataclass(frozen=True)
class Step:
    """A statement that runs on every `period`-th tick.

    If it `pauses`, the kernel then returns to its caller, and goes on from there when called again.
    """

    period: int
    statement: Statement
    pauses: bool = False


@dataclass(frozen=True)
class Log:
    """A monitor's buffers. Each record holds `widths[name]` values of each column.

    One tick adds at most `burst` records. Where there is a `mask`, a record belongs only
    to the agents for which it is set.
    """

    name: str
    cursor: Array
    columns: dict[str, Array]
    widths: dict[str, int | None]
    types: dict[str, Type]  # of the variables that the monitor hands out
    capacity: int
    burst: int
    mask: Array | None


@dataclass
class Program:
    """One agent's network.

    `setup` runs whenever a block is filled with agents, and `steps` on every tick of `dt`
    seconds. Agents can share a block if their ticks agree modulo `cycle`.
    """

    real: Type  # the precision of all numbers but times
    dt: float
    cycle: int
    tick: Array  # each agent's own count of ticks
    block_tick: Array  # the same count for the block, valid modulo `cycle`
    key: Array  # four words from the agent's seed
    noise_offset: Array  # added to `tick`, it gives the position in the key's random numbers
    paused: Array  # 0, or the number of the step that has paused, counted from 1
    alone: bool = False  # lowered for blocks of one agent, and right for no others
    threads: int = 1  # that can share one agent's threaded loops
    pauses: list[str] = field(default_factory=list)  # the operation that each such step is for
    follow_time: dict[Array, Callable[[float], Any]] = field(default_factory=dict)  # when it is set
    cleared: list[Array] = field(default_factory=list)  # between runs, as Brian2 does with events
    variables: dict[str, Array] = field(default_factory=dict)
    positions: dict[str, NDArray[Any]] = field(default_factory=dict)  # of sorted synapses
    wiring: set[str] = field(default_factory=set)  # variables that were compiled in
    # Data that can be replaced between runs without a new kernel:
    arrays: dict[Variable, Array] = field(default_factory=dict)
    parameters: dict[tuple[str, str], Array] = field(default_factory=dict)  # by group and name
    lookups: dict[Array, NDArray[Any]] = field(default_factory=dict)  # a TimedArray's own values
    lengths: dict[Array, Array] = field(default_factory=dict)  # each holds the length of another

    setup: list[Statement] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    logs: list[Log] = field(default_factory=list)
    events: dict[str, EventRing] = field(default_factory=dict)  # of the current step, by source
    queues: list[Queue] = field(default_factory=list)
    faults: dict[tuple[str, str], Array] = field(default_factory=dict)  # see IndexOutOfRange

    def __str__(self) -> str:
        from .printing import listing  # which imports this module

        return listing(self)


def expressions(statement: Statement) -> Iterator[Expr]:
    """Yield the root of every expression in `statement`, places included."""
    if isinstance(statement, Assign):
        for pair in statement.stores:
            yield from pair
        return
    if isinstance(statement, Loop):
        yield from (statement.start, statement.stop)
    else:
        yield statement.condition
    for inner in statement.body:
        yield from expressions(inner)


def nodes(statement: Statement) -> Iterator[Expr]:
    """Yield each distinct node in `statement` once."""
    return walk(expressions(statement))


def written(statements: Iterable[Statement]) -> set[Array]:
    arrays: set[Array] = set()
    for statement in statements:
        if isinstance(statement, Assign):
            arrays.update(place.detail for place, _ in statement.stores)
        else:
            arrays |= written(statement.body)
    return arrays


def touched(statement: Statement) -> set[Array]:
    return set().union(*(node.reads for node in expressions(statement)))


def masked(statement: Statement, mask: Expr) -> Statement:
    """Return `statement` with its stores confined to the agents in `mask`."""
    if isinstance(statement, Assign):
        return Assign(
            tuple((place, select(mask, value, place)) for place, value in statement.stores)
        )
    return replace(statement, body=tuple(masked(inner, mask) for inner in statement.body))


def map_values(statement: Statement, rewrite: Callable[[Expr], Expr]) -> Statement:
    """Return `statement` with `rewrite` applied to each value that it stores."""
    if isinstance(statement, Assign):
        return Assign(tuple((place, rewrite(value)) for place, value in statement.stores))
    return replace(statement, body=tuple(map_values(inner, rewrite) for inner in statement.body))
