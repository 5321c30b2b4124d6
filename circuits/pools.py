"""Gives a population its pools of spiking cells."""

import re

import brian2
import numpy as np

from striosome.errors import InputError
from striosome.model_files import Models

from .calibration import calibration
from .cells import add_cells, cell_input
from .parts import Parts

POOL_SIZES = range(4, 2001)


def pool_size(models: Models, share: float = 1) -> int:
    size = models["spiking.pool_size"]
    if size not in POOL_SIZES:
        raise InputError(
            f"spiking.pool_size must be a whole number from {POOL_SIZES[0]} to {POOL_SIZES[-1]}."
        )
    return max(round(size * share), POOL_SIZES[0])


def renamed(text: str, rate: str) -> str:
    """Return a population's text for a rate other than r."""
    if rate == "r":
        return text
    text = re.sub(r"\b(d?)r(_post)?\b", rf"\g<1>{rate}\2", text)
    variables = r"drive|pool_drive|current|smoothed|imbalance\w*"
    return re.sub(rf"\b(d?)({variables})\b", rf"\g<1>{rate}_\2", text)


def pool_equations(circuit: Parts, name: str) -> str:
    """Return what a population's equations gain in the spiking form, for the rate r."""
    texts = ["spiking.RATE", "spiking.BALANCE"]
    if calibration(circuit.models).smoothing:
        texts.append("spiking.SMOOTHING")
    return circuit.text(name, *texts) + f"\ncurrent : {cell_input(circuit.models)[1]}\n"


def pool_lag(models: Models) -> brian2.Quantity:
    """Return the time by which the cells themselves delay a population."""
    lag = calibration(models).lag if models.spiking else 0
    return lag * brian2.second


def top_rate(models: Models) -> int:
    """Return the highest rate of the cells, in Hz."""
    return len(calibration(models).needs.values) - 1


def add_pools(circuit: Parts, name: str, rate: str, share: float) -> None:
    """Add the cells behind one rate of a population, as "name_cells" or "name_rate_cells"."""
    size = pool_size(circuit.models, share)
    cells = f"{name}_cells" if rate == "r" else f"{name}_{rate}_cells"
    group = circuit.parts[name]
    measured = calibration(circuit.models)
    group.namespace.update(needs=measured.needs, top_rate=top_rate(circuit.models))
    group.namespace["smoothing"] = measured.smoothing * brian2.second
    injection = circuit.text(name, "spiking.CURRENT")
    if measured.smoothing:
        injection = re.sub(r"\bdrive\b", "smoothed", injection)
    group.run_regularly(renamed(injection, rate), when="groups", order=10)
    # Between its decay and the tick's spikes a rate is too low, so all must read it beforehand.
    group.state_updater.order = 12
    add_cells(circuit, cells, name, renamed("current", rate), size)
    members = np.arange(len(group) * size)
    circuit.synapses(
        f"{cells}_to_{name}",
        cells,
        name,
        members,
        members // size,
        on_pre=renamed(circuit.text(f"{cells}_to_{name}", "spiking.ON_SPIKE"), rate),
        namespace={"pool": size, "tau": group.namespace["tau"]},
    )
