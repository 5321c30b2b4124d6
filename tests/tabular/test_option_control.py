"""The planner among options, and who is in control, against values worked out by hand."""

from dataclasses import replace

import numpy as np
import pytest
from by_hand import FOOD, Rat, task_of
from pytest import approx
from scipy.special import expit, softmax

from striosome import Phase

PRESS = {"name": "press", "pays": "food"}
REST = {"name": "rest"}
GO = {"name": "go", "steps": 2, "cost": 1, "next": "t"}
TRIALS = 20_000
SAMPLING = 4 * 0.5 / np.sqrt(TRIALS)  # four standard errors of a share, at most


def planner(*options, **keys):
    return Rat(task_of(*options, control="planner", **keys))


@pytest.mark.parametrize(("keys", "value"), [({}, 4 / 4 - 1.5), ({"hyperbolic_k": 1}, 4 / 3 - 1.5)])
def test_the_planner_looks_ahead_after_one_episode(keys, value):
    rat = planner(GO, PRESS | {"state": "t"}, learning_rate=0.01, **keys)
    assert rat.prospect("go") == 0
    rat.run()
    assert rat.prospect("go") == approx(value)
    assert rat.values("go")[0] == approx(-0.015)


def test_the_planner_has_no_bias():
    rat = planner({"name": "take", "pays": "drug"})
    rat.run(10)
    assert rat.prospect("take") == 5


def test_the_planners_first_estimates_are_plain_means():
    deck = {"outcome": "food", "amount": [8, 0, 4]}
    options = GO | {"pays": deck, "cost": 0, "next": {"t": 0.5}}, PRESS | {"state": "t"}
    rat = planner(*options, learning_rate=0.01, gamma=1)
    arrivals = np.sum(rat.run(30).state == 1)
    assert rat.prospect("go") == approx(4 + 8 * arrivals / 30)


def test_the_planner_sums_a_loop():
    rat = planner(PRESS | {"next": "s"}, REST)
    rat.run(1, "press rest")
    assert rat.prospect("press") == approx(4 / (1 - 0.5))


def test_satiety_changes_plans_at_once_and_omission_only_by_experience():
    phases = [Phase(), Phase(worth={"food": 2}), Phase(rewards={"food": 0})]
    rat = planner(GO | {"cost": 0}, PRESS | {"state": "t"}, learning_rate=0.5, phase=phases)
    rat.run(60)
    rat.enter(1)
    assert rat.prospect("go") == approx(1 / 4)
    assert rat.values("go") == approx([1] * 3)
    assert rat.run(3).reward.max() == 2
    assert rat.prospect("go") == approx(1 / 4)
    rat.enter(2)
    assert rat.prospect("go") == approx(1)
    rat.run()
    assert rat.prospect("go") == approx(1 / 2)


def test_an_undiscounted_loop_does_not_keep_a_value_that_has_gone():
    # "wait" has always come back so far, and so is worth whatever "press" is.
    deck = {"outcome": "food", "amount": [8, 0]}
    options = {"name": "wait", "next": {"s": 0.999999}}, PRESS | {"pays": deck}
    rat = planner(*options, gamma=1, episodes=3)
    rat.learner.train(rat.conditions, [0, 1, 1, 1])
    assert rat.learner.shared.prepared.policy.prospects.tolist() == [[0, 0]]


@pytest.mark.parametrize(("numbers", "value"), [({"pays": "food"}, 8), ({"cost": 8}, -8)])
def test_a_loop_that_has_never_been_seen_to_end_has_a_bounded_value(numbers, value):
    rat = planner({"name": "wait", "next": {"s": 0.999999}, **numbers}, gamma=1, outcome=FOOD)
    rat.run()
    assert rat.prospect("wait") == approx(value * (400 + 1))


def frozen_choices(rat, **settings):
    """Return the steps of many trials in which nothing is learned."""
    rat.conditions = replace(rat.conditions, learning_rate=0, **settings)
    return rat.run(TRIALS)


def drug_taker(**keys):
    """Taking is worth 10 to the planner, and 12, 14 and 16 to levels 2, 1 and 0."""
    rat = Rat(task_of({"name": "take", "pays": "drug"}, REST, gamma=1, temperature=10, **keys))
    rat.run(5, "take")
    return rat


@pytest.mark.parametrize(
    ("control", "value"),
    [(2, 12), (0, 16), ("planner", 10), ("planner:0.25+0:0.5", 10.5), ("1:1+2:1", 26)],
)
def test_weighted_values_add_in_one_competition(control, value):
    steps = frozen_choices(drug_taker(), control=control)
    assert np.mean(steps.channel == 0) == approx(expit(value / 10), abs=SAMPLING)


@pytest.mark.parametrize(("cost", "claim"), [(None, -np.inf), (0, 10), (-5, 15), (8, 2)])
def test_under_soft_control_the_planner_competes_at_its_cost(cost, claim):
    rat = drug_taker(control="soft", control_cost=cost, selectivity=0.2)
    steps = frozen_choices(rat)
    shares = softmax(0.2 * np.array([16, 14, 12, claim]))
    assert np.bincount(steps.control, minlength=4) / TRIALS == approx(shares, abs=SAMPLING)
    taking = shares @ expit(np.array([16, 14, 12, 10]) / 10)  # the cost is not the option's
    assert np.mean(steps.channel == 0) == approx(taking, abs=SAMPLING)
