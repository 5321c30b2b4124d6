"""Lays a task's phases along an axis of episodes, and names them."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .conditions import GREY
from .options import clipped

LETTER = 0.007  # of a phase's name, as a share of the figure's width
NAME_HEIGHT = 8  # points


def with_phases(curves: pd.DataFrame, phases: pd.DataFrame) -> pd.DataFrame:
    """Return a world's `curves` with the `phase` in which each block of episodes ends."""
    ends = phases[["agent", "phase"]].assign(episode=phases.groupby("agent").episodes.cumsum())
    return pd.merge_asof(
        curves.sort_values("episode", kind="stable"),
        ends.sort_values("episode", kind="stable"),
        on="episode",
        by="agent",
        direction="forward",
    )


def over_episodes(
    axes: Axes, phases: pd.DataFrame, table: pd.DataFrame, episode: str, title: str
) -> pd.DataFrame:
    """Mark and name the phases, and return `table` with each `episode` as an `x`.

    Where agents' phases differ in length, each phase starts at the same x for all of them.
    """
    longest = phases.groupby("phase", sort=False).episodes.max()
    starts = longest.cumsum() - longest
    earlier = phases.groupby("agent").episodes.cumsum() - phases.episodes
    shifts = phases[["agent", "phase"]].assign(shift=phases.phase.map(starts) - earlier)
    placed = table.merge(shifts)
    aligned = ", with the phases aligned" if shifts["shift"].any() else ""
    axes.set(xlabel=f"episode{aligned}", xlim=(0, longest.sum()))
    for start in starts[1:]:
        axes.axvline(start, color=GREY, linewidth=0.6, linestyle=":")
    lines = _name_phases(axes, (starts + longest / 2) / longest.sum()) if len(longest) > 1 else 0
    axes.set_title(title, pad=6 + NAME_HEIGHT * lines)
    return placed.assign(x=placed[episode] + placed["shift"])


def _name_phases(axes: Axes, middles: pd.Series[float]) -> int:
    """Write each name above its middle, on the lowest line that has room. Return the lines used."""
    free_from = [0.0, 0.0, 0.0]
    for name, middle in middles.items():
        text = clipped(str(name), 18)
        width = LETTER * (len(text) + 2) / axes.get_position().width
        left = float(np.clip(middle - width / 2, 0, 1 - width))
        line = next((line for line, free in enumerate(free_from) if free <= left), None)
        if line is not None:
            free_from[line] = left + width
            axes.annotate(
                text,
                (left + width / 2, 1),
                (0, 2 + NAME_HEIGHT * line),
                xycoords="axes fraction",
                textcoords="offset points",
                ha="center",
                fontsize=6.5,
                color="#555555",
            ).set_in_layout(False)
    return int(np.count_nonzero(free_from))
