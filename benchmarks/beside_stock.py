"""Runs an Ensemble beside stock Brian2 on every network in Brian2's own test suite.

    python benchmarks/beside_stock.py [pytest's options]

Each call of `run` is intercepted. An Ensemble starts from the network as it is then, and stock
Brian2 runs it afterwards. Time, variables and monitors must agree. Where Brian2 draws random
numbers, only what is the same for all the Ensemble's seeds is compared. Stock Brian2 runs
on NumPy, and where that differs from the engine, again on Cython, which needs a C compiler.
"""

import collections
import contextlib
import logging
import sys
from dataclasses import dataclass

import brian2
import numpy as np
import pytest
from brian2.core.namespace import get_local_namespace
from brian2.devices.device import RuntimeDevice
from brian2_tests import run_suite

from striosome.engine import Ensemble, brian
from striosome.engine.python_state import PythonState
from striosome.engine.targets import TARGET

# One agent is vectorised over its neurons, and eight over themselves. Two show shared state.
AGENTS = {"fused": 8, "brian2": 2}
# The two differ in rounding alone, which these short runs cannot raise beyond 10⁶ roundings.
TOLERANCE = {np.dtype("float64"): 1e-9, np.dtype("float32"): 1e-4}
FAULTS = ("differs", "crashes")

verdicts = []  # of the current test's runs


@dataclass
class Outcome:
    simulator: str
    agents: list[dict[str, np.ndarray]]


@contextlib.contextmanager
def unnoticed(network, namespace):
    """Hide a run from the test, which may count messages or calls of its network operations."""
    python, said = PythonState(network, namespace), set(brian2.BrianLogger._log_messages)
    logging.disable()
    try:
        with python.run(range(1, 2)), python.turn(1):
            yield
    finally:
        logging.disable(logging.NOTSET)
        brian2.BrianLogger._log_messages = said


def simulate(network, duration, namespace, agents, simulator="fused"):
    with unnoticed(network, namespace):
        ensemble = Ensemble(network, agents, threads=1, simulator=simulator, namespace=namespace)
        ensemble.run(duration)
    results = [{"time": time} for time in ensemble.time]
    for name in ensemble.variables:
        for result, values in zip(results, ensemble[name], strict=True):
            result[name] = values
    for name, monitor in brian.monitors(network).items():
        if monitor.active:
            for result, records in zip(results, ensemble.recording(name), strict=True):
                result |= {f"{name}.{column}": values for column, values in records.items()}
    return Outcome(ensemble.simulator, results)


def on_cython(network, state, time, duration, namespace):
    """Return the result of Brian2's compiled target, from an earlier `state` of the network."""
    later_state, later_time = brian.snapshot(network), network.t_
    brian.restore(network, state)
    network.t_ = time
    try:
        with TARGET.set_to("cython"):
            return simulate(network, duration, namespace, 1, "brian2").agents[0]
    finally:
        brian.restore(network, later_state)
        network.t_ = later_time


def recordings(monitors):
    held = {}
    for name, monitor in monitors.items():
        columns = brian.recorded_names(monitor)
        if brian.only_counts(monitor):
            columns.append("count")
        if monitor.active:
            held |= {f"{name}.{c}": brian.values(monitor, c).copy() for c in columns}
    return held


def agree(ours, theirs):
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    if ours.shape != theirs.shape or ours.dtype != theirs.dtype:
        return False
    if theirs.dtype not in TOLERANCE:
        return np.array_equal(ours, theirs)
    largest = np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
    tolerance = TOLERANCE[theirs.dtype]
    return np.allclose(ours, theirs, tolerance, 1e-3 * tolerance * largest, equal_nan=True)


def differences(agents, stock, random):
    """Return the names in which any agent differs from stock Brian2."""
    names = stock.keys() | agents[0].keys()
    different = names - (stock.keys() & agents[0].keys())
    for name in names - different:
        by_chance = random and not all(agree(agent[name], agents[0][name]) for agent in agents)
        if not by_chance and not all(agree(agent[name], stock[name]) for agent in agents):
            different.add(name)
    return sorted(different)


def random_state():
    _, words, position, *_ = brian2.get_device().get_random_state()["numpy_state"]
    return words.tobytes(), position


def network_run(
    device,
    network,
    duration,
    report=None,
    report_period=10 * brian2.second,
    namespace=None,
    profile=None,
    level=0,
):
    if namespace is None:
        namespace = get_local_namespace(level + 2)
    explicit = brian.explicit_network(network, level + 2)
    failure = None
    try:
        alone = simulate(explicit, duration, namespace, agents=1)
        batch = simulate(explicit, duration, namespace, AGENTS[alone.simulator])
    except Exception as error:
        failure = f"{type(error).__name__}: {error}"
    variables, monitors = brian.state_variables(explicit), brian.monitors(explicit)
    before, drawn = recordings(monitors), random_state()
    state, time = brian.snapshot(explicit), brian.time_of(explicit)
    try:
        brian.run_on_stock(network, duration, report, report_period, namespace, profile)
    except Exception as error:
        if failure:
            verdicts.append(("both refuse it", ""))
        else:
            verdicts.append(("only Brian2 refuses it", str(error)))
        raise
    if failure:
        verdicts.append(("crashes", failure))
        return

    stock = {name: variable.get_value() for name, variable in variables.items()}
    stock["time"] = brian.time_of(network)
    for name, after in recordings(monitors).items():
        counts = name.endswith(".count") and brian.only_counts(monitors[name.split(".")[0]])
        stock[name] = after - before[name] if counts else after[len(before[name]) :]
    random = random_state() != drawn
    agents = alone.agents + batch.agents
    different = differences(agents, stock, random)
    where = "on the engine" if batch.simulator == "fused" else "in the fallback"
    if not different:
        verdicts.append((f"agrees {where}" + (", but for chance" if random else ""), ""))
    elif differences(agents, on_cython(explicit, state, time, duration, namespace), random):
        verdicts.append(("differs", f"{where}: {', '.join(different)}"))
    else:
        verdicts.append(("agrees with Cython, where Brian2's targets differ", ", ".join(different)))


@pytest.fixture(autouse=True)
def intercept(request, monkeypatch):
    monkeypatch.setattr(RuntimeDevice, "network_run", network_run, raising=False)
    verdicts.clear()
    yield
    request.node.user_properties.append(("verdicts", list(verdicts)))


def main():
    tests = run_suite("beside_stock", "runtime", sys.argv[1:])
    counts = collections.Counter()
    for name, test in tests.items():
        for verdict, detail in test.properties.get("verdicts", []):
            counts[verdict] += 1
            if detail:
                print(f"{name}: {verdict}: {detail}")
    print(f"\nBrian2 {brian2.__version__}: {counts.total()} runs in {len(tests)} tests")
    for verdict in sorted({*counts, *FAULTS}):
        print(f"{counts[verdict]:5}  {verdict}")
    return any(counts[fault] for fault in FAULTS) or not counts


if __name__ == "__main__":
    sys.exit(main())
