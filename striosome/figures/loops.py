"""Draws the loops side by side, from ventral to dorsal, so that the spiral between them shows.

Only the places of the shipped areas are set here. Every box and arrow comes from the table of
connections, and an area that a user adds takes the free place that is nearest its partners.
"""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch

from striosome.worlds import Floats

from .diagram import KINDS
from .style import styled

type Node = tuple[str, int]  # an area, and its level
type Place = tuple[float, float]

# Lengths are in inches, and places are measured from the middle of a loop's bottom row.
PITCH = 2.38  # from one loop to the next
ROW = 0.6
HEIGHT = 0.2  # of a box
PLACES: dict[str, Place] = {
    "premotor": (-0.68, 2.75), "pv": (0.06, 2.75), "cortex": (0.72, 2.75),
    "thalamus": (-0.68, 2.2), "fsi": (0.3, 2.25),
    "gpi": (-0.68, 1.62), "d1": (0.72, 1.62),
    "stn": (-0.88, 1.08), "gpe": (-0.3, 1.08), "d2": (0.3, 1.08),
    "hold": (-0.8, 0.62),
    "relay": (-0.55, 0.1), "dopamine": (0.45, 0.1),
    "pptg": (-0.55, -0.4), "vta_gaba": (0.62, -0.4),
}  # fmt: skip
LOOP = {("cortex", "d1"), ("d1", "gpi"), ("gpi", "thalamus"), ("thalamus", "premotor")}
SPIRAL = {
    ("d1", "relay"): 0.14,
    ("relay", "dopamine"): 0.2,
    ("dopamine", "d1"): -0.05,
}  # with their bends
MAIN = LOOP | SPIRAL.keys()
CELL = 0.07  # arrows that are nearer than this overlap
BAND = "#FFD95A"
BENDS = sorted(np.arange(-12, 13) * 0.05, key=abs)


@styled
def loops_figure(table: pd.DataFrame) -> Figure:
    """Return `draw_loops` in a figure of its own, at its natural size."""
    figure = Figure()
    axes = figure.add_axes((0, 0, 1, 1))
    draw_loops(axes, table)
    figure.set_size_inches(np.ptp(axes.get_xlim()), np.ptp(axes.get_ylim()))
    return figure


def draw_loops(axes: Axes, table: pd.DataFrame, scale: float = 1) -> None:
    """Draw `diagram.connections_by_level`. `scale` is the axes' size, as a share of the natural one."""
    arrows = table.drop_duplicates(["source", "source_level", "target", "target_level", "kind"])
    sources = list(zip(arrows.source, arrows.source_level, strict=True))
    targets = list(zip(arrows.target, arrows.target_level, strict=True))
    top = max(level for _, level in sources + targets)
    in_loop = _places(list(dict.fromkeys(sources + targets)), table)
    centres = {
        (area, level): np.add(in_loop[area], ((top - level) * PITCH, 0))
        for area, level in sources + targets
    }
    boxes = {node: _draw_box(axes, node[0], centre, scale) for node, centre in centres.items()}

    listed = zip(sources, targets, arrows.kind, strict=True)
    main_first = sorted(listed, key=lambda arrow: (arrow[0][0], arrow[1][0]) not in MAIN)
    bends = _bends([(source, target) for source, target, _ in main_first], centres)
    for (source, target, kind), bend in zip(main_first, bends, strict=True):
        _draw_arrow(axes, (source[0], target[0]), boxes[source], boxes[target], kind, bend, scale)

    heights = [centre[1] for centre in centres.values()]
    low, high = min(heights) - 0.26, max(heights) + 0.62
    for level in range(top + 1):
        _draw_panel(axes, level, top, low, high, scale)
    half = max(top + 1, 3) * PITCH / 2  # fewer loops leave room for the legend
    middle = top * PITCH / 2
    axes.set(xlim=(middle - half - 0.03, middle + half + 0.03), ylim=(low - 0.34, high + 0.05))
    axes.set(aspect="equal")
    axes.set_axis_off()
    keys = [Line2D([], [], color=KINDS[k][1], label=k) for k in KINDS if k in set(arrows.kind)]
    keys.append(Line2D([], [], color=BAND, linewidth=6 * scale, label="the spiral"))
    axes.legend(handles=keys, loc="lower center", ncols=5, fontsize=7.5 * scale, borderaxespad=0.2)


def _width(area: str) -> float:
    return 0.14 + 0.062 * len(area)


def _places(nodes: list[Node], table: pd.DataFrame) -> dict[str, Place]:
    """Return where each area lies, which is the same in every loop."""
    areas = list(dict.fromkeys(area for area, _ in nodes))
    places = {area: PLACES[area] for area in areas if area in PLACES}
    for area in areas:
        if area in places:
            continue
        partners = {*table.source[table.target == area], *table.target[table.source == area]}
        near = np.mean([places[name] for name in partners & places.keys()] or [(0, 3)], axis=0)
        free = [
            place
            for place in _spare_places(rows=len(areas))
            if not any(_crowded(area, place, *other) for other in places.items())
        ]
        places[area] = min(free, key=lambda place: float(np.hypot(*(place - near))))
    return places


def _spare_places(rows: int) -> Iterator[Place]:
    """Yield places in rows above and below the loop, where they are in no main arrow's way."""
    for row, x in itertools.product(range(rows), (0.0, -0.72, 0.72)):
        yield x, PLACES["cortex"][1] + ROW * (row + 1)
        yield x, PLACES["pptg"][1] - ROW * row


def _crowded(area: str, place: Place, other: str, other_place: Place) -> bool:
    across, up = np.abs(np.subtract(place, other_place))
    return bool(across < (_width(area) + _width(other)) / 2 + 0.08 and up < 2 * HEIGHT)


def _curve(start: Floats, end: Floats, bend: float) -> Floats:
    """Return points along Matplotlib's arc3, shape (point, 2)."""
    across, up = end - start
    control = (start + end) / 2 + bend * np.array([up, -across])
    share = np.linspace(0, 1, 8 + int(20 * np.hypot(across, up)))[:, None]
    return (1 - share) ** 2 * start + 2 * share * (1 - share) * control + share**2 * end


def _cells(points: Floats) -> set[tuple[float, ...]]:
    """Return the cells of a fine grid through which an arrow passes."""
    return set(map(tuple, (points // CELL).tolist()))


def _bends(arrows: list[tuple[Node, Node]], centres: dict[Node, Floats]) -> list[float]:
    """Return each arrow's bend, which is the same in every loop. Earlier ones get the better way."""
    drawn: list[Floats] = []
    known: dict[tuple[str, str, int], float] = {}
    bends = []
    for source, target in arrows:
        areas = source[0], target[0]
        alike = (*areas, source[1] - target[1])
        if source == target:
            known[alike] = -1.8
        elif alike not in known:
            known[alike] = SPIRAL.get(areas) or _best_bend(source, target, centres, drawn)
        bends.append(known[alike])
        curve = _curve(centres[source], centres[target], known[alike])
        widths = (-CELL, 0, CELL) if areas in SPIRAL else (0,)
        drawn += [np.add(curve, (shift, 0)) for shift in widths]
    return bends


def _best_bend(
    source: Node, target: Node, centres: dict[Node, Floats], drawn: list[Floats]
) -> float:
    """Return the bend that best keeps an arrow out of other boxes, and off earlier arrows."""
    others = [node for node in centres if node not in (source, target)]
    middles = np.array([centres[node] for node in others]).reshape(-1, 2)
    reach = np.array([(_width(area), HEIGHT) for area, _ in others]).reshape(-1, 2) / 2 + 0.04
    taken = {cell for points in drawn for cell in _cells(points)}
    ends = np.array([centres[source], centres[target]])
    loops = np.round(ends[:, 0] / PITCH) * PITCH
    heights = [centre[1] for centre in centres.values()]
    low = loops.min() - PITCH / 2, min(heights) - 0.2
    high = loops.max() + PITCH / 2, max(heights) + 0.34

    def cost(bend: float) -> float:
        points = _curve(centres[source], centres[target], bend)
        in_boxes = (np.abs(points[:, None] - middles) < reach).all(axis=2).sum()
        outside = (points < low) | (points > high)
        overlap = len(taken & _cells(points))
        return 10 * in_boxes + 30 * outside.sum() + overlap + 12 * abs(bend)

    return float(min(BENDS, key=cost))


def _draw_arrow(
    axes: Axes,
    areas: tuple[str, str],
    source: FancyBboxPatch,
    target: FancyBboxPatch,
    kind: str,
    bend: float,
    scale: float,
) -> None:
    start, end = (box.get_bbox().get_points().mean(axis=0).tolist() for box in (source, target))
    curve = f"arc3,rad={bend}"
    if areas in SPIRAL:
        band = FancyArrowPatch(start, end, arrowstyle="-", connectionstyle=curve, color=BAND)
        band.set(linewidth=8 * scale, zorder=1)
        axes.add_artist(band)
    ends: dict[str, Any] = {"patchA": source, "patchB": target, "shrinkB": 1.5}
    if source is target:
        start, end = np.add(start, [(-0.07, HEIGHT / 2), (0.07, HEIGHT / 2 + 0.02)]).tolist()
        ends = {"shrinkB": 0}
    (head, colour), main = KINDS[kind], areas in MAIN
    arrow = FancyArrowPatch(
        start,
        end,
        arrowstyle=head,
        connectionstyle=curve,
        color=colour,
        linewidth=scale * (1.6 if main else 0.6),
        alpha=1 if main else 0.6,
        mutation_scale=scale * (10 if main else 6.5),
        zorder=3 if main else 2,
        shrinkA=0,
        **ends,
    )
    axes.add_artist(arrow)


def _draw_box(axes: Axes, area: str, centre: Floats, scale: float) -> FancyBboxPatch:
    x, y = centre
    box = FancyBboxPatch(
        (x - _width(area) / 2, y - HEIGHT / 2),
        _width(area),
        HEIGHT,
        "round,pad=0,rounding_size=0.06",
        facecolor=BAND if area == "dopamine" else "white",
        edgecolor="#444444",
        linewidth=0.7 * scale,
        zorder=4,
    )
    axes.add_artist(box)
    axes.text(x, y, area, ha="center", va="center_baseline", fontsize=7.5 * scale, zorder=5)
    return box


def _draw_panel(axes: Axes, level: int, top: int, low: float, high: float, scale: float) -> None:
    middle, width = (top - level) * PITCH, PITCH - 0.08
    corner, rounded = (middle - width / 2, low), "round,pad=0,rounding_size=0.1"
    axes.add_artist(
        FancyBboxPatch(corner, width, high - low, rounded, color="#f2f2f2", linewidth=0, zorder=0)
    )
    title = {0: "Dorsal: level 0", top: f"Ventral: level {top}"}.get(level, f"Level {level}")
    axes.text(middle, high - 0.15, title, ha="center", va="center", size=9 * scale, weight="bold")
