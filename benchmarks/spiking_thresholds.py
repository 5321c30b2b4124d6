"""The spiking circuits at full length, and the bias of small pools. It exits with 1 on a miss.

python benchmarks/spiking_thresholds.py
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from trips import discovered_map, go, outcomes, trips_between

from striosome.agents.backends import Backend
from striosome.circuits import SpiralAgents
from striosome.experiments.checks import at_least, at_most, near
from striosome.experiments.spiking_planning import mean_marginals
from striosome.model_files import Models
from striosome.tasks import conditions_of, load_task, tabulate
from striosome.worlds import load_world

SPIKING = Backend(Models.load().as_spiking())


def start_values(task, changes, models=SPIKING.models, blocks=10):
    """Return the start values over time and agents, shape (change, level, channel), and shares."""
    tables, each = tabulate(task), 16 // len(changes)
    conditions = [replace(conditions_of(task), **change) for change in changes for _ in range(each)]
    agents = SpiralAgents(tables, range(16), models)
    shares = [
        np.mean(e.outcomes == 1)
        for e in agents.train([replace(c, episodes=250) for c in conditions])
    ]
    seen = []
    for _ in range(blocks):
        agents.train([replace(c, episodes=10) for c in conditions])
        seen.append(agents.values[:, tables.unit[:, tables.start]])
    return np.reshape(np.mean(seen, axis=0), (len(changes), each, 3, 2)).mean(axis=1), np.reshape(
        shares, (-1, each)
    ).mean(axis=1)


def loops():
    (values,), _ = start_values(load_task("food-delay"), [{}])
    for (level, channel), value in np.ndenumerate(values):
        yield near(f"Start value at level {level}", "spiking", (8.1, 9)[channel], value, 0.5)
    drug = load_task("food-drug").changed(gamma=0.8)
    values, shares = start_values(drug, [{}, {}, {"drug_bias": 0}, {"control": 0}])
    for bias, own, tolerance in [(3, values[:2].mean(axis=0), 0.75), (0, values[2], 0.5)]:
        for gain in -np.diff(own[:, 1]):
            yield near(f"The drug's gain a level at D = {bias}", "spiking", bias, gain, tolerance)
    yield at_least(
        f"Drug share at level 0, less {shares[0]:.2f} at level 2",
        "spiking",
        0,
        shares[3] - shares[0],
    )


def planning():
    for beta in (1, 10):
        gaps = [
            np.abs(np.subtract(*mean_marginals(seed, beta, {"model": "spiking"}))).max()
            for seed in range(10)
        ]
        yield at_most(f"ACC's largest gap in ten graphs at β = {beta}", "spiking", 0.1, max(gaps))
    known = discovered_map(load_world("four-rooms"), [4], 0, SPIKING)
    trips = trips_between(known.hierarchy.world, 32, (12, 99), 0)
    means = outcomes(trips, go(known, trips, 0.01, 0, SPIKING)).mean()
    yield at_least(
        f"Trips across four rooms, with a stretch of {means.stretch:.2f}",
        "spiking",
        0.9,
        means.reached,
    )


def small_pools():
    task = load_task("food-drug").changed(gamma=1, drug_bias=0, learning_rate=0.2)
    for size in (4, 8, 16, 32):
        (values,), _ = start_values(
            task, [{}], SPIKING.models.changed({"spiking.pool_size": size}), blocks=5
        )
        print(
            f"Pools of {size}: values too high by {(values - [15, 5]).mean(axis=1)[::-1].round(2)}, top first"
        )


if __name__ == "__main__":
    checks = pd.DataFrame([*loops(), *planning()])
    print(checks.to_string(index=False), flush=True)
    small_pools()
    sys.exit(int((checks.verdict != "pass").any()))
