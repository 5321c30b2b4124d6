"""Every figure in docs/public-data.md and the mazes in docs/planning.md.

    python benchmarks/public_data.py FOLDER [mazes|large_maze|discounting|tartarus|rings|labyrinth ...]

FOLDER holds the data sets, which docs/public-data.md describes. None is part of Striosome.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from rings import rings
from sklearn.metrics import adjusted_rand_score

import striosome


def mazes(folder):
    names = [
        "random-32-32-10",
        "room-32-32-4",
        "maze-32-32-2",
        "room-64-64-8",
        "maze-128-128-2",
        "den520d",
    ]
    for name, model in [*((name, "tabular") for name in names), ("room-32-32-4", "rate")]:
        began = time.perf_counter()
        found = striosome.plan(
            folder / f"{name}.map", pairs=folder / f"{name}.pairs.csv", model=model
        )
        results = [f"{r.reached:.2f} ({r.stretch:.2f})" for r in found.summary().itertuples()]
        print(
            name,
            model,
            len(found.hierarchy.world),
            found.settings["clusters"],
            *results,
            f"{time.perf_counter() - began:.0f} s",
        )


def large_maze(folder):
    """Four of den520d's trips, by the rate planner. For its peak of memory, run it alone on Linux."""
    import resource

    world, began = folder.with_name("mazes") / "den520d.map", time.process_time()
    found = striosome.plan(
        world,
        pairs=pd.read_csv(world.with_suffix(".pairs.csv")).head(4),
        hierarchy=striosome.discover(world, model="tabular"),
        planner="hierarchical",
    )
    print(found.summary())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10
    print(f"{time.process_time() - began:.0f} s of CPU time, {peak:.0f} MB")


def discounting(folder):
    fitted = striosome.fit(folder / "haines2020_choices.csv", delay_unit="weeks")
    print(fitted.summary(), fitted.contrasts, fitted.comparison, *fitted.notes(), sep="\n")
    subjects = fitted.save("results/haines") / "subjects.csv"
    print(
        striosome.learn(
            "food-drug", subjects=subjects, step_duration="1day", model="tabular", seeds=2
        ).summary()
    )


def tartarus(folder):
    columns = {"layout": "config", "subject": "species+subject"}
    scores = striosome.score(
        "numbered:10x10",
        folder / "trajectories.csv",
        goal=34,
        walls=folder / "mazes.csv",
        columns=columns,
    ).scores
    print(
        scores.groupby([scores.subject.str.split().str[0], "model"], sort=False)
        .log_likelihood.sum()
        .round()
    )
    print(
        pd.read_csv(folder / "authors_loglik.csv")
        .drop(columns="subject")
        .groupby("species")
        .sum()
        .round()
    )


def labyrinth(folder):
    number = np.arange(1, 128)
    depth = np.floor(np.log2(number)).astype(int)
    sources = [
        ("raw_sessions.csv", {"subject": "session", "trial": "bout", "state": "node"}, True),
        ("swirl_segments.csv", {"trial": "segment", "state": "node"}, False),
    ]
    for cut in (1, 2, 3):
        subtree = number[depth >= cut] >> (depth[depth >= cut] - cut)
        scores = []
        for seed in range(5):
            options = {"clusters": 2**cut, "model": "tabular", "seed": seed}
            found = {"random walks": striosome.discover(folder / "edges.csv", **options).hierarchy}
            for name, columns, each in sources:
                found |= striosome.discover(
                    folder / "edges.csv",
                    paths=folder / name,
                    columns=columns,
                    by_subject=each,
                    **options,
                ).hierarchies
            scores.append(
                {
                    name: adjusted_rand_score(subtree, hierarchy.labels[1][:127][depth >= cut])
                    for name, hierarchy in found.items()
                }
            )
        print(f"{2**cut} subtrees:", pd.DataFrame(scores).mean().round(2).to_dict())


if __name__ == "__main__":
    parts = {
        part.__name__: part for part in (mazes, large_maze, discounting, tartarus, rings, labyrinth)
    }
    for chosen in sys.argv[2:] or parts:
        parts[chosen](Path(sys.argv[1], chosen))
