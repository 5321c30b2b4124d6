import brian2 as b
import numpy as np
import pytest
from brian2 import ms

from striosome.engine import Ensemble, compiler


@pytest.fixture
def network():
    cells = b.NeuronGroup(
        7,
        "dv/dt = (drive + exp(-I) - v) / tau + xi / sqrt(tau) : 1\nI : 1\ndrive : 1 (constant)",
        threshold="v > 2",
        reset="v = rand()",
        method="euler",
        namespace={"tau": 5 * ms},
        name="cells",
    )
    counter = b.NeuronGroup(1, "n : integer\nlimit : integer\ndone : boolean", name="counter")
    counter.run_regularly("done = n >= limit", dt=0.3 * ms, when="end")
    counter.limit = 20
    link = b.Synapses(cells, cells, "I_post = 0.1 * v_pre : 1 (summed)")
    link.connect("i != j")
    count = b.Synapses(cells, counter, on_pre="n += 1", delay=0.4 * ms)
    count.connect()
    return b.Network(cells, counter, link, count, b.SpikeMonitor(cells, name="spikes"))


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_an_agent_depends_on_its_seed_alone(network, dtype, monkeypatch):
    monkeypatch.undo()
    results = set()
    few = [([5], 1), ([1, 5], 1), ([1, 2, 5], 2), ([1, 2, 5], 1)]
    for seeds, threads in [*few, (range(19), 1), (range(40, 3, -1), 2)]:
        ensemble = Ensemble(network, len(seeds), seed=seeds, threads=threads, dtype=dtype)
        ensemble["cells.drive"] = np.array(seeds) / 10
        ensemble.run(1 * b.second, until="counter.done")
        agent = list(seeds).index(5)
        times = ensemble.recording("spikes")[agent]["t"]
        results.add((ensemble["cells.v"][agent].tobytes(), times.tobytes(), ensemble.time[agent]))
    assert len(results) == 1
    assert len(set(ensemble.time)) > 10


def test_stopping_and_going_on_equals_one_run(network):
    straight, paused = Ensemble(network, 11), Ensemble(network, 11)
    for ensemble, limits in [(straight, [30]), (paused, [4, 17, 30])]:
        for limit in limits:
            ensemble["counter.limit"], ensemble["counter.done"] = limit, False
            ensemble.run(9 * b.second, until="counter.done")
    np.testing.assert_array_equal(straight["cells.v"], paused["cells.v"])
    np.testing.assert_array_equal(straight.time, paused.time)


@pytest.mark.parametrize("simulator", ["fused", "brian2"])
def test_each_agent_stops_on_its_own_tick(simulator):
    cells = b.NeuronGroup(1, "n : integer\nlimit : integer\ndone : boolean", name="cells")
    cells.run_regularly("n += 1\ndone = n >= limit")
    network = b.Network(cells)
    ensemble = Ensemble(network, 3, simulator=simulator)
    ensemble["cells.limit"] = [3, 99, 7]
    for _ in range(2):
        ensemble.run(1 * ms, until="cells.done")
    assert ensemble["cells.n"].ravel().tolist() == [3, 20, 7]
    assert ensemble.time == pytest.approx([3e-4, 2e-3, 7e-4])
    assert (cells.n[0], network.t) == (0, 0 * ms)


def test_what_cannot_be_compiled_runs_on_stock_brian2_and_says_why(caplog):
    @b.check_units(x=1, result=1)
    def double(x):
        return 2 * x

    cells = b.NeuronGroup(1, "v : 1", namespace={"double": double}, name="cells")
    cells.run_regularly("v = double(v)")
    ensemble = Ensemble(b.Network(cells), 2)
    ensemble["cells.v"] = [1, 3]
    ensemble.run(0.3 * ms)
    assert ensemble["cells.v"].ravel().tolist() == [8, 24]
    assert ["function 'double'" in record.message for record in caplog.records] == [True]


def test_a_new_parameter_value_reuses_the_kernel_and_a_damaged_one_is_rebuilt(
    monkeypatch, tmp_path
):
    monkeypatch.setenv("STRIOSOME_CACHE", str(tmp_path))

    def run(tau):
        compiler.load.cache_clear()
        cells = b.NeuronGroup(
            1, "dv/dt = 1 / tau : 1", method="euler", namespace={"tau": tau}, name="cells"
        )
        ensemble = Ensemble(b.Network(cells))
        ensemble.run(1 * ms)
        return ensemble["cells.v"].item()

    assert [run(1 * ms), run(4 * ms)] == pytest.approx([1, 0.25])
    (entry,) = tmp_path.iterdir()
    whole = entry.read_bytes()
    entry.write_bytes(whole[:200])
    assert run(2 * ms) == pytest.approx(0.5)
    assert entry.read_bytes() == whole


def test_wrong_names_shapes_and_units_are_explained(network):
    ensemble = Ensemble(network, 3)
    with pytest.raises(KeyError, match=r"nearest are: cells\.drive"):
        ensemble["cells.driv"]
    with pytest.raises(ValueError, match=r"shape \(3,\) or \(3, 7\)"):
        ensemble["cells.v"] = np.zeros(7)
    with pytest.raises(ValueError, match="unit"):
        ensemble["cells.v"] = 3 * ms
    with pytest.raises(ValueError, match="unit of time"):
        ensemble.run(4)
