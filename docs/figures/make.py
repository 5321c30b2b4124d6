"""Draw the manual's figures again, from the Networks and the experiments themselves."""

from pathlib import Path

import striosome
from striosome.circuits import ClusteringAgents, PlannerAgents
from striosome.experiments.known_clusters import four_rooms
from striosome.experiments.spiking_planning import rooms_map
from striosome.figures.diagram import connections, draw_circuit
from striosome.figures.style import panels, styled
from striosome.model_files import Models
from striosome.tasks import Planning, Trip

HERE = Path(__file__).parent


@styled
def save(name, figure, dpi=110):
    figure.savefig(HERE / f"{name}.png", dpi=dpi)


@styled
def diagram(agents, places):
    figure, axes = panels("a", 2.8)
    draw_circuit(axes["a"], connections(agents.circuit.built), places)
    return figure


if __name__ == "__main__":
    results, models, known = striosome.reproduce(["circuit", "fig4"]), Models.load(), rooms_map()
    save("spiral", results.plot("circuit"), dpi=150)
    save("drug-seeking", results.plot("fig4"))
    run = striosome.learn("pavlovian", models="physiological", record="photometry")
    save("photometry", run.signals.plot_aligned("photometry", episodes=(101, 200)))
    agents = ClusteringAgents(four_rooms().replays, 4, 1, [0], models)
    row = {name: (n, 0) for n, name in enumerate(["place", "trace", "dendrite", "soma", "pool"])}
    save("clustering", diagram(agents, row | {"energy": (1.5, 1)}))
    agents = PlannerAgents(*known, Planning(), [Trip(0, 1, 1, 1)], [0], [0], models)
    places = {
        "ofc": (0, 1),
        "acc": (1, 2),
        "choice": (2, 1),
        "levels": (3.2, 0.6),
        "world": (1.5, -0.3),
    }
    save("planner", diagram(agents, places))
