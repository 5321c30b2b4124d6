"""Draws a circuit from its Brian2 Network, so that the picture cannot differ from the wiring."""

import contextlib
from typing import Any

import brian2
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch

from .style import COLOURS

KINDS = {
    "excites": ("-|>", COLOURS[0]),
    "inhibits": ("-[,widthB=0.35,lengthB=0", COLOURS[1]),
    "is plastic": ("-|>", COLOURS[2]),
    "modulates or signals": ("->", "#888888"),
}


def connections(network: brian2.Network) -> pd.DataFrame:
    """Return a row for each projection: its ends, their sizes, its synapses and its kind."""
    rows = [
        (
            obj.name,
            obj.source.name,
            len(obj.source),
            obj.target.name,
            len(obj.target),
            len(obj),
            _kind(obj),
        )
        for obj in network.sorted_objects
        if isinstance(obj, brian2.Synapses)
    ]
    columns = ["projection", "source", "source_units", "target", "target_units", "synapses", "kind"]
    return pd.DataFrame(rows, columns=columns)


class _Probe(dict[str, Any]):
    """Evaluates a group's own equations with every unknown at a middling value."""

    def __init__(self, equations: brian2.Equations, **given: float) -> None:
        super().__init__(given, clip=np.clip, int=int, abs=abs, inf=np.inf)
        self.equations = equations

    def __missing__(self, name: str) -> float:
        return self.right_side(name) if name in self.equations.subexpr_names else 0.5

    def right_side(self, name: str) -> float:
        return float(eval(self.equations[name].expr.code.strip(), {}, self))


def _kind(synapses: brian2.Synapses) -> str:
    """Return how a projection acts, from what a little more input does to its target."""
    if synapses.equations.diff_eq_names:
        return "is plastic"
    inputs = [
        name.removesuffix("_post") for name in synapses.summed_updaters if name.endswith("_post")
    ]
    equations, change = synapses.target.equations, 0.0
    if inputs and equations[inputs[0]].dim is brian2.Hz.dim:
        low, high = (_Probe(equations, **{inputs[0]: level}) for level in (0.2, 0.3))
        rates = [name for name in equations if name.endswith("drive")] + sorted(
            equations.diff_eq_names
        )
        with contextlib.suppress(TypeError):  # from a function that the probe does not know
            change = next(filter(None, (high.right_side(n) - low.right_side(n) for n in rates)), 0)
    return "excites" if change > 0 else "inhibits" if change < 0 else "modulates or signals"


def draw_circuit(axes: Axes, table: pd.DataFrame, places: dict[str, tuple[float, float]]) -> None:
    """Draw the `connections` of a network. A group without a place goes in a row below."""
    sizes = dict(
        zip([*table.source, *table.target], [*table.source_units, *table.target_units], strict=True)
    )
    lowest = min(y for _, y in places.values()) - 1
    places = places | {
        name: (n, lowest) for n, name in enumerate(sorted(sizes.keys() - places.keys()))
    }
    box = {"boxstyle": "round,pad=0.45", "facecolor": "#f3f3f3", "edgecolor": "#555555"}
    labels = {
        name: axes.text(
            *places[name], f"{name}\n{size}", ha="center", va="center", bbox=box, zorder=3
        )
        for name, size in sizes.items()
    }
    for source, target, kind in table[["source", "target", "kind"]].drop_duplicates().to_numpy():
        (x, y), (head, colour) = places[source], KINDS[kind]
        ends: Any = (places[source], places[target])
        shape: dict[str, Any] = {
            "patchA": labels[source].get_bbox_patch(),
            "patchB": labels[target].get_bbox_patch(),
            "connectionstyle": "arc3,rad=0.1",
        }
        if source == target:
            ends, shape = (
                ((x - 0.12, y + 0.2), (x + 0.12, y + 0.2)),
                {"connectionstyle": "arc3,rad=-1.4"},
            )
        arrow = FancyArrowPatch(
            *ends, arrowstyle=head, color=colour, mutation_scale=10, zorder=4, **shape
        )
        axes.add_patch(arrow)
    for kind in KINDS:
        if kind in set(table.kind):
            axes.plot([], [], color=KINDS[kind][1], label=kind)
    xs, ys = np.array([places[name] for name in sizes]).T
    axes.set(xlim=(xs.min() - 0.5, xs.max() + 0.5), ylim=(ys.min() - 0.4, ys.max() + 0.6))
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=4)
    axes.set_axis_off()
