"""Wires OFC to a random walk, from which it learns the successor weights of every level."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from striosome.engine import Simulator
from striosome.model_files import Models
from striosome.worlds import Hierarchy, Ints

from .assembly import Assembly, by_state
from .units import Units


def add_learning_ofc(circuit: Assembly, source: Ints, target: Ints, primitive: np.ndarray) -> None:
    """Add a unit for each entry of `primitive`, with a plastic synapse for each move."""
    equations = circuit.text("ofc", "ofc.LEARNING_NEURON")
    ofc = circuit.group(
        "ofc", len(primitive), equations,
        threshold=circuit.text("ofc", "ofc.CHANGES"), reset=circuit.text("ofc", "ofc.AFTER_CHANGE"),
    )  # fmt: skip
    ofc.subexpression_updater.when = "before_groups"
    circuit.set("ofc", unit=np.arange(len(primitive)), primitive=primitive)
    rule = circuit.text("ofc_to_ofc", "ofc.ON_CHANGE")
    circuit.synapses("ofc_to_ofc", "ofc", "ofc", target, source, model="w : 1", on_post=rule)
    circuit.set("ofc_to_ofc", w=circuit.models["ofc.naive_sum"] / np.bincount(source)[source])


def explore(
    hierarchy: Hierarchy,
    gamma: float,
    seeds: Sequence[int],
    models: Models,
    *,
    steps: int | None = None,
    simulator: Simulator = "fused",
    threads: int | None = None,
) -> list[list[sparse.csr_array]]:
    """Return each agent's W at each level, after a walk of one step a tick."""
    world, units = hierarchy.world, Units.of(hierarchy)
    circuit = Assembly(models)
    circuit.namespace |= {
        "states": len(world),
        "bout": max(10 * len(world), 10_000),
        "ways": by_state(np.diff(world.moves.indptr)),
        "first_way": by_state(world.moves.indptr),
        "neighbour": by_state(world.moves.indices),
        "unit_at": by_state(units.at),
    }
    wander = circuit.text("world", "navigation.WANDER")
    circuit.group("world", 1, circuit.text("world", "navigation.EXPLORATION")).run_regularly(wander)
    levels = circuit.group(
        "levels", hierarchy.levels, circuit.text("levels", "navigation.EXPLORED_LEVEL")
    )
    levels.subexpression_updater.when = "after_start"
    circuit.set("levels", level=np.arange(hierarchy.levels))
    circuit.link("levels", "world", "state")
    add_learning_ofc(circuit, units.source, units.target, primitive=units.level == 0)
    circuit.set("ofc", gamma=gamma)
    circuit.link("ofc", "levels", "shown", index=units.level)
    circuit.link("ofc", "world", "walked")

    ensemble = circuit.ensemble(seeds, simulator, threads)
    ensemble.run((steps or models["navigation.exploration"] * len(world)) * circuit.dt)
    return [units.by_level(w) for w in ensemble["ofc_to_ofc.w"]]
