"""Measures the input at which a pool of cells fires at each rate, by running those very cells.

Nothing is assumed of their equations or units. A search over all orders of magnitude finds the
stretch in which the rate rises from silence, and two more runs close in on it. A last run
finds how much the pool exaggerates a change of its input.
"""

from dataclasses import dataclass

import brian2
import numpy as np

from striosome.engine import cached
from striosome.errors import InputError
from striosome.io.versions import code_digest, library_versions
from striosome.model_files import Models
from striosome.worlds import Floats

from .cells import add_cells, cell_input
from .parts import Parts

CALIBRATION_SECONDS = 3200  # for each current, summed over a pool's cells
SEARCH_SECONDS = 32  # likewise, while the currents are sought
WARM_UP = 0.2  # of a run's length, beforehand: the cells forget how they started, and adapt
COPIES, CURRENTS, POOL = 8, 32, 32  # agents, pools in each, and cells in each of those
MAGNITUDES = 1e-14, 1e5  # of an input, in SI units
FASTEST = 500  # Hz; no circuit asks for more
KNEE = 1.0  # Hz; the rates that are measured lie evenly below it, and in equal ratios above
FREQUENCIES = np.geomspace(2, 100, CURRENTS)  # Hz, at which the input is made to swing
SWING = 20, 30  # Hz, between which it does: about the rates of the striatum and of dopamine
SWING_SECONDS = 64

ELECTRODE = """
current : {unit}
steady : {unit} (constant)
swing : {unit} (constant)
frequency : Hz (constant)
sine : 1
cosine : 1
spikes : 1
in_phase : 1
ahead : 1
"""
INJECTION = """
sine = sin(2 * pi * frequency * t)
cosine = cos(2 * pi * frequency * t)
current = steady + swing * sine
"""
COUNT = "spikes_post += 1; in_phase_post += sine_post; ahead_post += cosine_post"


@dataclass(frozen=True)
class Calibration:
    """How to drive a pool. Times are in seconds."""

    needs: brian2.TimedArray  # the current for each whole rate, up to the highest
    smoothing: float  # of the drive, with which the pool exaggerates no change; usually 0
    lag: float  # by which the pool then follows its drive


_calibrations: dict[str, Calibration] = {}


def calibration(models: Models) -> Calibration:
    """Return that of these cells, in a pool of any size. It is measured once, and then cached."""
    any_size = models.changed({"spiking.pool_size": POOL})
    key = any_size.only("spiking", "population").digest
    if key not in _calibrations:
        identity = repr((key, code_digest(), library_versions()))
        *table, smoothing, lag = np.frombuffer(
            cached(identity, "calibration", lambda: _measured(models).tobytes())
        )
        unit = brian2.Equations(f"current : {cell_input(models)[1]}")["current"].dim
        needs = brian2.TimedArray(brian2.Quantity(table, dim=unit), dt=brian2.second)
        _calibrations[key] = Calibration(needs, float(smoothing), float(lag))
    return _calibrations[key]


def _measured(models: Models) -> Floats:
    """Return the current for each whole rate, and after those the smoothing and the lag."""
    bench = _Bench(models)
    table = _currents(bench)
    return np.append(table, _smoothing_and_lag(bench, table))


class _Bench:
    """Pools of cells with an electrode each."""

    def __init__(self, models: Models) -> None:
        self.models = models
        parts = Parts(models)
        parts.texts["probe"] = ["spiking.CELL"]  # which is to blame for a wrong unit
        probe = parts.group("probe", CURRENTS, ELECTRODE.format(unit=cell_input(models)[1]))
        probe.run_regularly(INJECTION)
        add_cells(parts, "cells", "probe", "current", POOL)
        members = np.arange(CURRENTS * POOL)
        parts.synapses("count", "cells", "probe", members, members // POOL, on_pre=COUNT)
        self.ceiling = min(FASTEST, 0.99 / float(parts.dt))  # a cell fires at most once a step
        self.ensemble = parts.ensemble(range(COPIES), "fused", 1)
        self.fresh = {name: self.ensemble[name] for name in self.ensemble.changing_variables}

    def rates(self, currents: Floats, seconds: float) -> Floats:
        """Return each pool's rate in Hz, for `currents` of shape (copy, pool) or (1, pool)."""
        ensemble = self.ensemble
        for name, values in self.fresh.items():
            ensemble[name] = values
        ensemble["probe.steady"] = currents
        with np.errstate(all="ignore"):
            ensemble.run(WARM_UP * seconds * brian2.second)
            for count in ("spikes", "in_phase", "ahead"):
                ensemble[f"probe.{count}"] = 0
            ensemble.run(seconds * brian2.second)
        return np.asarray(ensemble["probe.spikes"] / POOL / seconds)

    def search(self, currents: Floats) -> Floats:
        seconds = SEARCH_SECONDS / POOL
        return self.rates(currents.reshape(COPIES, CURRENTS), seconds).ravel()

    def refusal(self, problem: str) -> InputError:
        return InputError(f"{self.models.paths['spiking']}: {problem}")


def _currents(bench: _Bench) -> Floats:
    """Return the current for each whole rate."""
    from scipy.interpolate import PchipInterpolator

    sizes = np.geomspace(*MAGNITUDES, COPIES * CURRENTS // 2)
    currents = np.concatenate([-sizes[::-1], sizes])
    currents, rates = _rising(bench, currents, bench.search(currents), start=len(sizes))
    currents = _spaced(currents, rates, COPIES * CURRENTS)
    currents, rates = _rising(bench, currents, bench.search(currents), start=0)
    # Where a short run had no spike, a long one may have a few. So two currents lie lower still.
    currents = _spaced(currents, rates, CURRENTS - 2)
    step = (currents[2] - currents[0]) / 2
    currents = np.append(currents[0] - step * np.array([2, 1]), currents)
    seconds = CALIBRATION_SECONDS / COPIES / POOL
    rates = bench.rates(currents[None], seconds).mean(axis=0)

    first = np.flatnonzero(rates <= rates.min())[-1]
    currents, rates = currents[first:], rates[first:]
    record = rates > np.maximum.accumulate(np.append(-1, rates[:-1]))
    currents, rates = currents[record], rates[record]
    _check(bench, rates)
    silence = max(float(bench.models["spiking.silence"]), rates[0])
    wanted = np.maximum(np.arange(int(rates[-1]) + 1), silence)
    return np.asarray(PchipInterpolator(rates, currents)(wanted))


def _smoothing_and_lag(bench: _Bench, table: Floats) -> tuple[float, float]:
    """Return the shortest time constant of a filter with which a pool amplifies no noise.

    Cells that adapt or resonate answer a quick change several times as strongly as a slow one.
    Each population would then amplify the noise of the one before, until rates were cut off at
    zero, which biases every value.
    """
    ensemble, (low, high) = bench.ensemble, SWING
    seconds = SWING_SECONDS / POOL
    frequencies = np.round(FREQUENCIES * seconds) / seconds  # so that a run has whole cycles
    ensemble["probe.frequency"] = frequencies[None]
    ensemble["probe.swing"] = (table[high] - table[low]) / 2
    bench.rates(np.full((1, CURRENTS), (table[high] + table[low]) / 2), seconds)
    counts = (ensemble["probe.in_phase"] + 1j * ensemble["probe.ahead"]).mean(axis=0)
    gain = 4 * counts / (POOL * seconds * (high - low))

    # The power of the noise that a drive inherits, at each frequency, and what the pool makes of it.
    angular, dt = 2 * np.pi * frequencies, float(bench.models["population.dt"])
    noise = np.gradient(angular) / (1 + (angular * float(bench.models["population.tau"])) ** 2)
    passed = noise * np.abs(gain) ** 2 / noise.sum()
    if passed.sum() <= bench.models["spiking.amplification"]:
        return 0, 0
    smoothing = 2 * dt
    while (passed / (1 + (angular * smoothing) ** 2)).sum() > 1:
        smoothing += dt
    lead = np.angle(gain[0]) / angular[0]
    return smoothing, max(smoothing - lead, 0)


def _rising(bench: _Bench, currents: Floats, rates: Floats, start: int) -> tuple[Floats, Floats]:
    """Return the stretch around `start` from the last silence to the ceiling, or to the peak.

    Beyond it a cell may be blocked, or its integration may fail.
    """
    silent = np.flatnonzero(rates[: start + 1] == 0)
    first = silent[-1] if len(silent) else 0
    currents, rates = currents[first:], rates[first:]
    best = np.maximum.accumulate(rates)
    beyond = np.flatnonzero((rates >= bench.ceiling) | (rates < 0.5 * best - 5 * KNEE))
    end = beyond[0] + 1 if len(beyond) else len(rates)
    peak = np.argmax(rates[:end] >= 0.98 * best[end - 1])
    if peak == 0:
        raise bench.refusal(
            "the cells' rate must rise with their input, from silence. Check the input's sign, the "
            "threshold, and that population.dt in OVERRIDES is short enough for these equations."
        )
    first = max(np.argmax(best > 0) - 1, 0)
    return currents[first : peak + 1], best[first : peak + 1]


def _spaced(currents: Floats, rates: Floats, count: int) -> Floats:
    """Return `count` currents over the same stretch, closest where the rate changes most."""
    distance = np.log(rates + KNEE) + np.linspace(0, 0.5, len(rates))
    return np.interp(np.linspace(distance[0], distance[-1], count), distance, currents)


def _check(bench: _Bench, rates: Floats) -> None:
    """Refuse cells that cannot carry every rate which a circuit asks of them."""
    needed = max(float(bench.models["spiking.needed_rate"]), SWING[1])
    if rates[-1] < needed:
        raise bench.refusal(
            f"these cells fire at up to {rates[-1]:.0f} Hz, and the circuits ask for {needed:g} Hz "
            "(needed_rate). Check the input's sign, the refractory period and population.dt."
        )
    below = np.append(0, rates[:-1])
    jumps = np.flatnonzero((rates > 2 * (below + KNEE)) & (below < needed))
    if len(jumps):
        raise bench.refusal(
            f"a pool's rate jumps from {below[jumps[0]]:.0f} to {rates[jumps[0]]:.0f} Hz, so it cannot "
            "carry the rates between. Give the cells noise, or spread a parameter in INITIAL."
        )
