"""Make the small synthetic files in data/. No person or animal produced them."""

from pathlib import Path

import numpy as np
import pandas as pd

import striosome

FOLDER = Path(__file__).parent / "data"
rng = np.random.default_rng(0)

# Twelve hyperbolic discounters, of whom the "patients" are steeper.
rows = []
for person in range(12):
    group, k = ("patient", "control")[person % 2], np.exp(rng.normal(-3 - 1.5 * (person % 2), 0.8))
    for delay in (1, 7, 30, 90, 365):
        for sooner in (5, 20, 40, 60, 80, 95):
            later = rng.logistic(100 / (1 + k * delay) - sooner, 5) > 0
            rows.append((f"s{person + 1}", group, delay, 100, 0, sooner, int(later)))
header = [
    "subjID",
    "group",
    "delay_later",
    "amount_later",
    "delay_sooner",
    "amount_sooner",
    "choice",
]
pd.DataFrame(rows, columns=header).to_csv(FOLDER / "choices.csv", index=False)

# Three walkers in the maze, who make a random move three times in ten.
world = striosome.load_world(FOLDER / "maze.map")
distance, rows = world.distances_to(world.index("10,6")), []
for walker in ("a", "b", "c"):
    for trial in range(1, 11):
        path = [rng.choice(np.flatnonzero(distance > 8))]
        while distance[path[-1]]:
            ways = rng.permutation(world.neighbours(path[-1]))
            path.append(ways[0] if rng.random() < 0.3 else ways[distance[ways].argmin()])
        rows.append((walker, trial, " ".join(world.states[state] for state in path)))
pd.DataFrame(rows, columns=["subject", "trial", "path"]).to_csv(FOLDER / "paths.csv", index=False)
