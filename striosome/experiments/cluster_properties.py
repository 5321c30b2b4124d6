"""The poster's three demands on a hierarchy: geometry, task demands and common cues."""

from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from striosome.figures.planning import draw_clusters
from striosome.figures.style import panels
from striosome.tasks import Replays
from striosome.worlds import Ints

from . import baselines
from . import known_clusters as known
from .checks import Control, Finding, Setup, Tables, at_least, at_most, disputed

TITLE = "Geometry, task demands and cues"
CLAIM = "Clusters follow walls, rewards and shared cues, and k-means fails on those cues."
NOTE = (
    "The poster says that k-means fails to group states by common cues; its text describes no cue. "
    "We try one that is the same throughout a room, and one that changes sign."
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


def control(case: known.Case, seed: int) -> Control:
    """Return the reference's agreement without the cues or rewards that should shape the clusters."""
    if case.replays.cues is not None:
        name, other = "no cues", replace(case, replays=replace(case.replays, cues=None))
    elif case.rewards:
        other = known.task_demand(axis=int("left" in case.name))
        name = other.name
    else:
        return known.by_chance(case, seed)
    return Control(name, case.agreement(known.winners(other.discover([seed], model="tabular"))[0]))


def k_means(replays: Replays, seed: int) -> dict[str, Ints]:
    walks = replays.sample(3000, np.random.default_rng(seed))
    return {
        "k-means": baselines.k_means(replays, walks, 3, seed, unit_length=False),
        "k-means at unit length": baselines.k_means(replays, walks, 3, seed, unit_length=True),
    }


def run(setup: Setup) -> Finding:
    scores, labels, checks = [], [], []
    for case in cases():
        agreement, found = known.found_clusters(case, setup)
        scores.append(agreement)
        labels.append(found[found.method == setup.model])
        controlled = control(case, setup.seed)
        for model, ari in agreement.groupby("method", sort=False).ari.median().items():
            least = LEAST_ARI[model][case.name.startswith("rewards")]
            checks.append(
                at_least(f"{case.name}: median adjusted Rand index", model, least, ari, controlled)
            )

    common, signed = known.common_cue(), known.signed_cue()
    assert signed.replays.cues is not None
    unsigned = k_means(replace(signed.replays, cues=np.abs(signed.replays.cues)), setup.seed)
    rows = []
    for case in (common, signed):
        for name, result in k_means(case.replays, setup.seed).items():
            rows.append((case.name, name, setup.seed, case.agreement(result)))
            claim = f"{case.name}: adjusted Rand index of {name}"
            controlled = Control(
                "the signed cues without their sign", signed.agreement(unsigned[name])
            )
            check = at_most(claim, "baseline", 0.3, case.agreement(result), controlled)
            checks.append(disputed(check) if case is common else check)
    labels.append(known.label_rows(signed, name, result).assign(world="signed cues, by k-means"))
    baseline = pd.DataFrame(rows, columns=agreement.columns)
    best = baseline.groupby("world").ari.max()
    note = (
        f"At best, k-means has an index of {best[common.name]:.2f} on the first "
        f"and {best[signed.name]:.2f} on the second."
    )
    return Finding(
        {"agreement": pd.concat([*scores, baseline]), "clusters": pd.concat(labels)}, checks, note
    )


def draw(tables: Tables) -> Figure:
    figure, axes = panels("abc;def", 4.8)
    worlds = [case.world for case in cases()]
    shown = tables["clusters"].groupby("world", sort=False)
    for panel, world, (name, rows) in zip("abcdef", [*worlds, worlds[-1]], shown, strict=True):
        draw_clusters(axes[panel], world, rows.cluster.to_numpy())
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
