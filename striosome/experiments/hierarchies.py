"""The poster's discovered hierarchies, beside other ways to cluster."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from striosome.figures.planning import draw_clusters
from striosome.figures.style import MODEL_NAMES, grouped_bars, panels
from striosome.replay_clustering import cluster
from striosome.tasks import Replays, between, repaired

from . import baselines
from . import known_clusters as known
from .checks import Finding, Setup, Tables, at_least

TITLE = "Hierarchies from replay"
CLAIM = (
    "Clustering replays finds rooms, communities and subtrees, and applied again, the level above."
)
NOTE = (
    "The poster's learning rule fails as printed; this one lets b·r² win and changes b by a factor. "
    "On geometry it is no better than spectral clustering or k-means. "
    "Louvain picks its own number of clusters, which counts against it here."
)
LEAST_ARI = {"tabular": 0.99, "rate": 0.99, "spiking": 0.9}


def cases() -> list[known.Case]:
    return [known.four_rooms(), known.schapiro(), known.hanoi(4, 2), known.tree(2), known.rooms()]


def run(setup: Setup) -> Finding:
    scores, labels, seed = [], [], setup.seed
    for case in cases():
        own, found = known.found_clusters(case, setup)
        walks = case.replays.sample(300 * case.clusters, np.random.default_rng(seed))
        others = {
            "k-means": baselines.k_means(
                case.replays, walks, case.clusters, seed, unit_length=True
            ),
            "spectral": baselines.spectral(case.world, case.clusters, seed),
            "Louvain": baselines.louvain(case.world, seed),
        }
        rows = [(case.name, name, seed, case.agreement(result)) for name, result in others.items()]
        scores += [own, pd.DataFrame(rows, columns=own.columns)]
        labels.append(found[found.method == setup.model])

    first = repaired(case.world.moves, labels[-1].cluster.to_numpy())
    upper = Replays(between(case.world.moves, first), 4)
    second = cluster(upper, 4, [seed], setup.backend(setup.model))[0].labels[first]
    labels.append(known.label_rows(case, setup.model, second).assign(world="16 rooms, level 2"))
    table = pd.concat(scores)
    medians = (
        table[table.method.isin(setup.compared)]
        .groupby(["world", "method"], sort=False)
        .ari.median()
    )
    checks = [
        at_least(f"{world}: median adjusted Rand index", m, LEAST_ARI[m], ari)
        for (world, m), ari in medians.items()
    ]
    return Finding({"agreement": table, "clusters": pd.concat(labels)}, checks)


def draw(tables: Tables) -> Figure:
    figure, axes = panels("abc;def;sss", 6.6, height_ratios=[1, 1, 0.8])
    worlds = [case.world for case in cases()]
    shown = tables["clusters"].groupby("world", sort=False)
    for panel, world, (name, own) in zip("abcdef", [*worlds, worlds[-1]], shown, strict=True):
        draw_clusters(axes[panel], world, own.cluster.to_numpy())
        axes[panel].set_title(f"{name} ({MODEL_NAMES[own.method.iloc[0]]})")
    grouped_bars(
        axes["s"], tables["agreement"].replace({"method": MODEL_NAMES}), "world", "ari", "method"
    )
    axes["s"].set(ylabel="adjusted Rand index", ylim=(0, 1.05))
    figure.legend(loc="outside lower center", ncols=5)
    return figure
