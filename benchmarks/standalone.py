"""Runs an ensemble's network on Brian2's C++ standalone device, with agents side by side.

That is how stock Brian2 batches: every group is as long as all the agents' copies together.
"""

import tempfile
import time

import brian2 as b
import numpy as np
from brian2.groups.group import CodeRunner

from striosome.engine import Ensemble


def _tiled(indices, stride, copies):
    return (np.asarray(indices) + stride * np.arange(copies)[:, None]).ravel()


def _copy_group(group, copies, clock):
    events = dict(group.events)
    twin = b.NeuronGroup(
        len(group) * copies, group.user_equations, method=group.method_choice,
        threshold=events.pop("spike", None), events=events, refractory=group._refractory,
        namespace=group.namespace, order=group.order, clock=clock(group), name=group.name,
    )  # fmt: skip
    for event, code in group.event_codes.items():
        twin.run_on_event(event, code, when=group.resetter[event].when)
    return twin


def _copy_synapses(synapses, twins, copies, clock):
    lines = [str(equation) for equation in synapses.equations.values()]
    lines = [line for line in lines if not line.startswith("lastupdate")]
    lines += [str(equation) for equation in (synapses.event_driven or {}).values()]
    for name, updater in synapses.summed_updaters.items():
        unit = b.get_unit(updater.target_var.dim)
        lines.append(
            f"{name} = {updater.expression.code} : {1 if unit.is_dimensionless else repr(unit)} (summed)"
        )
    paths = synapses._pathways
    twin = b.Synapses(
        twins[synapses.source.name], twins[synapses.target.name], "\n".join(lines) or None,
        on_pre={p.objname: p.code for p in paths if p.prepost == "pre"},
        on_post={p.objname: p.code for p in paths if p.prepost == "post"},
        on_event={p.objname: p.event for p in paths}, method="euler",
        namespace=synapses.namespace, clock=clock(synapses), name=synapses.name,
    )  # fmt: skip
    if len(synapses):
        twin.connect(
            i=_tiled(synapses.i[:], len(synapses.source), copies),
            j=_tiled(synapses.j[:], len(synapses.target), copies),
        )
    else:
        twin.connect(False)
    for path in paths:
        if np.any(path.delay[:] > 0):
            getattr(twin, path.objname).delay = b.Quantity(
                np.resize(path.delay_[:], len(synapses) * copies), dim=b.second.dim
            )
    return twin


def side_by_side(network, ensemble):
    """Return a network of all of `ensemble`'s agents, in their present state. No monitors."""
    copies, twins, clocks, offsets = ensemble.agents, {}, {}, {}

    def clock(obj):
        return clocks.setdefault(float(obj.clock.dt), b.Clock(obj.clock.dt))

    groups = [o for o in network.sorted_objects if isinstance(o, b.NeuronGroup)]
    for group in groups:
        twins[group.name] = _copy_group(group, copies, clock)
    for group in groups:
        for name in group._linked_variables:
            source, index = group.variables[name], group.variables.indices[name]
            rows = {"0": np.zeros(len(group), int), "_idx": np.arange(len(group))}.get(index)
            if index in group.equations:  # an index that changes: each copy starts in its own part
                offsets[f"{group.name}.{index}"] = source.size * np.arange(copies)[:, None]
                setattr(
                    twins[group.name],
                    name,
                    b.linked_var(twins[source.owner.name], source.name, index),
                )
                twins[group.name].namespace = group.namespace | {
                    "last_position": source.size * copies - 1
                }
                continue
            rows = group.variables[index].get_value() if rows is None else rows
            link = b.linked_var(
                twins[source.owner.name], source.name, _tiled(rows, source.size, copies)
            )
            setattr(twins[group.name], name, link)
    for obj in network.sorted_objects:
        if isinstance(obj, b.Synapses):
            twins[obj.name] = _copy_synapses(obj, twins, copies, clock)
    for obj in network.sorted_objects:
        if type(obj) is CodeRunner:
            twins[obj.group.name].run_regularly(
                obj.abstract_code, clock=clock(obj), when=obj.when, order=obj.order
            )
    for name in ensemble.variables:
        owner, variable = name.split(".")
        if (values := (ensemble[name] + offsets.get(name, 0)).ravel()).any():
            twins[owner].variables[variable].set_value(values)
    copy = b.Network(*twins.values())
    schedule = {obj.name: (obj.when, obj.order) for obj in network.sorted_objects}
    for obj in copy.sorted_objects:
        obj.when, obj.order = schedule.get(obj.name, (obj.when, obj.order))
    return copy


def time_standalone(build, duration, dtype="float64", read=None):
    """Return the seconds that `build()`'s network runs, without its build, and `read(network)`."""
    with tempfile.TemporaryDirectory() as directory:
        b.set_device("cpp_standalone", directory=directory)
        b.prefs.core.default_float_dtype = np.dtype(dtype).type
        b.prefs.devices.cpp_standalone.extra_make_args_unix = ["-j2"]
        try:
            network = build()
            network.run(duration, namespace={})
            return b.get_device()._last_run_time, read and read(network)
        finally:
            b.get_device().reinit()
            b.set_device("runtime")
            b.prefs.core.default_float_dtype = np.float64


def time_engine(ensemble: Ensemble, duration):
    """Return the seconds that `ensemble` runs, without its compilation."""
    ensemble.run(0 * b.second)
    began = time.perf_counter()
    ensemble.run(duration)
    return time.perf_counter() - began


def compare(label, network, ensemble, duration, check):
    """Print both simulators' cost per agent and tick, and their means of the variable `check`."""
    owner, variable = check.split(".")
    theirs, their_mean = time_standalone(
        lambda: side_by_side(network, ensemble),
        duration,
        read=lambda twin: np.mean(twin[owner].variables[variable].get_value()),
    )
    ours = time_engine(ensemble, duration)
    ticks = ensemble.agents * float(duration / min(o.clock.dt for o in network.sorted_objects))
    print(
        f"{label:28} {ensemble.agents:4} agents: standalone {theirs / ticks * 1e9:10.0f} ns, "
        f"engine {ours / ticks * 1e9:9.0f} ns, ratio {theirs / ours:5.1f}   "
        f"(mean {check}: {their_mean:.4g}, {ensemble[check].mean():.4g})",
        flush=True,
    )
