"""The panels that the figures on the spiral share."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.special import stdtrit

from striosome.figures.style import grouped_bars


def draw_published(axes: Axes, results: Sequence[tuple[float, float]], seeds: int) -> None:
    """Mark each (mean, SD) of so many `seeds`, with its 95% interval."""
    means, spreads = np.transpose(results)
    half = spreads / np.sqrt(seeds) * stdtrit(seeds - 1, 0.975)
    axes.errorbar(
        range(len(means)),
        means,
        half,
        fmt="D",
        color="black",
        elinewidth=0.8,
        label="the authors' code",
    )


def draw_values(axes: Sequence[Axes], values: pd.DataFrame, prefix: str = "") -> None:
    """Draw each option's start values by level, with the closed form as black marks."""
    for panel, (option, rows) in zip(axes, values.groupby("option", sort=False), strict=True):
        grouped_bars(panel, rows, "level", "value")
        closed = rows.groupby("level", sort=False).closed_form.first()
        places = np.arange(len(closed))
        panel.hlines(
            closed, places - 0.45, places + 0.45, "black", linewidth=1, label="closed form"
        )
        panel.set(title=f"{prefix}{option}", xlabel="level")
        if panel is not axes[0]:
            panel.sharey(axes[0])
    axes[0].set_ylim(min(0, 1.1 * values.value.min()), 1.1 * values.value.max())
    axes[0].set_ylabel("value at the start")


def legend_below(axes: Axes, columns: int = 5) -> None:
    figure = axes.get_figure(root=True)
    assert figure is not None
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=columns)
