"""The product's circuits on the engine and on C++ standalone, one core each.

    python benchmarks/circuits.py [NAME...]

Needs a C++ compiler. Builds and compilation are left out on both sides.
"""

import functools
import sys
import time
import timeit
from dataclasses import replace

import brian2 as b
from standalone import compare
from trips import discovered_map, trips_between

from striosome.agents.backends import Backend
from striosome.circuits import ClusteringAgents, PlannerAgents, SpiralAgents
from striosome.experiments.known_clusters import rooms
from striosome.model_files import Models
from striosome.tasks import Planning, conditions_of, load_task, tabulate


def spiral():
    tables = tabulate(load_task("food-drug"))
    for count, duration in [(160, 100 * b.second), (10, 1000 * b.second), (1, 5000 * b.second)]:
        agents = SpiralAgents(tables, range(count), Models.load(), threads=1)
        agents.prepare([conditions_of(tables.task)] * count)
        compare("spiral", agents.circuit.built, agents.ensemble, duration, "world.episode")


def spiking():
    tables = tabulate(load_task("food-drug"))
    agents = SpiralAgents(tables, range(16), Models.load().as_spiking(), threads=1)
    agents.prepare([conditions_of(tables.task)] * 16)
    compare("spiking loops", agents.circuit.built, agents.ensemble, 5 * b.second, "dopamine.r")


def precision():
    """Time the engine alone in both precisions: an agent's tick, and a spiking cell's share of it."""
    tables = tabulate(load_task("food-drug"))
    for models, ticks in [(Models.load(), 20_000), (Models.load().as_spiking(), 1000)]:
        for name in ("float64", "float32"):
            agents = SpiralAgents(tables, range(16), replace(models, precision=name), threads=1)
            agents.prepare([conditions_of(tables.task)] * 16)
            groups = [o for o in agents.circuit.built.objects if isinstance(o, b.NeuronGroup)]
            cells = sum(len(group) for group in groups if "spike" in group.events)
            agents.ensemble.run(0 * b.second)
            run = functools.partial(agents.ensemble.run, ticks * agents.circuit.dt)
            each = min(timeit.repeat(run, timer=time.process_time, number=1)) / ticks / 16 * 1e9
            per_cell = f", or {each / cells:.2f} ns a cell" if cells else ""
            print(f"{'spiking' if cells else 'rate'} loops, {name}: {each:.0f} ns{per_cell}")


def clustering():
    agents = ClusteringAgents(rooms().replays, 16, 32_000, range(32), Models.load(), threads=1)
    agents.load_tape(500)
    compare(
        "clustering", agents.circuit.built, agents.ensemble, 500 * agents.tape.period, "dendrite.b"
    )


def planner():
    known = discovered_map(rooms().world, [16], 0, Backend())
    trips = trips_between(known.hierarchy.world, 32, (30, 99), 0)
    agents = PlannerAgents(
        known.hierarchy,
        known.weights,
        Planning(),
        trips,
        [0.01] * 32,
        range(32),
        Models.load(),
        threads=1,
    )
    compare("planner", agents.circuit.built, agents.ensemble, 3 * b.second, "world.steps")


BENCHMARKS = {
    "spiral": spiral,
    "clustering": clustering,
    "planner": planner,
    "spiking": spiking,
    "precision": precision,
}

if __name__ == "__main__":
    b.BrianLogger.suppress_hierarchy("brian2.codegen.generators.base")
    b.BrianLogger.suppress_name("only_threshold")  # the twins get their resets a moment later
    for name in sys.argv[1:] or BENCHMARKS:
        BENCHMARKS[name]()
