"""Replay and the clustering network as pools of spiking cells."""

import pandas as pd
from matplotlib.figure import Figure

from striosome.agents.clusterers import cluster
from striosome.circuits import ClusteringAgents
from striosome.figures.planning import draw_clusters
from striosome.figures.style import MODEL_NAMES, panels

from .checks import Finding, Setup, Tables, at_least
from .known_clusters import by_chance, four_rooms, label_rows
from .rasters import MODELS, draw_raster, spikes

TITLE = "Spiking replay and clustering"
CLAIM = "Spiking place cells and a spiking competition find the four rooms too."
NOTE = "The cortical pools compete over one replay while the place cells play the next."
SHOWN = 6  # replays in the raster


def run(setup: Setup) -> Finding:
    case, spiking = four_rooms(), setup.backend("spiking")
    assert spiking.models is not None
    labels = {
        m: cluster(case.replays, 4, [setup.seed], setup.backend(m))[0].labels for m in MODELS[:2]
    }
    agents = ClusteringAgents(
        case.replays,
        4,
        1200 if setup.quick else 2000,
        range(3 * setup.seed, 3 * setup.seed + 3),
        spiking.models,
        **spiking.options,
        extend=lambda circuit: circuit.record_spikes("place_cells", "soma_cells"),
    )
    agents.ensemble.mute(["place_cells_spikes", "soma_cells_spikes"])
    agents.train()
    best, began = int(agents.b.sum(axis=1).argmax()), agents.ensemble.time[0]
    labels["spiking"] = agents.labels(best)
    agents.ensemble.mute([])
    agents.play(SHOWN)
    rasters = [
        spikes(agents.ensemble, name, began, began + 99, best)
        for name in ("place_cells", "soma_cells")
    ]
    chance = by_chance(case, setup.seed)
    checks = [
        at_least("Adjusted Rand index", model, 0.9, case.agreement(own), chance)
        for model, own in labels.items()
    ]
    clusters = pd.concat([label_rows(case, model, own) for model, own in labels.items()])
    return Finding({"clusters": clusters, "spikes": pd.concat(rasters)}, checks)


def draw(tables: Tables) -> Figure:
    figure, axes = panels("aaabbb;ccddee", 4.8)
    draw_raster(
        axes["a"], tables["spikes"], "place_cells", f"Place cells, row by row: {SHOWN} replays"
    )
    draw_raster(axes["b"], tables["spikes"], "soma_cells", "The four cortical pools")
    for name, (model, own) in zip(
        "cde", tables["clusters"].groupby("method", sort=False), strict=True
    ):
        draw_clusters(axes[name], four_rooms().world, own.cluster.to_numpy())
        axes[name].set_title(MODEL_NAMES[str(model)])
    return figure
