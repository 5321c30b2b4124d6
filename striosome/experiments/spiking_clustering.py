"""Replay and the clustering network as pools of spiking cells."""

import pandas as pd
from matplotlib.figure import Figure

from striosome.figures.planning import draw_clusters
from striosome.figures.style import MODEL_NAMES, panels

from .checks import Finding, Setup, Tables, at_least
from .known_clusters import by_chance, four_rooms, label_rows, winners
from .rasters import MODELS, draw_raster, recorded_spikes

TITLE = "Spiking replay and clustering"
CLAIM = "Spiking place cells and a spiking competition find the four rooms too."
NOTE = "The cortical pools compete over one replay while the place cells play the next."
SHOWN = 6  # replays in the raster


def run(setup: Setup) -> Finding:
    case = four_rooms()
    labels = {
        model: winners(case.discover([setup.seed], **setup.options(model)))[0]
        for model in MODELS[:2]
    }
    count = 1200 if setup.quick else 2000
    found = case.discover(
        [setup.seed],
        replay_count=count,
        record=["place_cells.spikes", "soma_cells.spikes"],
        record_replays=(count - SHOWN + 1, count),
        **setup.options("spiking"),
    )
    labels["spiking"] = winners(found)[0]
    assert found.recordings is not None
    chance = by_chance(case, setup.seed)
    checks = [
        at_least("Adjusted Rand index", model, 0.9, case.agreement(part), chance)
        for model, part in labels.items()
    ]
    clusters = pd.concat([label_rows(case, model, part) for model, part in labels.items()])
    return Finding({"clusters": clusters, "spikes": recorded_spikes(found.recordings)}, checks)


def draw(tables: Tables) -> Figure:
    figure, axes = panels("aaabbb;ccddee", 4.8)
    draw_raster(
        axes["a"],
        tables["spikes"],
        "place_cells",
        f"Place cells, row by row: the last {SHOWN} replays",
    )
    draw_raster(axes["b"], tables["spikes"], "soma_cells", "The four cortical pools")
    for name, (model, part) in zip(
        "cde", tables["clusters"].groupby("method", sort=False), strict=True
    ):
        draw_clusters(axes[name], four_rooms().world, part.cluster.to_numpy())
        axes[name].set_title(MODEL_NAMES[str(model)])
    return figure
