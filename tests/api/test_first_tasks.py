"""The tasks that users try first, outside the papers' corridors."""

import json
import tracemalloc

import networkx as nx
import numpy as np
import pytest
from scipy.special import expit

import striosome
from striosome import InputError, Outcome, Phase, Task, load_task

BOTH = pytest.mark.parametrize("model", ["tabular", "rate"])
CONVERGED = 0.02  # what transients leave in a rate circuit's values, for rewards of 15


def food_or_drug(world, start, food, drug, **settings):
    outcomes = [
        Outcome(name="food", state=food, reward=15),
        Outcome(name="drug", state=drug, reward=15, drug=True, punishment=-10),
    ]
    return Task(world=world, start=start, outcome=outcomes, **settings)


def start_values(result):
    at_start = result.values[result.values.state == result.task.start]
    return at_start.pivot_table("value", "level", "option")


@BOTH
@pytest.mark.parametrize(
    ("task", "food"),
    [
        (food_or_drug("corridor:9", 4, 0, 8, option_steps=[1]), 15 * 0.9**4),
        (food_or_drug("rooms:2x1", "4,2", "0,2", "8,2", clusters=[]), 15 * 0.9),
    ],
    ids=["corridor", "maze"],
)
def test_one_level_learns(task, food, model):
    result = striosome.learn(task, model=model, drug_bias=0, seeds=1, episodes=500)
    assert start_values(result).food.tolist() == pytest.approx([food], abs=CONVERGED)


@BOTH
def test_the_worse_of_two_equally_far_rewards_is_taken_as_the_softmax_says(model):
    outcomes = [
        Outcome(name="more", state=15, reward=15),
        Outcome(name="less", state=30, reward=10),
    ]
    result = striosome.learn(Task(world="tree:4", start=0, outcome=outcomes), model=model, seeds=8)
    # Four standard errors of 12,000 choices.
    assert result.agents.share_less.mean() == pytest.approx(expit(-0.9 * 5 / 10), abs=0.018)


def test_gamma_spans_the_way_to_the_farthest_outcome_and_the_run_records_that(tmp_path):
    result = striosome.learn(
        food_or_drug("corridor:31", 2, 0, 30), gamma=0.3, episodes=300, seeds=1
    )
    assert start_values(result).food.tolist() == pytest.approx([15 * 0.3 ** (2 / 28)] * 3, abs=0.05)
    record = json.loads((result.save(tmp_path) / "run.json").read_text())
    assert record["settings"]["gamma_steps"] == 28


def test_a_circuit_keeps_small_values_beside_huge_ones_and_past_its_precision_has_a_fault():
    task = food_or_drug("corridor:31", 2, 0, 30, gamma=0.3, episodes=300)
    within = striosome.learn(task.changed(gamma_steps=4), seeds=1)
    assert within.values.value.max() > 5000
    assert start_values(within).food.tolist() == pytest.approx([15 * 0.3**0.5] * 3, abs=0.05)
    beyond = striosome.learn(task.changed(gamma_steps=1), seeds=1)
    assert "precision" in beyond.agents.fault.item()
    assert beyond.values.value.isna().all()


@BOTH
def test_no_go_ends_the_trial(model):
    drug = Outcome(name="drug", state=6, reward=5, drug=True, punishment=-30)
    task = Task(world="corridor:7", start=0, option_steps=[1, 2, 6], no_go=True, outcome=[drug])
    curves = striosome.learn(task, model=model, drug_bias=0, temperature=10, seeds=4).curves
    # The drug is worth −19.8. Four standard errors of the last 3,000 choices are 0.024.
    assert curves[curves.episode > 750].share_drug.mean() == pytest.approx(expit(-1.98), abs=0.024)


def test_under_the_rule_of_2023_no_go_is_taught_everywhere():
    result = striosome.learn("go-no-go", model="tabular", control=0, seeds=200)
    no_go = result.values.query("option == 'no-go' and level == 0 and updates > 0")
    assert (no_go.groupby("state").value.max()[list("012345")] > 0).all()
    go = result.phases[result.phases.phase == "punishment"].drug_share
    # The authors' code gives 0.89 if the cap is no outcome.
    assert go.mean() == pytest.approx(0.89, abs=4 * go.sem())


def test_an_outcome_that_cannot_be_reached_is_refused_by_name():
    with pytest.raises(InputError, match="'food' cannot be reached"):
        striosome.learn(food_or_drug("corridor:13", 0, 12, 8, option_steps=[1, 2, 4]))


def test_a_phase_is_refused_if_an_agent_can_get_to_where_all_is_unavailable():
    arms = nx.DiGraph([("start", "left"), ("left", "food"), ("start", "right"), ("right", "drug")])
    task = food_or_drug(
        arms, "start", "food", "drug", clusters=[], phase=[Phase(unavailable="drug")]
    )
    assert striosome.learn(task, model="tabular", seeds=1).agents.share_food.item() == 1
    with pytest.raises(InputError, match=r"'right'.*unavailable: drug"):
        striosome.learn(task.changed(slip=0.1), model="tabular")


@pytest.mark.parametrize("lesion", ["d2=0.3", "d2_to_gpe=0.5"])
def test_values_are_those_that_the_circuit_acts_on(lesion):
    result = striosome.learn("food-drug", lesion=lesion, episodes=600, seeds=2)
    assert start_values(result).food.tolist() == pytest.approx([13.5] * 3, abs=CONVERGED)


def test_a_hyperbolic_gain_discounts_reward_and_punishment_from_the_start(tmp_path):
    path = striosome.copy_models(tmp_path) / "dopamine.py"
    hyperbolic = "(1 + 0.4 * span_above * nu_above) / (1 + 0.4 * span * nu)"
    path.write_text(path.read_text().replace("zeta ** nu / zeta_above ** nu_above", hyperbolic))
    result = striosome.learn("food-drug", models=tmp_path, drug_bias=0, seeds=1, episodes=600)
    expected = 15 / (1 + 0.4 * 4) - 10 / (1 + 0.4 * 8)
    assert start_values(result).drug.tolist() == pytest.approx([expected] * 3, abs=CONVERGED)


def test_a_file_that_nothing_uses_and_an_input_that_nothing_feeds_are_refused(tmp_path):
    path = striosome.copy_models(tmp_path) / "pallidum.py"
    path.write_text(path.read_text().replace("- d1 - gpe : Hz", "- d1 - gpe + stn : Hz\nstn : Hz"))
    with pytest.raises(InputError, match="nothing feeds the input 'stn'"):
        striosome.learn("food-drug", models=tmp_path)
    (tmp_path / "stn.py").write_text("")
    with pytest.raises(InputError, match=r"stn\.py"):
        striosome.learn("food-drug", models=tmp_path)


def peak_megabytes(task, **options):
    striosome.learn(task, model="tabular", episodes=1, seeds=1)  # so that compiling is not counted
    tracemalloc.start()
    try:
        striosome.learn(task, model="tabular", seeds=1, **options)
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def test_memory_follows_neither_the_cap_nor_the_episodes_times_the_outcomes():
    assert peak_megabytes(load_task("food-drug").changed(cap=10**7), record="world.state") < 20
    leaves = [Outcome(name=f"leaf {n}", state=n, reward=15) for n in np.arange(63, 127)]
    task = Task(world="tree:6", start=0, clusters=[2], outcome=leaves)
    assert peak_megabytes(task, episodes=400_000) < 50  # a count for each would take 200
