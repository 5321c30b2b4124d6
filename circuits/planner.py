"""Wires OFC, ACC and the choice stage of every level into one closed loop with a world."""

import re
from collections.abc import Collection
from functools import partial

import brian2
import numpy as np

from striosome.errors import InputError
from striosome.worlds import Floats

from .anatomy import Anatomy, Vocabulary, read_anatomy
from .areas import add_areas
from .assembly import Assembly, by_state
from .pacing import phase_ticks, whole_ticks
from .patterns import PATTERNS, Layout, Pairs, Pattern, by_channel, by_level, from_some
from .units import Units

ESSENTIAL = ("ofc", "acc", "choice")  # a new subgoal passes through these in turn
SETTINGS = ("ofc.noise", "acc.beta")


def wire(circuit: Assembly, units: Units, weights: Floats, horizon: int) -> None:
    """Add one agent. ACC's column for node i in slot t is t·len(units) + i."""
    anatomy = planner_anatomy(circuit, units, horizon, own_map=False)
    _add_world(circuit, units, further_wait(circuit, anatomy))
    add_planner(circuit, anatomy, units, horizon, SETTINGS)
    circuit.project("ofc", "ofc", units.target, units.source, "ofc.SYNAPSE", w=weights)
    add_steps(circuit, units, horizon, "acc.STEP")


def planner_anatomy(circuit: Assembly, units: Units, horizon: int, *, own_map: bool) -> Anatomy:
    """Return the populations of a planner that is given its map, or of one that learns its own."""
    vocabulary = Vocabulary(
        circuit="planner",
        units=_layouts(units, horizon),
        patterns=_patterns(units),
        needs={"own map": own_map},
        events=["decision"],
        phases=["paths"],
        taken=["clock", "world", "levels", "decisions"],
        essential=ESSENTIAL,
    )
    return read_anatomy(circuit.models, vocabulary, circuit.namespace)


def add_planner(
    circuit: Assembly, anatomy: Anatomy, units: Units, horizon: int, settings: Collection[str]
) -> None:
    """Add the areas to a circuit that has its world, without the recurrent synapses."""
    kinds, joins = _layouts(units, horizon), _patterns(units)
    # The choice's inputs come first, then its pool, then its own step.
    add_areas(circuit, anatomy, kinds, joins, settings, orders={"choice": -2})
    circuit.parts["choice"].state_updater.order = 0
    _check_top_rate(circuit, horizon)
    nodes = np.arange(len(units))
    circuit.project("levels", "choice", units.level, nodes, "navigation.LOADING")
    circuit.project("choice", "levels", nodes, units.level, "acc.POOL")


def add_steps(circuit: Assembly, units: Units, horizon: int, *texts: str) -> None:
    """Join each slot of ACC to the next: along each move, and then from each node to itself."""
    nodes = np.arange(len(units))
    source, target = np.append(units.source, nodes), np.append(units.target, nodes)
    offsets = len(units) * np.arange(horizon)[:, None]
    pre, post = (source + offsets).ravel(), (target + offsets + len(units)).ravel()
    model, stays = circuit.text("acc_to_acc", *texts), np.tile(source == target, horizon)
    circuit.add_projection("acc_to_acc", "acc", "acc", pre, post, model, stays=stays)


def _layouts(units: Units, horizon: int) -> dict[str, Layout]:
    slot, node = np.divmod(np.arange((horizon + 1) * len(units)), len(units))
    top = len(units.first) - 2
    primitive, states = units.level == 0, np.arange(units.first[1])
    columns = {"slot": slot, "first_slot_of": np.where(slot == 0, node, -1)}
    return {
        "each node": Layout(
            units.level, np.arange(len(units)), {"parent": units.parent, "primitive": primitive}
        ),
        "each node of each slot": Layout(
            units.level[node], node, {**columns, "primitive": primitive[node]}
        ),
        "each state": Layout(0 * states, states, {"place": states}),
        "each level": Layout(np.arange(top + 1)),
        "one": Layout(np.array([top]), all_levels=True),
    }


def _patterns(units: Units) -> dict[str, Pattern]:
    def from_the_first_slot(source: Layout, target: Layout) -> Pairs:
        first = np.equal(source.constants.get("slot", 1), 1)
        return from_some(by_channel(source, target), np.resize(first, len(source.level)))

    def from_the_present(source: Layout, target: Layout) -> Pairs:
        present = np.equal(source.constants.get("slot", 0), 0)
        return from_some(by_channel(source, target), np.resize(present, len(source.level)))

    def from_the_parent(source: Layout, target: Layout) -> Pairs:
        if target.channel is None:
            return by_level(source, target, above=1)
        return by_channel(source, Layout(target.level, units.parent[target.channel]), above=1)

    general = {name: PATTERNS[name] for name in PATTERNS.keys() - {"from above", "from below"}}
    return general | {
        "from the first slot": from_the_first_slot,
        "from the present": from_the_present,
        "from the parent": from_the_parent,
        "from any parent": partial(by_level, above=1),
    }


def _check_top_rate(circuit: Assembly, horizon: int) -> None:
    """Refuse spiking cells that are too slow for ACC, whose columns add up a value for each slot."""
    top_rate = circuit.parts["acc"].namespace.get("top_rate", np.inf)
    needed = horizon * float(circuit.models["acc.full_rate"])
    if top_rate < needed:
        raise InputError(
            f"{circuit.models.paths['spiking']}: these cells fire at up to {top_rate} Hz, and ACC "
            f"asks for {needed:g} Hz. Lower acc.full_rate and ofc.full_rate alike."
        )


def further_wait(circuit: Assembly, anatomy: Anatomy) -> brian2.Quantity:
    """Return the time that added or slower areas need, beyond that of the essential three."""
    precision = circuit.models["navigation.precision"]
    declared = phase_ticks(circuit, anatomy, "paths", precision)
    return max(declared - whole_ticks(circuit, len(ESSENTIAL), precision), 0) * circuit.dt


def _add_world(circuit: Assembly, units: Units, wait: brian2.Quantity) -> None:
    levels = len(units.first) - 1
    circuit.namespace |= {
        "levels": levels,
        "unit_at": by_state(units.at),
        "clear_time": whole_ticks(circuit, 2, 1e-3) * circuit.dt,
        "further_wait": wait,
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
