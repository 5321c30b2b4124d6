"""What the world of a task of options pays, and how its schedules move on."""

import numpy as np
import pytest
from by_hand import Rat, task_of
from pytest import approx
from scipy import stats

from striosome import Phase

TRIALS = 20_000
SAMPLING = 4 * 0.5 / np.sqrt(TRIALS)  # four standard errors of a share, at most


def pressing(seed=0, keys=None, **payment):
    return Rat(
        task_of({"name": "press", "pays": {"outcome": "food", **payment}}, **keys or {}), seed
    )


def test_payments_are_independent():
    pays = [{"outcome": "food", "probability": 0.8}, {"outcome": "shock", "probability": 0.3}]
    paid = Rat(task_of({"name": "press", "pays": pays})).run(TRIALS).paid
    assert np.bincount(paid) / TRIALS == approx([0.14, 0.56, 0.06, 0.24], abs=SAMPLING)


def test_starts_and_next_states_follow_their_chances():
    go = {"name": "go", "next": {"t": 0.2, "u": 0.3}, "pays": {"outcome": "food", "arriving": "u"}}
    task = task_of(go, {"name": "go", "state": ["t", "u"]}, start={"s": 0.75, "t": 0.25})
    steps = Rat(task).run(TRIALS)
    visits = np.bincount(steps.state) / TRIALS
    assert visits == approx([0.75, 0.25 + 0.75 * 0.2, 0.75 * 0.3], abs=SAMPLING)
    np.testing.assert_array_equal(steps.reward[:-1] == 8, steps.state[1:] == 2)


def test_each_deck_is_dealt_in_order_when_its_option_is_chosen():
    decks = [
        {"name": name, "pays": {"outcome": "food", "amount": cards}}
        for name, cards in (("a", [1, 2, 3]), ("b", [10, 0]))
    ]
    assert Rat(task_of(*decks)).run(2, "a").reward.tolist() == [1, 2]
    rat = Rat(task_of(*decks, phase=[Phase(), Phase(rewards={"food": 16})]))
    assert [rat.run(1, name).reward[0] for name in "abaabba"] == [1, 10, 2, 3, 0, 10, 1]
    rat.enter(1)
    assert rat.run(2, "a").reward.tolist() == [4, 6]


def test_probabilities_take_turns_in_blocks():
    steps = pressing(probability=[1, 0, 1], keys={"block_length": 2}).run(10)
    assert steps.paid.tolist() == [1, 1, 0, 0, 1, 1, 1, 1, 0, 0]
    assert steps.block.tolist() == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]


def test_each_agent_has_its_own_blocks_and_each_length_is_as_likely():
    rats = [pressing(seed, {"block_length": (3, 6)}, probability=[1, 0]) for seed in (0, 1)]
    first, second = (rat.run(TRIALS).block for rat in rats)
    assert (first != second).any()
    counts = np.bincount(np.bincount(first)[:-1])
    assert np.flatnonzero(counts).tolist() == [3, 4, 5, 6]
    assert stats.chisquare(counts[3:]).pvalue > 1e-3


def walk(rat, episodes):
    drifted = rat.learner.tables.parted(rat.learner.known)["drifted"]
    return np.array([(rat.run(), drifted[0])[1] for _ in range(episodes)])


def test_a_probability_drifts_by_gaussian_steps_for_each_agent_on_its_own():
    walks = [walk(pressing(seed, probability=0.5, drift=0.001), 1000) for seed in (0, 1)]
    first, second = np.diff(walks) / 0.001
    assert stats.kstest([*first, *second], "norm").pvalue > 1e-3
    assert abs(np.corrcoef(first, second)[0, 1]) < 4 / np.sqrt(1000)


@pytest.mark.parametrize("drift", [0.3, 1])
def test_a_reflected_walk_is_uniform_within_its_bounds(drift):
    chances = 0.25 + walk(pressing(probability=0.25, drift=drift, bounds=(0.2, 0.4)), 1000)
    assert chances.min() >= 0.2 and chances.max() <= 0.4
    assert stats.kstest(chances, stats.uniform(0.2, 0.2).cdf).pvalue > 1e-3


def test_payments_follow_the_probability_as_it_has_drifted():
    paid = pressing(probability=0.25, drift=0.3, bounds=(0.2, 1)).run(TRIALS).paid
    assert paid.mean() == approx(0.6, abs=2 * SAMPLING)  # as neighbouring trials are correlated


@pytest.mark.parametrize(
    ("keys", "values"), [({}, [2, 0.5, 0.5, 4]), ({"hyperbolic_k": 1}, [8 / 3, 8 / 5, 8 / 5, 4])]
)
def test_an_adjusting_delay_follows_the_choices_and_stops_at_zero(keys, values):
    later = {"name": "later", "pays": {"outcome": "food", "delay": 1, "adjust": 2}}
    rat = Rat(task_of(later, {"name": "now"}, loops=1, **keys))
    delays, learned = [], []
    for name in ["later", "later", "now", "later", "now", "now", "now", "now", "later"]:
        delays.append(rat.run(1, name).delay[0])
        if name == "later":
            learned += rat.values("later")
    assert delays == [1, 3, 5, 3, 5, 3, 1, 0, 0]
    assert learned == approx(values)


def test_a_choice_in_another_state_leaves_an_adjusting_delay_alone():
    later = {"name": "later", "pays": {"outcome": "food", "adjust": 1}, "next": "t"}
    steps = Rat(task_of(later, {"name": "rest", "state": "t"})).run(3)
    assert steps.delay[steps.state == 0].tolist() == [0, 1, 2]


def test_a_phase_that_moves_a_drifting_probability_keeps_it_within_its_bounds():
    narrow = {"outcome": "food", "probability": 1, "drift": 0.1, "bounds": (0.999999, 1)}
    later = Phase(option={"name": "press", "pays": narrow})
    for seed in range(20):
        rat = pressing(seed, {"phase": [Phase(), later]}, probability=1, drift=1)
        rat.run(5)
        rat.enter(1)
        assert rat.run().paid.tolist() == [1]
