"""Draws a circuit from its Brian2 Network, so that the picture cannot differ from the wiring."""

import contextlib
import itertools
from collections.abc import Mapping
from typing import Any

import brian2
import numpy as np
import pandas as pd
from brian2.core.namespace import DEFAULT_UNITS
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch

from striosome.worlds import Ints

from .style import COLOURS

MIDDLING = 0.5
MOMENT = 1e-3  # seconds
TRIED_RATES = (0.2, 0.3, 30, 100)  # Hz. The higher ones get past a threshold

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


def connections_by_level(network: brian2.Network, levels: Mapping[str, Ints]) -> pd.DataFrame:
    """Return a row for each projection and each pair of levels that it joins.

    `levels` has the level of each unit, by population. Other groups, such as the world, are left out.
    """
    rows = []
    for synapses in network.sorted_objects:
        if not isinstance(synapses, brian2.Synapses):
            continue
        source, target = synapses.source.name, synapses.target.name
        if source not in levels or target not in levels:
            continue
        kind = _kind(synapses)
        pairs = np.column_stack([levels[source][synapses.i[:]], levels[target][synapses.j[:]]])
        for (start, end), count in zip(*np.unique(pairs, axis=0, return_counts=True), strict=True):
            rows.append((synapses.name, source, start, target, end, count, kind))
    ends = ["source", "source_level", "target", "target_level"]
    return pd.DataFrame(rows, columns=["projection", *ends, "synapses", "kind"])


class _Probe(dict[str, Any]):
    """Evaluates a group's equations with its own constants, with every condition met, and with all
    else at a middling value."""

    def __init__(self, group: brian2.Group, given: Mapping[str, float]) -> None:
        functions = {name: getattr(np, name) for name in ("clip", "sqrt", "exp", "log", "tanh")}
        super().__init__(given, **functions, abs=abs, inf=np.inf, int=lambda condition: 1)
        self.group = group

    def __missing__(self, name: str) -> Any:
        equations = self.group.equations
        if name in equations.subexpr_names:
            return self.value(equations[name].expr.code)
        if name in equations and "constant" in equations[name].flags:
            values = self.group.variables[name].get_value()
            return (float(values.mean()) if values.dtype.kind == "f" else 0) or MIDDLING
        constant = None if name in equations else (DEFAULT_UNITS | self.group.namespace).get(name)
        if callable(constant):  # such as one of the task's tables
            return lambda *arguments: MIDDLING
        return MIDDLING if constant is None else float(np.asarray(constant).mean())

    def value(self, code: str) -> float:
        return float(eval(code.strip(), {}, self))


def _responses(synapses: brian2.Synapses, rate: float) -> list[float]:
    """Return the target's drives a moment after the source has begun to fire at that `rate`."""
    target, equations = synapses.target, synapses.target.equations
    firing = {f"{name}_pre": rate for name in synapses.source.equations.diff_eq_names}
    inputs = {
        name.removesuffix("_post"): _Probe(synapses, firing).value(updater.expression.code)
        for name, updater in synapses.summed_updaters.items()
        if name.endswith("_post") and synapses.variables[name].dim is brian2.Hz.dim
    }
    states = {
        name: MIDDLING + MOMENT * _Probe(target, inputs).value(equations[name].expr.code)
        for name in sorted(equations.diff_eq_names)
    }
    drives = [_Probe(target, inputs | states)[name] for name in equations if name.endswith("drive")]
    return drives or list(states.values())


def _kind(synapses: brian2.Synapses) -> str:
    """Return how a projection acts, from what more firing at its source does to its target."""
    if synapses.equations.diff_eq_names:
        return "is plastic"
    with contextlib.suppress(TypeError, ArithmeticError):  # from what the probe does not know
        for rates in itertools.pairwise(TRIED_RATES if synapses.summed_updaters else ()):
            before, after = (_responses(synapses, rate) for rate in rates)
            if change := next(filter(None, np.subtract(after, before)), 0):
                return "excites" if change > 0 else "inhibits"
    return "modulates or signals"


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
