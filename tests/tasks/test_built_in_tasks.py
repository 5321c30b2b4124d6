"""Each built-in lab task shows its field's finding, with its own settings."""

import pytest
from tiers import quickly

import striosome
from striosome import Outcome

CONTROLLERS = ["planner", 2, 1, 0]
MODELS = quickly(1, ["tabular", "rate"])


def summary(task, *index, model="tabular", seeds=40, **settings):
    table = striosome.learn(task, model=model, seeds=seeds, **settings).summary()
    return table.set_index(list(index)) if index else table.iloc[-1]


def falls(column):
    return (column.diff().dropna() < 0).all()


def test_a_cue_comes_to_be_worth_the_discounted_chance_of_food():
    values = striosome.learn("pavlovian", model="tabular", seeds=40).values.query("level == 2")
    # An agent's value of the uncertain cue has an SD of 0.1, so the mean of 40 has one of 0.016.
    expected = {"CS+": 0.9, "CS 50%": 0.45, "CS-": 0}
    assert values.groupby("state").value.mean().to_dict() == pytest.approx(expected, abs=0.05)


def test_the_better_arm_the_good_decks_and_the_shaped_lever_are_preferred():
    assert summary("bandit").choices_left > 0.8
    assert summary("iowa")[["choices_C", "choices_D"]].sum() > 0.6
    assert (
        summary("fixed-ratio", "control", "phase", control=CONTROLLERS).choices_press[1::2] > 0.9
    ).all()


def test_the_lower_a_level_the_slower_it_reverses():
    right = summary("reversal", "control", control=CONTROLLERS).right_51_to_100
    assert right["planner"] > 0.85
    assert falls(right[1:])


@pytest.mark.parametrize("model", MODELS)
def test_the_planner_shows_the_interaction_and_the_top_loop_the_effect_of_reward(model):
    effects = summary("two-step", "control", model=model, control=["planner", 2], seeds=20)
    assert effects.interaction["planner"] > 0.2 > abs(effects.interaction[2])
    assert effects.reward_effect[2] > 0.15 > abs(effects.reward_effect["planner"])


@pytest.mark.parametrize("model", MODELS)
def test_only_the_planner_drops_a_devalued_outcome(model):
    table = summary("devaluation", "phase", "control", model=model, control=CONTROLLERS)
    devalued = table.choices_left["test"]
    assert devalued["planner"] < 0.1
    assert (devalued.drop("planner") > 0.4).all()


def test_all_work_for_food_up_to_its_worth_and_lower_levels_work_harder_for_a_drug():
    task = striosome.load_task("progressive-ratio")
    drug = task.changed(outcome=Outcome(name="reinforcer", reward=13.5, drug=True))
    for_food, for_drug = (
        summary(each, "control", control=CONTROLLERS, seeds=5).breakpoint for each in (task, drug)
    )
    assert [*for_food, for_drug["planner"]] == pytest.approx([13] * 5, abs=0.5)
    assert (for_drug.diff()[1:] > 2).all()


def test_the_lower_a_level_the_more_it_seeks_despite_the_shock():
    table = summary("punishment", "phase", "control", control=CONTROLLERS).choices_press
    assert (table["baseline"] > 0.9).all()
    assert falls(-table["punishment"])


def test_seeking_returns_with_each_trigger_and_not_without_it():
    task = striosome.load_task("reinstatement")
    pressing = summary(task, "phase").choices_press
    for name, untriggered in [
        ("cue", {"start": None}),
        ("priming", {"priming": False}),
        ("stress", {"control_cost": None}),
    ]:
        phases = [p.model_copy(update=untriggered) if p.name == name else p for p in task.phase]
        control = summary(task.changed(phase=phases), "phase").choices_press
        assert pressing[f"before {name}"] < 0.15
        assert pressing[name] > 2 * max(control[name], pressing[f"before {name}"])


def test_the_delay_settles_where_both_rewards_are_worth_the_same():
    points = summary("adjusting-delay", "hyperbolic_k", hyperbolic_k=[0.1, 0.2, 0.5])
    # 3 / (1 + k (1 + delay)) = 1 / (1 + 3 k), to within one adjustment
    expected = [8 + 2 / k for k in points.index]
    assert points.indifference_point.tolist() == pytest.approx(expected, abs=0.5)


@pytest.mark.parametrize("name", striosome.list_tasks().task)
def test_each_task_takes_a_number_of_episodes(name):
    task = striosome.load_task(name).changed(episodes=500)
    assert 500 in [task.during(phase).episodes for phase in task.phases]
