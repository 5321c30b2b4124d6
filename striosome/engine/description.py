"""A Brian2 network as plain data. `reader.py` fills it in, and the lowering reads it."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray


@dataclass(eq=False)
class Variable:
    """An array of a group, in SI units. `name` is "group.variable"."""

    name: str
    values: NDArray[Any]
    owner: str  # the group for each of whose elements there is one value, if any
    holds_time: bool = False  # stays float64 in a float32 run, as in Brian2
    in_seconds: bool = False
    writable: bool = True  # by the user's Python


@dataclass(frozen=True)
class Access:
    """How code reaches a variable: at its own element, at 0, or through an index variable."""

    variable: Variable
    index: Access | Literal["element", "first"]


@dataclass(frozen=True)
class Number:
    """A value from a namespace. Built-in ones, such as units, can be compiled in."""

    value: float
    built_in: bool


@dataclass(frozen=True)
class ClockReading:
    dt: float
    what: str  # t, dt or timestep


@dataclass(frozen=True)
class BuiltIn:
    """One of Brian2's own functions."""

    name: str


@dataclass(frozen=True, eq=False)
class Lookup:
    """A TimedArray, whose row at time t is round(t·oversampling / dt) // oversampling."""

    values: NDArray[np.float64]
    dt: float
    oversampling: int


@dataclass(frozen=True)
class Binomial:
    """The draw behind a PoissonInput: normal with `mean` and `sd`, or else exact."""

    n: int = 0
    p: float = 0.0
    mean: float | None = None
    sd: float = 0.0


type Meaning = Access | Number | ClockReading | BuiltIn | Lookup | Binomial


@dataclass(frozen=True)
class Line:
    """`target operator expression`, where the operator is =, := or one such as +=."""

    target: str
    operator: str
    expression: str
    whole: bool = False  # the target is declared to be an integer


@dataclass(frozen=True, eq=False)
class Events:
    """The elements `start` to `stop` of a group of `size`, as a source of one kind of event."""

    name: str
    size: int
    start: int
    stop: int
    current: NDArray[np.int32]  # the elements that are listed as having fired
    scripted: bool  # by a spike generator


@dataclass
class Runner:
    """One scheduled piece of code, run for the elements of `group` as `template` says."""

    name: str
    template: str
    dt: float
    times: NDArray[np.float64] | None = None  # if given, it runs only at these, as with `run_at`
    group: str = ""
    size: int = 0
    shared_lines: list[Line] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    names: dict[str, Meaning] = field(default_factory=dict)
    write_conditions: dict[str, str] = field(default_factory=dict)  # `unless refractory`
    events: Events | None = None
    details: dict[str, Any] = field(default_factory=dict)  # what only this template needs


@dataclass(frozen=True)
class Connections:
    """The two ends of each synapse, as indices into the whole source and target groups."""

    pre: NDArray[np.int32]
    post: NDArray[np.int32]


@dataclass
class Description:
    """A network at `time` seconds, with its runners in Brian2's order."""

    time: float
    runners: list[Runner]
    variables: dict[str, Variable]
    synapses: dict[str, Connections]
    wiring: set[str]  # the variables whose values are part of the runners, such as delays

    @property
    def has_operations(self) -> bool:
        """Whether Python runs within a tick, where it may read and write any variable."""
        return any(runner.template == "operation" for runner in self.runners)
