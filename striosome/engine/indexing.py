"""Turns wiring into loops and index expressions.

The wiring is known before the run, so an index that is regular becomes arithmetic on the
loop counters, and only an irregular one is read from a table.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from .expressions import I32, I64, Array, Expr, Role, cast, counter, literal

Indices = NDArray[np.integer[Any]]

OUTER, INNER = "i", "k"
SHORT_FAN_IN = 8  # up to this many synapses a target are written out, not looped over


class Tables:
    """Index tables, each stored once."""

    def __init__(self) -> None:
        self.known: dict[bytes, Array] = {}

    def at(self, values: Indices, position: Expr) -> Expr:
        """Return `values[position]`."""
        if len(values) == 0:
            return literal(0, I64)
        stride = int(values[1] - values[0]) if len(values) > 1 else 0
        if (np.diff(values) == stride).all():
            return position * stride + int(values[0])
        table = values.astype(I32)
        array = self.known.setdefault(table.tobytes(), Array("table", table, Role.TABLE))
        return cast(array[position], I64)


class Element(Protocol):
    """The neuron or synapse that a loop has reached."""

    def pick(self, values: Callable[[Indices], Indices]) -> Expr:
        """Return the index expression for `values(element)`."""


@dataclass(frozen=True)
class Listed:
    """The element `members[position]`."""

    tables: Tables
    members: Indices
    position: Expr

    def pick(self, values: Callable[[Indices], Indices]) -> Expr:
        return self.tables.at(values(self.members), self.position)


@dataclass(frozen=True)
class Nested:
    """The synapse `members[k]`, inside a loop over its target i = `owners[k]`."""

    tables: Tables
    members: Indices
    owners: Indices

    def pick(self, values: Callable[[Indices], Indices]) -> Expr:
        picked = values(self.members).astype(np.int64)
        within = np.flatnonzero(np.diff(self.owners) == 0)
        stride = int(picked[within[0] + 1] - picked[within[0]]) if len(within) else 0
        offsets = picked - stride * np.arange(len(picked))
        if (offsets[within] != offsets[within + 1]).any():
            return self.tables.at(picked, counter(INNER))
        by_owner = np.full(self.owners[-1] + 1, offsets[0])
        by_owner[self.owners] = offsets
        return counter(INNER) * stride + self.tables.at(by_owner, counter(OUTER))


@dataclass(frozen=True)
class Fan:
    """The synapses of target `first + i`, for i below `count`.

    Either each is one of `elements`, or there is one element and an inner loop over `span`.
    """

    first: int
    count: int
    elements: list[Element]
    span: tuple[Expr, Expr] | None


def by_target(tables: Tables, targets: Indices) -> Fan:
    """Arrange synapses under their targets, keeping Brian2's order within each."""
    members = np.argsort(targets, kind="stable")
    first = int(targets.min())
    owners = targets[members] - first
    fan_in = np.bincount(owners)
    if (fan_in == fan_in[0]).all() and fan_in[0] <= SHORT_FAN_IN:
        columns = members.reshape(len(fan_in), -1).T
        return Fan(first, len(fan_in), [Listed(tables, c, counter(OUTER)) for c in columns], None)
    ends = np.cumsum(fan_in)
    span = tables.at(ends - fan_in, counter(OUTER)), tables.at(ends, counter(OUTER))
    return Fan(first, len(fan_in), [Nested(tables, members, owners)], span)
