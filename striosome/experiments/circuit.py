"""The spiral circuit's wiring, read from the Network that runs."""

from matplotlib.figure import Figure

from striosome.circuits import SpiralAgents
from striosome.figures.diagram import connections, draw_circuit
from striosome.figures.style import panels
from striosome.model_files import Models
from striosome.tasks import load_task, tabulate

from .checks import Finding, Setup, Tables

TITLE = "The circuit"
CLAIM = (
    "Each level is a closed loop from cortex through the basal ganglia and thalamus, and its "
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


def run(setup: Setup) -> Finding:
    agents = SpiralAgents(
        tabulate(load_task("food-drug")), [0], setup.circuit.models or Models.load()
    )
    return Finding({"connections": connections(agents.circuit.built)}, [])


def draw(tables: Tables) -> Figure:
    figure, axes = panels("a", 4.6)
    draw_circuit(axes["a"], tables["connections"], PLACES)
    return figure
