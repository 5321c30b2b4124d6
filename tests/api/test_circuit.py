"""One agent as an ordinary Brian2 Network."""

import logging

import brian2
import numpy as np
import pytest

import striosome
import striosome.engine
from striosome import InputError, Outcome, Phase, Task

TASK = Task(
    world="corridor:3",
    start=1,
    option_steps=[1],
    gamma=0.8,
    learning_rate=0.3,
    outcome=[Outcome(name="left", state=0, reward=10), Outcome(name="right", state=2, reward=5)],
)


@pytest.fixture
def on_the_device():
    brian2.set_device("striosome")
    yield
    brian2.set_device("runtime")


@pytest.fixture
def without_a_compiler(monkeypatch):
    monkeypatch.setitem(brian2.prefs, "codegen.target", "numpy")


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{}, {"gains": "ofc", "control": "planner"}])
def test_the_network_learns_on_stock_brian2(settings, without_a_compiler, caplog):
    agent = striosome.circuit(TASK, **settings)
    assert type(agent.network) is brian2.Network
    assert (agent.values().value == 0).all()
    with caplog.at_level(logging.WARNING):
        agent.network.run(2.2 * brian2.second, namespace={})
    assert not caplog.records
    values = agent.values()
    at_outcomes = values.query("state != '1' and updates > 0")
    reward = at_outcomes.option.map({"left": 10, "right": 5})
    # Q ← Q + α (r − Q). A rate of 0.3 adds up to 10% · α² of the reward (docs/spiral.md).
    assert len(at_outcomes) > 0
    expected = reward * (1 - 0.7**at_outcomes.updates)
    np.testing.assert_allclose(at_outcomes.value, expected, atol=0.15)
    assert values.query("state == '1'").value.max() > 0.3


def test_on_the_device_a_users_group_and_monitor_hear_it_learn(on_the_device, caplog):
    agent = striosome.circuit("food-drug", gamma=0.8, drug_bias=0)
    dopamine = agent.network["dopamine"]
    sensor = brian2.NeuronGroup(3, "total : 1\nheard : Hz", clock=dopamine.clock)
    sensor.run_regularly("total += (heard - 25*Hz) * dt")
    feed = brian2.Synapses(
        dopamine, sensor, "heard_post = r_pre : Hz (summed)", clock=dopamine.clock
    )
    feed.connect(j="i")
    monitor = brian2.StateMonitor(dopamine, "r", True, dt=20 * brian2.ms)
    agent.network.add(sensor, feed, monitor)
    agent.network.run(1500 * brian2.second, namespace={})
    assert "stock Brian2" not in caplog.text

    assert len(monitor.t) == 75_000
    assert monitor.r[2, :1000].max() > 35 * brian2.Hz  # the first rewards come as a surprise
    assert (sensor.total[:] > 0).all()
    ours = agent.values()
    theirs = striosome.learn("food-drug", gamma=0.8, drug_bias=0, model="tabular", seeds=1).values
    assert ours.drop(columns=["value", "updates"]).equals(theirs.drop(columns=["value", "updates"]))
    converged = (ours.updates > 150) & (theirs.updates > 150)
    assert converged.sum() > 10
    # As for converged values in test_spiral_circuit.py.
    np.testing.assert_allclose(ours.value[converged], theirs.value[converged], atol=0.02)


@pytest.mark.slow
def test_phases_follow_one_another_between_episodes(on_the_device):
    phases = [
        Phase(name="training", episodes=25),
        Phase(name="more", episodes=25, rewards={"left": 40}, unavailable=["right"]),
    ]
    agent = striosome.circuit(TASK.changed(phase=phases, temperature=100), seed=3)
    agent.run()
    agent.network.run(0.1 * brian2.second)
    assert (agent.phase, agent.episodes) == ("training", 25)
    agent.next_phase()
    assert (agent.phase, agent.episodes) == ("more", 26)
    before = agent.values().set_index(["state", "option"])
    agent.run()
    after = agent.values().set_index(["state", "option"])
    assert agent.episodes == 51
    assert after.value["0", "left"] == pytest.approx(40, abs=0.05)
    assert after.value["2", "right"] == pytest.approx(before.value["2", "right"], abs=0.02)
    with pytest.raises(InputError, match="last phase"):
        agent.next_phase()


@pytest.mark.slow
def test_a_seed_repeats_a_run_and_a_lesion_reaches_the_network(on_the_device):
    def learned(**options):
        agent = striosome.circuit(TASK, **options)
        agent.run(8)
        return agent.values().value.tolist()

    assert learned(seed=1) == learned(seed=1) != learned(seed=2)
    assert set(learned(lesion="dopamine")) == {0}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "tabular"}, "one of rate, spiking"),
        ({"gama": 0.5}, "gama"),
        ({"gamma": [0.5, 0.6]}, "gamma"),
        ({"seed": -1}, "seed"),
        ({"lesion": "d3"}, "no 'd3'"),
        ({"set": {"dopamine.tonic": ["25*Hz", "30*Hz"]}}, "one value"),
    ],
)
def test_bad_input_is_explained(options, message):
    with pytest.raises(InputError, match=message):
        striosome.circuit(TASK, **options)


def test_a_given_hierarchy_makes_the_levels_that_it_makes_in_learn():
    task = Task(world="ring:8", start=0, outcome=[Outcome(name="food", state=4, reward=10)])
    arcs = dict(enumerate("aabbbccc"))
    keys = ["level", "state", "option"]
    built = striosome.circuit(task, hierarchy=arcs).values()[keys]
    options = {"model": "tabular", "seeds": 1, "episodes": 1}
    assert built.equals(striosome.learn(task, hierarchy=arcs, **options).values[keys])
    assert not built.equals(striosome.learn(task, **options).values[keys])
