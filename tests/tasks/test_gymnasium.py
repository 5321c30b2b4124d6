"""Gymnasium's toy-text environments as worlds, and as tasks that keep their rewards."""

from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest

import striosome
from striosome import InputError, Outcome, Task
from striosome.tabular import natural_values

TAXI = next(name for name in gymnasium.registry if name.startswith("Taxi"))


def lake(**settings):
    return Task(
        world="gym:FrozenLake-v1",
        start=0,
        outcome=[Outcome(name="gift", state=15, reward=1)],
        **settings,
    )


def test_a_transition_table_is_a_world():
    cliff = striosome.load_world(gymnasium.make("CliffWalking-v1"))
    task = Task(
        world=cliff,
        start=36,
        clusters=[3],
        outcome=[Outcome(name="end", state=47, reward=1)],
        gamma=0.5,
        gamma_steps=13,
    )
    values = striosome.learn(task, model="tabular", seeds=1).values
    assert values[values.state == "36"].value.tolist() == pytest.approx([0.5] * 3)


@pytest.mark.parametrize("model", ["tabular", "rate"])
def test_on_slippery_ice_the_start_is_worth_the_chance_to_cross(model):
    result = striosome.learn(lake(clusters=[2], gamma=1), model=model, seeds=4, episodes=300)
    # The best policy crosses the 4 × 4 lake with chance 14/17.
    assert result.values[result.values.state == "0"].value.to_numpy() == pytest.approx(
        14 / 17, abs=0.01
    )
    assert result.agents.share_gift.mean() == pytest.approx(14 / 17, abs=4 * 0.38 / np.sqrt(1200))


def value_iteration(name, gamma):
    """Return Q(state, action) from the environment's own table. A reward comes after its step."""
    table = gymnasium.make(name).unwrapped.P
    rows = [(s, a, *row) for s in table for a in table[s] for row in table[s][a]]
    state, action, chance, following, reward, done = map(np.array, zip(*rows, strict=True))
    values = np.zeros((len(table), len(table[0])))
    for _ in range(400):
        targets = gamma * (reward + ~done * values.max(axis=1)[following])
        values[:] = 0
        np.add.at(values, (state, action), chance * targets)
    return values


@pytest.mark.parametrize(
    "name", ["FrozenLake-v1", "CliffWalking-v1", "CliffWalkingSlippery-v1", TAXI]
)
def test_an_environment_keeps_its_rewards(name):
    expected = value_iteration(name, 0.9)
    values = natural_values(Task(world=f"gym:{name}"))
    assert len(values) == {"Froz": 11 * 4, "Clif": 37 * 4, "Taxi": 400 * 6}[name[:4]]
    for (state, action), value in values.items():
        assert value == pytest.approx(expected[int(state), int(action)], abs=1e-8)


@pytest.mark.parametrize(
    ("name", "episodes", "learning_rate", "tolerance"),
    [
        ("FrozenLake-v1", 1_000_000, 0.002, 0.03),  # the noise of learning, on a reward of 1
        ("CliffWalking-v1", 2000, 1, 1e-6),  # these two have no chance
        (TAXI, 5000, 1, 1e-6),
    ],
)
def test_every_level_learns_an_environments_values(name, episodes, learning_rate, tolerance):
    task = Task(
        world=f"gym:{name}", episodes=episodes, learning_rate=learning_rate, temperature=1e3
    )
    values = striosome.learn(task, model="tabular", seeds=1).values
    expected = value_iteration(name, 0.9)[values.state.astype(int), values.option.astype(int)]
    np.testing.assert_allclose(values.value, expected, atol=tolerance)


def test_the_planner_finds_the_way_along_the_cliff():
    task = Task(world="gym:CliffWalking-v1", control="planner", temperature=1e-3, episodes=50)
    trials = striosome.learn(task, model="tabular", seeds=1, trials=True).trials
    assert trials[trials.episode == 50].reward.tolist() == [-1] * 13


def environment(table):
    world = SimpleNamespace(unwrapped=SimpleNamespace(P=table), spec=None)
    return striosome.load_world(world)


def test_a_move_may_end_an_episode_in_a_state_that_other_moves_go_on_from():
    stop, go, finish = (1, 1, 1, True), (1, 1, 0, False), (1, 2, 8, True)
    table = {0: {0: [stop], 1: [go]}, 1: {0: [finish]}, 2: {0: [finish]}}
    values = natural_values(Task(world=environment(table), gamma=0.5))
    assert values == {("0", "0"): 0.5, ("0", "1"): 2, ("1", "0"): 4}


def test_an_environment_that_pays_nothing_needs_an_outcome():
    with pytest.raises(InputError, match="pays nothing"):
        Task(world=environment({0: {0: [(1, 1, 0, True)]}, 1: {0: [(1, 1, 0, True)]}}))
