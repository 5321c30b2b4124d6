"""Wires OFC, ACC and the choice stage of every level into one closed loop with a world."""

import re

import brian2
import numpy as np

from striosome.worlds import Floats

from .assembly import Assembly, by_state
from .pacing import whole_ticks
from .units import Units


def wire(circuit: Assembly, units: Units, weights: Floats, horizon: int) -> None:
    """Add one agent. ACC's column for node i in slot t is t·len(units) + i."""
    _add_world(circuit, units)
    nodes, level = np.arange(len(units)), units.level
    circuit.population("ofc", level, "ofc.NEURON", unit=nodes, parent=units.parent)
    circuit.link("ofc", "levels", "wanted", "parent_shown", "clear", index=level)
    circuit.project("ofc", "ofc", units.target, units.source, "ofc.SYNAPSE", w=weights)
    circuit.signal("ofc", "ofc.ON_DECISION", ["decision"])

    slot, node = np.divmod(np.arange((horizon + 1) * len(units)), len(units))
    first = np.where(slot == 0, node, -1)
    circuit.population("acc", level[node], "acc.COLUMN", rates=("q", "z", "m"), first_slot_of=first)
    circuit.link("acc", "levels", "shown", index=level[node])
    circuit.project("ofc", "acc", node, np.arange(len(node)), "acc.FROM_OFC")
    source, target = np.append(units.source, nodes), np.append(units.target, nodes)
    offsets = len(units) * np.arange(horizon)[:, None]
    pre, post = (source + offsets).ravel(), (target + offsets + len(units)).ravel()
    circuit.project("acc", "acc", pre, post, "acc.STEP", stays=np.tile(source == target, horizon))

    choice = circuit.population("choice", level, "acc.CHOICE", order=-2)
    choice.state_updater.order = 0  # its inputs come first, then its pool, then its own step
    circuit.link("choice", "levels", "idle", "pool", index=level)
    circuit.project("acc", "choice", nodes + len(units), nodes, "acc.FIRST_SLOT")
    circuit.project("levels", "choice", level, nodes, "navigation.LOADING")
    circuit.project("choice", "levels", nodes, level, "acc.POOL")
    circuit.signal("choice", "acc.ON_DECISION", ["decision"])
    children = np.flatnonzero(units.parent >= 0)
    circuit.project("choice", "ofc", units.parent[children], children, "acc.SUBGOAL")
    circuit.project("choice", "world", nodes, 0, "navigation.READOUT", level=level, unit=nodes)


def _add_world(circuit: Assembly, units: Units) -> None:
    levels = len(units.first) - 1
    circuit.namespace |= {
        "levels": levels,
        "unit_at": by_state(units.at),
        "clear_time": whole_ticks(circuit, 2, 1e-3) * circuit.dt,
        "full_rate": circuit.models["acc.full_rate"],
    }
    differs = "int(unit_at(\\1 * second, {0}) != unit_at(\\2 * second, {0}))"
    apart = f"({' + '.join(differs.format(n) for n in range(levels))})"
    code = re.sub(
        r"LEVELS_APART\((\w+), (\w+)\)", apart, circuit.text("world", "navigation.ON_DECISION")
    )
    events = {"decision": circuit.text("world", "navigation.DECIDED")}
    world = circuit.group("world", 1, circuit.text("world", "navigation.TRIP"), events=events)
    world.run_on_event("decision", code, when="before_synapses")
    circuit.set("world", steps=-1)
    circuit.parts["decisions"] = brian2.EventMonitor(
        world, "decision", variables=["state", "steps"], when="end", name="decisions"
    )
    circuit.group("levels", levels, circuit.text("levels", "navigation.LEVEL"))
    circuit.set("levels", level=np.arange(levels), shown=-2, wanted=-2)
    circuit.link("levels", "world", "deciding", "clear_until", "compete_at")
    circuit.signal("levels", "navigation.ON_LEVEL", ["decision"])
