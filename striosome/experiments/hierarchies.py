"""The poster's discovered hierarchies, beside other ways to cluster."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import striosome
from striosome.figures.planning import draw_clusters
from striosome.figures.style import MODEL_NAMES, grouped_bars, panels
from striosome.worlds import Ints, World, between, repaired

from . import baselines
from . import known_clusters as known
from .checks import Finding, Setup, Tables, at_least, disputed

TITLE = "Hierarchies from replay"
CLAIM = (
    "Clustering replays finds rooms, communities and subtrees, and applied again, the level above."
)
NOTE = (
    "The poster's learning rule works only at a slow rate (see docs/departures.md). This one lets "
    "b·r² win and changes b by a factor. Louvain picks its own number of clusters, which counts "
    "against it here."
)
LEAST_ARI = {"tabular": 0.99, "rate": 0.99, "spiking": 0.9}


def cases() -> list[known.Case]:
    return [known.four_rooms(), known.schapiro(), known.hanoi(4, 2), known.tree(2), known.rooms()]


def second_level(setup: Setup, model: str, world: World, first: Ints) -> list[Ints]:
    """Cluster walks among the clusters `first` into four. Return each seed's label of each state."""
    first = repaired(world.moves, first)
    rooms = World("rooms", tuple(map(str, range(first.max() + 1))), between(world.moves, first))
    found = striosome.discover(
        rooms, clusters=4, replay_length=4, seed=setup.seeds[:3], **setup.options(model)
    )
    return list(known.winners(found)[:, first])


def run(setup: Setup) -> Finding:
    scores, labels, seed = [], [], setup.seed
    for case in cases():
        part, found = known.found_clusters(case, setup)
        walks = case.replays.sample(300 * case.clusters, np.random.default_rng(seed))
        others = {
            "k-means": baselines.k_means(
                case.replays, walks, case.clusters, seed, unit_length=True
            ),
            "spectral": baselines.spectral(case.world, case.clusters, seed),
            "Louvain": baselines.louvain(case.world, seed),
        }
        rows = [(case.name, name, seed, case.agreement(result)) for name, result in others.items()]
        scores += [part, pd.DataFrame(rows, columns=part.columns)]
        labels.append(found[found.method == setup.model])

    upper = known.quadrants()
    for model in setup.compared:
        first = found[found.method == model].cluster.to_numpy()
        second = second_level(setup, model, upper.world, first)
        rows = [(upper.name, model, seed + n, upper.agreement(s)) for n, s in enumerate(second)]
        scores.append(pd.DataFrame(rows, columns=part.columns))
    labels.append(known.label_rows(upper, setup.model, second[0]))

    table = pd.concat(scores)
    medians = table.groupby(["world", "method"]).ari.median()
    checks = []
    for case in [*cases(), upper]:
        chance = known.by_chance(case, seed)
        for model in setup.compared:
            claim = f"{case.name}: median adjusted Rand index"
            check = at_least(claim, model, LEAST_ARI[model], medians[case.name, model], chance)
            # Spiking cells often give one of the sixteen rooms to the wrong corner.
            checks.append(disputed(check) if case is upper and model == "spiking" else check)
    means = medians.drop(upper.name).groupby("method").mean()
    note = (
        f"Over the five worlds, the {MODEL_NAMES[setup.model]}'s mean index is {means[setup.model]:.2f}, "
        f"spectral clustering's {means['spectral']:.2f} and k-means' {means['k-means']:.2f}."
    )
    return Finding({"agreement": table, "clusters": pd.concat(labels)}, checks, note)


def draw(tables: Tables) -> Figure:
    figure, axes = panels("abc;def;sss", 6.6, height_ratios=[1, 1, 0.8])
    worlds = [case.world for case in cases()]
    shown = tables["clusters"].groupby("world", sort=False)
    for panel, world, (name, part) in zip("abcdef", [*worlds, worlds[-1]], shown, strict=True):
        draw_clusters(axes[panel], world, part.cluster.to_numpy())
        axes[panel].set_title(f"{name} ({MODEL_NAMES[part.method.iloc[0]]})")
    first_level = tables["agreement"][tables["agreement"].world != known.quadrants().name]
    grouped_bars(axes["s"], first_level.replace({"method": MODEL_NAMES}), "world", "ari", "method")
    axes["s"].set(ylabel="adjusted Rand index", ylim=(0, 1.05))
    figure.legend(loc="outside lower center", ncols=5)
    return figure
