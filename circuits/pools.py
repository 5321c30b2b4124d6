"""Gives a population its pools of spiking cells."""

import re
from typing import Any

import brian2
import numpy as np

from striosome.errors import InputError
from striosome.model_files import Models

from .parts import Parts

POOL_SIZES = range(4, 2001)
CALIBRATION_SECONDS = 3200  # for each current, summed over a pool's cells: rates to 0.01 Hz

_curves: dict[tuple[str, int], brian2.TimedArray] = {}


def pool_size(models: Models, share: float = 1) -> int:
    size = models["spiking.pool_size"]
    if size not in POOL_SIZES:
        raise InputError(
            f"spiking.pool_size must be a whole number from {POOL_SIZES[0]} to {POOL_SIZES[-1]}."
        )
    return max(round(size * share), POOL_SIZES[0])


def _add_cells(circuit: Parts, name: str, owner: str, current: str, size: int) -> None:
    units, models = len(circuit.parts[owner]), circuit.models
    equations, threshold, reset = (
        circuit.text(name, f"spiking.{n}") for n in ("CELL", "THRESHOLD", "RESET")
    )
    cells = circuit.group(name, units * size, equations, threshold=threshold, reset=reset, order=11)
    unit, member = np.divmod(np.arange(units * size), size)
    rest = models["spiking.v_reset"] + (member + 0.5) / size * (
        models["spiking.v_threshold"] - models["spiking.v_reset"]
    )
    circuit.set(name, rest=rest, v=rest)
    cells.current = brian2.linked_var(circuit.parts[owner], current, index=unit)


def renamed(text: str, rate: str) -> str:
    """Return a population's text for a rate other than r."""
    if rate == "r":
        return text
    text = re.sub(r"\b(d?)r(_post)?\b", rf"\g<1>{rate}\2", text)
    return re.sub(r"\b(drive|current)\b", rf"{rate}_\1", text)


def add_pools(circuit: Parts, name: str, rate: str, share: float) -> None:
    """Add the cells behind one rate of a population, as "name_cells" or "name_rate_cells"."""
    size, cells = (
        pool_size(circuit.models, share),
        f"{name}_cells" if rate == "r" else f"{name}_{rate}_cells",
    )
    group = circuit.parts[name]
    needs = _needs(circuit, size)
    group.namespace.update(
        circuit.models.parameters("spiking"), needs=needs, top_rate=len(needs.values) - 1
    )
    group.run_regularly(
        renamed(circuit.text(name, "spiking.CURRENT"), rate), when="groups", order=10
    )
    _add_cells(circuit, cells, name, renamed("current", rate), size)
    spike = renamed(circuit.text(f"{cells}_to_{name}", "spiking.ON_SPIKE"), rate)
    members = np.arange(len(group) * size)
    namespace = {"pool": size, "tau": group.namespace["tau"]}
    circuit.synapses(
        f"{cells}_to_{name}",
        cells,
        name,
        members,
        members // size,
        on_pre=spike,
        namespace=namespace,
    )


def _needs(circuit: Parts, size: int) -> brian2.TimedArray:
    """Return the current for each whole rate, measured on the cells as `models/` has them."""
    models = circuit.models
    key = models.only("spiking", "population").digest, size
    if key not in _curves:
        _curves[key] = _calibrate(Parts(models), size)
    return _curves[key]


def _calibrate(probe: Parts, size: int) -> brian2.TimedArray:
    from scipy.interpolate import PchipInterpolator

    models = probe.models
    span: Any = (models["spiking.v_threshold"] - models["spiking.v_reset"]) / models[
        "spiking.resistance"
    ]
    highest = 0.98 * float(models["spiking.tau_m"] / probe.dt)
    currents = np.append(np.arange(-0.8, 1.2, 0.1), np.geomspace(1.2, highest, 12)) * float(span)
    probe.group("probe", len(currents), "current : amp\nspikes : 1")
    probe.set("probe", current=currents)
    _add_cells(probe, "cells", "probe", "current", size)
    members = np.arange(len(currents) * size)
    probe.synapses("count", "cells", "probe", members, members // size, on_pre="spikes_post += 1")
    ensemble = probe.ensemble(range(8), "fused", 1)
    ensemble.run(10 * models["spiking.tau_m"])
    ensemble["probe.spikes"], seconds = 0, max(CALIBRATION_SECONDS / 8 / size, 5)
    ensemble.run(seconds * brian2.second)
    rates = ensemble["probe.spikes"].mean(axis=0) / size / seconds
    rising = rates > np.maximum.accumulate(np.append(0, rates[:-1]))
    if rising.sum() < 8 or rates[rising][0] > 1:
        raise InputError(
            f"{models.paths['spiking']}: the cells' rate must rise with their current, from silence."
        )
    wanted = np.maximum(
        np.arange(int(rates.max()) + 1), max(float(models["spiking.silence"]), rates[rising][0])
    )
    table = PchipInterpolator(rates[rising], currents[rising])(wanted)
    return brian2.TimedArray(table * brian2.amp, dt=1 * brian2.second)
