"""Wires the loops, their dopamine spiral and their controllers to a task.

The model files declare the populations and their inputs. Here is what comes from the task's
tables: what a unit stands for, the look-ahead, and the relays' gains.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from striosome.tasks import (
    Conditions,
    PlannedTables,
    SubjectTrials,
    Tables,
    option_replays,
    weights_in,
)
from striosome.worlds import Ints

from . import option_ofc
from .agent_settings import CONSTANTS
from .anatomy import Anatomy, Vocabulary, read_anatomy
from .animal import add_own_planner
from .areas import add_areas
from .assembly import Assembly
from .discounts import gain_sites
from .patterns import PATTERNS, Layout, Pairs, Pattern, by_channel, from_some, matching
from .spiral_world import add_payments, add_tastes, add_world

PHASES = ("sense", "look", "settle")
# The task's tables reach these populations, and values are read from them.
ESSENTIAL = ("cortex", "d1", "d2", "gpe", "relay")
UNDECLARED = ("clock", "payments", "look_ahead", "shunt", "stimulator", "utility", "news")


def needs(tables: Tables, conditions: Iterable[Conditions], follows: bool) -> dict[str, bool]:
    """Return each word that a declaration's "when" can have, and whether this task meets it.

    A circuit that `follows` a subject counts as having a temperament, whose plasticity is the most exact.
    """
    stretches = list(conditions)
    soft = any(stretch.control == "soft" for stretch in stretches)
    costly = any(stretch.control == "soft" and stretch.plans for stretch in stretches)
    plans = any(stretch.plans for stretch in stretches)
    urges = any(stretch.urges for stretch in stretches)

    def among_options(setting: str) -> bool:
        return tables.has_options and any(getattr(stretch, setting) for stretch in stretches)

    return {
        "soft control": soft,
        "cost of control": costly,
        "planner or weights": plans or any(weights_in(stretch.control) for stretch in stretches),
        "planner in a world": plans and not tables.has_options,
        "learned gains": tables.task.gains != "task",
        "planned routes": tables.task.routes == "planned",
        "cost of a learned plan": costly and tables.task.routes == "planned",
        "best next value": tables.best_next,
        "one level": tables.levels == 1 and not tables.has_options,
        "options": tables.has_options,
        "costs": bool(tables.cost.any()),
        "earned bias": tables.has_options and any(outcome.drug for outcome in tables.task.outcome),
        "slow plasticity": any(stretch.slow_plasticity for stretch in stretches),
        "temperament": follows or any(stretch.temperament for stretch in stretches),
        "urges": urges,
        "urges among options": urges and tables.has_options,
        "forgone learning": among_options("forgone_learning"),
        "planner forgetting": among_options("planner_forgetting"),
    }


def layouts(tables: Tables, met: dict[str, bool]) -> dict[str, Layout]:
    """Return each kind of "units". Among options, unit n·channels + k is option k of level n."""
    top, channels, choices = tables.levels - 1, tables.channels, tables.choices
    level, channel = np.divmod(np.arange(tables.levels * channels), channels)
    network, place = np.divmod(np.arange(channels * len(tables.outcome)), len(tables.outcome))
    places: dict[str, ArrayLike] = {"place": place}
    if met["planner in a world"] or met["learned gains"]:
        places["target"] = place == option_replays(tables).goals[network]
    controllers = np.arange(tables.levels + met["cost of control"])
    decisions = np.unique(choices.state) if tables.has_options else np.array([tables.start])
    outcomes = np.arange(len(tables.task.outcome))

    def at_top(units: Ints) -> Ints:
        return np.full(len(units), top)

    kinds = {
        "each option": Layout(level, channel),
        "each level": Layout(np.arange(tables.levels)),
        "one": Layout(np.array([top]), all_levels=True),
        "each top option": Layout(np.full(channels, top), np.arange(channels)),
        "each node": Layout(tables.units[0], serves=tables.entries),
        "each state of each option": Layout(at_top(place), network, places),
        "each controller": Layout(np.minimum(controllers, top), controllers),
        "each decision": Layout(at_top(decisions), constants={"place": decisions}),
        "each choice": Layout(at_top(choices.state), choices.channel, {"place": choices.state}),
        "each outcome": Layout(at_top(outcomes), outcomes),
    }
    for kind, layout in kinds.items():
        common: dict[str, ArrayLike] = {
            "below_top": layout.level < top,
            "peeks": tables.best_next,
            "place": tables.start,
        }
        kinds[kind] = replace(layout, constants=common | layout.constants)
    return kinds


def patterns(tables: Tables) -> dict[str, Pattern]:
    """Return the general patterns, and those that follow from the task."""

    def places(layout: Layout) -> Ints:
        return np.resize(layout.constants["place"], len(layout.level))

    def from_the_start(source: Layout, target: Layout) -> Pairs:
        return from_some(by_channel(source, target), places(source) == tables.start)

    def from_every_level(source: Layout, target: Layout) -> Pairs:
        return by_channel(
            replace(source, level=np.full(len(source.level), target.level[0])), target
        )

    def to_every_level(source: Layout, target: Layout) -> Pairs:
        return by_channel(
            source, replace(target, level=np.full(len(target.level), source.level[0]))
        )

    def from_the_next_states(source: Layout, target: Layout) -> Pairs:
        return tables.choices.link_state, tables.choices.link_choice

    def to_the_planner(source: Layout, target: Layout) -> Pairs:
        return matching(np.full(len(source.level), tables.levels), target.entry)

    def from_the_other_controllers(source: Layout, target: Layout) -> Pairs:
        i, j = np.nonzero(source.entry[:, None] != target.entry)
        return i, j

    return PATTERNS | {
        "from the start": from_the_start,
        "from every level": from_every_level,
        "to every level": to_every_level,
        "by state": lambda source, target: matching(places(source), places(target)),
        "from the next states": from_the_next_states,
        "to its own controller": lambda source, target: matching(source.level, target.entry),
        "to the planner": to_the_planner,
        "from the other controllers": from_the_other_controllers,
    }


def wire(
    circuit: Assembly,
    tables: Tables,
    conditions: Iterable[Conditions],
    subjects: Sequence[SubjectTrials] = (),
) -> Anatomy:
    """Add one agent to `circuit`, with the parts that any of the `conditions` needs.

    The trials of `subjects`, one after another, take the place of the task's chance.
    """
    met = needs(tables, conditions, follows=bool(subjects))
    add_world(circuit, tables, met, subjects)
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
    add_areas(circuit, anatomy, kinds, joins, CONSTANTS)

    add_payments(circuit, tables)
    add_tastes(circuit, met, follows=bool(subjects))
    _add_look_ahead(circuit, tables)
    if "ofc" in anatomy:
        option_ofc.add_recurrence(circuit, tables)
    if met["learned gains"]:
        option_ofc.add_division(circuit, tables)
    _add_gains(circuit, tables, "shunt" if met["learned gains"] else "relay")
    if met["costs"]:
        _add_efforts(circuit, tables)
    if isinstance(tables, PlannedTables):
        add_own_planner(circuit, tables)
    circuit.populations.sort()
    circuit.projections.sort()
    return anatomy


def _add_look_ahead(circuit: Assembly, tables: Tables) -> None:
    """Join each state's unit to the top level's next node along each option."""
    steered = np.flatnonzero((tables.units[0] == tables.levels - 1) | tables.cost.any())
    on_action = dict.fromkeys(("move", "choice"), "cortex.ON_ACTION")
    name = "world_to_cortex_top" if "world_to_cortex" in circuit.parts else None
    circuit.signals("cortex", on_action, steered, name)
    state, option = np.nonzero((tables.next_node >= 0) & tables.teaches[-1])
    circuit.project(
        "sensory" if "sensory" in circuit.parts else "cortex",
        "cortex",
        tables.unit[0, state],
        tables.unit[-1, tables.next_node[state, option]],
        "cortex.LOOK_AHEAD",
        name="look_ahead",
        channel=option,
    )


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


def _add_efforts(circuit: Assembly, tables: Tables) -> None:
    """Bring each level the cost that its node still has to pay, and its relay that of the one above."""
    level, state, option = gain_sites(tables)
    nodes = tables.unit[0, state]
    for target, units in [("effort", level), ("effort_above", level * tables.channels + option)]:
        circuit.project("cortex", target, nodes, units, "dopamine.EFFORT_SYNAPSE", channel=option)
