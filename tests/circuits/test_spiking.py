"""The spiking forms against the references. `benchmarks/spiking_thresholds.py` runs them longer."""

from dataclasses import replace

import brian2 as b
import numpy as np
import pytest
from striosome.circuits.calibration import calibration

import striosome
from striosome import InputError, Outcome, Task
from striosome.agents.backends import Backend
from striosome.circuits import Assembly, SpiralAgents
from striosome.experiments import known_clusters as known
from striosome.experiments.spiking_planning import mean_marginals, mean_values
from striosome.model_files import Models
from striosome.tabular import fixed_point, successor
from striosome.tasks import Intervention, conditions_of, tabulate

MODELS = Models.load().as_spiking()
POOL = MODELS["spiking.pool_size"]
SPIKING = Backend(MODELS)


# Each is added to the end of spiking.py.
IZHIKEVICH = """
CELL = '''
dv/dt = (0.04*v**2 + 5*v + 140 - u + bias + I) / ms + xi / sqrt(ms) : 1
du/dt = a * (b*v - u) / ms : 1
bias : 1 (constant)
I : 1 (linked)
'''
THRESHOLD = "v >= 30"
RESET = "v = c; u += d"
INITIAL = {"v": "c + 10 * rand()", "u": "b * v + d * rand()", "bias": "10 * position"}
PARAMETERS |= {"a": 0.02, "b": 0.2, "c": -65, "d": 8}
OVERRIDES["population.dt"] = 1 * ms
"""
# Its `tau` must not become that of the rates.
REFRACTORY = """
CELL = '''
dv/dt = (rest - v + push) / tau : volt (unless refractory)
rest : volt (constant)
push : volt (linked)
'''
REFRACTORY = 2 * ms
METHOD = "exact"
PARAMETERS["tau"] = 80 * ms
OVERRIDES["population.dt"] = 1 * ms
"""


def with_cells(lines):
    models = Models.load()
    sources = models.sources | {"spiking": models.sources["spiking"] + lines}
    return replace(models, sources=sources).as_spiking()


def driven(models, drives):
    circuit = Assembly(replace(models, sources=models.sources | {"pallidum": 'GPE = "drive : Hz"'}))
    circuit.population("units", np.zeros(len(drives)), "pallidum.GPE", drive=drives)
    return circuit


@pytest.mark.parametrize("lines", ["", IZHIKEVICH, REFRACTORY], ids=["lif", "izh", "refractory"])
def test_a_pool_fires_at_its_drive(lines):
    drives = np.array([0, 3.5, 25, 60.25, 300])
    circuit = driven(with_cells(lines), drives)
    assert circuit.parts["units"].namespace["tau"] == circuit.tau
    circuit.record_spikes("units_cells")
    ensemble = circuit.ensemble([0], "fused", 1)
    ensemble.run(20 * b.second)
    rates = (
        np.bincount(ensemble.recording("units_cells_spikes")[0]["i"] // POOL, minlength=5)
        / POOL
        / 20
    )
    # A spike a cell may be outstanding, which is 0.05 Hz. A silent pool has 0.02 Hz.
    np.testing.assert_allclose(rates[:-1], drives[:-1], atol=0.1, rtol=1e-3)
    # A reset that drops the overshoot leaves whole steps between spikes: 250 or 333 Hz.
    assert rates[-1] == pytest.approx(300, abs=42 if lines == IZHIKEVICH else 0.4)


def spike_times(models, drive, seconds=20):
    """Return the spikes of each cell of one pool, in seconds."""
    circuit = driven(models, [drive])
    circuit.record_spikes("units_cells")
    ensemble = circuit.ensemble([0], "fused", 1)
    ensemble.run(seconds * b.second)
    spikes = ensemble.recording("units_cells_spikes")[0]
    return [np.asarray(spikes["t"])[spikes["i"] == cell] for cell in range(POOL)]


def test_cells_fire_irregularly_while_their_pool_keeps_count():
    def variation_and_fano(models):
        cells = spike_times(models, 25)
        variation = np.mean([np.diff(times).std() / np.diff(times).mean() for times in cells])
        counts = np.histogram(np.concatenate(cells), np.arange(0, 20.1, 0.2))[0]
        return variation, counts.var() / counts.mean()

    # Both are 1 for Poisson cells. With 4,000 intervals, the first has a standard error of 0.02.
    variation, fano = variation_and_fano(MODELS)
    assert 0.7 < variation < 1.1
    assert fano < 0.1
    assert variation_and_fano(MODELS.changed({"spiking.tau_balance": "1000*second"}))[1] > 0.4


def test_no_cell_fires_within_its_refractory_period():
    def shortest_interval(models):
        return min(np.diff(times).min() for times in spike_times(models, 450, seconds=1))

    assert shortest_interval(MODELS) == pytest.approx(0.002)
    assert shortest_interval(with_cells("REFRACTORY = False")) == pytest.approx(0.001)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("v >= 30", "t < 0*ms", "must rise with their input"),
        ("OVERRIDES[", "REFRACTORY = '20*ms'\nOVERRIDES[", "and the circuits ask for 150 Hz"),
        ("I : 1 (linked)", "I : 1", "exactly one linked variable"),
        ('{"v":', '{"w":', "no variable 'w'"),
        ("10 * rand()", "10 * mV", "in INITIAL, for 'v'"),
        ("bias + I) / ms + xi / sqrt(ms)", "I) / ms", "rate jumps from 0"),
        ("OVERRIDES[", "METHOD = 'exact'\nOVERRIDES[", "in CELL"),
    ],
)
def test_cells_that_cannot_carry_a_rate_are_refused(old, new, message):
    with pytest.raises(InputError, match=rf"spiking\.py.*{message}"):
        driven(with_cells(IZHIKEVICH.replace(old, new)), [0])


def test_only_cells_that_amplify_noise_have_their_drive_smoothed():
    assert calibration(MODELS).smoothing == 0
    # Adaptation decays in 1 / a = 50 ms, and a filter of about that length undoes it.
    assert calibration(with_cells(IZHIKEVICH)).smoothing == pytest.approx(0.05, rel=0.3)


TASK = Task(
    world="corridor:5",
    start=2,
    option_steps=[1, 2],
    gamma=0.8,
    learning_rate=0.3,
    temperature=100,  # so that both options are tried often enough to converge
    episodes=50,
    outcome=[
        Outcome(name="food", state=0, reward=15),
        Outcome(name="drug", state=4, reward=10, drug=True),
    ],
)


@pytest.mark.slow
def test_loops_of_izhikevich_cells_learn_the_closed_form_if_their_drive_is_smoothed():
    tables, usual = tabulate(TASK), conditions_of(TASK)
    start, errors = tables.unit[:, tables.start], []
    for amplification in (1.5, 1000):
        models = with_cells(IZHIKEVICH).changed({"spiking.amplification": amplification})
        agents = SpiralAgents(tables, [0], models)
        agents.train([replace(usual, episodes=60)])
        errors.append(np.abs(agents.values[0, start] - fixed_point(tables, usual)[start]).max())
    assert errors[0] < 1.05  # one value has an SD of 0.35
    assert errors[1] > 5


def test_spiking_loops_learn_the_closed_form_unless_the_spiral_is_cut():
    tables, usual = tabulate(TASK), conditions_of(TASK)
    cut = replace(usual, interventions=(Intervention(target="relay", levels=0, scale=0),))
    conditions = [usual] * 3 + [replace(usual, drug_bias=0)] * 3 + [cut] * 2
    agents, seen = SpiralAgents(tables, range(8), MODELS, conditions), []
    assert not any(experience.fault for experience in agents.train(conditions))
    for _ in range(4):
        agents.train([replace(c, episodes=8) for c in conditions])
        seen.append(agents.values[:, tables.unit[:, tables.start]])
    means = np.mean(seen, axis=0)
    # One value has an SD of 0.4; a dozen samples of it, of 0.12.
    for first in (0, 3):
        closed = fixed_point(tables, conditions[first])[tables.unit[:, tables.start]]
        np.testing.assert_allclose(means[first : first + 3].mean(axis=0), closed, atol=0.5)
    assert means[6:, 0, 0].max() < 1.5


@pytest.mark.slow
def test_spiking_clustering_and_planning_from_the_public_function():
    found = striosome.plan("schapiro", clusters=3, pairs=[(2, 7), (12, 1)], model="spiking")
    assert known.schapiro().agreement(found.hierarchy.labels[1]) == 1
    assert found.trips.query("planner == 'hierarchical'").reached.tolist() == [1, 1]


def test_spiking_ofc_and_acc_carry_the_exact_values():
    world, spiking = striosome.load_world("field:5x5"), {"model": "spiking"}
    weights = successor.exact_weights(world, np.arange(25), 0.95)
    solved = successor.values(weights, np.arange(25) == 0)
    # Averaged over 20 τ, a rate's noise is below 0.01, against a spread of 0.2 among the values.
    assert np.corrcoef(solved, mean_values(world, weights, 0, 0, spiking)[0])[0, 1] > 0.98
    # Noise in the values, of about 0.04, blurs the marginals as a lower β would.
    exact, marginals = mean_marginals(0, 10, spiking)
    np.testing.assert_allclose(marginals, exact, atol=0.1)
    assert np.abs(mean_marginals(0, 1, spiking)[1] - exact).max() > 0.2


@pytest.mark.slow
def test_spikes_can_be_recorded_and_a_saved_agent_goes_on_exactly():
    options = {"seeds": 1, "model": "spiking", "set": {"spiking.pool_size": 8}}
    first = striosome.learn("food-delay", episodes=1, record="dopamine_cells.spikes", **options)
    time, cell = first.recordings["dopamine_cells.spikes"][0].values.T
    assert set(cell) == set(range(24))
    assert len(cell) / 24 / time.max() == pytest.approx(25, abs=2)
    resumed, straight = (
        striosome.learn("food-delay", episodes=1, resume=first),
        striosome.learn("food-delay", episodes=2, **options),
    )
    assert resumed.values.value.tolist() == straight.values.value.tolist()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: striosome.learn("food-drug", model="spiking", temperature=1), "this temperature"),
        (
            lambda: striosome.learn("food-drug", model="spiking", drug_bias=50, temperature=99),
            "cannot resolve",
        ),
        (
            lambda: striosome.learn("food-drug", model="spiking", set={"spiking.pool_size": 2}),
            "from 4 to",
        ),
        (
            lambda: striosome.learn("food-drug", set={"spiking.pool_size": 64}),
            "need --model spiking",
        ),
        (lambda: striosome.plan("schapiro", model="spiking", beta=1000), "β up to 10"),
        (lambda: striosome.plan("schapiro", model="spiking", noise=0.3), "noise up to"),
    ],
)
def test_settings_beyond_a_population_code_are_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_spiking_loops_learn_at_the_rate_that_is_asked_for():
    food = striosome.Outcome(name="food", state=1, reward=15)
    task = striosome.Task(world="corridor:2", start=0, option_steps=[1], outcome=food)
    result = striosome.learn(task, model="spiking", learning_rate=0.02, episodes=5, seeds=8)
    # The mean's standard error is 0.5%, and dopamine hears the new weights, which costs α / 2.
    # Synapses that read a rate after its decay in each tick fall 10% short.
    learned = result.values.query("state == '1'").value.mean()
    assert learned == pytest.approx(15 * (1 - 0.98**5), rel=0.03)


@pytest.mark.slow
def test_spiking_loops_choose_at_the_coldest_temperature_whatever_they_chose_last():
    more, less = Outcome(name="more", state=0, reward=20), Outcome(name="less", state=2, reward=17)
    task = Task(world="corridor:3", start=1, option_steps=[1], gamma=1, outcome=[more, less])
    tables, usual = tabulate(task), conditions_of(task)
    agents = SpiralAgents(tables, range(8), MODELS)
    agents.train([replace(usual, episodes=25, learning_rate=0.4, temperature=100)] * 8)
    values = agents.values[:, tables.unit[0, tables.start]]
    coldest = 20 * MODELS["spiking.coldest"]
    frozen = replace(usual, episodes=75, learning_rate=0, temperature=coldest)
    chosen = np.array([experience.outcomes for experience in agents.train([frozen] * 8)])
    # The standard errors of 600 choices are 0.017, and 0.04 for their correlation.
    softmax = 1 / (1 + np.exp((values[:, 0] - values[:, 1]) / coldest))
    assert chosen.mean() == pytest.approx(softmax.mean(), abs=0.06)
    assert np.corrcoef(chosen[:, 1:].ravel(), chosen[:, :-1].ravel())[0, 1] < 0.15


def test_a_kept_calibration_is_the_measured_one_and_serves_no_other_cell(monkeypatch):
    measured = calibration(MODELS)
    monkeypatch.setattr("striosome.circuits.calibration._calibrations", {})
    monkeypatch.setattr("striosome.circuits.calibration._Bench", None)
    np.testing.assert_array_equal(calibration(MODELS).needs.values, measured.needs.values)
    with pytest.raises(TypeError, match="not callable"):
        calibration(MODELS.changed({"spiking.sigma": 2 * MODELS["spiking.sigma"]}))
