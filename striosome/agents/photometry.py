"""Fibre photometry: what a fluorescent dopamine sensor in each level's striatum would show.

The sensor is an instrument. It reads the circuit, and nothing in the circuit reads it.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from striosome.errors import InputError
from striosome.tasks import Labels
from striosome.worlds import Floats

from .recording import Trace

if TYPE_CHECKING:
    from striosome.circuits import Assembly
    from striosome.engine import Ensemble

PART = "photometry"
MONITOR = "photometer"
SYMBOL = "ΔF/F"
# For a circuit that has no concentration of its own, release follows the firing rate.
RESTING_CONCENTRATION = 35e-9  # molar. Chosen: as in the physiological set
CLEARANCE = 0.06  # seconds. Chosen: near that set's uptake at rest


@dataclass(frozen=True)
class Sensor:
    """A share b of the sensor has bound dopamine, at a concentration c:

    release_time · db/dt = (1 − b) c / half_saturation − b,    F ∝ 1 + gain · b
    """

    half_saturation: float  # molar
    release_time: float  # seconds
    gain: float

    def bound_at(self, concentration: Floats) -> Floats:
        """Return the share that is bound once it has settled."""
        return concentration / (concentration + self.half_saturation)

    def bound(self, concentration: Floats, tick: float, before: Floats) -> Floats:
        """Return the share that is bound after each tick, shape (tick, level)."""
        rate = (1 + concentration / self.half_saturation) / self.release_time
        return relaxed(self.bound_at(concentration), np.exp(-rate * tick), before)

    def signal(self, bound: Floats, resting: Floats) -> Floats:
        """Return ΔF/F, relative to the fluorescence when the `resting` share is bound."""
        return self.gain * (bound - resting) / (1 + self.gain * resting)


# Chosen: round figures, like those of dLight1.1 and GRAB-DA2m. The first is the default.
SENSORS = {
    f"{PART}.dlight": Sensor(half_saturation=350e-9, release_time=0.15, gain=2.3),
    f"{PART}.grab": Sensor(half_saturation=100e-9, release_time=1.0, gain=3.4),
}


def relaxed(target: Floats, kept: Floats | float, before: Floats) -> Floats:
    """Return x[n] = kept[n] x[n − 1] + (1 − kept[n]) target[n], along the first axis.

    Each pass doubles the number of earlier ticks that a value has taken in.

    >>> relaxed(np.array([1.0, 1.0, 0.0]), 0.5, np.array(0.0))
    array([0.5  , 0.75 , 0.375])
    """
    kept = np.broadcast_to(kept, target.shape).copy()
    values = (1 - kept) * target
    values[:1] += kept[:1] * before
    span = 1
    while span < len(values) and kept[span:].max() > np.finfo(float).eps:
        values[span:] += kept[span:] * values[:-span]
        kept[span:] *= kept[:-span].copy()
        span *= 2
    return values


def site_labels(levels: int) -> Labels:
    """Return where each fibre lies. The top level is ventral, and level 0 dorsal."""
    sites = np.full(levels, "intermediate")
    sites[0], sites[-1] = "dorsal", "ventral"
    return {"level": np.arange(levels), "site": sites}


class Photometer:
    """Reads dopamine at every tick, however seldom it is sampled, so that no burst is missed."""

    def __init__(self, names: list[str], step: float | None) -> None:
        for name in names:
            if name not in SENSORS:
                raise InputError(f"There is no sensor '{name}'. Use {', '.join(SENSORS)}.")
        self.names, self.step = names, step
        self.last: dict[tuple[int, str], Floats] = {}  # of each agent's concentration and sensors

    def attach(self, circuit: Assembly) -> None:
        import brian2

        if "dopamine" not in circuit.parts:
            raise InputError("Photometry needs a population named 'dopamine'.")
        cells = circuit.parts["dopamine"]
        self.source = "concentration" if "concentration" in cells.equations else "r"
        self.resting = np.array(cells.variables[self.source].get_value(), float)
        if self.source == "r" and not self.resting.all():
            raise InputError(
                "Photometry needs dopamine cells that fire at rest. Raise their tonic."
            )
        self.tick = float(circuit.dt)
        self.values_per_second = len(cells) * (
            1 / self.tick + len(self.names) / (self.step or self.tick)
        )
        circuit.parts[MONITOR] = brian2.StateMonitor(
            cells, self.source, True, when="end", clock=circuit.clock, name=MONITOR
        )

    def signals(self, ensemble: Ensemble) -> list[Trace]:
        """Return what the sensors showed of each agent in the last run."""
        ticks_a_sample = round((self.step or self.tick) / self.tick)
        symbols = dict.fromkeys(self.names, SYMBOL)
        traces = []
        for agent, record in enumerate(ensemble.recording(MONITOR)):
            sampled = np.round(record["t"] / self.tick) % ticks_a_sample == 0
            signals = self._at_each_tick(agent, record[self.source])
            samples = {name: signal[sampled] for name, signal in signals.items()}
            traces.append(Trace(record["t"][sampled], {}, samples, {}, symbols))
        return traces

    def _at_each_tick(self, agent: int, dopamine: Floats) -> dict[str, Floats]:
        if not len(dopamine):
            return dict.fromkeys(self.names, dopamine)
        if self.source == "r":
            resting = np.full(len(self.resting), RESTING_CONCENTRATION)
            before = self.last.get((agent, "concentration"), resting)
            kept = np.exp(-self.tick / CLEARANCE)
            concentration = relaxed(resting * dopamine / self.resting, kept, before)
            self.last[agent, "concentration"] = concentration[-1]
        else:
            # Brian2 keeps concentrations in mol/m³.
            concentration, resting = dopamine.clip(0) / 1000, self.resting / 1000
        signals = {}
        for name in self.names:
            sensor = SENSORS[name]
            at_rest = sensor.bound_at(resting)
            bound = sensor.bound(concentration, self.tick, self.last.get((agent, name), at_rest))
            self.last[agent, name] = bound[-1]
            signals[name] = sensor.signal(bound, at_rest)
        return signals
