"""The spiking circuits at full length, and the effect of a pool's size. It exits with 1 on a miss.

python benchmarks/spiking_thresholds.py [cells] [pools] [temperature] [loops] [planning]
"""

import sys
from dataclasses import replace

import brian2
import numpy as np
import pandas as pd
from trips import discovered_map, go, outcomes, trips_between

from striosome import Outcome, Task
from striosome.agents.backends import Backend
from striosome.circuits import Assembly, SpiralAgents
from striosome.experiments.checks import at_least, at_most, near
from striosome.experiments.spiking_planning import mean_marginals
from striosome.model_files import Models
from striosome.tasks import conditions_of, load_task, tabulate
from striosome.worlds import load_world

SPIKING = Backend(Models.load().as_spiking())


def start_values(task, changes, models=SPIKING.models, episodes=250, blocks=10):
    """Return the start values over time and agents, shape (change, level, channel), and shares."""
    tables, each = tabulate(task), 16 // len(changes)
    conditions = [replace(conditions_of(task), **change) for change in changes for _ in range(each)]
    agents = SpiralAgents(tables, range(16), models)
    shares = [
        np.mean(e.outcomes == 1)
        for e in agents.train([replace(c, episodes=episodes) for c in conditions])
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


def pools():
    task = load_task("food-drug").changed(gamma=1, drug_bias=0, learning_rate=0.3, temperature=100)
    for size in (4, 8, 16):
        models = SPIKING.models.changed({"spiking.pool_size": size})
        (values,), _ = start_values(task, [{}], models, episodes=70, blocks=4)
        errors = (values - [15, 5]).mean(axis=1)[::-1]
        print(f"Pools of {size}: values too high by {errors.round(2)}, top first", flush=True)
        steepest = np.abs(np.diff(errors)).max()
        yield at_most(f"False gradient a level, with pools of {size}", "spiking", 0.3, steepest)


def cells():
    """Measure the coefficient of variation of a cell's intervals, as the mean over all spikes."""
    models, drives = SPIKING.models, [5, 25, 60, 200]
    circuit = Assembly(replace(models, sources=models.sources | {"pallidum": 'GPE = "drive : Hz"'}))
    circuit.population("units", np.zeros(len(drives)), "pallidum.GPE", drive=drives)
    circuit.record_spikes("units_cells")
    ensemble = circuit.ensemble([0], "fused", 1)
    ensemble.run(100 * brian2.second)
    recorded = ensemble.recording("units_cells_spikes")[0]
    spikes = pd.DataFrame({"cell": recorded["i"], "time": np.asarray(recorded["t"])})
    intervals = spikes.groupby("cell").time.diff().groupby(spikes.cell)
    variation = intervals.transform("std") / intervals.transform("mean")
    by_pool = variation.groupby(spikes.cell // models["spiking.pool_size"]).mean()
    print("CV of intervals, by rate:", dict(zip(drives, by_pool.round(2), strict=True)), flush=True)
    yield at_least("CV of intervals at 25 Hz", "spiking", 0.5, by_pool[1])


def temperature():
    """Infer the temperature from choices between two frozen values, whose range is 20."""
    rewards = [Outcome(name="more", state=0, reward=20), Outcome(name="less", state=2, reward=16)]
    task = Task(world="corridor:3", start=1, option_steps=[1], gamma=1, outcome=rewards)
    tables, usual = tabulate(task), conditions_of(task)
    agents = SpiralAgents(tables, range(16), SPIKING.models)
    agents.train([replace(usual, episodes=50, learning_rate=0.3, temperature=100)] * 16)
    more, less = agents.values[:, tables.unit[0, tables.start]].mean(axis=0)
    for asked in (20 * SPIKING.models["spiking.coldest"], 5):
        frozen = replace(usual, episodes=250, learning_rate=0, temperature=asked)
        share = np.mean([experience.outcomes for experience in agents.train([frozen] * 16)])
        inferred = (more - less) / np.log((1 - share) / share)
        yield near("The temperature of choices", "spiking", asked, inferred, 0.15 * asked)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (cells, pools, temperature, loops, planning)}
    checks = pd.DataFrame(check for name in sys.argv[1:] or parts for check in parts[name]())
    print(checks.to_string(index=False))
    sys.exit(int((checks.verdict != "pass").any()))
