"""Replays of each option from every state, from which OFC learns how far each outcome is."""

from dataclasses import dataclass

import numpy as np

from striosome.worlds import Bools, Floats, Ints

from .routes import shortest_routes, stopping_at
from .tables import Tables
from .world_tables import branches

REPLAYS_A_STATE = 20


@dataclass(frozen=True)
class OptionReplays:
    """Each channel replays from the `origins` in turn, for `steps` steps in all.

    A replay stops where `ends[state, channel]` holds, or after `longest` steps. OFC has a
    synapse for each move from `source` to `target`, whether the option takes it or not.
    """

    origins: Ints
    ends: Bools
    successors: Ints
    chances: Floats
    longest: int
    steps: int
    source: Ints
    target: Ints
    goals: Ints


def option_replays(tables: Tables) -> OptionReplays:
    """Return replays of the options or, as the control that fails, of random walks."""
    world, goals = tables.task.world, np.array([route.goal for route in tables.routes])
    walking = (tables.outcome < 0)[:, None] & tables.available
    moves = stopping_at(world, goals[: len(tables.task.outcome)])
    successors, chances = tables.successors, tables.chances
    if tables.task.gains == "ofc-random-walk":
        walks = [route.transitions for route in shortest_routes(moves, goals, slip=1)]
        successors, chances = branches(walks, tables.available.sum(axis=1) > 0)
    duration = np.where(walking, tables.arrival(1)[1], 0)
    longest = int(4 * duration.max())
    origins = np.flatnonzero(walking.any(axis=1))
    each_round = (
        len(origins) * longest
        if tables.task.gains == "ofc-random-walk"
        else duration.sum(axis=0).max()
    )
    ends = ~walking | (np.arange(len(walking))[:, None] == goals)
    steps = int(REPLAYS_A_STATE * (each_round + len(origins)))
    source, target = moves.nonzero()
    return OptionReplays(origins, ends, successors, chances, longest, steps, source, target, goals)
