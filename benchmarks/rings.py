"""The routes on rings in docs/public-data.md: python benchmarks/public_data.py FOLDER rings.

`recall` and `noise` are fitted to two experiments, by the likelihood of people's first moves from 6
to 1, and the third is predicted. No other probe is ever fitted.
"""

import functools

import numpy as np
import pandas as pd

import striosome
from striosome.agents.backends import Backend
from striosome.agents.first_moves import first_moves
from striosome.tasks import make_trips
from striosome.tasks.trips import state_pairs

RINGS = {"subway10_repro": "subway10", "subway9": "subway9", "subway9_control": "subway9"}
RECALLS = (3, 4, 6, 10, 20)
NOISES = (0.01, 0.1, 0.3, 1.0, 3.0)
SHARING = 6  # subjects or samples with the same hierarchy that share one set of trips
SAMPLES = 4  # for each of some 80 subjects
# Each probe's start, goal, and the first move that is counted
PROBES = {"subway10": [(6, 1, 5), (3, 8, 2), (7, 2, 8)], "subway9": [(6, 1, 5)]}
MODELS = {
    "neither": "recall == 0 and noise == 0.01",
    "recall alone": "recall > 0 and noise == 0.01",
    "noise alone": "recall == 0",
    "both": "recall > 0",
}


def predictions(folder):
    """Return the share for each experiment, probe, noise and recall, where 0 is everything."""
    worlds = {ring: striosome.load_world(folder / f"{ring}_edges.csv") for ring in PROBES}
    trials, rows = pd.read_csv(folder / "trials.csv"), []

    @functools.cache  # as `discover` plans, but once for several who share a hierarchy
    def shares(ring, clusters, repeat, noise):
        world, probes = worlds[ring], PROBES[ring]
        trips = make_trips(world, state_pairs(world, [probe[:2] for probe in probes], "probe"), 3)
        hierarchy = striosome.Hierarchy(world, (np.array(clusters),))
        seed = shares.cache_info().misses
        made = first_moves([hierarchy], trips, noise, seed, Backend())
        return [made[n, world.index(move)] for n, (_, _, move) in enumerate(probes)]

    for experiment, ring in RINGS.items():
        training = trials.query("experiment == @experiment and stage == 'train'")
        tests = trials.query("experiment == @experiment and stage == 'test'")
        held = {}
        for recall in RECALLS:
            found = striosome.discover(
                worlds[ring], clusters=3, paths=training, by_subject=True, model="tabular",
                recall=recall, samples=SAMPLES,
            )  # fmt: skip
            held[0], held[recall] = found.clusters, found.samples
        for recall, table in held.items():
            labels = table.level_1.to_numpy().reshape(-1, len(worlds[ring]))
            partitions = pd.Series(map(tuple, labels))
            repeats = partitions.groupby(partitions).cumcount() // SHARING
            for noise in NOISES:
                each = zip(partitions, repeats, strict=True)
                means = np.mean([shares(ring, *one, noise) for one in each], axis=0)
                for (start, goal, move), share in zip(PROBES[ring], means, strict=True):
                    paths = tests[(tests.start == start) & (tests.goal == goal)].path
                    people = (paths.str.split().str[1] == str(move)).mean()
                    probe = f"{start}:{goal}"
                    rows.append((experiment, probe, recall, noise, share, people, len(paths)))
    names = ["experiment", "probe", "recall", "noise", "share", "people", "choices"]
    table = pd.DataFrame(rows, columns=names)
    chance = table.share.clip(0.001, 0.999)
    per_choice = table.people * np.log(chance) + (1 - table.people) * np.log(1 - chance)
    return table.assign(log_likelihood=table.choices * per_choice)


def rings(folder):
    table = predictions(folder)
    grid = table.query("probe == '6:1'")
    print(grid.pivot(index="recall", columns=["experiment", "noise"]).share.round(2).to_string())
    for model, allowed in MODELS.items():
        held_out = []
        for experiment in RINGS:
            others = grid[grid.experiment != experiment].query(allowed)
            recall, noise = others.groupby(["recall", "noise"]).log_likelihood.sum().idxmax()
            fitted = (table.recall == recall) & (table.noise == noise)
            held_out.append(table[fitted & (table.experiment == experiment)])
        result = pd.concat(held_out)
        total = result.query("probe == '6:1'").log_likelihood.sum()
        print(f"\n{model}: held-out log-likelihood {total:.1f} from 6 to 1")
        print(result.round(2).to_string(index=False))
