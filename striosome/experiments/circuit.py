"""The spiral circuit's wiring, read from the Network that runs."""

from itertools import pairwise

import numpy as np
from matplotlib.figure import Figure

from striosome.circuits import Assembly, SpiralAgents
from striosome.figures.diagram import connections, draw_circuit
from striosome.figures.style import panels
from striosome.model_files import Models
from striosome.tasks import load_task, tabulate

from .checks import Control, Finding, Setup, Tables, near

TITLE = "The circuit"
CLAIM = (
    "Each level is a loop from cortex through the basal ganglia and thalamus to premotor cortex, and its "
    "striatum reaches the dopamine cells of the level below through a relay."
)
NOTE = (
    "Drawn from the Network for the task of Fig. 4, with the units of all three levels counted "
    "under each name. The world also shows the state and opens each phase, through the group named levels."
)
PLACES = {
    "levels": (1.2, 3.5), "world": (3, 3.4), "cortex": (0, 1.5), "d1": (1.5, 1.9), "d2": (1.5, 0.2),
    "gpe": (3.3, 0.2), "gpi": (4.6, 1.2), "thalamus": (4.9, 2.6), "premotor": (3.2, 2.2),
    "dopamine": (0.3, -0.9), "relay": (2.3, -1.3), "hold": (4.3, -0.9),
}  # fmt: skip
LOOP = ("cortex", "d1", "gpi", "thalamus", "premotor")
SPIRAL = ("d1", "relay", "dopamine")


def levels_reached(circuit: Assembly, path: tuple[str, ...], level: int, cut: str = "") -> set[int]:
    """Follow the synapses along `path` from one level's units, except for the projection `cut`."""
    units = np.flatnonzero(circuit.levels[path[0]] == level)
    for source, target in pairwise(path):
        synapses = circuit.parts[f"{source}_to_{target}"]
        units = synapses.j[:][np.isin(synapses.i[:], units) & (synapses.name != cut)]
    return set(circuit.levels[path[-1]][units].tolist())


def run(setup: Setup) -> Finding:
    tables = tabulate(load_task("food-drug"))
    circuit = SpiralAgents(tables, [0], setup.circuit.models or Models.load()).circuit
    checks = []
    for claim, path, drop, cut in [
        ("Levels whose loop reaches their own premotor units alone", LOOP, 0, "gpi_to_thalamus"),
        (
            "Levels whose striatum reaches the dopamine of the level below alone",
            SPIRAL,
            1,
            "relay_to_dopamine",
        ),
    ]:
        levels = range(drop, tables.levels)
        intact = sum(levels_reached(circuit, path, n) == {n - drop} for n in levels)
        lesioned = sum(levels_reached(circuit, path, n, cut) == {n - drop} for n in levels)
        checks.append(
            near(claim, "wiring", len(levels), intact, 0, Control(f"{cut} cut", lesioned))
        )
    return Finding({"connections": connections(circuit.built)}, checks)


def draw(tables: Tables) -> Figure:
    figure, axes = panels("a", 4.6)
    draw_circuit(axes["a"], tables["connections"], PLACES)
    return figure
