"""The reference against values worked out by hand. Triples run from level 2 down to level 0."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from striosome.tabular import Learner, fixed_point, outcome_probabilities
from striosome.tasks import Outcome, Task, conditions_of, load_task, tabulate


def prepared(name, **changes):
    tables = tabulate(load_task(name).changed(**changes))
    return tables, conditions_of(tables.task)


def at_start(tables, values):
    return values[tables.unit[::-1, tables.start]].T


START_VALUES = [
    ("food-delay", {}, [[8.1] * 3, [9] * 3]),
    ("food-drug", {"rule": "naive"}, [[13.5, 12.15, 10.935], [11.1, 12.99, 14.691]]),
    ("food-drug", {"gamma": 1}, [[15] * 3, [11, 14, 17]]),
    ("food-drug", {"gamma": 0.6}, [[9] * 3, [10.2, 13.2, 16.2]]),
    ("near-drug", {"gamma": 0.8}, [[9.6] * 3, [11, 14, 17]]),
]


@pytest.mark.parametrize(("name", "changes", "expected"), START_VALUES)
def test_learning_ends_at_the_closed_form(name, changes, expected):
    tables, conditions = prepared(name, **changes)
    learner = Learner(tables, seed=0)
    learner.train(conditions)
    np.testing.assert_allclose(
        at_start(tables, fixed_point(tables, conditions)), expected, atol=1e-9
    )
    np.testing.assert_allclose(at_start(tables, learner.values), expected, atol=1e-9)


def test_values_away_from_the_start():
    tables, conditions = prepared("food-drug", gamma=0.8)
    values = fixed_point(tables, conditions)
    np.testing.assert_allclose(values[tables.unit[0, 1]], [14.1861, 15.1421], atol=5e-5)
    np.testing.assert_allclose(values[tables.unit[1, 6]], [10.7331, 15.2984], atol=5e-5)
    np.testing.assert_allclose(values[tables.unit[::-1, 8], 1], [10, 13, 16])


@pytest.mark.parametrize(
    ("control", "script", "expected"),
    [
        (2, "R", [[0, 0, 0], [2.34677, 1.59323, 1.50515]]),
        (0, "LRRRRR", [[0, 0, 0], [2.34677, 1.59323, 1.50515]]),
        (1, "RLLL", [[0.97752, 0.10272, 0.00552], [1.22853, 1.47291, 1.49859]]),
    ],
)
def test_scripted_episodes_in_the_order_of_the_2023_code(control, script, expected):
    tables, conditions = prepared("food-drug", gamma=0.8, control=control, episodes=5)
    learner = Learner(tables, seed=0, order="option")
    learner.train(conditions, ["LR".index(letter) for letter in script * 5])
    np.testing.assert_allclose(at_start(tables, learner.values), expected, atol=5e-6)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, [0.4750, 0.5924, 0.8462]),
        ({"punishment_timing": "summed", "bias_on_intake": False}, [0.3775, 0.4057, 0.5848]),
        ({"punishment_timing": "summed"}, [0.4354, 0.5184, 0.7621]),
        ({"drug_bias": 0}, [0.3452, 0.2274, 0.0914]),
    ],
)
def test_exact_drug_share_under_each_reading_of_the_ending(changes, expected):
    tables, conditions = prepared("food-drug", gamma=0.8, **changes)
    values = fixed_point(tables, conditions)
    shares = [
        outcome_probabilities(tables, replace(conditions, control=n), values)[1] for n in (2, 1, 0)
    ]
    np.testing.assert_allclose(shares, expected, atol=5e-5)


@pytest.mark.parametrize(
    ("control", "mean", "sd"), [(2, 0.4813, 0.0139), (1, 0.6113, 0.016), (0, 0.9165, 0.0316)]
)
def test_cumulative_drug_share(control, mean, sd):
    # The mean and spread are those of 200 seeds of a separate implementation.
    tables, conditions = prepared("food-drug", gamma=0.8, control=control)
    shares = [np.mean(Learner(tables, seed).train(conditions).outcomes == 1) for seed in range(50)]
    assert np.mean(shares) == pytest.approx(mean, abs=4 * sd * np.sqrt(1 / 50 + 1 / 200))


@settings(max_examples=30)
@given(
    steps=st.sets(st.integers(2, 9), max_size=3),
    left=st.integers(1, 12),
    right=st.integers(1, 12),
    gamma=st.floats(0.3, 1),
)
def test_all_levels_agree_on_natural_rewards_in_any_corridor(steps, left, right, gamma):
    option_steps = [1, *sorted(steps)]
    task = Task(
        world=f"corridor:{left + right + 1}", start=left, option_steps=option_steps, gamma=gamma,
        outcome=[Outcome(name="a", state=0, reward=7), Outcome(name="b", state=left + right, reward=-3)],
    )  # fmt: skip
    tables = tabulate(task)
    values = at_start(tables, fixed_point(tables, conditions_of(task)))
    expected = np.array([7, -3]) * gamma ** (np.array([left, right]) / option_steps[-1])
    np.testing.assert_allclose(values, np.tile(expected[:, None], tables.levels), rtol=1e-9)


def test_the_cap_counts_moves_and_lets_the_last_one_arrive():
    for cap, capped in [(3, True), (4, False)]:
        tables, conditions = prepared("food-drug", cap=cap, episodes=5)
        assert (Learner(tables, 0).train(conditions).outcomes == -1).tolist() == [capped] * 5


def test_hyperbolic_discounts_count_from_the_start_at_every_level():
    tables, conditions = prepared("food-drug", hyperbolic_k=0.25, drug_bias=0)
    learner = Learner(tables, seed=0)
    learner.train(conditions)
    expected = [[15 / 2] * 3, [15 / 2 - 10 / 3] * 3]  # 4 steps to each, and 4 more to the shock
    np.testing.assert_allclose(at_start(tables, learner.values), expected, atol=1e-9)


def test_in_a_world_a_trace_brings_the_first_reward_back_to_the_start():
    tables, conditions = prepared("food-drug", gamma=0.8, trace=0.5, episodes=1)
    learner = Learner(tables, seed=0)
    learner.train(conditions, [0])
    expected = [[0.1 * 15 * 0.8 * 0.5, 0, 0], [0, 0, 0]]
    np.testing.assert_allclose(at_start(tables, learner.values), expected)
