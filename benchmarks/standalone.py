"""Runs an ensemble's network on Brian2's C++ standalone device, with agents side by side.

That is how stock Brian2 batches: every group is as long as all the agents' copies together.
"""

import contextlib
import os
import tempfile
import time

import brian2 as b
import numpy as np
from brian2.equations.equations import SingleEquation
from brian2.groups.group import CodeRunner

ROUNDS = 3


def _tiled(indices, stride, copies):
    return (np.asarray(indices) + stride * np.arange(copies)[:, None]).ravel()


def _copy_group(group, copies, clock, readers):
    """Synapses cannot read a subexpression of an indexed link, so it is stored for its `readers`."""
    events, equations = dict(group.events), dict(group.user_equations)
    stored = {
        name: equation
        for name, equation in equations.items()
        if equation.type == "subexpression"
        and equation.identifiers & group._linked_variables
        and not equation.flags
        and (group.name, name) in readers
    }
    equations |= {name: SingleEquation("parameter", name, e.dim) for name, e in stored.items()}
    twin = b.NeuronGroup(
        len(group) * copies,
        b.Equations(list(equations.values())),
        method=group.method_choice,
        threshold=events.pop("spike", None),
        events=events,
        refractory=group._refractory,
        namespace=group.namespace,
        order=group.order,
        clock=clock(group),
        name=group.name,
    )
    for event, code in group.event_codes.items():
        twin.run_on_event(event, code, when=group.resetter[event].when)
    for name, equation in stored.items():
        reader = readers[group.name, name]  # which sorts after a capital
        twin.run_regularly(
            f"{name} = {equation.expr}", when=reader.when, order=reader.order, name=f"A_{name}"
        )
    if (updater := group.subexpression_updater) is not None:
        twin.subexpression_updater.when = updater.when
        twin.subexpression_updater.order = updater.order
    return twin


def _copy_synapses(synapses, twins, copies, clock):
    kept = [*synapses.equations.values(), *(synapses.event_driven or {}).values()]
    model, lines = b.Equations([e for e in kept if e.varname != "lastupdate"]), []
    for name, updater in synapses.summed_updaters.items():
        unit = b.get_unit(updater.target_var.dim)
        lines.append(
            f"{name} = {updater.expression.code} : {1 if unit.is_dimensionless else repr(unit)} (summed)"
        )
    paths = synapses._pathways
    twin = b.Synapses(
        twins[synapses.source.name],
        twins[synapses.target.name],
        model + b.Equations("\n".join(lines)),
        on_pre={p.objname: p.code for p in paths if p.prepost == "pre"},
        on_post={p.objname: p.code for p in paths if p.prepost == "post"},
        on_event={p.objname: p.event for p in paths},
        method="euler",
        namespace=synapses.namespace,
        clock=clock(synapses),
        name=synapses.name,
    )
    if len(synapses):
        twin.connect(
            i=_tiled(synapses.i[:], len(synapses.source), copies),
            j=_tiled(synapses.j[:], len(synapses.target), copies),
        )
    else:
        twin.connect(False)
    if (updater := synapses.subexpression_updater) is not None:
        twin.run_regularly(updater.abstract_code, when=updater.when, order=updater.order)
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
    synapses = [o for o in network.sorted_objects if isinstance(o, b.Synapses)]
    readers = {
        (obj.target.name, name.removesuffix("_post")): obj.state_updater
        for obj in synapses
        for name in obj.equations.identifiers
        if obj.state_updater is not None and name.endswith("_post")
    }
    for group in groups:
        twins[group.name] = _copy_group(group, copies, clock, readers)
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
    for obj in synapses:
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
    whole = b.Network(*twins.values())
    schedule = {obj.name: (obj.when, obj.order) for obj in network.sorted_objects}
    for obj in whole.sorted_objects:
        obj.when, obj.order = schedule.get(obj.name, (obj.when, obj.order))
    return whole


def race(build, ensemble, duration, check, dtype="float64", others=()):
    """Return the best seconds of standalone, the engine and any `others`, which take turns.

    Builds and compilation are left out. Also returns each simulator's mean of the variable `check`.
    """
    owner, variable = check.split(".")
    start, state = ensemble.time, {name: ensemble[name] for name in ensemble.changing_variables}
    ensemble.run(0 * b.second)

    def engine():
        ensemble.time = start
        for name, values in state.items():
            ensemble[name] = values
        ensemble.forget_recordings()
        began = time.perf_counter()
        ensemble.run(duration)
        return time.perf_counter() - began, ensemble[check].mean()

    def standalone():
        b.get_device().run(with_output=False)
        return b.get_device()._last_run_time, np.mean(
            network[owner].variables[variable].get_value()
        )

    with tempfile.TemporaryDirectory() as directory:
        b.set_device("cpp_standalone", build_on_run=False)
        b.prefs.core.default_float_dtype = np.dtype(dtype).type
        try:
            network = build()
            network.run(duration, namespace={})
            b.get_device().build(directory=directory, run=False)
            with one_core():
                rounds = [[run() for run in (standalone, engine, *others)] for _ in range(ROUNDS)]
        finally:
            b.get_device().reinit()
            b.set_device("runtime")
            b.prefs.core.default_float_dtype = np.float64
    return np.min(rounds, axis=0)[:, 0], np.array(rounds[-1])[:, 1]


@contextlib.contextmanager
def one_core():
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def compare(label, network, ensemble, duration, check):
    """Print the cost of an agent's tick on both simulators, and their means of `check`."""
    seconds, means = race(lambda: side_by_side(network, ensemble), ensemble, duration, check)
    ticks = ensemble.agents * float(duration / min(o.clock.dt for o in network.sorted_objects))
    theirs, ours = seconds / ticks * 1e9
    print(
        f"{label}, {ensemble.agents} agents: standalone {theirs:.0f} ns, engine {ours:.0f} ns, "
        f"ratio {theirs / ours:.1f} (mean {check}: {means[0]:.4g}, {means[1]:.4g})",
        flush=True,
    )
