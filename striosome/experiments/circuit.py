"""The spiral circuit's wiring, read from the Network that runs."""

from itertools import pairwise

import brian2
import numpy as np
from matplotlib.figure import Figure

import striosome
from striosome.figures.loops import loops_figure
from striosome.tasks import tabulate

from .checks import Check, Control, Finding, Setup, Tables, near

TITLE = "The circuit"
CLAIM = (
    "Each level is a loop from cortex through the basal ganglia and thalamus to premotor cortex, and its "
    "striatum reaches the dopamine cells of the level below through a relay."
)
NOTE = (
    "Drawn from the Network for the task of Fig. 4. The world is left out: it shows the state, pays, "
    "opens each phase and reads the premotor units."
)
NOT_SPIKING = "spiking circuits share its wiring"
LOOP = ("cortex", "d1", "gpi", "thalamus", "premotor")
SPIRAL = ("d1", "relay", "dopamine")
TASK = striosome.load_task("food-drug")


def unit_levels(group: brian2.Group) -> np.ndarray:
    """Return each unit's level. Cortex has a unit for each node, and others as many at each level."""
    if group.name == "cortex":
        return tabulate(TASK).units[0]
    return np.repeat(np.arange(TASK.levels), len(group) // TASK.levels)


def levels_reached(
    network: brian2.Network, path: tuple[str, ...], level: int, cut: str
) -> set[int]:
    """Follow the synapses along `path` from one level's units, except for the projection `cut`."""
    units = np.flatnonzero(unit_levels(network[path[0]]) == level)
    for source, target in pairwise(path):
        synapses = network[f"{source}_to_{target}"]
        if synapses.name == cut:
            return set()
        units = synapses.j[:][np.isin(synapses.i[:], units)]
    return set(unit_levels(network[path[-1]])[units].tolist())


def path_check(
    claim: str, network: brian2.Network, path: tuple[str, ...], drop: int, cut: str
) -> Check:
    """Check that `path` leads from each level to the one `drop` below it, and to no other."""
    levels = range(drop, TASK.levels)
    intact = sum(levels_reached(network, path, level, "") == {level - drop} for level in levels)
    lesioned = sum(levels_reached(network, path, level, cut) == {level - drop} for level in levels)
    return near(claim, "wiring", len(levels), intact, 0, Control(f"{cut} cut", lesioned))


def run(setup: Setup) -> Finding:
    options = setup.options("rate")
    agent = striosome.circuit(TASK, set=options["set"], models=options["models"])
    network = agent.network
    claim = "Levels whose loop reaches their own premotor units alone"
    checks = [path_check(claim, network, LOOP, drop=0, cut="gpi_to_thalamus")]
    claim = "Levels whose striatum reaches the dopamine of the level below alone"
    checks.append(path_check(claim, network, SPIRAL, drop=1, cut="relay_to_dopamine"))
    return Finding({"connections": agent.connections()}, checks)


def draw(tables: Tables) -> Figure:
    return loops_figure(tables["connections"])
