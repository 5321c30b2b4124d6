"""Stock Brian2 steps in where it must, and an Ensemble leaves Brian2 as it found it."""

import gc
import itertools
import signal

import brian2 as b
import pytest
from brian2 import ms
from brian2.codegen import codeobject
from brian2.utils.logger import catch_logs

from striosome.engine import Ensemble, building, compiler, targets

calls = []


def ramp():
    return b.NeuronGroup(1, "dv/dt = 1 / ms : 1\nx : 1", method="euler", name="cells")


@pytest.mark.parametrize("simulator", ["fused", "brian2"])
def test_objects_stay_free_for_other_networks(simulator):
    cells = ramp()
    first = Ensemble(b.Network(cells), simulator=simulator)
    first.run(1 * ms)
    b.Network(cells, b.StateMonitor(cells, "v", True)).run(3 * ms)
    first.run(1 * ms)
    assert [first["cells.v"].item(), cells.v[0]] == pytest.approx([2, 3])
    assert b.defaultclock.t == 3 * ms


def test_brian2_calls_only_those_objects_unused_that_are():
    gc.collect()
    with catch_logs() as logs:
        Ensemble(b.Network(ramp()))
        b.NeuronGroup(1, "v : 1", name="unused")
        gc.collect()
    assert ["'unused'" in message for _, _, message in logs] == [True]


def test_a_faulty_network_stays_faulty():
    network = b.Network(b.NeuronGroup(1, "dv/dt = (rand() - rand()) / ms : 1"))
    for _ in range(2):
        with pytest.raises(b.BrianObjectException):
            Ensemble(network)


def test_the_magic_network_is_what_run_would_collect():
    b.start_scope()
    cells = ramp()
    for start in (0, 1):
        ensemble = Ensemble(b.magic_network)
        ensemble.run(2 * ms)
        assert [ensemble["cells.v"].item(), ensemble.time[0] * 1000] == pytest.approx(
            [start + 2] * 2
        )
        b.run(1 * ms)
    assert cells.v[0] == pytest.approx(2)


@pytest.mark.parametrize("globally", [True, False])
def test_a_stop_ends_one_agents_run_and_not_the_next(globally):
    cells = ramp()
    network = b.Network(cells)

    def halt():
        if cells.v[0] > 0.45:
            b.stop() if globally else network.stop()

    network.add(operation := b.NetworkOperation(halt))
    ensemble = Ensemble(network, 3)
    ensemble["cells.v"] = [0, -9, 0.3]
    ensemble.run(1 * ms)
    assert ensemble.time == pytest.approx([6e-4, 1e-3, 3e-4])

    network.run(1 * ms)
    network.remove(operation)
    for simulator in ("fused", "brian2"):
        ensemble = Ensemble(network, simulator=simulator)
        ensemble.run(1 * ms)
        assert ensemble.simulator == simulator
        assert [ensemble["cells.v"].item(), ensemble.time[0]] == pytest.approx([1.6, 0.0016])


def test_ctrl_c_ends_the_whole_run():
    interrupt = b.NetworkOperation(lambda: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        Ensemble(b.Network(ramp(), interrupt), 2).run(1 * ms)
    assert b.prefs.core.stop_on_keyboard_interrupt
    assert not b.Network._globally_running


def count_globally():
    calls.append(None)
    return len(calls)


class Tally:
    def __init__(self, cells):
        self.cells, self.total = cells, 0

    def count(self):
        self.total += 1
        self.cells.x = self.total


class Counting(b.BrianObject):
    def __init__(self, cells):
        super().__init__()
        self.cells, self.total = cells, 0

    def run(self):
        self.total += 1
        self.cells.x = self.total


@pytest.mark.parametrize("place", ["global", "closure", "method", "object", "function"])
def test_each_agent_has_its_own_python_state(place):
    calls.clear()
    cells, total = ramp(), 0
    view = cells.x_[:]

    def in_global():
        cells.x = count_globally()

    def in_closure():
        nonlocal total
        total += 1
        view[:] = total

    @b.check_units(result=1)
    def counted():
        return count_globally()

    extras = {
        "global": lambda: b.NetworkOperation(in_global),
        "closure": lambda: b.NetworkOperation(in_closure),
        "method": lambda: b.NetworkOperation(Tally(cells).count),
        "object": lambda: Counting(cells),
        "function": lambda: cells.run_regularly("x = counted()"),
    }
    ensemble = Ensemble(b.Network(cells, extras[place]()), 3, namespace={"counted": counted})
    for expected in (5, 10):
        ensemble.run(0.5 * ms)
        assert ensemble["cells.x"].ravel().tolist() == [expected] * 3


def test_every_agent_sees_what_the_caller_changes_between_runs():
    cells, seen, gain = ramp(), [], 1

    def drive():
        seen.append(float(cells.v[0]))
        cells.x = gain * seen[0]

    ensemble = Ensemble(b.Network(cells, b.NetworkOperation(drive)), 3)
    ensemble["cells.v"] = [1, 2, 3]
    ensemble.run(0.2 * ms)
    gain = 10
    ensemble.run(0.2 * ms)
    assert ensemble["cells.x"].ravel().tolist() == [10, 20, 30]
    assert seen == pytest.approx([1, 1.1, 1.2, 1.3])  # the first agent's


def test_python_state_that_cannot_be_copied_is_refused():
    numbers = (n for n in itertools.count())
    network = b.Network(ramp(), b.NetworkOperation(lambda: next(numbers)))
    with pytest.raises(ValueError, match="'numbers', which cannot be copied"):
        Ensemble(network, 2).run(1 * ms)
    Ensemble(network).run(1 * ms)
    assert next(numbers) == 10


def test_gsl_goes_to_stock_brian2_with_its_compiler(monkeypatch):
    monkeypatch.setattr(targets, "auto_target", lambda: b.CythonCodeObject)
    network = b.Network(b.NeuronGroup(1, "dv/dt = -v / ms : 1", method="gsl"))
    for chosen in ("cython", "auto"):
        with targets.TARGET.set_to(chosen):
            assert Ensemble(network).simulator == "brian2"
            assert targets.stock_target(network, {}) == "cython"
    with targets.TARGET.set_to("auto"):
        assert targets.stock_target(b.Network(ramp()), {}) == "numpy"


def test_a_replaced_default_function_is_not_taken_for_the_default(monkeypatch):
    half = b.Function(
        lambda _: 0.5, arg_units=[], return_unit=1, auto_vectorise=True, stateless=False
    )
    monkeypatch.setitem(b.DEFAULT_FUNCTIONS, "rand", half)
    cells = ramp()
    cells.run_regularly("x = rand()")
    ensemble = Ensemble(b.Network(cells))
    ensemble.run(0.1 * ms)
    assert ensemble["cells.x"].item() == 0.5


@pytest.mark.parametrize("earlier", [0, 1.5])
def test_a_failure_to_compile_falls_back_and_loses_nothing(earlier, monkeypatch, caplog):
    def fail(*arguments, **options):
        raise RuntimeError("no registers left\nand many more lines")

    script = b.SpikeGeneratorGroup(1, [0, 0], [1, 2] * ms)
    cells = ramp()
    link = b.Synapses(script, cells, on_pre="x += v", delay=1 * ms)
    link.connect()
    flag = b.NeuronGroup(1, "never : 1", name="flag")
    network = b.Network(script, cells, link, flag, b.SpikeMonitor(script, name="spikes"))
    ensemble = Ensemble(network, 2)
    ensemble["cells.v"] = [0, 10]
    if earlier:
        ensemble.run(earlier * ms)
    monkeypatch.setattr(compiler, "load", fail)
    ensemble.run((4 - earlier) * ms, until="flag.never")
    assert ensemble.simulator == "brian2"
    assert ensemble["cells.x"].ravel() == pytest.approx([5.2, 25.2])
    assert ensemble.recording("spikes")[1]["t"] == pytest.approx([0.001, 0.002])
    (line,) = caplog.messages
    assert line.endswith("(RuntimeError: no registers left).")


def test_overlapping_builds_leave_brian2_as_it_was():
    with targets.TARGET.set_to("auto"):
        analysis = codeobject.analyse_identifiers
        first, second = building(), building()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert b.prefs.codegen.target == "numpy"
        second.__exit__(None, None, None)
        assert (b.prefs.codegen.target, codeobject.analyse_identifiers) == ("auto", analysis)
