"""Holds the agent that finds its own routes to its thresholds, in generated mazes.

    python benchmarks/one_animal.py tabular    40 mazes
    python benchmarks/one_animal.py rate       8 of them
    python benchmarks/one_animal.py speed MAP  ten circuits in four rooms; the reference in a map

Half of the mazes are rooms, and half are fields of obstacles. Food and a punished drug lie equally
far from the start. The exit status is 1 on a miss.
"""

import argparse
import sys
import time
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.sparse import csgraph
from sklearn.metrics import adjusted_rand_score

import striosome
from striosome.tasks.routes import stopping_at
from striosome.worlds import World

MAZES = {"tabular": 40, "rate": 8}
REWARD = 15
GAMMA = 0.9  # of the last phase, whose values are read; the others have γ = 1
LEVELS = [2, 1, 0]  # one animal lives under the control of each; the first is measured further
PHASES = [
    # At 400 episodes the sampling error is half of the gap between the shares of levels 2 and 1.
    {"name": "habits", "episodes": 400},
    {"name": "planner", "episodes": 50, "control": "planner"},
    {"name": "values", "episodes": 25, "gamma": GAMMA, "learning_rate": 0.5, "unavailable": "drug"},
]
SEARCH_EPISODES = 20


def rooms(rng):
    """Return rooms of 5 by 5 cells with a door in each shared wall, and each cell's room."""
    across, down = [(2, 2), (3, 2), (2, 2), (3, 1)][rng.integers(4)]
    y, x = np.indices((6 * down - 1, 6 * across - 1))
    free = (x % 6 < 5) & (y % 6 < 5)
    room = np.where(free, y // 6 * across + x // 6, -1)
    for row, column in np.ndindex(down, across):
        if column:
            free[6 * row + rng.integers(5), 6 * column - 1] = True
        if row:
            free[6 * row - 1, 6 * column + rng.integers(5)] = True
    return World.from_grid("rooms", free), room[free]


def field(rng):
    """Return the largest connected part of a field, a fifth of whose cells are obstacles."""
    free = rng.random(rng.integers(9, 14, 2)) > 0.2
    parts = csgraph.connected_components(World.from_grid("field", free).moves)[1]
    free[free] = parts == np.bincount(parts).argmax()
    return World.from_grid("field", free), None


def distances(world, origin, ends):
    return csgraph.dijkstra(stopping_at(world, ends), indices=origin, unweighted=True)


def layout(world, rng):
    """Return a start, two outcomes that are equally far, and a new place for the first."""
    while True:
        start, food, drug, moved = rng.choice(len(world), 4, replace=False)
        steps = distances(world, start, [food, drug])
        apart = distances(world, food, [drug])[drug]
        later = distances(world, start, [moved, drug])
        whole = np.isfinite(steps).all() and np.isfinite(later).all()
        if whole and 8 <= steps[food] == steps[drug] <= 14 and apart >= 8:
            return start, food, drug, moved


def outcomes(world, food, drug):
    return [
        {"name": "food", "state": world.states[food], "reward": REWARD},
        {
            "name": "drug",
            "state": world.states[drug],
            "reward": REWARD,
            "drug": True,
            "punishment": -10,
        },
    ]


def door_on(route, world, start, ends):
    """Return the move of a route whose closing makes the longest detour, and the shortest way then.

    The way counts the steps up to the door, since only there can it be seen to be closed.
    """
    best = None
    for step, door in enumerate(pairwise(route)):
        closed = world.without([door])
        way = step + distances(closed, door[0], ends)[ends[0]]
        if np.isfinite(distances(closed, start, ends)).all() and (best is None or way > best[1]):
            best = door, way
    return best


def measure(number, model):
    rng = np.random.default_rng(number)
    world, room = field(rng) if number % 2 else rooms(rng)
    start, food, drug, moved = layout(world, rng)
    shortest = distances(world, start, [food, drug])[food]
    task = striosome.Task(
        world=world,
        start=world.states[start],
        outcome=outcomes(world, food, drug),
        clusters=[4 if room is None else room.max() + 1],
        routes="planned",
        gamma=1,
    )
    last = sum(phase["episodes"] for phase in PHASES)
    options = {"trials": True, "threads": 1}
    life = striosome.learn(
        task.changed(phase=PHASES),
        model=model,
        agents=pd.DataFrame({"control": LEVELS, "seed": len(LEVELS) * number + np.arange(3)}),
        record="world.state",
        record_episodes=(last, last),
        **options,
    )
    trials, values, maps = (
        table[table.agent == 0] for table in (life.trials, life.values, life.maps)
    )
    row = {"maze": number, "states": len(world), "faults": (life.agents.fault != "").sum()}
    row["found"] = trials[trials.outcome != ""].groupby("outcome").episode.min().max()
    if room is not None:
        truth = room[[world.numbers[state] for state in maps.state]]
        clustered = (truth >= 0) & (maps.outcome == "")
        row["rooms"] = adjusted_rand_score(truth[clustered], maps.level_1[clustered])
    steps = trials[trials.roaming == 0].groupby("option").steps.mean()
    # An intake is a step, and so is a punishment.
    row["stretch"] = (steps.food - 1 + steps.drug - 2) / (2 * shortest)
    length = trials[trials.phase == "values"].steps.mean() - 1
    at_start = values[(values.state == task.start) & (values.option == "food")].value
    row["value_error"] = (at_start / REWARD - GAMMA ** (length / shortest)).abs().max()
    shares = life.phases.groupby("phase").drug_share
    row["planner"] = shares.mean().planner
    row |= dict(zip(LEVELS, shares.get_group("habits"), strict=True))

    visited = pd.unique(life.recordings.state.values[0])
    route = [world.numbers[state] for state in visited if state in world.numbers]
    door, way = door_on(route, world, start, [food, drug])
    only_food = {"episodes": 1, "unavailable": "drug"}
    blocked = only_food | {"blocked": [[world.states[state] for state in door]]}
    elsewhere = only_food | {"episodes": SEARCH_EPISODES, "states": {"food": world.states[moved]}}
    later = striosome.learn(task.changed(phase=[blocked, elsewhere]), resume=life, **options).trials
    detour, search = (later[(later.agent == 0) & (later.phase == phase)] for phase in "12")
    row["detour"] = (detour.steps.sum() - 1) / way if "food" in set(detour.outcome) else np.inf
    row["moved"] = search.episode[search.outcome == "food"].min() - 1
    return row


def thresholds(model, mazes):
    rows = []
    for number in range(mazes):
        rows.append(measure(number, model))
        print(
            pd.DataFrame(rows).tail(1).round(3).to_string(index=False, header=not number),
            flush=True,
        )
    table = pd.DataFrame(rows)
    shares = table[["planner", *LEVELS]]
    print("Mean drug shares, from the planner down:", shares.mean().round(2).tolist())
    measures = [  # each with the summary that is judged, and its bounds
        ("Agents with a fault", table.faults, "max", 0, 0),
        ("Episodes until both outcomes are found", table.found, "max", 0, 20),
        ("Rooms found, as an adjusted Rand index", table.rooms.dropna(), "mean", 0.95, 1),
        ("Route over the shortest", table.stretch, "mean", 1, 1.15),
        ("Error of the start values, as a share of r", table.value_error, "max", 0, 0.01),
        ("Drug shares in order", 1.0 * (shares.diff(axis=1).min(axis=1) > 0), "mean", 0.9, 1),
        ("First trip past a closed door, over the best", table.detour, "max", 1, 1.2),
        ("Episodes until a moved outcome is found", table.moved, "max", 0, 20),
    ]
    passed = True
    for name, column, summary, low, high in measures:
        met = low <= getattr(column, summary)(skipna=False) <= high
        spread = column.agg(["min", "median", "mean", "max"]).round(4).to_dict()
        print("met   " if met else "MISSED", name, spread)
        passed &= met
    return passed


def speed(map_file):
    began = time.perf_counter()
    striosome.learn("maze", routes="planned", model="rate", seeds=10, episodes=300)
    print(f"Ten rate agents, 300 episodes in four rooms: {time.perf_counter() - began:.1f} s")
    world = striosome.load_world(map_file)
    start, food, drug = 0, len(world) - 1, len(world) // 2
    task = striosome.Task(
        world=world, start=world.states[start], outcome=outcomes(world, food, drug)
    )
    began = time.perf_counter()
    striosome.learn(task, routes="planned", model="tabular", seeds=1)
    print(f"One tabular agent, 1500 episodes in {world.name}: {time.perf_counter() - began:.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("what", choices=[*MAZES, "speed"])
    parser.add_argument("map", nargs="?", default="rooms:5x5")
    parser.add_argument("--mazes", type=int, help="only the first so many")
    arguments = parser.parse_args()
    if arguments.what == "speed":
        speed(arguments.map)
    else:
        sys.exit(not thresholds(arguments.what, arguments.mazes or MAZES[arguments.what]))
