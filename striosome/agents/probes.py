"""What to record from a learner, a planner or a clusterer, and the monitors that do so."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from striosome.errors import InputError, choices
from striosome.io.arguments import Progress, listed, positive, whole
from striosome.tasks import Labels
from striosome.worlds import Floats

from .photometry import PART as PHOTOMETRY
from .photometry import SENSORS
from .recording import Trace

if TYPE_CHECKING:
    from striosome.circuits import Assembly
    from striosome.engine import Ensemble

MOST_BYTES = 2e9
LABELS_PER_SAMPLE = 4  # its time, and three labels at most
SPIKE_RATE = 40  # Hz: a generous guess at a cell's mean, until its spikes can be counted
VALUES_PER_SPIKE = 3

LabelsAt = Callable[[int, Floats], dict[str, Floats]]  # of one agent, at some times


def full_name(name: str) -> str:
    """Return the "part.variable" that a name stands for. Photometry has a default sensor."""
    return next(iter(SENSORS)) if name == PHOTOMETRY else name


@dataclass(frozen=True)
class Probes:
    """Record each "part.variable" in `names`, every `step` seconds or else every tick.

    `first` and `last` count from 1, in what is `counted`: episodes, trips or replays.
    `agents` says how many share the limit on size, in this batch and in all the others.
    """

    names: tuple[str, ...] = ()
    counted: str = "episodes"
    first: int = 1
    last: int = 10**9
    step: float | None = None
    agents: int = 1

    @classmethod
    def checked(
        cls, names: str | Sequence[str], counted: str, span: object, step: float | None
    ) -> Probes:
        """Return the probes that a user's `record`, `record_step` and span ask for."""
        wanted = listed(names)
        if not all(isinstance(name, str) for name in wanted):
            raise InputError(f'record takes names such as "ofc.r", not {names!r}.')
        if not wanted and (span is not None or step is not None):
            raise InputError(f"record_{counted} and record_step need something to record.")
        ends = [cls.first, cls.last] if span is None else listed(span)
        if len(ends) != 2:
            raise InputError(f"record_{counted} takes the first and the last, counted from 1.")
        first = whole(f"The first of record_{counted}", ends[0], 1)
        last = whole(f"The last of record_{counted}", ends[1], first)
        step = None if step is None else positive("record_step", step)
        wanted = [full_name(name) for name in wanted]
        return cls(tuple(dict.fromkeys(wanted)), counted, first, last, step)

    @property
    def parts(self) -> list[str]:
        return list(dict.fromkeys(name.partition(".")[0] for name in self.names))

    def covers(self, number: int) -> bool:
        """Return whether the episode, trip or replay with that `number` is recorded."""
        return bool(self.names) and self.first <= number <= self.last

    def count_within(self, total: int) -> int:
        """Return how many of `total` episodes, trips or replays are recorded."""
        if self.names and self.first > total:
            raise InputError(f"record_{self.counted} lies beyond the last, which is {total:,}.")
        return min(self.last, total) - self.first + 1 if self.names else 0

    def check_size(self, values: float) -> None:
        """Refuse that many values of one agent. All are filled up to the length of the longest."""
        size = 8 * values * self.agents
        if size > MOST_BYTES:
            raise InputError(
                f"That recording would take about {size / 1e9:.1f} GB or more; the limit is "
                f"{MOST_BYTES / 1e9:g} GB. Use --record-{self.counted} or --record-step, "
                "or record less."
            )

    def check_tabular(self, known: Collection[str]) -> None:
        for name in self.names:
            if name not in known:
                raise InputError(
                    f"The tabular model has no '{name}' to record. Use {', '.join(known)}."
                )
        if self.step is not None:
            raise InputError("The tabular model has no ticks, so it takes no record_step.")


class Monitors:
    """The monitors that `probes` add to one circuit. Pass `attach` as the circuit's `extend`."""

    def __init__(self, probes: Probes) -> None:
        self.probes = probes
        self.values_per_second = 0.0
        self.values_kept = 0  # of the agent that has the most
        self.symbols: dict[str, str] = {}  # the SI unit of each variable that has one

    def attach(self, circuit: Assembly) -> None:
        self.circuit = circuit
        known = circuit.variables()
        known += [f"{name}.spikes" for name in circuit.parts if name.endswith("_cells")]
        tick = float(circuit.dt)
        ticks = (self.probes.step or tick) / tick
        if abs(ticks - round(ticks)) > 1e-9 or ticks < 0.5:
            raise InputError(f"record_step must be a multiple of the circuit's step, {tick:g} s.")
        sampling = {"dt": round(ticks) * circuit.dt} if round(ticks) > 1 else {}
        sampled = 0
        self.values_per_second = 0
        for name in self.probes.names:
            if name not in known:
                raise InputError(
                    f"The circuit has no '{name}' to record. Try {choices(name, known)}"
                )
            part, variable = name.split(".")
            size = len(circuit.parts[part])
            if variable == "spikes":
                circuit.record_spikes(part)
                self.values_per_second += size * SPIKE_RATE * VALUES_PER_SPIKE
            else:
                circuit.record(part, variable, **sampling)
                sampled += size
                if symbol := circuit.symbol(part, variable):
                    self.symbols[name] = symbol
        if sampled:
            self.values_per_second += (sampled + LABELS_PER_SAMPLE) / (ticks * tick)

    def check_duration(self, seconds: float) -> None:
        """Refuse to record for that much longer, if it would pass the limit on size."""
        self.probes.check_size(self.values_kept + seconds * self.values_per_second)

    def switch(self, ensemble: Ensemble, *, on: bool, others: Sequence[str] = ()) -> None:
        """Switch these monitors on or off, and with them the `others` of those names."""
        own = [name.replace(".", "_") for name in self.probes.names]
        ensemble.mute([] if on else [*own, *others])

    def limited(self, ensemble: Ensemble, now: str, progress: Progress) -> Progress:
        """Return a `progress` that ends the next run once its recording passes the limit.

        How long agents wander is not known before. `now` is a variable that follows their time.
        """
        if not self.values_per_second:
            return progress
        began = ensemble.time

        def check_and_report(done: float) -> None:
            self.check_duration((ensemble[now][:, 0] - began).max())
            progress(done)

        return check_and_report

    def traces(
        self, ensemble: Ensemble, labels_at: LabelsAt, beside: Sequence[Trace] = ()
    ) -> list[Trace]:
        """Return what the monitors hold of each agent. A spike gets the first of the labels.

        `beside` has each agent's samples from another instrument, taken at the same times.
        """
        held = {name: ensemble.recording(name.replace(".", "_")) for name in self.probes.names}
        traces = []
        for agent in range(ensemble.agents):
            other = beside[agent] if beside else Trace(np.zeros(0), {}, {}, {})
            time, samples, spikes = other.time, dict(other.samples), {}
            for name, records in held.items():
                record, variable = records[agent], name.split(".")[1]
                if variable == "spikes":
                    label = next(iter(labels_at(agent, record["t"]).values()))
                    spikes[name] = np.column_stack([record["t"], record["i"], label])
                else:
                    time, samples[name] = record["t"], record[variable]
            symbols = self.symbols | other.symbols
            traces.append(Trace(time, labels_at(agent, time), samples, spikes, symbols))
        self.values_kept += max(trace.size for trace in traces)
        self.check_duration(0)
        return traces

    def units(self, known: Mapping[str, Labels]) -> dict[str, Labels]:
        """Return the labels of each recorded part, given those that are `known` for some."""
        from striosome.circuits import unit_labels

        return {part: unit_labels(self.circuit, part, known) for part in self.probes.parts}
