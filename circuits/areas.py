"""Builds the populations and projections that the model files declare."""

import re
from collections.abc import Collection, Mapping
from typing import Any

import brian2
import numpy as np

from striosome.errors import InputError

from .anatomy import Anatomy, Input, Population
from .assembly import Assembly
from .patterns import Layout, Pattern

SENDERS = ("levels", "world", "pool")  # the parts whose variables a population can link to


def flagged(circuit: Assembly, name: str, flag: str) -> list[str]:
    """Return the variables of a part that its equations mark as "constant" or as "linked"."""
    equations = circuit.parts[name].equations
    return [variable for variable, equation in equations.items() if flag in equation.flags]


def add_areas(
    circuit: Assembly,
    anatomy: Anatomy,
    layouts: Mapping[str, Layout],
    patterns: Mapping[str, Pattern],
    settings: Collection[str] = (),
    orders: Mapping[str, int] | None = None,
) -> None:
    """Add the `anatomy` to a circuit that has its world.

    `settings` names the constants that each agent will be given later: "variable" in every
    population, or "population.variable". `orders` moves populations within Brian2's schedule.
    """
    for name, population in anatomy.items():
        order = (orders or {}).get(name, 0)
        _add_population(circuit, name, population, layouts[population.units], order)
        constants = flagged(circuit, name, "constant")
        circuit.refuse_unfed(
            name, [c for c in constants if c not in settings and f"{name}.{c}" not in settings]
        )
    for target, population in anatomy.items():
        for source, projection in population.inputs.items():
            if source not in anatomy:
                _leave_silent(circuit, source, target, projection)
                continue
            ends = layouts[anatomy[source].units], layouts[population.units]
            i, j = patterns[projection.pattern](*ends)
            circuit.project(source, target, i, j, projection.synapse or "population.PROJECTION")
            if ends[0].channel is not None:
                _set_known(circuit, f"{source}_to_{target}", {"channel": ends[0].channel[i]})
            _set_initial(circuit, f"{source}_to_{target}", projection.path, projection.initial)


def _add_population(
    circuit: Assembly, name: str, population: Population, layout: Layout, order: int
) -> None:
    texts = [population.equations]
    if population.linear:
        texts.append("population.WATCH")
    group = circuit.population(
        name,
        layout.level,
        *texts,
        rates=population.rates,
        dynamics=population.dynamics,
        baseline=population.baseline,
        order=order,
        pool_share=population.pool_share,
        inputs=_undeclared_inputs(circuit, name, population),
    )
    group.namespace.update(population.borrowed | group.namespace)

    known = {
        "level": layout.level,
        "unit": np.arange(len(layout.level)),
        "entry": layout.entry,
        "rivals": max(layout.entry.max(), 1),
        **layout.constants,
    }
    if layout.channel is not None:
        known["channel"] = circuit.channels[name] = layout.channel
    _set_known(circuit, name, known)
    _set_initial(circuit, name, population.path, population.initial)

    for signal in flagged(circuit, name, "linked"):
        _link(circuit, name, population, signal)
    if population.on:
        circuit.signals(name, population.on)
    if population.readout:
        units = np.arange(len(layout.level))
        circuit.project(name, "world", units, 0, population.readout)
        _set_known(circuit, f"{name}_to_world", known)


def _set_known(circuit: Assembly, name: str, known: Mapping[str, Any]) -> None:
    constants = flagged(circuit, name, "constant")
    circuit.set(name, **{constant: known[constant] for constant in constants if constant in known})


def _undeclared_inputs(circuit: Assembly, name: str, population: Population) -> list[str]:
    """Return the plain inputs that a population's equations use, without a line of their own."""
    text = re.sub(r"#.*", "", circuit.models.text(*population.equations.split(".")))
    undeclared = []
    for source, projection in population.inputs.items():
        if projection.synapse or re.search(rf"^\s*{source}\s*:", text, re.MULTILINE):
            continue
        if not re.search(rf"\b{source}\b", text):
            area, constant = population.equations.split(".")
            raise InputError(
                f"{projection.path} sends '{source}' to '{name}', whose equations do not use it. "
                f"Add it to {constant}, in your copy of {area}.py."
            )
        undeclared.append(source)
    return undeclared


def _set_initial(circuit: Assembly, name: str, path: str, values: Mapping[str, Any]) -> None:
    equations = circuit.parts[name].equations
    for variable, value in values.items():
        if variable not in equations or equations[variable].type == "subexpression":
            raise InputError(f"{path}: '{name}' has no variable '{variable}' to set.")
        if brian2.get_dimensions(value) is not equations[variable].dim:
            unit = brian2.get_unit(equations[variable].dim)
            raise InputError(
                f"{path}: '{variable}' of '{name}' has the unit {unit!r}, not {value}."
            )
    circuit.set(name, **values)


def _link(circuit: Assembly, name: str, population: Population, signal: str) -> None:
    """Let a population read one of the world's signals: its own level's, or that to all."""
    senders = [sender for sender in SENDERS if sender in circuit.parts]
    for sender in senders:
        if signal in circuit.parts[sender].equations and signal not in flagged(
            circuit, sender, "linked"
        ):
            index = circuit.levels[name] if sender == "levels" else None
            circuit.link(name, sender, signal, index=index)
            return
    signals = {variable for sender in senders for variable in circuit.parts[sender].equations}
    raise InputError(
        f"{population.path}: nothing feeds the linked variable '{signal}' of '{name}'. "
        f"The signals are {', '.join(sorted(signals))}."
    )


def _leave_silent(circuit: Assembly, source: str, target: str, projection: Input) -> None:
    """Hold at zero the input from a population that this task does without."""
    variables = [source]
    if projection.synapse:
        text = circuit.models.text(*projection.synapse.split("."))
        variables = re.findall(r"(\w+)_post\s*=(?!=)", text.replace("input_", f"{source}_"))
    equations = circuit.parts[target].equations
    circuit.set(target, **{variable: 0 for variable in variables if variable in equations})
