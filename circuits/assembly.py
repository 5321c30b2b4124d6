"""Builds one agent's Network from the text in `models/`, and traces errors back to that text."""

import contextlib
import logging
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import brian2
import numpy as np
from numpy.typing import ArrayLike

from striosome.engine import Ensemble, Simulator, building
from striosome.errors import InputError
from striosome.model_files import Models

from .diagnosis import diagnose
from .pools import add_pools, renamed

OPTIONAL_INPUTS = {"pulse", "dimming", "q_current", "z_current", "m_current", "drive"}
FOREVER = 1e8 * brian2.second  # a world's limits and its patience end every run sooner

# Brian2 warns of each object that dies unrun, as ours do after a faulty equation.
logging.getLogger("brian2.core.base.unused_brian_object").addFilter(
    lambda record: __file__ not in record.getMessage()
)


@contextlib.contextmanager
def single_signals() -> Iterator[None]:
    """Mute Brian2's warning that two synapses might set one variable: the world sends one."""

    def other(record: logging.LogRecord) -> bool:
        return "order of execution" not in record.getMessage()

    logger = logging.getLogger("brian2.codegen.generators.base")
    logger.addFilter(other)
    try:
        yield
    finally:
        logger.removeFilter(other)


def by_state(table: ArrayLike) -> brian2.TimedArray:
    """Return a table that equations can read, as `table(state * second, column)`."""
    return brian2.TimedArray(np.asarray(table, float), dt=1 * brian2.second)


class Assembly:
    """The parts of a circuit. Model text is named "area.NAME", after its file and constant.

    A population in `adjustable` gets an `efficacy`, which scales its change from baseline, and
    an additive `stimulation`. Such a projection gets a `strength`.
    """

    def __init__(self, models: Models, adjustable: Collection[str] = ()) -> None:
        self.models, self.adjustable = models, adjustable
        self.tau, self.dt = models["population.tau"], models["population.dt"]
        if not 0 < self.dt / self.tau <= 0.5 + 1e-9:
            raise InputError("population.dt must be above 0 and at most half of population.tau.")
        self.clock = brian2.Clock(self.dt, name="clock")
        self.namespace: dict[str, Any] = {}  # what the wiring adds to every part's parameters
        self.parts: dict[str, Any] = {}
        self.populations: list[str] = []
        self.projections: list[str] = []
        self.texts: dict[str, list[str]] = {}
        self.levels: dict[str, np.ndarray] = {}  # of each unit, and of each synapse's target
        self.baselines: dict[str, Any] = {}

    def text(self, owner: str, *names: str) -> str:
        """Return model texts, joined and without comments, for the part `owner`."""
        self.texts.setdefault(owner, []).extend(names)
        joined = "\n".join(self.models.text(*name.split(".")) for name in names)
        return re.sub(r"#.*", "", joined)

    def parameters(self, owner: str) -> dict[str, Any]:
        values = self.namespace | {"tau": self.tau}
        for name in reversed(self.texts.get(owner, [])):
            values |= self.models.parameters(name.split(".")[0])
        values.pop("dt", None)
        return values

    @contextlib.contextmanager
    def explained(self, owner: str | None = None) -> Iterator[None]:
        """Turn Brian2's complaints into one message with the file and the equation."""
        try:
            with building(), single_signals():
                yield
        except (InputError, MemoryError, OSError):
            raise
        except Exception as error:
            culprit = owner or getattr(error, "_brian_objname", "")
            owners = [name for name in self.texts if culprit.startswith(name)]
            if not owners:
                raise
            raise diagnose(error, self.models, self.texts[max(owners, key=len)]) from None

    def group(self, name: str, size: int, equations: str, **options: Any) -> brian2.NeuronGroup:
        options = {
            "method": "euler",
            "clock": self.clock,
            "namespace": self.parameters(name),
        } | options
        with self.explained(name):
            self.parts[name] = brian2.NeuronGroup(size, equations, name=name, **options)
        return self.parts[name]

    def population(
        self,
        name: str,
        levels: ArrayLike,
        *texts: str,
        rates: Sequence[str] = ("r",),
        baseline: Any = 0 * brian2.Hz,
        order: int = 0,
        pool_share: float = 1,
        **values: ArrayLike,
    ) -> brian2.NeuronGroup:
        """Add a unit for each of `levels`, which starts at `baseline`.

        The `texts` define the `drive` of the rate r; for other `rates`, such as q, `q_drive`.
        In the spiking form each unit has `pool_share` of the usual number of cells.
        """
        form = "spiking.RATE" if self.models.spiking else "population.RATE"
        equations, dynamics = self.text(name, *texts), self.text(name, form)
        for rate in rates:
            equations += renamed(dynamics, rate)
            values[rate] = baseline
        if name in self.adjustable:
            change = r"left * (\g<right> + stimulation + pulse) + (1 - left) * resting"
            equations = _rewrite(equations, r"\w*drive", change)
            equations += self.text(name, "stimulation.ADJUSTABLE")
            values |= {"efficacy": 1, "resting": baseline}
        self.levels[name] = np.asarray(levels)
        group = self.group(name, len(self.levels[name]), equations, order=order)
        for rate in rates if self.models.spiking else ():
            add_pools(self, name, rate, pool_share)
        self.populations.append(name)
        self.baselines[name] = baseline
        self.set(name, **values)
        return group

    def set(self, name: str, **values: ArrayLike) -> None:
        with self.explained(name):
            for variable, value in values.items():
                self.parts[name].variables[variable].set_value(np.asarray(value))

    def link(self, name: str, source: str, *variables: str, index: ArrayLike | None = None) -> None:
        """Let a group read `variables` of the world, where its equations ask for them."""
        group = self.parts[name]
        with self.explained(name):
            for variable in variables:
                if variable in group.equations:
                    link = brian2.linked_var(self.parts[source], variable, index=index)
                    setattr(group, variable, link)

    def synapses(
        self, name: str, source: str, target: str, i: ArrayLike, j: ArrayLike, **options: Any
    ) -> None:
        namespace = self.parameters(name) | options.pop("namespace", {})
        with self.explained(name):
            self.parts[name] = synapses = brian2.Synapses(
                self.parts[source], self.parts[target], method="euler",
                clock=options.pop("clock", None) or self.clock, name=name, namespace=namespace, **options,
            )  # fmt: skip
            i, j = np.broadcast_arrays(np.atleast_1d(i), j)
            synapses.connect(i=i, j=j) if i.size else synapses.connect(False)

    def project(
        self,
        source: str,
        target: str,
        i: ArrayLike,
        j: ArrayLike,
        text: str = "population.PROJECTION",
        name: str | None = None,
        clock: brian2.Clock | None = None,
        **values: ArrayLike,
    ) -> None:
        """Join unit `i[n]` of `source` to unit `j[n]` of `target`, as "source_to_target"."""
        name = name or f"{source}_to_{target}"
        model = self.text(name, text).replace("input_", f"{source}_")
        if text == "population.PROJECTION":  # its errors are the target's: an input is missing
            self.texts[name][:0] = self.texts[target]
        if name in self.adjustable:
            model = _rewrite(model, r"\w+_post", r"strength * (\g<right>)") + "\nstrength : 1"
            values["strength"] = 1
        namespace = {"source_baseline": self.baselines.get(source, 0 * brian2.Hz)}
        self.synapses(name, source, target, i, j, model=model, namespace=namespace, clock=clock)
        self.projections.append(name)
        end, units = (target, j) if target in self.levels else (source, i)
        if end in self.levels:
            self.levels[name] = self.levels[end][np.broadcast_arrays(i, j, units)[2]]
        self.set(name, **values)

    def signal(
        self,
        target: str,
        text: str,
        events: Sequence[str] = ("move",),
        units: ArrayLike | None = None,
    ) -> None:
        """Run `text` for `units` of `target`, by default all, on each of the world's `events`."""
        name = f"world_to_{target}"
        code = self.text(name, text)
        self.synapses(
            name, "world", target, 0, np.arange(len(self.parts[target])) if units is None else units,
            on_pre={f"on_{event}": code for event in events},
            on_event={f"on_{event}": event for event in events},
        )  # fmt: skip

    def variables(self) -> list[str]:
        """Return what can be sampled, as "part.variable"."""
        groups = {n: p for n, p in self.parts.items() if hasattr(p, "equations")}
        return [
            f"{name}.{variable}" for name, group in groups.items() for variable in group.equations
        ]

    @property
    def monitors(self) -> list[str]:
        kinds = brian2.StateMonitor | brian2.EventMonitor
        return [name for name, part in self.parts.items() if isinstance(part, kinds)]

    def record(self, name: str, variable: str, **options: Any) -> None:
        """Monitor a variable of every unit at the end of a tick, as "name_variable"."""
        options = options if "dt" in options else {"clock": self.clock, **options}
        label = f"{name}_{variable}"
        self.parts[label] = brian2.StateMonitor(
            self.parts[name], variable, True, when="end", name=label, **options
        )

    def record_spikes(self, *names: str) -> None:
        """Monitor each group of cells, as "name_spikes". In the rate form there are none."""
        for name in names if self.models.spiking else ():
            self.parts[f"{name}_spikes"] = brian2.SpikeMonitor(
                self.parts[name], name=f"{name}_spikes"
            )

    def evaluate(self, text: str, result: str, **inputs: ArrayLike) -> np.ndarray:
        """Return the subexpression `result` of a model text, for arrays of `inputs`."""
        arrays = dict(zip(inputs, np.broadcast_arrays(*inputs.values()), strict=True))
        shape = next(iter(arrays.values())).shape
        equations = self.text(result, text) + "".join(f"\n{name} : 1" for name in inputs)
        with self.explained(result):
            group = self.group(result, max(int(np.prod(shape)), 1), equations)
            self.set(result, **{name: array.ravel() for name, array in arrays.items()})
            del self.parts[result]
            group.equations.check_units(group, run_namespace={})
            with np.errstate(all="ignore"):
                values = group.state(result, use_units=False).get_item(slice(None), namespace={})
        return np.broadcast_to(values, int(np.prod(shape))).reshape(shape)

    def check_inputs(self) -> None:
        """Refuse an input that nothing feeds, which would stay at zero without a word."""
        code = "\n".join(
            self.models.text(*text.split(".")) for texts in self.texts.values() for text in texts
        )
        for name in self.populations:
            fed = {source for source in self.parts if f"{source}_to_{name}" in self.parts}
            for variable, equation in self.parts[name].equations.items():
                is_input = equation.type == "parameter" and not equation.flags
                written = re.search(rf"\b{variable}(_pre|_post)?\s*[-+*]?=(?!=)", code)
                if is_input and not written and variable not in fed | OPTIONAL_INPUTS:
                    area = self.texts[name][0].split(".")[0]
                    raise InputError(
                        f"{self.models.paths[area]}: nothing feeds the input '{variable}' of "
                        f"'{name}'. A new projection needs a line in circuits/."
                    )

    def network(self) -> brian2.Network:
        return brian2.Network(*self.parts.values())

    def ensemble(self, seeds: Sequence[int], simulator: Simulator, threads: int | None) -> Ensemble:
        self.check_inputs()
        self.built = self.network()
        with self.explained():
            if simulator == "brian2":  # which would find a faulty equation only when it runs
                self.built.run(0 * brian2.second, namespace={})
            return Ensemble(self.built, len(seeds), seeds, threads=threads, simulator=simulator)


def _rewrite(equations: str, left: str, right: str) -> str:
    """Replace the right side of each equation whose left side matches `left`."""
    pattern = rf"^(?P<left>\s*{left}\s*=)(?P<right>[^:]*)"
    return re.sub(pattern, rf"\g<left> {right} ", equations, flags=re.MULTILINE)
