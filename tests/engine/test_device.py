"""Under `set_device("striosome")`, a script gives what it gives on stock Brian2."""

import contextlib
import copy
import gc
import os
import signal
import subprocess
import sys
import weakref

import brian2 as b
import numpy as np
import pytest
from brian2 import Hz, ms
from brian2.devices.device import reset_device
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from striosome.engine import Ensemble, compiler, device, kernel


@contextlib.contextmanager
def on_device():
    b.set_device("striosome")
    b.start_scope()
    try:
        yield
    finally:
        reset_device()


@pytest.fixture
def striosome():
    with on_device():
        yield


@pytest.fixture
def calls(monkeypatch):
    """Count how often a network is prepared, a kernel compiled, and a tick run by machine code."""
    counts = {"prepare": 0, "optimised": 0, "ticks": 0}

    def count(owner, name, key, amount=lambda result: 1):
        original = getattr(owner, name)

        def counted(*arguments):
            result = original(*arguments)
            counts[key] += amount(result)
            return result

        monkeypatch.setattr(owner, name, counted)

    count(device, "prepare", "prepare")
    count(compiler, "optimised", "optimised")
    count(kernel.Block, "advance", "ticks", amount=int)
    return counts


def everything(network):
    states = network.get_states(units=False)
    found = {(name, key): np.array(v) for name, held in states.items() for key, v in held.items()}
    return found | {("network", "t"): np.array(network.t)}


def same_on_both(script):
    """Check that `script` yields the same things on the device as on stock Brian2.

    The two differ in rounding alone, which these few ticks cannot raise from 1e-16 to 1e-9.
    """
    b.start_scope()
    expected = list(script())
    with on_device():
        results = list(script())
    assert len(results) == len(expected) > 0
    for result, stock in zip(results, expected, strict=True):
        assert result.keys() == stock.keys()
        for key in stock:
            np.testing.assert_allclose(result[key], stock[key], 1e-9, 1e-12, err_msg=str(key))


def plastic_network(rng):
    """Return cells with a generator, delays, STDP, a sum and every kind of monitor."""
    cells = b.NeuronGroup(
        8,
        "dv/dt = (drive + 0.1 * i + gap - v) / (2*ms) : 1 (unless refractory)\ngap : 1",
        "euler",
        threshold="v > 1",
        reset="v = 0",
        refractory=0.5 * ms,
        name="cells",
    )
    script = b.SpikeGeneratorGroup(3, [2, 0, 1], [0.31, 0.33, 2] * ms, period=3 * ms, name="script")
    inputs = b.Synapses(script, cells, on_pre="v += 0.1 * (i + 1)", delay=0.7 * ms, name="inputs")
    inputs.connect()
    link = b.Synapses(
        cells[1:],
        cells,
        "w : 1\ndtag/dt = -tag / (3*ms) : 1 (event-driven)",
        on_pre="v_post += w\ntag += 0.01",
        on_post="w += tag",
        name="link",
    )
    link.connect(i=rng.integers(7, size=20), j=rng.integers(8, size=20))
    link.w, link.delay = rng.normal(0, 0.1, 20), rng.uniform(0, 2, 20) * ms
    gaps = b.Synapses(cells, cells, "g : 1\ngap_post = g * v_pre : 1 (summed)", name="gaps")
    gaps.connect("i != j")
    gaps.g = rng.uniform(0, 0.02, len(gaps))
    return b.Network(
        *(cells, script, inputs, link, gaps),
        b.SpikeMonitor(cells, "v", name="spikes"),
        b.SpikeMonitor(cells[2:5], record=False, name="counter"),
        b.StateMonitor(link, "w", [3, 1], dt=0.3 * ms, name="states"),
        b.PopulationRateMonitor(cells, name="rate"),
    )


ACTIONS = ["nothing", "drive", "weights", "store", "restore", "script", "pause", "delay", "connect"]


@pytest.mark.slow
@settings(max_examples=4, phases=[Phase.generate])
@given(st.integers(0, 2**31), st.permutations(ACTIONS), st.booleans())
def test_any_sequence_of_runs_and_changes(seed, actions, with_operation):
    def script():
        rng = np.random.default_rng(seed)
        network, namespace = plastic_network(rng), {"drive": 1.3}
        link = network["link"]

        def meddle():
            link.w[:3] *= 0.99
            network["gaps"].g[0] = 0.001 * (len(network["cells"].spikes) + network["spikes"].N)

        if with_operation:
            network.add(b.NetworkOperation(meddle, dt=0.2 * ms, when="synapses", name="meddle"))
        network.store()
        for action in actions:
            match action:
                case "drive":
                    namespace["drive"] += 0.4
                case "weights":
                    link.w, network["gaps"].g = "-w", "2 * g"
                case "store":
                    network.store()
                case "restore":
                    network.restore()
                case "script":
                    network["script"].set_spikes([1, 1, 0], network.t + [0.2, 0.9, 4] * ms)
                case "pause":
                    network["inputs"].active = not network["inputs"].active
                case "delay":
                    link.delay = rng.uniform(0, 2, len(link)) * ms
                case "connect":
                    network["gaps"].connect(i=0, j=0)
            network.run(rng.uniform(0.5, 3) * ms, namespace=namespace)
            yield everything(network)

    same_on_both(script)


@pytest.mark.parametrize("duration", [0.5, 30])
def test_spikes_under_way_through_changed_synapses_delay_the_kernel_only_briefly(
    duration, calls, caplog
):
    def script():
        cells = b.NeuronGroup(3, "x : 1", threshold="t_in_timesteps % 3 == i", reset="")
        link = b.Synapses(cells, cells, on_pre="x += t / ms")
        link.connect(j="i")
        link.delay = 2 * ms
        link.pre.when = "start"  # so it hears the events of the step before
        b.run(3 * ms)
        link.connect(i=0, j=1)
        link.delay = 1 * ms
        b.run(duration * ms)
        yield {"x": np.array(cells.x), "t": np.array(b.defaultclock.t[:])}

    same_on_both(script)
    assert calls["ticks"] >= 30 + 10 * (duration - 4)
    assert not caplog.messages


def test_repeated_runs_are_prepared_and_compiled_once(striosome, calls, caplog):
    network = plastic_network(np.random.default_rng(0))
    network.store()
    for trial in range(1, 6):
        drive = 1 + trial / 10  # noqa: F841
        network.restore()
        network["script"].set_spikes([0] * trial, np.arange(trial) * ms)
        network["link"].w = trial / 100
        network.run(2 * ms)
        network.run(1 * ms)
    assert (calls["prepare"], calls["ticks"], caplog.messages) == (1, 150, [])
    assert calls["optimised"] <= 1


def test_a_network_that_is_built_anew_with_other_data_is_not_compiled_again(striosome, calls):
    for size in (300, 400, 500):
        before = calls["optimised"]
        stimulus = b.TimedArray(np.arange(size, dtype=float), dt=0.1 * ms)  # noqa: F841
        cells = b.NeuronGroup(30, "x : 1", threshold="True", name="cells")
        link = b.Synapses(cells, cells, on_pre="x += stimulus(t)", name="link")
        link.connect(*(None, *np.random.default_rng(size).integers(30, size=(2, size))))
        b.Network(cells, link).run(0.3 * ms)
        assert cells.x[:].sum() == 3 * size
    assert calls["optimised"] == before


def test_whatever_changes_the_code_between_runs_takes_effect():
    def script():
        source = b.NeuronGroup(2, "x : 1\ny : 1", name="source")
        source.x, source.y = [1, 2], [30, 40]
        cells = b.NeuronGroup(
            2,
            "dv/dt = (heard + table(t) + gain) / ms : 1\nheard : 1 (linked)",
            "euler",
            threshold="v > 3",
            reset="v = 0",
            name="cells",
        )
        cells.heard = b.linked_var(source, "x")
        step = cells.run_regularly("v += 0.1", name="step")
        names = {"table": b.TimedArray([1.0, 2.0], dt=1 * ms), "gain": 1}
        network = b.Network(source, cells, b.StateMonitor(cells, "v", True, name="states"))
        for change in [
            lambda: None,
            lambda: names.update(gain=0.5),
            lambda: names["table"].values.fill(5),
            lambda: names.update(table=b.TimedArray([7.0], dt=1 * ms)),
            lambda: cells.namespace.update(gain=2.5),
            lambda: setattr(step, "abstract_code", "v += 0.2"),
            lambda: setattr(step, "when", "end"),
            lambda: cells.events.update(spike="v > 5"),
            lambda: setattr(b.defaultclock, "dt", 0.05 * ms),
            lambda: setattr(b.defaultclock, "dt", 0.1 * ms),
            lambda: network.add(b.SpikeMonitor(cells, name="spikes")),
        ]:
            change()
            network.run(1 * ms, namespace=names)
            yield everything(network)

    same_on_both(script)


def test_a_name_that_goes_or_changes_its_unit_is_an_error_again(striosome):
    network = b.Network(b.NeuronGroup(1, "dv/dt = 1 / tau : 1", "euler"))
    for names in ({}, {"tau": 1 * Hz}):
        network.run(1 * ms, namespace={"tau": 1 * ms})
        with pytest.raises(b.BrianObjectException):
            network.run(1 * ms, namespace=names)


@pytest.mark.parametrize("when", ["start", "after_thresholds", "end"])
def test_operations_see_and_change_the_network_in_their_slot(when):
    def script():
        tau = 1 * ms  # noqa: F841
        cells = b.NeuronGroup(
            3,
            "dv/dt = drive / tau : 1\ndrive : 1 (constant)",
            "euler",
            threshold="v > 1",
            reset="v = 0",
        )
        idle = b.NeuronGroup(1, "x : 1", dt=0.07 * ms)
        spikes, seen = b.SpikeMonitor(cells), []

        @b.network_operation(when=when, dt=0.3 * ms)
        def watch(t):
            cells.drive = "2 + i + t / ms"
            seen.append([t / ms, idle.t / ms, len(cells.spikes), spikes.num_spikes, *cells.v])
            if spikes.num_spikes > 9:
                b.stop()

        for duration in (0.5, 20, 20):
            b.run(duration * ms)
            times = [b.magic_network.t, b.defaultclock.t[:], idle.t[:]]
            yield {"seen": np.array(seen), "v": np.array(cells.v), "times": np.array(times)}

    same_on_both(script)


@pytest.mark.parametrize("when", ["start", "end"])
def test_a_state_that_is_stored_during_a_run_has_its_spikes_under_way(when):
    def script():
        network = plastic_network(np.random.default_rng(1))
        network.add(b.NetworkOperation(lambda: network.store(), dt=4 * ms, when=when, name="keep"))
        network.run(6 * ms, namespace={"drive": 2})
        network.restore()
        network.run(3 * ms, namespace={"drive": 2})
        yield everything(network)

    same_on_both(script)


def test_an_operation_that_fails_or_resizes_leaves_a_usable_network(striosome):
    network = plastic_network(np.random.default_rng(0))
    grow = b.NetworkOperation(lambda: network["link"].connect(i=0, j=0), dt=1 * ms)
    network.add(grow)
    network.store()
    with pytest.raises(NotImplementedError, match="between two runs"):
        network.run(2 * ms, namespace={"drive": 2})
    network.restore()
    grow.active = False
    network.run(2 * ms, namespace={"drive": 2})
    assert network["spikes"].num_spikes > 0
    assert not b.Network._globally_running


def test_code_at_given_times(calls):
    def script():
        cells = b.NeuronGroup(1, "dv/dt = -v / ms : 1", "euler", name="cells")
        cells.run_at("v += t / ms", times=[0, 0.4, 1.7] * ms, name="kick")
        network = b.Network(cells)
        for _ in range(3):
            network.run(1 * ms)
            yield everything(network)

    same_on_both(script)
    assert calls["ticks"] == 30


def test_noise_follows_brian2s_seed(striosome):
    cells = b.NeuronGroup(50, "dv/dt = xi / sqrt(ms) : 1", "euler")
    network = b.Network(cells)

    def after(*durations):
        cells.v = 0
        for duration in durations:
            network.run(duration * ms)
        return cells.v[:].tolist()

    b.seed(1)
    first = after(2)
    network.store()
    second = after(2)
    network.restore()
    assert len({tuple(first), tuple(second), tuple(after(2))}) == 3
    network.restore(restore_random_state=True)
    assert after(2) == second
    b.seed(1)
    assert after(0.5, 1.5) == first
    b.seed(2)
    assert after(2) != first


def test_reports_see_the_state_and_can_stop_a_run(striosome):
    cells = b.NeuronGroup(1, "dv/dt = 1 / second : 1", "euler")
    network, seen = b.Network(cells), []

    def report(elapsed, completed, start, duration):
        seen.append((completed * float(duration), cells.v[0]))
        if len(seen) == 3:
            network.stop()

    network.run(1e7 * b.second, report=report, report_period=0 * ms)
    reported, reached = np.transpose(seen)
    assert reported == pytest.approx(reached)
    assert 0 == reported[0] < reported[1] < reported[2] == reported[3] < 1e7


def test_ctrl_c_stops_a_run_as_in_brian2(striosome):
    network = b.Network(b.NeuronGroup(1, "dv/dt = 1 / second : 1", "euler", name="cells"))

    def interrupt(elapsed, completed, start, duration):
        if completed and b.Network._globally_running:
            signal.raise_signal(signal.SIGINT)

    network.run(1e7 * b.second, report=interrupt, report_period=0 * ms)
    assert 0 < network["cells"].v[0] == pytest.approx(float(network.t))


def test_what_cannot_be_compiled_runs_on_stock_brian2_after_one_line(striosome, caplog, calls):
    @b.check_units(x=1, result=1)
    def double(x):
        return 2 * x

    cells = b.NeuronGroup(1, "v : 1")
    cells.v = 1
    cells.run_regularly("v = double(v)")
    for _ in range(3):
        b.run(0.1 * ms)
    assert (cells.v[0], calls["ticks"]) == (8, 0)
    assert ["function 'double'" in message for message in caplog.messages] == [True]


def test_code_that_reads_a_monitor_is_not_compiled():
    def script():
        cells = b.NeuronGroup(2, "", threshold="True")
        spikes = b.SpikeMonitor(cells)
        reading = b.NeuronGroup(1, "n : integer (linked)\ntotal : integer")
        reading.n = b.linked_var(spikes, "N")
        reading.run_regularly("total += n")
        b.Network(cells, spikes, reading).run(0.3 * ms)
        yield {"total": np.array(reading.total)}

    same_on_both(script)


def test_an_index_out_of_range_is_brian2s_error(striosome):
    table = b.TimedArray([[1.0, 2.0]], dt=1 * ms)  # noqa: F841
    cells = b.NeuronGroup(3, "x : 1")
    cells.run_regularly("x = table(t, i)")
    with pytest.raises(b.BrianObjectException) as raised:
        b.run(1 * ms)
    assert isinstance(raised.value.__cause__, IndexError)


def test_a_network_passes_between_the_device_stock_brian2_and_ensembles(calls):
    names = {"drive": 2}
    reference, network = (plastic_network(np.random.default_rng(0)) for _ in range(2))
    reference.run(9 * ms, namespace=names)
    expected = everything(reference)
    network.run(3 * ms, namespace=names)
    with on_device():
        network.run(3 * ms, namespace=names)
        assert calls["ticks"] == 30
        Ensemble(network, simulator="brian2", namespace=names).run(1 * ms)
        assert calls["ticks"] == 30
    network.run(3 * ms, namespace=names)
    for key, values in everything(network).items():
        np.testing.assert_allclose(values, expected[key], 1e-9, 1e-12, err_msg=str(key))


def test_the_device_keeps_no_object_alive_and_no_kernel_in_a_copy(striosome):
    def simulate():
        cells = b.NeuronGroup(1, "dv/dt = 1 / ms : 1", "euler", threshold="False")
        b.run(1 * ms)
        return weakref.ref(cells)

    reference = simulate()
    assert b.get_device().bindings and not copy.copy(b.get_device()).bindings
    gc.collect()
    assert reference() is None


@pytest.mark.slow
def test_no_c_compiler_is_needed(tmp_path):
    script = """
import striosome.engine
from brian2 import *
set_device("striosome")
cells = NeuronGroup(3, "dv/dt = 1 / ms : 1", "euler", threshold="v > 1", reset="v = 0")
cells.v = "0.1 * i"
link = Synapses(cells, cells, on_pre="v += 0.01")
link.connect("i != j")
spikes = SpikeMonitor(cells)
run(3 * ms)
print(spikes.num_spikes)
"""
    environment = os.environ | {"PATH": "", "CC": "none", "CXX": "none"}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert (done.stdout.strip(), done.stderr) == (b"9", b"")
