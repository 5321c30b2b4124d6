"""Wires the cortico-striatal loops, their dopamine spiral and their controllers to a task."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from striosome.tasks import Conditions, Tables
from striosome.worlds import Ints

from . import option_ofc
from .assembly import Assembly
from .spiral_world import add_world

WATCHED = ("gpe", "gpi", "hold", "relay", "dopamine")


@dataclass(frozen=True)
class Extras:
    """The parts that only some tasks need."""

    arbiter: bool
    planner: bool
    learned_gains: bool
    best_next: bool

    @classmethod
    def of(cls, tables: Tables, conditions: Iterable[Conditions]) -> "Extras":
        controls, task = {c.control for c in conditions}, tables.task
        return cls(
            "soft" in controls, "planner" in controls, task.gains != "task", task.rule == "2023"
        )


def gain_sites(tables: Tables) -> tuple[Ints, ...]:
    """Return the (level, state, channel) of each synapse that sets a relay's gain."""
    return np.nonzero((tables.above >= 0) & tables.teaches[..., None])


def wire(circuit: Assembly, tables: Tables, extras: Extras) -> None:
    """Add one agent to `circuit`. Striatal unit n·channels + k is option k of level n."""
    add_world(circuit, tables, arbitrates=extras.arbiter)
    _add_loops(circuit, tables, extras)
    if extras.arbiter or extras.best_next:
        _add_best(circuit, tables)
    if extras.planner or extras.learned_gains:
        option_ofc.add_ofc(circuit, tables)
    _add_spiral(circuit, tables, extras)
    if extras.arbiter:
        _add_arbiter(circuit, tables)
    if extras.planner:
        _add_planner(circuit, tables)


def _add_population(circuit: Assembly, name: str, text: str, level: Ints, **values: Any) -> None:
    """Add a population whose units belong to the given levels, and hear the world's signals."""
    texts = [text, "population.WATCH"] if name in WATCHED else [text]
    circuit.population(name, level, *texts, **values)
    circuit.link(name, "levels", "go", "look", "teach", "shown", index=level)
    circuit.link(name, "world", "action", "reward", "drug", "control", "go_at")


def _compete(circuit: Assembly, name: str, contest: Ints, entry: Ints) -> None:
    """Let the units of each `contest` inhibit each other, and the world read which `entry` wins."""
    rival, own = np.nonzero((contest[:, None] == contest) & (entry[:, None] != entry))
    circuit.project(name, name, rival, own)
    circuit.set(name, rivals=max(entry.max(), 1))
    circuit.project(name, "world", np.arange(len(entry)), 0, "world.READOUT", entry=entry)


def _add_loops(circuit: Assembly, tables: Tables, extras: Extras) -> None:
    models, channels = circuit.models, tables.channels
    options = np.arange(tables.levels * channels)
    level, channel = np.divmod(options, channels)
    unit_level = tables.units[0]

    _add_population(circuit, "cortex", "cortex.NEURON", unit_level, unit=np.arange(len(unit_level)))
    _add_population(circuit, "d1", "striatum.D1", level, channel=channel, peeks=extras.best_next)
    _add_population(circuit, "d2", "striatum.D2", level, channel=channel, peeks=extras.best_next)
    _add_population(circuit, "gpe", "pallidum.GPE", level, baseline=models["pallidum.gpe_baseline"])
    _add_population(circuit, "gpi", "pallidum.GPI", level, baseline=models["pallidum.gpi_baseline"])
    _add_population(circuit, "thalamus", "thalamus.NEURON", level, channel=channel)
    _add_population(circuit, "premotor", "cortex.PREMOTOR", level)
    circuit.signal("thalamus", "thalamus.ON_MOVE")
    top_units = np.flatnonzero(unit_level == tables.levels - 1)
    circuit.signal("cortex", "cortex.ON_ACTION", ("move", "choice"), top_units)

    unit, option = np.nonzero(tables.entries)
    naive = models["striatum.naive_rate"] / models["cortex.active_rate"]
    for name in ("d1", "d2"):
        text = f"striatum.SYNAPSE_{name.upper()}"
        circuit.project("cortex", name, unit, unit_level[unit] * channels + option, text, w=naive)
    for source, target in [
        ("d2", "gpe"), ("d1", "gpi"), ("gpe", "gpi"),
        ("gpi", "thalamus"), ("thalamus", "premotor"), ("premotor", "d1"),
    ]:  # fmt: skip
        circuit.project(source, target, options, options)
    _compete(circuit, "premotor", level, channel)

    source = "cortex" if tables.levels > 1 else "sensory"
    if tables.levels == 1:
        _add_population(circuit, source, "cortex.SENSORY", unit_level, unit=top_units)
    state, option = np.nonzero((tables.next_node >= 0) & tables.teaches[-1, :, None])
    ahead = tables.unit[-1, tables.next_node[state, option]]
    circuit.project(
        source, "cortex", tables.unit[0, state], ahead, "cortex.LOOK_AHEAD",
        name="look_ahead", channel=option,
    )  # fmt: skip


def _add_spiral(circuit: Assembly, tables: Tables, extras: Extras) -> None:
    models, channels = circuit.models, tables.channels
    options = np.arange(tables.levels * channels)
    level, top, held = options // channels, options[-channels:], np.arange(channels)

    hold = "dopamine.HOLD_BEST" if extras.best_next else "dopamine.HOLD"
    _add_population(circuit, "hold", hold, level[top], baseline=models["dopamine.hold_baseline"])
    _add_population(
        circuit, "relay", "dopamine.RELAY", level,
        baseline=models["dopamine.relay_baseline"], below_top=level < tables.levels - 1,
    )  # fmt: skip
    _add_population(
        circuit, "dopamine", "dopamine.NEURON", np.arange(tables.levels),
        baseline=models["dopamine.tonic"],
    )  # fmt: skip

    for source in ("d1", "gpe"):  # together they carry D1 − D2, the value
        circuit.project(source, "relay", options[channels:], options[:-channels])
        circuit.project(source, "dopamine", options, level)
        if not extras.best_next:
            circuit.project(source, "hold", top, held)
    if extras.best_next:
        circuit.project("best", "hold", tables.levels - 1, held)
        circuit.set("hold", channel=held)
    circuit.project("hold", "relay", held, top)
    circuit.project("relay", "dopamine", options, level)
    for target in ("d1", "d2"):
        circuit.project("dopamine", target, level, options)

    if extras.learned_gains:
        option_ofc.add_division(circuit, tables)
    site_level, state, option = gain_sites(tables)
    circuit.project(
        "cortex", "shunt" if extras.learned_gains else "relay", tables.unit[0, state],
        site_level * channels + option, "dopamine.GAIN_SYNAPSE", name="cortex_to_relay",
    )  # fmt: skip


def _add_best(circuit: Assembly, tables: Tables) -> None:
    baseline = circuit.models["control.best_baseline"]
    _add_population(circuit, "best", "control.BEST", np.arange(tables.levels), baseline=baseline)
    options = np.flatnonzero(np.tile(tables.available[tables.start], tables.levels))
    circuit.project("gpi", "best", options, options // tables.channels, "control.TO_BEST")


def _add_arbiter(circuit: Assembly, tables: Tables) -> None:
    levels = np.arange(tables.levels)
    _add_population(circuit, "arbiter", "control.ARBITER", levels)
    circuit.set("arbiter", level=levels)
    circuit.project("best", "arbiter", levels, levels)
    circuit.signal("arbiter", "control.ON_MOVE")
    _compete(circuit, "arbiter", np.zeros_like(levels), levels)


def _add_planner(circuit: Assembly, tables: Tables) -> None:
    channels = np.arange(tables.channels)
    _add_population(
        circuit, "acc", "control.ACC", np.full(len(channels), tables.levels - 1), channel=channels
    )
    circuit.project("ofc", "acc", channels * len(tables.outcome) + tables.start, channels)
    circuit.signal("acc", "thalamus.ON_MOVE")
    _compete(circuit, "acc", np.zeros_like(channels), channels)
