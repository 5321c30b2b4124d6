"""What the units of a population stand for, and the patterns in which projections join them."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from striosome.worlds import Ints

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Layout:
    """The units of a population.

    A channel is an option, or in a planner a node. `channel` is None where a unit stands for
    all of them. `constants` are set in each population whose equations declare them.
    """

    level: Ints
    channel: Ints | None = None
    constants: dict[str, ArrayLike] = field(default_factory=dict)
    serves: Mask | None = None  # shape (unit, channel), where a unit has several channels
    all_levels: bool = False  # whether its units belong to every level at once

    @property
    def entry(self) -> Ints:
        """What each unit stands for when it competes: its channel, or else its level."""
        return self.level if self.channel is None else self.channel


Pattern = Callable[[Layout, Layout], Mask]  # gives shape (source unit, target unit)


def diffuse(source: Layout, target: Layout) -> Mask:
    return np.ones((len(source.level), len(target.level)), bool)


def _levels_apart(source: Layout, target: Layout, step: int) -> Mask:
    if source.all_levels or target.all_levels:
        return diffuse(source, target)
    return np.equal.outer(source.level, target.level + step)


def same_channel(source: Layout, target: Layout) -> Mask:
    if source.serves is not None and target.channel is not None:
        return source.serves[:, target.channel]
    if target.serves is not None and source.channel is not None:
        return target.serves[:, source.channel].T
    if source.serves is not None and target.serves is not None:
        return np.eye(len(source.level), dtype=bool)
    if source.channel is None or target.channel is None:
        return diffuse(source, target)
    return np.equal.outer(source.channel, target.channel)


def by_level(source: Layout, target: Layout) -> Mask:
    return _levels_apart(source, target, 0)


def by_channel(source: Layout, target: Layout) -> Mask:
    return by_level(source, target) & same_channel(source, target)


def from_above(source: Layout, target: Layout) -> Mask:
    return _levels_apart(source, target, 1) & same_channel(source, target)


def from_below(source: Layout, target: Layout) -> Mask:
    return _levels_apart(source, target, -1) & same_channel(source, target)


def from_rivals(source: Layout, target: Layout) -> Mask:
    """From the other channels of a level or, where a unit stands for a level, from the others."""
    if any(end.channel is None and end.serves is None for end in (source, target)):
        return ~by_level(source, target)
    return by_level(source, target) & ~same_channel(source, target)


PATTERNS: dict[str, Pattern] = {
    "by channel": by_channel,
    "by level": by_level,
    "diffuse": diffuse,
    "from above": from_above,
    "from below": from_below,
    "from rivals": from_rivals,
}
