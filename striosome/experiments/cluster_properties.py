"""The poster's three demands on a hierarchy: geometry, task demands and common cues."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from striosome.figures.planning import draw_clusters
from striosome.figures.style import panels

from . import baselines
from . import known_clusters as known
from .checks import Finding, Setup, Tables, at_least, at_most

TITLE = "Geometry, task demands and cues"
CLAIM = "Clusters follow walls, rewards and shared cues, where k-means splits a cue by its sign."
NOTE = (
    "The poster says that k-means fails on common cues. That needs a cue that changes sign: "
    "on one that only changes in strength, k-means succeeds once replays are scaled to unit length."
)
# Rewards leave no sharp border, so a few cells along the middle may fall on either side.
LEAST_ARI = {"tabular": (0.95, 0.85), "rate": (0.95, 0.85), "spiking": (0.9, 0.7)}


def cases() -> list[known.Case]:
    return [
        known.wall(4),
        known.task_demand(0),
        known.task_demand(1),
        known.common_cue(),
        known.signed_cue(),
    ]


def run(setup: Setup) -> Finding:
    scores, labels, checks = [], [], []
    for case in cases():
        own, found = known.found_clusters(case, setup)
        scores.append(own)
        labels.append(found[found.method == setup.model])
        for model, ari in own.groupby("method", sort=False).ari.median().items():
            least = LEAST_ARI[model][case.name.startswith("rewards")]
            checks.append(at_least(f"{case.name}: median adjusted Rand index", model, least, ari))
    walks = case.replays.sample(3000, np.random.default_rng(setup.seed))
    for name, unit_length in (("k-means", False), ("k-means at unit length", True)):
        result = baselines.k_means(case.replays, walks, 3, setup.seed, unit_length=unit_length)
        scores.append(
            pd.DataFrame(
                [(case.name, name, setup.seed, case.agreement(result))], columns=own.columns
            )
        )
        checks.append(
            at_most(
                f"{case.name}: adjusted Rand index of {name}",
                "baseline",
                0.3,
                case.agreement(result),
            )
        )
    labels.append(known.label_rows(case, name, result).assign(world="signed cues, by k-means"))
    return Finding({"agreement": pd.concat(scores), "clusters": pd.concat(labels)}, checks)


def draw(tables: Tables) -> Figure:
    figure, axes = panels("abc;def", 4.8)
    worlds = [case.world for case in cases()]
    shown = tables["clusters"].groupby("world", sort=False)
    for panel, world, (name, own) in zip("abcdef", [*worlds, worlds[-1]], shown, strict=True):
        draw_clusters(axes[panel], world, own.cluster.to_numpy())
        axes[panel].set_title(str(name))
    for panel, x, y in (("b", [0, 9], [5, 5]), ("c", [5, 5], [0, 9])):
        axes[panel].plot(x, y, "*", color="black", markersize=10)
    for room in range(6):
        column, row = room % 3, room // 3
        axes["d"].text(
            6 * column + 2,
            6 * row + 2,
            f"cue {'ABC'[(column + row) % 3]}",
            ha="center",
            va="center",
        )
    return figure
