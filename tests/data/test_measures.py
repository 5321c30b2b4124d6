"""Each field's measures, on trials that can be checked by hand."""

import numpy as np
import pandas as pd
import pytest

from striosome.data.measures import measured


def values(trials, kind):
    table = measured(pd.DataFrame({"agent": 0, "phase": "a"} | trials), kind)
    table["x"] = table.x.astype(object).fillna("-")
    return table.set_index(["phase", "measure", "x"]).value.to_dict()


def test_a_stay_goes_by_the_episode_before_and_a_planner_shows_a_pure_interaction():
    first = ["l", "l", "r", "l", "l"]
    common, won = [True, False, True, False, True], [1, 1, 0, 0, 1]
    trials = {
        "episode": np.repeat(range(1, 6), 2),
        "state": ["first", "second"] * 5,
        "option": [name for choice in first for name in (choice, "r")],
        "common": [flag for led in common for flag in (led, True)],
        "reward": [amount for reward in won for amount in (0, reward)],
    }
    assert values(trials, "stays") == {
        ("a", "stay_common", 1): 1,
        ("a", "stay_rare", 1): 0,
        ("a", "stay_common", 0): 0,
        ("a", "stay_rare", 0): 1,
        ("a", "reward_effect", "-"): 0,
        ("a", "interaction", "-"): 2,
    }


def test_without_rare_transitions_there_is_an_effect_of_reward_and_no_interaction():
    trials = {"episode": [1, 2, 3], "state": "s", "option": [*"llr"], "reward": [1, 0, 0]}
    found = values(trials | {"common": True}, "stays")
    assert found["a", "reward_effect", "-"] == 1
    assert ("a", "interaction", "-") not in found


@pytest.mark.parametrize(
    "gap",
    [
        {"episode": [1, 3]},
        {"phase": ["a", "b"]},
        {"agent": [0, 1]},
        {"state": ["s", "t"]},
        {"forced": [False, True]},
    ],
)
def test_no_stay_crosses_a_gap(gap):
    trials = {"episode": [1, 2], "state": "s", "option": "l", "common": True, "reward": 1}
    assert values(trials, "stays") == {("a", "stay_common", 1): 1}
    assert values(trials | gap, "stays") == {}


def test_right_choices_are_counted_from_each_swap():
    trials = {"episode": range(1, 7), "block": [1, 1, 2, 2, 3, 3], "right": [0, 1, 0, 1, 1, np.nan]}
    assert values(trials, "reversals") == {
        ("a", "right", -2): 0,
        ("a", "right", -1): 1,
        ("a", "right", 1): 0.5,
        ("a", "right", 2): 1,
        ("a", "right_overall", "-"): 3 / 5,
        ("a", "right_1_to_20", "-"): 2 / 3,
    }


def test_a_breakpoint_is_the_last_paid_ratio_of_the_later_sessions():
    trials = {
        "episode": [1, 2, 2, 3, 3, 3, 4, 4, 4, 4],
        "steps": [1, 1, 1, 1, 2, 1, 1, 2, 6, 9],
        "outcome": [None, "food", "", "food", "food", "", "food", "food", "food", ""],
    }
    curve = {("a", "last_ratio", x): ratio for x, ratio in enumerate([0, 1, 2, 6], 1)}
    assert values(trials, "breakpoints") == curve | {("a", "breakpoint", "-"): 4}


def test_each_phase_has_its_own_indifference_point_and_at_most_thirty_points():
    episodes = np.arange(1, 701)
    phases = np.where(episodes <= 100, "a", "b")
    found = values({"episode": episodes, "delay": episodes, "phase": phases}, "indifference")
    assert found["a", "indifference_point", "-"] == 75.5
    assert found["b", "indifference_point", "-"] == 550.5
    assert [x for phase, name, x in found if (phase, name) == ("b", "delay")] == [
        *range(120, 701, 20)
    ]
