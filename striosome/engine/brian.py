"""All of the engine's contact with Brian2's internals.

Brian2 parses the equations, checks their units and chooses the integration scheme. This
module reads the outcome into a `Description`.
"""

import contextlib
import inspect
import logging
import math
from collections.abc import Iterator
from typing import Any

import brian2
import numpy as np
from brian2.codegen import codeobject
from brian2.codegen.translation import (
    analyse_identifiers,
    get_identifiers_recursively,
    make_statements,
)
from brian2.core.functions import DEFAULT_CONSTANTS, DEFAULT_FUNCTIONS, Function
from brian2.core.namespace import DEFAULT_UNITS
from brian2.core.variables import ArrayVariable, Constant
from brian2.groups.group import CodeRunner
from brian2.utils.stringtools import get_identifiers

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
from .program import UnsupportedFeature

GROUPS = (brian2.NeuronGroup, brian2.Synapses, brian2.PoissonGroup, brian2.SpikeGeneratorGroup)


@contextlib.contextmanager
def without_compiler() -> Iterator[None]:
    """Have Brian2 run its own code on NumPy, which needs no C compiler and no build."""
    previous = brian2.prefs.codegen.target
    brian2.prefs.codegen.target = "numpy"
    try:
        yield
    finally:
        brian2.prefs.codegen.target = previous


@contextlib.contextmanager
def building() -> Iterator[None]:
    """Build or prepare a network with no compiler, and in half the time.

    Brian2's analysis hashes every variable that it is given, so it gets only those that the code
    can reach. Runs on stock Brian2, which the engine is tested against, do without this.
    """

    def analyse(code: str, variables: dict[str, Any], recursive: bool) -> Any:
        named = get_identifiers_recursively([code], variables) & variables.keys()
        return analyse_identifiers(code, {name: variables[name] for name in named}, recursive)

    previous, codeobject.analyse_identifiers = codeobject.analyse_identifiers, analyse
    try:
        with without_compiler():
            yield
    finally:
        codeobject.analyse_identifiers = previous


@contextlib.contextmanager
def _silenced(name: str) -> Iterator[None]:
    logger = logging.getLogger(name)
    level = logger.level
    logger.setLevel(logging.WARNING)
    try:
        yield
    finally:
        logger.setLevel(level)


def state_variables(network: brian2.Network) -> dict[str, ArrayVariable]:
    """Return the arrays that users may read and set, by "group.variable"."""
    return {
        f"{group.name}.{name}": variable
        for group in network.sorted_objects
        if isinstance(group, GROUPS)
        for name, variable in group.variables.items()
        if isinstance(variable, ArrayVariable)
        and variable.owner.name == group.name
        and variable.name == name
        and not (name.startswith("_") or variable.read_only)
    }


def monitors(network: brian2.Network) -> dict[str, Any]:
    kinds = (brian2.StateMonitor, brian2.EventMonitor, brian2.PopulationRateMonitor)
    return {obj.name: obj for obj in network.sorted_objects if isinstance(obj, kinds)}


def recorded(monitor: Any) -> dict[str, Any]:
    """Return what a stock monitor holds, with time as the first axis."""
    names = ["t", *getattr(monitor, "record_variables", ["rate"])]
    names = names if "t" in monitor.variables else ["count"]
    return {name: monitor.variables[name].get_value().copy() for name in names}


def snapshot(network: brian2.Network) -> dict[str, Any]:
    """Return a copy of everything in `network` that a run changes."""
    return {
        obj.name: obj._full_state() for obj in network.sorted_objects if hasattr(obj, "_full_state")
    }


def resume(network: brian2.Network, state: dict[str, Any], time: float) -> None:
    """Put `network` back to a `snapshot`, at `time` seconds."""
    for obj in network.sorted_objects:
        if obj.name in state:
            obj._restore_from_full_state(state[obj.name])
    network.t_ = float(time)
    for clock in {obj.clock for obj in network.sorted_objects}:
        clock.set_interval(network.t, network.t)


def was_interrupted() -> bool:
    """Return whether Brian2 ended the last run because of Ctrl-C, which it swallows."""
    return bool(brian2.Network._globally_stopped)


def describe(network: brian2.Network, namespace: dict[str, Any]) -> Description:
    """Prepare `network` as a run would, and return what that run would execute."""
    # NumPy's code is never run here, so its advice about speed would mislead.
    with building(), _silenced("brian2.codegen.generators.numpy_generator"):
        # A run of no length would do the same, after collecting all of Python's garbage.
        network._clocks = {obj.clock for obj in network.sorted_objects}
        for clock in network._clocks:
            clock.set_interval(network.t, network.t)
        network.before_run(namespace)
        network.after_run()
    reader = _Reader()
    runners = []
    for obj in network.sorted_objects:
        if not obj.active:
            continue
        if type(obj).run is not brian2.BrianObject.run or isinstance(obj, brian2.SpatialNeuron):
            raise UnsupportedFeature(f"a {type(obj).__name__} ('{obj.name}')")
        if not isinstance(obj.clock, brian2.Clock):
            raise UnsupportedFeature(f"a clock with irregular steps (in '{obj.name}')")
        if isinstance(obj, CodeRunner) and obj.codeobj is not None:
            runners.append(reader.runner(obj))
    synapses = {
        obj.name: Connections(*(_values(obj, f"_synaptic_{end}") for end in ("pre", "post")))
        for obj in network.sorted_objects
        if isinstance(obj, brian2.Synapses)
    }
    variables = {name: reader.variable(array) for name, array in state_variables(network).items()}
    return Description(float(network.t_), runners, variables, synapses)


def _values(owner: Any, name: str) -> Any:
    return owner.variables[name].get_value()


def _events(space: Any, part: Any = None) -> Events:
    size = space.size - 1
    start, stop = getattr(part, "start", 0), getattr(part, "stop", size)
    return Events(f"{space.owner.name}.{space.name}", size, start, stop)


class _Reader:
    """Reads runners, so that one Brian2 array is one `Variable` wherever it appears."""

    def __init__(self) -> None:
        self.known: dict[ArrayVariable, Variable] = {}

    def variable(self, array: ArrayVariable) -> Variable:
        if array not in self.known:
            owner = array.owner.name
            self.known[array] = Variable(
                f"{owner}.{array.name}",
                np.array(array.get_value()).ravel(),
                owner="" if array.scalar or array.name in ("N_incoming", "N_outgoing") else owner,
                holds_time=array.name in ("lastspike", "lastupdate"),
            )
        return self.known[array]

    def runner(self, obj: Any) -> Runner:
        code = obj.codeobj
        blocks = make_statements(obj.abstract_code, code.variables, np.float64, optimise=True)
        shared, lines = ([Line(s.var, s.op, str(s.expr)) for s in block] for block in blocks)
        conditions = {
            line.target: condition.name
            for line in lines
            if (condition := getattr(code.variables.get(line.target), "conditional_write", None))
            is not None
            and condition.name not in (obj.override_conditional_write or ())
        }
        used = {*conditions.values()}
        for line in shared + lines:
            used |= {line.target, *get_identifiers(line.expression)}
        if obj.template == "threshold" and obj.template_kwds["_uses_refractory"]:
            used |= {"t", "not_refractory", "lastspike"}
        names = {
            name: meaning
            for name in sorted(used & set(code.variables))
            if (meaning := self.meaning(name, obj)) is not None
        }
        size = 0 if obj.template.endswith("monitor") else len(obj.group)
        runner = Runner(
            obj.name, obj.template, float(obj.clock.dt_), obj.group.name, size,
            shared, lines, names, conditions,
        )  # fmt: skip
        self.add_details(runner, obj)
        return runner

    def add_details(self, runner: Runner, obj: Any) -> None:
        keywords, details = obj.template_kwds or {}, runner.details
        match obj.template:
            case "stateupdate":
                if type(obj).__name__ == "StateUpdater":
                    details["updates"] = runner.group
            case "summed_variable":
                details["target"] = self.variable(keywords["_target_var"])
                details["updates"] = keywords["_target_var"].owner.name
                details["targets"] = keywords["_index_var"].get_value()
                details["start"], details["count"] = keywords["_target_start"], len(obj.target)
            case "threshold" | "reset":
                runner.events = _events(keywords["eventspace_variable"])
                details["refractory"] = keywords.get("_uses_refractory", False)
            case "synapses":
                runner.events = _events(obj.source.variables[obj.eventspace_name])
                details["sources"] = sources = obj.synapse_sources.get_value()
                delays = (_values(obj, "delay") / obj.source.clock.dt_ + 0.5).astype(int)
                details["delays"] = np.broadcast_to(delays, sources.shape)
            case "spikegenerator":
                runner.events = _events(obj.variables["_spikespace"])
                details["neurons"] = _values(obj, "neuron_index")
                details["ticks"] = _values(obj, "_timebins")
                details["period"] = _values(obj, "_period_bins").item()
            case "statemonitor":
                details["elements"] = _values(obj, "_indices")
            case "spikemonitor":
                runner.events = _events(keywords["eventspace_variable"], obj.source)
                if not obj.record:
                    raise UnsupportedFeature(f"a monitor that only counts ('{obj.name}')")
            case "ratemonitor":
                runner.events = _events(obj.source.variables["_spikespace"], obj.source)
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
        if isinstance(variable.owner, brian2.Clock):
            return ClockReading(float(variable.owner.dt_), variable.name)
        return self.access(name, obj.codeobj)

    def access(self, name: str, code: Any) -> Access:
        variable, index = self.variable(code.variables[name]), code.variable_indices[name]
        if index == "0" or code.variables[name].scalar:
            return Access(variable, "first")
        return Access(variable, "element" if index == "_idx" else self.access(index, code))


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
    for known, default in DEFAULT_FUNCTIONS.items():
        if function is default:
            return BuiltIn(known)
    raise UnsupportedFeature(f"the user-defined function '{name}' (in '{obj.name}')")
