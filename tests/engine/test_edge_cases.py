"""Corners of Brian2's behaviour in which a faster simulator could differ without a sign."""

import brian2 as b
import numpy as np
import pytest
from brian2 import ms

from striosome.engine import Ensemble


def relay(times, **options):
    source = b.SpikeGeneratorGroup(1, np.zeros(len(times), int), times * ms)
    target = b.NeuronGroup(8, "n : integer\nlast : second", name="target")
    link = b.Synapses(source, target, on_pre="n += 1\nlast = t", **options)
    link.connect()
    return source, target, link


def test_delays_of_half_a_step_round_as_brian2s_queue_does(same_as_stock):
    source, target, link = relay([1])
    link.delay = (np.arange(8) + 0.5) * 0.1 * ms
    same_as_stock(source, target, link, duration=3 * ms)


def test_a_perfect_integrator_with_round_numbers_spikes_on_the_same_ticks(same_as_stock):
    cells = b.NeuronGroup(
        200,
        "dv/dt = I * R / (7*ms) : 1\nI : 1\nR : 1",
        threshold="v >= 1",
        reset="v = 0",
        method="euler",
    )
    cells.I, cells.R = np.arange(200) / 10, 0.7
    same_as_stock(cells, b.SpikeMonitor(cells, name="spikes"), duration=40 * ms)


def test_what_feeds_a_rounding_or_a_root_is_computed_exactly(same_as_stock):
    equations = """dv/dt = (sqrt(a*a - c*c) + sign(a*p - c*p) + floor(a / c)) / ms : 1
                   du/dt = (int(t / (0.7*ms)) % 2) / ms : 1
                   a : 1
                   c : 1 (constant)
                   p : 1"""
    cells = b.NeuronGroup(60, equations, method="euler", name="cells")
    cells.a = cells.c = np.append(np.linspace(0.1, 9, 59), 49)
    cells.p = 0.3
    assert same_as_stock(cells)["cells.v"] == pytest.approx(20)


def test_events_do_not_outlast_a_run(same_as_stock):
    cells = b.NeuronGroup(1, "n : integer", threshold="True")
    link = b.Synapses(cells, cells, on_pre="n += 1")
    link.connect()
    link.pre.when = "start"
    same_as_stock(cells, link, duration=3 * ms, pauses=3)


def test_shared_code_runs_even_without_synapses(same_as_stock):
    cells = b.NeuronGroup(1, "")
    link = b.Synapses(cells, cells, "s : 1 (shared)", on_pre="", name="link")
    link.connect(False)
    link.run_regularly("s += 1")
    assert same_as_stock(cells, link, duration=1 * ms)["link.s"][0] == 10


@pytest.mark.parametrize("simulator", ["fused", "brian2"])
def test_a_generator_follows_the_time_that_is_set(simulator):
    ensemble = Ensemble(b.Network(relay([1, 3, 6, 8])), 2, simulator=simulator)
    ensemble.time = [0, 0.005]
    ensemble.run(4.5 * ms)
    assert ensemble["target.last"][:, 0] == pytest.approx([0.003, 0.008])


def test_a_fallback_keeps_its_input_after_another_network_has_run():
    b.Network(b.NeuronGroup(1, "dv/dt = -v / ms : 1", method="euler")).run(10 * ms)
    source, target, link = relay([1, 3])
    ensemble = Ensemble(
        b.Network(source, target, link, b.SpikeMonitor(source, record=False, name="counter"))
    )
    ensemble.run(5 * ms)
    assert (ensemble.simulator, ensemble["target.n"][0, 0]) == ("brian2", 2)
    assert ensemble.recording("counter")[0]["count"].tolist() == [2]


def test_spikes_under_way_in_a_network_that_has_run_still_arrive():
    network = b.Network(relay([1], delay=2 * ms))
    network.run(2 * ms)
    ensemble = Ensemble(network)
    ensemble.run(2 * ms)
    assert ensemble["target.n"].all()


@pytest.mark.parametrize("size", [2, 3, 16, 17])
def test_the_compiler_prints_nothing(size, capfd, monkeypatch, tmp_path):
    monkeypatch.setenv("STRIOSOME_CACHE", str(tmp_path))
    cells = b.NeuronGroup(size, "dv/dt = (tanh(exp(-v)) - v) / (3*ms) : 1", method="rk4")
    Ensemble(b.Network(cells)).run(1 * ms)
    assert capfd.readouterr().err == ""
