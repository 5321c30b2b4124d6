"""Wires the loops, their dopamine spiral and their controllers to a task.

The model files declare the populations and their inputs. Here is what comes from the task's
tables: what a unit stands for, the look-ahead, and the relays' gains.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from striosome.tasks import Conditions, Tables, option_replays
from striosome.worlds import Ints

from . import option_ofc
from .anatomy import Anatomy, Vocabulary, read_anatomy
from .areas import add_areas
from .assembly import Assembly
from .patterns import PATTERNS, Layout, Pairs, Pattern, by_channel, by_level, from_some
from .spiral_world import add_world

PHASES = ("sense", "look", "settle")
# Each agent's own constants, which `agent_settings` gives to any population that declares them.
SETTINGS = ("temperature", "learning_rate", "selectivity", "on_offer", "worth")
# The task's tables reach these populations, and values are read from them.
ESSENTIAL = ("cortex", "d1", "d2", "gpe", "relay")
UNDECLARED = ("clock", "look_ahead", "shunt", "stimulator")


def needs(tables: Tables, conditions: Iterable[Conditions]) -> dict[str, bool]:
    """Return each word that a declaration's "when" can have, and whether this task meets it."""
    controls = {c.control for c in conditions}
    return {
        "soft control": "soft" in controls,
        "planner control": "planner" in controls,
        "learned gains": tables.task.gains != "task",
        "rule of 2023": tables.task.rule == "2023",
        "one level": tables.levels == 1,
    }


def layouts(tables: Tables, met: dict[str, bool]) -> dict[str, Layout]:
    """Return each kind of "units". Among options, unit n·channels + k is option k of level n."""
    top, channels, states = tables.levels - 1, tables.channels, len(tables.outcome)
    level, channel = np.divmod(np.arange(tables.levels * channels), channels)
    network, place = np.divmod(np.arange(channels * states), states)
    places: dict[str, np.ndarray] = {"place": place}
    if met["planner control"] or met["learned gains"]:
        places["target"] = place == option_replays(tables).goals[network]
    kinds = {
        "each option": Layout(level, channel),
        "each level": Layout(np.arange(tables.levels)),
        "one": Layout(np.array([top]), all_levels=True),
        "each top option": Layout(np.full(channels, top), np.arange(channels)),
        "each node": Layout(tables.units[0], serves=tables.entries),
        "each state of each option": Layout(np.full(len(place), top), network, dict(places)),
    }
    for kind, layout in kinds.items():
        common = {"below_top": layout.level < top, "peeks": np.array(met["rule of 2023"])}
        kinds[kind] = replace(layout, constants=layout.constants | common)
    return kinds


def patterns(tables: Tables) -> dict[str, Pattern]:
    """Return the general patterns, and those that know where the task starts."""

    def from_the_start(source: Layout, target: Layout) -> Pairs:
        at_start = np.equal(source.constants.get("place", tables.start), tables.start)
        return from_some(by_channel(source, target), np.resize(at_start, len(source.level)))

    def from_the_options_at_the_start(source: Layout, target: Layout) -> Pairs:
        if source.channel is None:
            return by_level(source, target)
        return from_some(by_level(source, target), tables.available[tables.start, source.channel])

    return PATTERNS | {
        "from the start": from_the_start,
        "from the options at the start": from_the_options_at_the_start,
    }


def wire(circuit: Assembly, tables: Tables, conditions: Iterable[Conditions]) -> Anatomy:
    """Add one agent to `circuit`, with the parts that any of the `conditions` needs."""
    met = needs(tables, conditions)
    add_world(circuit, tables, arbitrates=met["soft control"])
    circuit.namespace["full_rate"] = circuit.models["ofc.full_rate"]
    kinds, joins = layouts(tables, met), patterns(tables)
    vocabulary = Vocabulary(
        units=kinds,
        patterns=joins,
        events=circuit.parts["world"].events,
        phases=PHASES,
        needs=met,
        taken=[*circuit.parts, *UNDECLARED],
        essential=ESSENTIAL,
    )
    anatomy = read_anatomy(circuit.models, vocabulary, circuit.namespace)
    add_areas(circuit, anatomy, kinds, joins, SETTINGS)

    _add_look_ahead(circuit, tables)
    if "ofc" in anatomy:
        option_ofc.add_recurrence(circuit, tables)
    if met["learned gains"]:
        option_ofc.add_division(circuit, tables)
    _add_gains(circuit, tables, "shunt" if met["learned gains"] else "relay")
    circuit.populations.sort()
    circuit.projections.sort()
    return anatomy


def _add_look_ahead(circuit: Assembly, tables: Tables) -> None:
    """Join each state's unit to the top level's next node along each option."""
    top_units = np.flatnonzero(tables.units[0] == tables.levels - 1)
    on_action = dict.fromkeys(("move", "choice"), "cortex.ON_ACTION")
    name = "world_to_cortex_top" if "world_to_cortex" in circuit.parts else None
    circuit.signals("cortex", on_action, top_units, name)
    state, option = np.nonzero((tables.next_node >= 0) & tables.teaches[-1, :, None])
    circuit.project(
        "sensory" if "sensory" in circuit.parts else "cortex",
        "cortex",
        tables.unit[0, state],
        tables.unit[-1, tables.next_node[state, option]],
        "cortex.LOOK_AHEAD",
        name="look_ahead",
        channel=option,
    )


def gain_sites(tables: Tables) -> tuple[Ints, ...]:
    """Return the (level, state, channel) of each synapse that sets a relay's gain."""
    return np.nonzero((tables.above >= 0) & tables.teaches[..., None])


def _add_gains(circuit: Assembly, tables: Tables, target: str) -> None:
    level, state, option = gain_sites(tables)
    circuit.project(
        "cortex",
        target,
        tables.unit[0, state],
        level * tables.channels + option,
        "dopamine.GAIN_SYNAPSE",
        name="cortex_to_relay",
    )
