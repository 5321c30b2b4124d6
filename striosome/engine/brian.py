"""Looks into a Brian2 network, and borrows it without leaving a trace."""

import contextlib
import logging
import re
import types
from collections.abc import Iterator, Mapping
from typing import Any

import brian2
from brian2.core.variables import ArrayVariable
from numpy.typing import NDArray

GROUPS = (brian2.NeuronGroup, brian2.Synapses, brian2.PoissonGroup, brian2.SpikeGeneratorGroup)
MONITORS = (brian2.StateMonitor, brian2.EventMonitor, brian2.PopulationRateMonitor)

Namespace = Mapping[str, Any]

# Brian2's own time loop, whichever device is active.
run_on_stock = brian2.Network.run.original_function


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
    return {obj.name: obj for obj in network.sorted_objects if isinstance(obj, MONITORS)}


def recorded_names(monitor: Any) -> list[str]:
    """Return the variables of a monitor that grow with each record."""
    if isinstance(monitor, brian2.EventMonitor):
        return sorted(monitor.record_variables)
    if isinstance(monitor, brian2.StateMonitor):
        return ["t", *monitor.record_variables]
    return ["t", "rate"]


def only_counts(monitor: Any) -> bool:
    """Return whether a monitor counts each element's events, in place of listing them."""
    return isinstance(monitor, brian2.EventMonitor) and not monitor.record


def values(owner: Any, name: str) -> NDArray[Any]:
    """Return the array itself that holds a variable."""
    return owner.variables[name].get_value()


def is_brian2s(module: str) -> bool:
    return module.startswith("brian2.") and not module.startswith("brian2.tests.")


def runs_python(obj: Any) -> bool:
    """Return whether an object does something of its own, as a network operation does."""
    return getattr(obj.run, "__func__", None) is not brian2.BrianObject.run


def time_of(network: brian2.Network) -> float:
    """Return a network's time in seconds. After a stop, its `t_` is not a number but a view."""
    return float(network.t)


def user_functions(network: brian2.Network, namespace: Namespace) -> list[Any]:
    """Return the functions from namespaces that the network's equations could call."""
    namespaces = [namespace, *(obj.namespace or {} for obj in network.sorted_objects)]
    return [
        value
        for names in namespaces
        for value in names.values()
        if isinstance(value, brian2.Function | types.FunctionType)
        and hasattr(value, "_arg_units")
        and not isinstance(value, brian2.TimedArray | brian2.BinomialFunction)
        and not any(value is default for default in brian2.DEFAULT_FUNCTIONS.values())
    ]


def explicit_network(network: brian2.Network, level: int) -> brian2.Network:
    """Return `network`, or for the magic one what `run()` would collect `level` calls up."""
    if network is not brian2.magic_network:
        return network
    collected = brian2.Network()
    found = brian2.collect(level + 1)
    collected.objects = found
    # The magic network leaves out, for instance, a monitor whose source is gone.
    present = {obj.id for obj in collected.sorted_objects}
    collected.objects = {obj for obj in found if obj._dependencies <= present}
    collected.schedule = network.schedule
    if not any(obj._network is None and obj.invalidates_magic_network for obj in found):
        collected.t_ = time_of(network)
    return collected


def set_clocks(network: brian2.Network, start: float, end: float) -> None:
    """Put every clock at `start` seconds, ready to run until `end`."""
    network._clocks = {obj.clock for obj in network.sorted_objects}
    for clock in network._clocks:
        clock.set_interval(start * brian2.second, end * brian2.second)


def snapshot(network: brian2.Network) -> dict[str, Any]:
    """Return a copy of everything in `network`'s objects that a run changes."""
    return {
        obj.name: obj._full_state() for obj in network.sorted_objects if hasattr(obj, "_full_state")
    }


def restore(network: brian2.Network, state: dict[str, Any]) -> None:
    """Put `network`'s objects back to a `snapshot`, or to part of one."""
    for obj in network.sorted_objects:
        if obj.name in state:
            obj._restore_from_full_state(state[obj.name])


@contextlib.contextmanager
def borrowed(network: brian2.Network) -> Iterator[None]:
    """Prepare or run `network`, and then put back what Brian2 notes of a run.

    That is the time, the clocks, the requests to stop, each generator's place, and the mark by
    which an object belongs to one network for good. Variables are left to the caller.
    """
    objects = network.sorted_objects
    clocks = {obj.clock for obj in objects}
    noted = [(obj, "_network") for obj in objects]
    noted += [(clock, name) for clock in clocks for name in ("_old_dt", "_i_end")]
    noted += [(network, "t_"), (network, "_stopped")]
    noted += [(brian2.Network, "_globally_stopped"), (brian2.Network, "_globally_running")]
    attributes = [(owner, name, vars(owner)[name]) for owner, name in noted if name in vars(owner)]
    readings = [
        (values(clock, name), values(clock, name).copy())
        for clock in clocks
        for name in ("t", "timestep")
    ]
    generators = {
        obj.name: obj._full_state()
        for obj in objects
        if isinstance(obj, brian2.SpikeGeneratorGroup)
    }
    for obj in objects:
        obj._network = None
        _simulated.add((obj.name, obj._creation_stack))
    try:
        yield
    finally:
        restore(network, generators)
        for array, reading in readings:
            array[:] = reading
        for owner, name, value in attributes:
            setattr(owner, name, value)


_simulated: set[tuple[str, str]] = set()  # each borrowed object's name, and where it was made


def _was_never_simulated(record: logging.LogRecord) -> bool:
    """Brian2 warns when an object without a network's mark is deleted, as borrowed ones are."""
    about = re.match(r"The object '(\w+)'.*?call only\):\n(.*)", record.getMessage(), re.DOTALL)
    return about is None or about.groups() not in _simulated


logging.getLogger("brian2.core.base.unused_brian_object").addFilter(_was_never_simulated)
