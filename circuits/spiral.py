"""Wires the cortico-striatal loops, their dopamine spiral and their world to a task."""

from typing import Any

import brian2
import numpy as np

from striosome.tasks import Ints, Tables

from .assembly import Assembly, by_state
from .pacing import whole_ticks

WATCHED = ("gpe", "gpi", "hold", "relay", "dopamine")


def gain_sites(tables: Tables) -> tuple[Ints, ...]:
    """Return the (level, state, channel) of each synapse that sets a relay's gain."""
    return np.nonzero((tables.above >= 0) & tables.teaches[..., None])


def wire(circuit: Assembly, tables: Tables) -> None:
    """Add one agent to `circuit`. Striatal unit n·channels + k is option k of level n."""
    _add_world(circuit, tables)
    _add_loops(circuit, tables)
    _add_spiral(circuit, tables)


def _add_world(circuit: Assembly, tables: Tables) -> None:
    branches = tables.successors.shape[2]
    circuit.namespace |= {
        "first_state": tables.start,
        "cap": tables.cap,
        "channels": tables.channels,
        "top": tables.levels - 1,
        "tail_time": circuit.dt * whole_ticks(circuit, 1, circuit.models["world.leak"]),
        "active_rate": circuit.models["cortex.active_rate"],
        "successor": by_state(tables.successors.reshape(-1, branches)),
        "odds": by_state(_upper_bounds(tables).reshape(-1, branches)),
        "outcome_at": by_state(tables.outcome),
        "unit_at": by_state(tables.unit.T),
        "decides": by_state(tables.decides.T),
        "teaches": by_state(tables.teaches.T),
        "available": by_state(tables.available),
        "biased": by_state(tables.biased),
        "looks": by_state(tables.teaches[-1] & (tables.next_node >= 0).any(axis=1)),
    }
    branch = " + ".join(f"int(luck > odds(row, {n}))" for n in range(branches - 1)) or "0"
    code = {
        "choice": circuit.text("world", "world.ON_CHOICE", "world.SCHEDULE"),
        "move": circuit.text("world", "world.ON_MOVE", "world.SCHEDULE").replace("BRANCH", branch),
    }
    events = {"choice": "world.CHOOSES", "move": "world.MOVES"}
    conditions = {event: circuit.text("world", name) for event, name in events.items()}
    world = circuit.group("world", 1, circuit.text("world", "world.WORLD"), events=conditions)
    for event, statements in code.items():
        world.run_on_event(event, statements, when="before_synapses")
    never = circuit.models["world.never"]
    circuit.set("world", episode=-1, state=tables.start, go_at=never, teach_at=-never)
    circuit.parts["steps"] = brian2.EventMonitor(
        world, "move", variables=["episode", "state", "action", "chosen"], name="steps"
    )

    paying = np.flatnonzero(tables.outcome >= 0)
    circuit.synapses(
        "payments", "world", "world", 0, np.zeros_like(paying), on_event="move",
        model=circuit.text("payments", "world.PAYMENT"),
        on_pre=circuit.text("payments", "world.ON_PAYMENT"),
    )  # fmt: skip
    circuit.set("payments", paid_in=paying)

    circuit.group("levels", tables.levels, circuit.text("levels", "world.LEVEL"))
    circuit.set("levels", level=np.arange(tables.levels))
    circuit.link("levels", "world", "control", "go_at", "look_until", "teach_at")
    circuit.signal("levels", "world.ON_LEVEL")


def _upper_bounds(tables: Tables) -> np.ndarray:
    """Return the draw below which each branch is taken; the last one takes all that is left."""
    bounds = np.cumsum(tables.chances, axis=2)
    return np.where(bounds > 1 - 1e-12, 1.0, bounds)


def _add_population(circuit: Assembly, name: str, text: str, level: Ints, **values: Any) -> None:
    """Add a population whose units belong to the given levels, and hear the world's signals."""
    texts = [text, "population.WATCH"] if name in WATCHED else [text]
    circuit.population(name, level, *texts, **values)
    circuit.link(name, "levels", "go", "look", "teach", "shown", index=level)
    circuit.link(name, "world", "action", "reward", "drug")


def _add_loops(circuit: Assembly, tables: Tables) -> None:
    models, channels = circuit.models, tables.channels
    options = np.arange(tables.levels * channels)
    level, channel = np.divmod(options, channels)
    unit_level = tables.units[0]

    _add_population(circuit, "cortex", "cortex.NEURON", unit_level, unit=np.arange(len(unit_level)))
    _add_population(circuit, "d1", "striatum.D1", level, channel=channel)
    _add_population(circuit, "d2", "striatum.D2", level, channel=channel)
    _add_population(circuit, "gpe", "pallidum.GPE", level, baseline=models["pallidum.gpe_baseline"])
    _add_population(circuit, "gpi", "pallidum.GPI", level, baseline=models["pallidum.gpi_baseline"])
    _add_population(circuit, "thalamus", "thalamus.NEURON", level, channel=channel)
    _add_population(circuit, "premotor", "cortex.PREMOTOR", level, rivals=max(channels - 1, 1))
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
    rival, own = np.nonzero((level[:, None] == level) & (channel[:, None] != channel))
    circuit.project("premotor", "premotor", rival, own)
    circuit.project("premotor", "world", options, 0, "world.READOUT", channel=channel)

    state, option = np.nonzero((tables.next_node >= 0) & tables.teaches[-1, :, None])
    ahead = tables.unit[-1, tables.next_node[state, option]]
    circuit.project(
        "cortex", "cortex", tables.unit[0, state], ahead, "cortex.LOOK_AHEAD",
        name="look_ahead", channel=option,
    )  # fmt: skip


def _add_spiral(circuit: Assembly, tables: Tables) -> None:
    models, channels = circuit.models, tables.channels
    options = np.arange(tables.levels * channels)
    level, top = options // channels, options[-channels:]

    _add_population(
        circuit, "hold", "dopamine.HOLD", level[top], baseline=models["dopamine.hold_baseline"]
    )
    _add_population(
        circuit, "relay", "dopamine.RELAY", level,
        baseline=models["dopamine.relay_baseline"], below_top=level < tables.levels - 1,
    )  # fmt: skip
    _add_population(
        circuit, "dopamine", "dopamine.NEURON", np.arange(tables.levels),
        baseline=models["dopamine.tonic"],
    )  # fmt: skip

    for source in ("d1", "gpe"):  # together they carry D1 − D2, the value
        circuit.project(source, "hold", top, np.arange(channels))
        circuit.project(source, "relay", options[channels:], options[:-channels])
        circuit.project(source, "dopamine", options, level)
    circuit.project("hold", "relay", np.arange(channels), top)
    circuit.project("relay", "dopamine", options, level)
    for target in ("d1", "d2"):
        circuit.project("dopamine", target, level, options)
    site_level, state, option = gain_sites(tables)
    relay = site_level * channels + option
    circuit.project("cortex", "relay", tables.unit[0, state], relay, "dopamine.GAIN_SYNAPSE")
