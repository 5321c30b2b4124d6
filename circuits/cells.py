"""Builds spiking cells as `models/spiking.py` states them, whatever their variables and units."""

import re
from typing import Any

import brian2
import numpy as np
from brian2.core.namespace import DEFAULT_UNITS
from brian2.units.fundamentalunits import fail_for_dimension_mismatch

from striosome.errors import InputError
from striosome.model_files import Models

from .parts import Parts


def cell_input(models: Models) -> tuple[str, str]:
    """Return the name and the unit of the variable through which a cell is driven."""
    equations = re.sub(r"#.*", "", models.text("spiking", "CELL"))
    linked = re.findall(r"^\s*(\w+)\s*:\s*(.*?)\s*\(\s*linked\s*\)", equations, re.MULTILINE)
    if len(linked) != 1:
        raise InputError(
            f"{models.paths['spiking']}: CELL needs exactly one linked variable, its input, "
            "such as `current : amp (linked)`."
        )
    name, unit = linked[0]
    return name, unit


def add_cells(circuit: Parts, name: str, owner: str, current: str, size: int) -> None:
    """Add `size` cells for each unit of `owner`, which are driven by its variable `current`."""
    units, content = len(circuit.parts[owner]), circuit.models.contents["spiking"]
    cells = circuit.group(
        name,
        units * size,
        circuit.text(name, "spiking.CELL"),
        threshold=circuit.text(name, "spiking.THRESHOLD"),
        reset=circuit.text(name, "spiking.RESET"),
        refractory=content.get("REFRACTORY", False),
        method=content.get("METHOD", "euler"),
        order=11,
    )
    unit, member = np.divmod(np.arange(units * size), size)
    values = _initial_values(circuit.models, cells, size)
    circuit.set(name, **{variable: pool[member] for variable, pool in values.items()})
    link = brian2.linked_var(circuit.parts[owner], current, index=unit)
    with circuit.explained(name):
        setattr(cells, cell_input(circuit.models)[0], link)


def _initial_values(models: Models, cells: brian2.NeuronGroup, size: int) -> dict[str, np.ndarray]:
    """Return `INITIAL` for one pool. All pools start alike, and like the one that is calibrated."""
    rng = np.random.default_rng(0)
    names: dict[str, Any] = {
        **DEFAULT_UNITS,
        **{name: function.pyfunc for name, function in brian2.DEFAULT_FUNCTIONS.items()},
        **models.parameters("spiking"),
        "position": (np.arange(size) + 0.5) / size,
        "rand": lambda: rng.random(size),
        "randn": lambda: rng.standard_normal(size),
    }
    path, values = models.paths["spiking"], {}
    for variable, given in models.contents["spiking"].get("INITIAL", {}).items():
        if variable not in cells.equations or variable in cells.equations.subexpr_names:
            raise InputError(f"{path}, in INITIAL: CELL has no variable '{variable}' to set.")
        try:
            value = eval(given, {"__builtins__": {}}, names) if isinstance(given, str) else given
            fail_for_dimension_mismatch(value, cells.variables[variable].dim, "wrong unit")
            values[variable] = np.broadcast_to(np.asarray(value), size)
        except Exception as error:
            raise InputError(f"{path}, in INITIAL, for '{variable}': {error}") from None
        names[variable] = value
    return values
