"""The product's circuits on the engine and on C++ standalone, one core each.

    python benchmarks/circuits.py [NAME...]

Needs a C++ compiler. Builds and compilation are left out on both sides.
"""

import sys

import brian2 as b
from standalone import compare

from striosome.circuits import SpiralAgents
from striosome.model_files import Models
from striosome.tasks import conditions_of, load_task, tabulate


def spiral():
    tables = tabulate(load_task("food-drug"))
    for count, duration in [(160, 200 * b.second), (10, 2000 * b.second)]:
        agents = SpiralAgents(tables, range(count), Models.load(), threads=1)
        agents.prepare([conditions_of(tables.task)] * count)
        compare("spiral", agents.circuit.built, agents.ensemble, duration, "world.episode")


BENCHMARKS = {"spiral": spiral}

if __name__ == "__main__":
    b.BrianLogger.suppress_hierarchy("brian2.codegen.generators.base")
    for name in sys.argv[1:] or BENCHMARKS:
        BENCHMARKS[name]()
