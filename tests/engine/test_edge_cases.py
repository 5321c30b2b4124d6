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
    counter = b.SpikeMonitor(source, record=False, name="counter")
    ensemble = Ensemble(b.Network(source, target, link, counter), simulator="brian2")
    ensemble.run(5 * ms)
    assert ensemble["target.n"][0, 0] == 2
    assert ensemble.recording("counter")[0]["count"].tolist() == [2]


def tangle(seed):
    """Return cells and a generator, with delays, whose effects depend on the order of spikes."""
    rng = np.random.default_rng(seed)
    times = np.concatenate([2 * n + rng.uniform(0, 0.3, 6) for n in range(4)]) * ms
    script = b.SpikeGeneratorGroup(6, np.tile(np.arange(6), 4), times, period=8 * ms)
    cells = b.NeuronGroup(
        5, "dv/dt = (1.5 + i - v) / ms : 1\nx : 1", "euler", threshold="v > 1", reset="v = 0"
    )
    objects = [script, cells, b.SpikeMonitor(script, name="spikes")]
    for source in (script, cells):
        link = b.Synapses(source, cells, on_pre="x_post = 0.9 * x_post + i")
        link.connect()
        link.delay = rng.uniform(0, 3, len(link)) * ms if source is cells else 1.5 * ms
        objects.append(link)
    return objects


@pytest.mark.parametrize("seed", range(2))
def test_a_network_that_has_run_goes_on_with_its_spikes_under_way(same_as_stock, seed):
    same_as_stock(*tangle(seed), before=2.5 * ms, duration=12 * ms, pauses=3)


def test_spikes_under_way_through_a_delay_that_has_changed_still_arrive():
    source, target, link = relay([1], delay=2 * ms)
    network = b.Network(source, target, link)
    network.run(2 * ms)
    link.delay = 0.5 * ms
    ensemble = Ensemble(network)
    ensemble.run(2 * ms)
    assert ensemble["target.last"] == pytest.approx(0.003)


@pytest.mark.parametrize("simulator", ["fused", "brian2"])
def test_spikes_under_way_follow_the_time_that_is_set(simulator):
    ensemble = Ensemble(b.Network(relay([1, 4], delay=2 * ms)), 2, simulator=simulator)
    ensemble.run(2 * ms)
    ensemble.time = [0.002, 0.0107]
    ensemble.run(3 * ms)
    assert ensemble["target.last"][:, 0] == pytest.approx([0.003, 0.0117])
    assert ensemble["target.n"][:, 0].tolist() == [1, 1]


@pytest.mark.parametrize(("cells", "simulator"), [([1, 0, 2], "fused"), ([1, 1, 2], "brian2")])
def test_a_generator_that_was_inactive_emits_what_it_missed(cells, simulator):
    script = b.SpikeGeneratorGroup(3, cells, [0.2, 0.5, 1.5] * ms)
    spikes = b.SpikeMonitor(script, name="spikes")
    network = b.Network(script, spikes)
    network.run(0.1 * ms)
    script.active = False
    network.run(0.9 * ms)
    script.active = True
    ensemble = Ensemble(network, 2)
    ensemble.run(1 * ms)
    assert ensemble.simulator == simulator
    assert ensemble.recording("spikes")[1]["i"].tolist() == cells
    assert ensemble.recording("spikes")[1]["t"] == pytest.approx([0.001, 0.001, 0.0015])


def test_synapses_that_were_restored_and_never_connected(tmp_path):
    def build():
        cells = b.NeuronGroup(3, "n : integer", threshold="True", name="cells")
        return b.Network(cells, b.Synapses(cells, cells, on_pre="n += 1", name="link"))

    stored, network = build(), build()
    stored["link"].connect()
    stored.store(filename=tmp_path / "state")
    network.restore(filename=tmp_path / "state")
    ensemble = Ensemble(network)
    ensemble.run(0.2 * ms)
    assert (ensemble.simulator, ensemble["cells.n"].tolist()) == ("fused", [[6, 6, 6]])


@pytest.mark.parametrize("dt", [1, 0.25])
def test_code_reads_a_clock_on_which_nothing_runs(same_as_stock, dt):
    cells = b.NeuronGroup(1, "x : second")
    cells.run_regularly("x += t", dt=dt * ms)
    same_as_stock(cells, duration=3 * ms, pauses=2)


def test_integers_stay_integers():
    cells = b.NeuronGroup(2, "k : integer\nc = clip(k, -0.5, 1.5) : integer\ny : 1", name="cells")
    cells.k = [-1, 2]
    cells.run_regularly("y = 3 * clip(k, -0.5, 1.5)")  # as on Brian2's compiled targets
    ensemble = Ensemble(b.Network(cells, b.StateMonitor(cells, "c", True, name="states")))
    ensemble.run(0.1 * ms)
    recorded = ensemble.recording("states")[0]["c"]
    assert (recorded.dtype, recorded.tolist()) == (np.int32, [[0, 1]])
    assert ensemble["cells.y"].tolist() == [[0, 3]]


def test_monitors_keep_their_declared_types(same_as_stock):
    cells = b.NeuronGroup(2, "k : integer\nx = 2 * k : 1\ny : 1", threshold="True")
    options = {"dtype": {"y": np.float32, "k": np.int64}}
    states = b.StateMonitor(cells, ["k", "x", "y"], True, **options)
    same_as_stock(cells, states, b.PopulationRateMonitor(cells, dtype=np.float32), duration=1 * ms)


@pytest.mark.parametrize("variables", [None, "v", ["i", "t"]])
def test_a_monitor_that_counts_still_records_its_variables(same_as_stock, variables):
    cells = b.NeuronGroup(4, "dv/dt = i / ms : 1", "euler", threshold="v > 1", reset="v = 0")
    counter = b.SpikeMonitor(cells[1:], variables, record=False, name="counter")
    ensemble = same_as_stock(cells, counter, before=2 * ms, duration=4 * ms, pauses=2)
    assert ensemble.recording("counter")[0]["count"].all()
    ensemble.forget_recordings()
    assert not ensemble.recording("counter")[0]["count"].any()


@pytest.mark.parametrize(
    ("time", "asked", "used"),
    [(0.5, "fused", "fused"), (0.5, "brian2", "brian2"), (0.55, "fused", "brian2")],
)
def test_code_that_runs_at_given_times_can_stop_an_agent(time, asked, used):
    cells = b.NeuronGroup(1, "dv/dt = 1 / ms : 1\ndone : 1", method="euler", name="cells")
    cells.run_at("done += 1", times=[0.2, time, 5] * ms)
    ensemble = Ensemble(b.Network(cells), 2, simulator=asked)
    ensemble.time = [0, 0.0003]
    ensemble.run(1 * ms, until="cells.done")
    assert ensemble.simulator == used
    assert ensemble.time == pytest.approx([0.0003, 0.0006])


def test_a_chain_far_deeper_than_pythons_stack(same_as_stock):
    cells = b.NeuronGroup(40, "v : 1")
    cells.run_regularly("v = tanh(v + 0.1 * i)\n" * 40)
    same_as_stock(cells, duration=0.2 * ms)


@pytest.mark.parametrize("agents", [1, 8])
@pytest.mark.parametrize("bad", [3, -4, 1e12, np.nan])
@pytest.mark.parametrize("code", ["y = table(t, int(x))", "k = int(x)\ny = linked"])
def test_an_index_out_of_range_is_an_error(code, bad, agents):
    source = b.NeuronGroup(3, "z : 1")
    source.z = [10, 20, 30]
    cells = b.NeuronGroup(2, "x : 1\ny : 1\nk : integer\nlinked : 1 (linked)", name="cells")
    cells.linked = b.linked_var(source, "z", index="k")
    cells.run_regularly(code, name="reading")
    table = b.TimedArray([[10, 20, 30]], dt=1 * ms)
    ensemble = Ensemble(b.Network(source, cells), agents, namespace={"table": table})
    ensemble["cells.x"] = [[1, -1]]  # from the end, as on Brian2's NumPy target
    ensemble.run(0.2 * ms)
    assert ensemble["cells.y"][-1].tolist() == [20, 30]
    ensemble["cells.x"] = [0] * (agents - 1) + [bad]
    with pytest.raises(IndexError, match="'reading' indexes beyond"):
        ensemble.run(0.2 * ms)


def test_an_index_counts_only_where_its_code_runs():
    cells = b.NeuronGroup(3, "y : 1", threshold="i < 2", reset="y = table(t, i)", name="cells")
    ensemble = Ensemble(b.Network(cells), 2, namespace={"table": b.TimedArray([[4, 5]], 1 * ms)})
    ensemble.run(0.2 * ms)
    assert ensemble["cells.y"][1].tolist() == [4, 5, 0]


@pytest.mark.parametrize("size", [2, 3, 16, 17])
def test_the_compiler_prints_nothing(size, capfd, monkeypatch, tmp_path):
    monkeypatch.setenv("STRIOSOME_CACHE", str(tmp_path))
    cells = b.NeuronGroup(size, "dv/dt = (tanh(exp(-v)) - v) / (3*ms) : 1", method="rk4")
    Ensemble(b.Network(cells)).run(1 * ms)
    assert capfd.readouterr().err == ""
