"""Draw the manual's figures again, from the Networks and the experiments themselves."""

from pathlib import Path

import striosome
from striosome.circuits import ClusteringAgents, PlannerAgents
from striosome.experiments.known_clusters import four_rooms
from striosome.experiments.spiking_planning import rooms_map
from striosome.figures.diagram import connections, draw_circuit
from striosome.figures.loops import draw_loops
from striosome.figures.style import COLOURS, SHARE, band, grouped_bars, panels, styled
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


@styled
def overview():
    """The spiral, and what it does to a drug's value and to seeking under punishment."""
    figure, axes = panels("ss;vp", 6, height_ratios=[2, 1])
    draw_loops(axes["s"], striosome.circuit("food-drug").connections(), scale=0.95)
    sites = {2: "ventral", 1: "middle", 0: "dorsal"}

    values = striosome.learn("food-drug", gamma=1, seeds=10).values.query("state == '4'")
    values = values.sort_values("level", ascending=False, kind="stable")
    grouped_bars(
        axes["v"], values.assign(level=values.level.map(sites)), "level", "value", "option"
    )
    axes["v"].set(title="A punished drug gains value toward dorsal striatum", ylim=(0, 22))
    axes["v"].set(xlabel="loop", ylabel="learned value")
    axes["v"].legend(ncols=2, loc="upper left")

    result = striosome.learn("punishment", control=[2, 0], seeds=20)
    curves = result.curves.merge(result.agents[["agent", "control"]])
    for level, colour in [(2, COLOURS[2]), (0, COLOURS[3])]:
        rows, label = curves[curves.control == level], f"{sites[level]} loop in control"
        band(axes["p"], rows, "episode", "choices_press", SHARE, color=colour, label=label)
    shocks_begin = curves[curves.phase != "punishment"].episode.max()
    axes["p"].axvline(shocks_begin, color="#777777", linewidth=0.6, linestyle=":")
    axes["p"].text(shocks_begin, 1.06, " shocks begin", fontsize=7)
    axes["p"].set(title="A dorsal habit goes on pressing for it", ylim=(0, 1.15))
    axes["p"].set(xlabel="trial", ylabel="share of presses")
    axes["p"].legend(loc="lower left")
    figure.supxlabel("Rate circuits; means with 95% intervals over agents", fontsize=7)
    return figure


if __name__ == "__main__":
    results, models, known = striosome.reproduce("circuit"), Models.load(), rooms_map()
    save("spiral", results.plot("circuit"), dpi=150)
    save("overview", overview(), dpi=130)
    life = striosome.reproduce(["maze"]).sections["maze"]
    (HERE / "one-animal.gif").write_bytes(life.files["figure.gif"])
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
