"""The loops among options, against values worked out by hand. Lists run from the top level down."""

import numpy as np
import pytest
from by_hand import DRUG, FOOD, Rat, task_of
from pytest import approx

from striosome import InputError, Outcome, Phase
from striosome.tabular import natural_values

PRESS = {"name": "press", "pays": "food"}
REST = {"name": "rest"}
TAKE = {"name": "take", "pays": "drug"}
LATE_SHOCK = {"outcome": "shock", "delay": 2}
CHAIN = {"name": "go", "steps": 2, "next": "t"}, PRESS | {"state": "t"}


@pytest.mark.parametrize("loops", [1, 2, 3, 5])
@pytest.mark.parametrize(
    ("option", "keys", "value"),
    [
        ({}, {}, 8 / 2),
        ({"steps": 3}, {}, 8 / 8),
        ({"steps": 3, "cost": 2}, {}, 8 / 8 - 2 - 1 - 0.5),
        ({"steps": 4, "cost": 1}, {"gamma": 1}, 8 - 4),
        ({"steps": 4}, {"gamma_steps": None}, 8 / 2),
        ({"pays": ["food", LATE_SHOCK]}, {}, 8 / 2 - 4 / 8),
        ({"pays": {"outcome": "food", "amount": 2}}, {}, 2 / 2),
        ({"steps": 3, "cost": 6}, {"hyperbolic_k": 1}, 8 / 4 - 6 - 3 - 2),
        ({"steps": 2, "pays": LATE_SHOCK}, {"hyperbolic_k": 1}, -4 / 5),
    ],
)
def test_every_level_ends_at_an_options_value(option, keys, value, loops):
    rat = Rat(task_of(PRESS | option, loops=loops, **keys))
    rat.run(loops)
    assert rat.values("press") == approx([value] * loops)
    assert natural_values(rat.task) == approx({("s", "press"): value})


def test_a_value_comes_down_one_level_an_episode():
    rat = Rat(task_of(PRESS, learning_rate=0.5))
    rat.run(2)
    assert rat.values("press") == [3, 1, 0]
    rat.run()
    assert rat.values("press") == [3.5, 2, 0.5]


@pytest.mark.parametrize(
    ("keys", "value"), [({}, 8 / 8 - 1 - 1 / 2), ({"hyperbolic_k": 1}, 8 / 4 - 1 - 1 / 2)]
)
def test_within_an_option_only_the_steps_still_to_take_count(keys, value):
    rat = Rat(task_of({"name": "press", "steps": 9, "cost": 1, "pays": "food"}, **keys))
    rat.run(3)
    third = 1 / 3 if keys else 1 / 4
    assert rat.values("press", "s: press 7")[1:] == approx([value - third] * 2)


@pytest.mark.parametrize(("keys", "value"), [({}, 8 / 2 / 4), ({"hyperbolic_k": 1}, 8 / 2 / 3)])
def test_the_next_state_is_worth_its_best_option_and_the_clock_restarts_there(keys, value):
    rat = Rat(task_of(*CHAIN, {"name": "rest", "state": "t", "pays": "shock"}, **keys))
    rat.run(1, "go press")
    rat.run(4, "go rest")
    assert rat.values("go") == approx([value] * 3)
    assert natural_values(rat.task)["s", "go"] == approx(value)


def test_an_option_that_is_not_offered_adds_nothing_to_its_state():
    worse = {"name": "rest", "state": "t", "pays": "shock"}
    rat = Rat(task_of(*CHAIN, worse, phase=[Phase(), Phase(unavailable="press")]))
    rat.run(3, "go press")
    rat.enter(1)
    steps = rat.run(5)
    assert rat.task.options.index("press") not in steps.channel
    assert rat.values("go") == approx([-4 / 2 / 4] * 3)


def test_the_top_level_learns_from_what_really_happened():
    gamble = {"name": "go", "pays": {"outcome": "food", "probability": 0.5}, "next": {"t": 0.5}}
    rat = Rat(task_of(gamble, {"name": "go", "state": "t", "pays": "shock"}))
    rat.run(20)
    seen = set()
    for _ in range(40):
        steps = rat.run()
        seen.add(rat.values("go")[0])
        assert rat.values("go")[0] == steps.reward[0] / 2 - (len(steps.state) == 2)
    assert seen == {4, 3, 0, -1}


def test_a_trace_carries_the_top_levels_error_back_within_an_episode_only():
    onward = {"name": "go", "state": "t", "next": "u"}
    options = CHAIN[0], REST, onward, PRESS | {"state": "u"}
    rat = Rat(task_of(*options, trace=0.5, learning_rate=0.5))
    rat.run(1, "rest")
    rat.run(1, "go go press")
    assert rat.values("press", "u") == [2, 0, 0]
    assert rat.values("go", "t") == [2 * (0.5 / 2), 0, 0]
    assert rat.values("go") == [2 * (0.5 / 2) * (0.5 / 4), 0, 0]
    assert rat.values("rest") == [0, 0, 0]


def test_a_choice_that_is_made_again_replaces_its_trace():
    rat = Rat(task_of({"name": "wait", "next": "s"}, PRESS, trace=1, learning_rate=0.5))
    rat.run(1, "wait wait wait press")
    assert rat.values("wait")[0] == 2 / 2


def test_errors_below_zero_have_a_rate_of_their_own():
    deck = {"outcome": "food", "amount": [8, -8]}
    rat = Rat(task_of(PRESS | {"pays": deck}, learning_rate=0.5, negative_learning_rate=0.25))
    rat.run(2)
    assert rat.values("press") == [2 + (-4 - 2) / 4, 1, 0]
    rat.run()
    assert rat.values("press") == [0.5 + (4 - 0.5) / 2, 1 + (0.5 - 1) / 4, 0.5]


@pytest.mark.parametrize("steps", [1, 9])
def test_an_option_is_forgotten_once_for_each_other_choice_in_its_state(steps):
    elsewhere = {"name": "rest", "state": "t"}
    rat = Rat(task_of(PRESS, REST | {"steps": steps, "next": "t"}, elsewhere, forgetting=0.25))
    rat.run(3, "press")
    rat.run(2, "rest rest")
    assert rat.values("press") == approx([4 * 0.75**2] * 3)


def test_the_drug_has_no_bias_before_the_first_intake():
    rat = Rat(task_of(TAKE | {"pays": {"outcome": "drug", "amount": [0, 0, 10]}}, drug_bias=3))
    assert rat.run(3).errors.tolist() == [[0, 0, 0], [0, 0, 0], [0, 0, 5]]


@pytest.mark.parametrize("steps", [1, 2, 9])
def test_the_bias_is_added_once_a_level_whatever_the_steps(steps):
    rat = Rat(task_of(TAKE | {"steps": steps}, gamma=1))
    rat.run(5)
    assert rat.values("take") == approx([12, 14, 16])  # D is a fifth of the drug's reward


def test_the_bias_follows_the_chance_of_the_drug():
    every_fourth = {"outcome": "drug", "amount": [10, 0, 0, 0]}
    rat = Rat(task_of(TAKE | {"pays": every_fourth}, gamma=1, drug_bias=4, learning_rate=0.002))
    rat.run(10_000)
    assert rat.values("take") == approx([3.5, 4.5, 5.5], abs=0.02)


def test_a_drug_without_a_reward_still_earns_its_bias():
    rat = Rat(task_of(TAKE, outcome=Outcome(name="drug", reward=0, drug=True), drug_bias=3))
    rat.run(5)
    assert rat.values("take") == approx([3, 6, 9])


def test_the_bias_fades_in_extinction_and_priming_restores_it():
    phases = [Phase(), Phase(rewards={"drug": 0}), Phase(rewards={"drug": 0}, priming=True)]
    rat = Rat(task_of(TAKE, REST, loops=1, learning_rate=0.5, drug_bias=4, phase=phases))

    def biases(episodes, option):
        """With nothing paid, the target is the bias alone."""
        found = []
        for _ in range(episodes):
            before = rat.values(option)[0]
            found.append(before + rat.run(1, option).errors[0, 0])
        return found

    rat.run(5, "take")
    rat.enter(1)
    assert biases(4, "take") == approx([4, 2, 1, 0.5])
    rat.enter(2)
    assert biases(1, "rest") == [0]
    assert biases(3, "take") == approx([4, 2, 1])


@pytest.mark.parametrize(
    ("change", "value"),
    [
        ({"steps": 3}, 8 / 8 - 1.75),
        ({"steps": 1}, 8 / 2 - 1),
        ({"cost": 0}, 8 / 4),
        ({"pays": LATE_SHOCK}, -4 / 16 - 1.5),
        ({"next": "t"}, 8 / 4 - 1.5 + 4 / 4),
    ],
)
def test_a_phase_can_change_any_number_of_an_option(change, value):
    later = Phase(option={"name": "press", "state": "s"} | change)
    options = PRESS | {"steps": 2, "cost": 1}, PRESS | {"state": "t"}
    rat = Rat(task_of(*options, start={"s": 0.5, "t": 0.5}, phase=[Phase(), later]))
    rat.run(30)
    assert rat.values("press") == approx([8 / 4 - 1.5] * 3)
    rat.enter(1)
    rat.run(30)
    assert rat.values("press") == approx([value] * 3)
    assert natural_values(rat.task, later)["s", "press"] == approx(value)


def test_the_closed_form_leaves_out_a_loop_that_a_phase_cannot_get_to():
    held = {"name": "press", "state": "t", "pays": "food", "next": "t"}
    phases = [Phase(), Phase(gamma=1, unavailable="go")]
    task = task_of(PRESS, CHAIN[0], held, REST | {"state": "t"}, phase=phases)
    assert natural_values(task, phases[1]) == {("s", "press"): 8}


def test_the_cap_cuts_an_episode_off_and_a_proper_end_is_not_capped():
    rat = Rat(task_of({"name": "wait", "next": "s"}, REST, cap=3, episodes=2, outcome=[FOOD, DRUG]))
    experience = rat.learner.train(rat.conditions, [0, 0, 0, 0, 0, 1])
    assert experience.capped.tolist() == [True, False]
    np.testing.assert_array_equal(experience.choices, [[3, 0], [2, 1]])


@pytest.mark.parametrize("script", [[2], [-1], [0, 0]])
def test_a_script_that_does_not_fit_is_refused(script):
    rat = Rat(task_of(PRESS, REST, episodes=1))
    with pytest.raises(InputError):
        rat.learner.train(rat.conditions, script)


def test_the_last_of_64_outcomes_can_be_the_drug():
    others = [Outcome(name=str(number), reward=1) for number in range(63)]
    rat = Rat(task_of(TAKE | {"pays": ["0", "drug"]}, outcome=[*others, DRUG], gamma=1, episodes=5))
    assert rat.learner.train(rat.conditions).received.tolist() == [2**63 + 1] * 5
    assert rat.values("take") == approx([13, 15, 17])


def test_a_pulse_of_dopamine_adds_to_the_error_of_its_option_only():
    pulse = {"target": "dopamine", "stimulation": 3, "event": "outcome", "option": "press"}
    rat = Rat(task_of(PRESS, REST, loops=1, intervention=pulse))
    rat.run(20)
    assert (rat.values("press"), rat.values("rest")) == ([4 + 3], [0])
