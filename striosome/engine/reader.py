"""Reads a Brian2 network into a `Description`.

Brian2 parses the equations, checks their units and chooses the integration scheme.
"""

import contextlib
import inspect
import logging
import math
from collections.abc import Iterator
from typing import Any

import brian2
import numpy as np
from brian2.codegen.translation import make_statements
from brian2.core.functions import DEFAULT_CONSTANTS, DEFAULT_FUNCTIONS, Function
from brian2.core.namespace import DEFAULT_UNITS
from brian2.core.variables import ArrayVariable, Constant
from brian2.groups.group import CodeRunner
from brian2.utils.stringtools import get_identifiers
from numpy.typing import NDArray

from . import brian
from .description import (
    Access,
    Binomial,
    BuiltIn,
    ClockReading,
    Connections,
    Description,
    Events,
    Line,
    Lookup,
    Meaning,
    Number,
    Runner,
    Variable,
)
from .program import Unsettled, UnsupportedFeature, compiling
from .targets import building, needs_compiler

# As they were at import. A function that is later put in the place of one is the user's own.
BUILT_IN = dict(DEFAULT_FUNCTIONS)


def describe(network: brian2.Network, namespace: brian.Namespace) -> Description:
    """Return what a run of `network` would execute, and leave the network as it was."""
    with brian.borrowed(network):
        network.t_ = time = brian.time_of(network)
        brian.set_clocks(network, time, time)
        prepare(network, namespace)
        try:
            with compiling():
                return Reader(network).description()
        finally:
            network.after_run()


def prepare(network: brian2.Network, namespace: brian.Namespace) -> None:
    """Let Brian2 check the network and write its abstract code, as it does before a run."""
    try:
        # NumPy's code is never run here, so its advice about speed would mislead.
        with building(), _silenced("brian2.codegen.generators.numpy_generator"):
            network.before_run(namespace)
    except brian2.BrianObjectException:
        for obj in network.sorted_objects:
            # Brian2 caches the equations up to the faulty one, and would run on those next time.
            if isinstance(getattr(obj, "equations", None), brian2.Equations):
                obj.equations._substituted_expressions = None
        if feature := needs_compiler(network, namespace):
            raise UnsupportedFeature(feature) from None
        raise


@contextlib.contextmanager
def _silenced(name: str) -> Iterator[None]:
    def is_warning(record: logging.LogRecord) -> bool:
        return record.levelno >= logging.WARNING

    logging.getLogger(name).addFilter(is_warning)
    try:
        yield
    finally:
        logging.getLogger(name).removeFilter(is_warning)


def current_events(space: ArrayVariable) -> NDArray[np.int32]:
    """Return the elements in one of Brian2's lists of events, whose last entry is their count."""
    listed = space.get_value()
    return listed[: listed[-1]]


def spikes_under_way(pathway: Any) -> list[list[int]]:
    """Return the synapses that a spike will reach in 0, 1, 2 ... steps."""
    state = pathway.queue._full_state()
    if len(state) != 2:
        raise UnsupportedFeature("synaptic events, where Brian2 lacks its own compiled queue")
    offset, slots = state
    return slots[offset:] + slots[:offset]


def check_late_spikes(generator: Any) -> None:
    """Brian2 emits at once all that a generator has missed, even several spikes of one cell."""
    steps, period = brian.values(generator, "_timebins"), brian.values(generator, "_period_bins")[0]
    now, first = (
        brian.values(generator.clock, "timestep")[0],
        brian.values(generator, "_lastindex")[0],
    )
    if period:
        now %= period
        if first > 0 and steps[first - 1] >= now:
            first = 0
    due = brian.values(generator, "neuron_index")[first : np.searchsorted(steps, now, "right")]
    if len(np.unique(due)) < len(due):
        raise Unsettled(f"several late spikes of one cell (in '{generator.name}')")


class Reader:
    """Reads a prepared network, so that one Brian2 array is one `Variable` wherever it appears.

    A device can run Python, such as a network operation, in the middle of a tick, and it takes up
    the spikes that are under way only when a run starts.
    """

    def __init__(self, network: brian2.Network, for_device: bool = False) -> None:
        self.network, self.for_device = network, for_device
        self.objects = network.sorted_objects
        self.clocks = {obj.clock.id for obj in self.objects}
        self.variables: dict[ArrayVariable, Variable] = {}
        self.event_lists: dict[str, ArrayVariable] = {}
        self.wiring: set[str] = set()

    def description(self) -> Description:
        if not self.objects:
            raise UnsupportedFeature("a network with no objects")
        runners = []
        for obj in self.objects:
            if not obj.active:
                continue
            if isinstance(obj, brian2.SpatialNeuron):
                raise UnsupportedFeature(f"a SpatialNeuron ('{obj.name}')")
            if brian.runs_python(obj):
                runners.append(self.operation(obj))
            elif isinstance(obj, CodeRunner) and obj.codeobj is not None:
                runners.append(self.runner(obj))
            elif obj.code_objects:
                raise UnsupportedFeature(f"the generated code of '{obj.name}'")
        synapses = {
            obj.name: Connections(
                self.wire(obj.variables["_synaptic_pre"]),
                self.wire(obj.variables["_synaptic_post"]),
            )
            for obj in self.objects
            if isinstance(obj, brian2.Synapses)
        }
        arrays = brian.state_variables(self.network)
        variables = {name: self.variable(array) for name, array in arrays.items()}
        return Description(brian.time_of(self.network), runners, variables, synapses, self.wiring)

    def variable(self, array: ArrayVariable) -> Variable:
        if array not in self.variables:
            owner = array.owner.name
            self.variables[array] = Variable(
                f"{owner}.{array.name}",
                np.array(array.get_value()).ravel(),
                owner="" if array.scalar or array.name in ("N_incoming", "N_outgoing") else owner,
                holds_time=array.name in ("lastspike", "lastupdate", "t"),
                in_seconds=array.dim is brian2.second.dim,
                writable=not (array.read_only or array.name.startswith("_")),
            )
        return self.variables[array]

    def wire(self, array: ArrayVariable) -> NDArray[Any]:
        """Return values that will be compiled in."""
        variable = self.variable(array)
        self.wiring.add(variable.name)
        return variable.values

    def operation(self, obj: Any) -> Runner:
        if not (self.for_device and isinstance(obj.clock, brian2.Clock)) or obj.code_objects:
            raise UnsupportedFeature(f"a {type(obj).__name__} ('{obj.name}')")
        return Runner(obj.name, "operation", float(obj.clock.dt_))

    def events(self, space: ArrayVariable, part: Any = None) -> Events:
        name, size = f"{space.owner.name}.{space.name}", space.size - 1
        self.event_lists[name] = space
        return Events(
            name,
            size,
            start=getattr(part, "start", 0),
            stop=getattr(part, "stop", size),
            current=current_events(space).copy(),
            scripted=isinstance(space.owner, brian2.SpikeGeneratorGroup),
        )

    def runner(self, obj: Any) -> Runner:
        code = obj.codeobj
        blocks = make_statements(obj.abstract_code, code.variables, np.float64, optimise=True)
        shared_lines, lines = ([_line(item, code.variables) for item in block] for block in blocks)
        conditions = {
            line.target: condition.name
            for line in lines
            if (condition := getattr(code.variables.get(line.target), "conditional_write", None))
            is not None
            and condition.name not in (obj.override_conditional_write or ())
        }
        used = {*conditions.values()}
        for line in shared_lines + lines:
            used |= {line.target, *get_identifiers(line.expression)}
        if obj.template == "threshold" and obj.template_kwds["_uses_refractory"]:
            used |= {"t", "not_refractory", "lastspike"}
        names = {
            name: meaning
            for name in sorted(used & set(code.variables))
            if (meaning := self.meaning(name, obj)) is not None
        }
        dt, times = _timing(obj)
        runner = Runner(
            name=obj.name,
            template=obj.template,
            dt=dt,
            times=times,
            group=obj.group.name,
            size=0 if obj.template.endswith("monitor") else len(obj.group),
            shared_lines=shared_lines,
            lines=lines,
            names=names,
            write_conditions=conditions,
        )
        self.add_details(runner, obj)
        return runner

    def add_details(self, runner: Runner, obj: Any) -> None:
        keywords, details = obj.template_kwds or {}, runner.details
        if isinstance(obj, brian.MONITORS):
            names = brian.recorded_names(obj)
            details["types"] = {name: np.dtype(obj.variables[name].dtype) for name in names}
        match obj.template:
            case "stateupdate":
                if type(obj).__name__ == "StateUpdater":
                    details["updates"] = runner.group
            case "summed_variable":
                details["target"] = self.variable(keywords["_target_var"])
                details["updates"] = keywords["_target_var"].owner.name
                details["targets"] = self.wire(keywords["_index_var"])
                details["start"], details["count"] = keywords["_target_start"], len(obj.target)
            case "threshold" | "reset":
                runner.events = self.events(keywords["eventspace_variable"])
                details["refractory"] = keywords.get("_uses_refractory", False)
            case "synapses":
                runner.events = self.events(obj.source.variables[obj.eventspace_name])
                details["sources"] = self.wire(obj.synapse_sources)
                details["delays"] = _delays_in_steps(obj, self.wire(obj.variables["delay"]))
                under_way = spikes_under_way(obj)
                details["under_way"] = [] if self.for_device else under_way
            case "spikegenerator":
                if not self.for_device:
                    check_late_spikes(obj)
                runner.events = self.events(obj.variables["_spikespace"])
                details["neurons"] = self.variable(obj.variables["neuron_index"])
                details["steps"] = self.variable(obj.variables["_timebins"])
                details["period"] = self.variable(obj.variables["_period_bins"])
                details["emitted"] = self.variable(obj.variables["_lastindex"])
            case "statemonitor":
                details["elements"] = self.wire(obj.variables["_indices"])
            case "spikemonitor":
                runner.events = self.events(keywords["eventspace_variable"], obj.source)
                details["only_counts"] = brian.only_counts(obj)
            case "ratemonitor":
                runner.events = self.events(obj.source.variables["_spikespace"], obj.source)
            case _:
                raise UnsupportedFeature(f"the template '{obj.template}' (in '{obj.name}')")

    def meaning(self, name: str, obj: Any) -> Meaning | None:
        """Return what `name` stands for in `obj`'s code; None if the code itself defines it."""
        variable = obj.codeobj.variables[name]
        if isinstance(variable, Function):
            return _function(name, variable, obj)
        if isinstance(variable, Constant):
            value = np.asarray(variable.value).item()
            default = getattr(DEFAULT_CONSTANTS.get(name), "value", DEFAULT_UNITS.get(name))
            return Number(value, built_in=default is not None and float(default) == value)
        if not isinstance(variable, ArrayVariable):
            return None
        if variable.owner.id not in self.clocks:  # a clock outside the network stands still
            return self.access(name, obj.codeobj)
        if not isinstance(variable.owner, brian2.Clock):
            raise UnsupportedFeature(f"the time of a clock with irregular steps (in '{obj.name}')")
        return ClockReading(float(variable.owner.dt_), variable.name)

    def access(self, name: str, code: Any) -> Access:
        array, index = code.variables[name], code.variable_indices[name]
        variable = self.variable(array)
        if isinstance(array.owner, brian.MONITORS) and not array.constant:
            raise UnsupportedFeature(f"code that reads a monitor's '{variable.name}'")
        if index == "0" or array.scalar:
            return Access(variable, "first")
        return Access(variable, "element" if index == "_idx" else self.access(index, code))


def _line(statement: Any, variables: dict[str, Any]) -> Line:
    declared = variables.get(statement.var)
    whole = declared is not None and declared.is_integer
    return Line(statement.var, statement.op, str(statement.expr), whole)


def _timing(obj: Any) -> tuple[float, NDArray[np.float64] | None]:
    """Return a runner's step and, if it runs only at given times, those times."""
    if isinstance(obj.clock, brian2.Clock):
        return float(obj.clock.dt_), None
    regular = isinstance(obj.group.clock, brian2.Clock)
    if not (regular and obj.template == "stateupdate" and "times" in obj.clock.variables):
        raise UnsupportedFeature(f"a clock with irregular steps (in '{obj.name}')")
    times = brian.values(obj.clock, "times")
    return float(obj.group.clock.dt_), times[np.isfinite(times)]


def _delays_in_steps(pathway: Any, seconds: NDArray[Any]) -> NDArray[np.int64]:
    """Return each synapse's delay, rounded as Brian2's queue rounds it."""
    delays = (seconds.astype(float) / pathway.source.clock.dt_ + 0.5).astype(np.int64)
    count = len(pathway.synapse_sources.get_value())
    if delays.min(initial=0) < 0:
        raise UnsupportedFeature(f"a negative delay (in '{pathway.name}')")
    if len(delays) == count:
        return delays
    # One delay stands for all, or there is none.
    if len(np.unique(delays)) > 1:
        raise UnsupportedFeature(f"delays that do not match the synapses (in '{pathway.name}')")
    return np.full(count, delays.max(initial=0))


def _function(name: str, function: Function, obj: Any) -> Meaning:
    if isinstance(function, brian2.TimedArray):
        oversampling = max(int(2 ** math.ceil(np.log2(8 / obj.group.clock.dt_ * function.dt))), 1)
        return Lookup(function.values, float(function.dt), oversampling)
    if isinstance(function, brian2.BinomialFunction):
        sampler = function.implementations["numpy"].get_code(None)
        held = inspect.getclosurevars(sampler).nonlocals
        if "loc" in held:
            return Binomial(mean=float(held["loc"]), sd=float(held["scale"]))
        return Binomial(n=int(held["n"]), p=float(held["p"]))
    for known, default in BUILT_IN.items():
        if function is default:
            return BuiltIn(known)
    raise UnsupportedFeature(f"the user-defined function '{name}' (in '{obj.name}')")
