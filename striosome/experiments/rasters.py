"""Tables of spikes, and their rasters."""

import pandas as pd
import xarray
from matplotlib.axes import Axes

from striosome.engine import Ensemble

MODELS = ("tabular", "rate", "spiking")


def spikes(
    ensemble: Ensemble, group: str, start: float, stop: float, agent: int = 0
) -> pd.DataFrame:
    """Return one agent's spikes between two times, counted from the first."""
    record = ensemble.recording(f"{group}_spikes")[agent]
    inside = (record["t"] >= start) & (record["t"] < stop)
    return pd.DataFrame(
        {
            "group": group,
            "time": (record["t"][inside] - start).round(6),
            "cell": record["i"][inside],
        }
    )


def recorded_spikes(recordings: xarray.Dataset) -> pd.DataFrame:
    """Return the first agent's spikes in every recorded group, with times from the earliest."""
    tables = []
    for name, trains in recordings.data_vars.items():
        table = pd.DataFrame(trains.values[0], columns=["time", "cell"]).dropna()
        tables.append(table.assign(group=str(name).removesuffix(".spikes")))
    table = pd.concat(tables).astype({"cell": int})
    return table.assign(time=(table.time - table.time.min()).round(6))[["group", "time", "cell"]]


def draw_raster(axes: Axes, table: pd.DataFrame, group: str, title: str) -> None:
    rows = table[table.group == group]
    axes.plot(
        rows.time, rows.cell, ".", color="black", markersize=1.2, markeredgewidth=0, rasterized=True
    )
    axes.set(title=title, xlabel="time (s)", ylabel="cell")
    axes.margins(x=0)
