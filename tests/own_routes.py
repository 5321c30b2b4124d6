"""Small mazes for agents that find their own routes."""

import numpy as np

from striosome import Task
from striosome.worlds import World

# Two rooms with two doors. The cells to the right of the drug can be reached only through it.
PLAN = """
S..#..F#...
.......D...
...#...#...
#.###.#####
#.....#####
"""
DOOR = ["2,1", "3,1"]


def maze(plan=PLAN, **keys):
    rows = plan.split()
    cells = {
        mark: f"{row.index(mark)},{y}"
        for y, row in enumerate(rows)
        for mark in "SFD"
        if mark in row
    }
    world = World.from_grid("two rooms", np.array([[cell != "#" for cell in row] for row in rows]))
    outcomes = [
        {"name": "food", "state": cells["F"], "reward": 15},
        {"name": "drug", "state": cells["D"], "reward": 15, "drug": True, "punishment": -10},
    ]
    usual = {"world": world, "start": cells["S"], "outcome": outcomes, "clusters": [2]}
    return Task(routes="planned", **usual | keys)


def episodes(result):
    """Return each episode's phase and outcome, its steps, and those of them in which it roamed."""
    sums = {"phase": "first", "outcome": "last", "steps": "sum", "roaming": "sum"}
    return result.trials.groupby(["agent", "episode"]).agg(sums).reset_index()
