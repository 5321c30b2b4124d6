"""A task's tables as the inner loop reads them, and how chance moves an agent through them."""

from typing import NamedTuple

import numpy as np

from striosome.tasks import Tables
from striosome.worlds import Floats, Ints

from .compiled import Index, Records, Stream, draw, inlined, records


class Move:
    """One (state, channel) of the tables."""

    available: bool
    certain: bool  # to take its first branch
    ends: bool
    waits: bool
    proper: bool  # as an episode's last step
    payer: int
    choice: int
    next_node: int


class Node:
    """Where one level is in one state."""

    unit: Index
    decides: bool


class Maze(NamedTuple):
    start: int
    starts: Floats  # (state,) or empty, if every episode begins at `start`
    cap: int
    levels: int
    outcome: Ints
    moves: Records[Move]  # (state, channel)
    nodes: Records[Node]  # (state, level)
    successors: Ints
    chances: Floats

    @classmethod
    def of(cls, tables: Tables) -> Maze:
        starts = np.flatnonzero(tables.starts)
        moves = records(
            Move,
            tables.available.shape,
            available=tables.available,
            certain=tables.chances[..., 0] == 1,
            ends=tables.ends,
            waits=tables.waits,
            proper=tables.quits | (tables.outcome >= 0)[:, None],
            payer=tables.payer,
            choice=tables.choices.at,
            next_node=tables.next_node,
        )
        return cls(
            start=tables.start,
            starts=tables.starts[: starts[-1] + 1 if len(starts) > 1 else 0],
            cap=tables.cap,
            levels=tables.levels,
            outcome=tables.outcome,
            moves=moves,
            nodes=records(Node, tables.unit.T.shape, unit=tables.unit.T, decides=tables.decides.T),
            successors=tables.successors,
            chances=tables.chances,
        )


@inlined
def first_state(maze: Maze, random: Stream) -> int:
    return draw(maze.starts, random) if len(maze.starts) else maze.start
