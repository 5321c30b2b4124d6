"""A circuit with a whole temperament, led through a subject's trials beside the reference."""

from dataclasses import replace

import numpy as np
import pytest
from generated_subjects import chance_gaps, random_trials, signal_gap

import striosome
from striosome import InputError, Option, Outcome, Task
from striosome.circuits import follow
from striosome.model_files import Models
from striosome.tabular import Agents, Follower
from striosome.tasks import SETTINGS, conditions_of, tabulate

TEMPERAMENT = {
    "lower_learning_rate": 0.3,
    "habit_bias": 0.3,
    "forgone_learning": 0.5,
    "planner_forgetting": 0.2,
    "planner_optimism": 0.5,
    "curvature": 0.6,
    "loss_weight": 1.5,
    "option_bias": "left:0.4",
    "perseveration": -0.8,
    "perseveration_rate": 0.7,
    "chaining": 1.5,
    "chaining_rate": 0.7,
    "repetition": -0.3,
    "win_stay": 0.6,
}
TASK = Task(
    start="first",
    outcome=[Outcome(name="drug", reward=4, drug=True), Outcome(name="shock", reward=-3)],
    option=[
        Option(name="left", state="first", steps=2, cost=0.1, next={"second": 0.7}),
        Option(name="right", state="first", pays="drug", next={"second": 0.2}),
        Option(name="left", state="second", pays="shock"),
        Option(name="right", state="second", pays="drug"),
        Option(name="wait", state="second"),
    ],
    control="planner:1+2:0.7+1:0.3+0:0.2",
    temperature=3,
    gamma=0.7,
    drug_bias=0.5,
    learning_rate=0.9,
    negative_learning_rate=0.4,
    trace=0.6,
    forgetting=0.2,
    **TEMPERAMENT,
)
TABLES, CONDITIONS = tabulate(TASK), conditions_of(TASK)
TRIALS, OTHER_TRIALS = random_trials(TABLES, 30, seed=0), random_trials(TABLES, 12, seed=1)
COPIES, FEW = 200, 8
# `world.leak` withholds 0.4% of an error from its step, and an error can be twice the reward.
TOLERANCE = 0.01 * TASK.largest_reward
IN_VALUES = list(TEMPERAMENT)[:7]  # the others change only what is chosen


def reference(conditions=CONDITIONS, trials=TRIALS):
    return Follower(TABLES, conditions).signals(Agents.of(TABLES, [conditions]), trials)


@pytest.fixture(scope="module")
def followed():
    """Return groups of circuits: whole ones, another subject's, and those that lack one setting."""
    groups = {"whole": [CONDITIONS] * COPIES}
    groups["no urges"] = [replace(CONDITIONS, chaining=0, win_stay=0, perseveration=0)] * FEW
    for name in TEMPERAMENT:
        groups[name] = [replace(CONDITIONS, **{name: SETTINGS[name].default})]
    groups["other"] = [replace(CONDITIONS, control=0, option_bias="right:30")] * FEW
    conditions = [each for group in groups.values() for each in group]
    trials = [TRIALS] * (len(conditions) - FEW) + [OTHER_TRIALS] * FEW
    readings = iter(follow(TABLES, conditions, trials, range(len(trials)), Models.load()))
    return {name: (group[0], [next(readings) for _ in group]) for name, group in groups.items()}


def test_the_trials_have_every_feature():
    assert TRIALS.afresh.sum() > 1 and not TRIALS.offered.all()
    assert (TRIALS.ends & (TRIALS.following >= 0)).any()


@pytest.mark.slow
def test_each_level_has_the_references_values_and_errors(followed):
    assert signal_gap(followed["whole"][1][0], reference()) < TOLERANCE


def test_options_win_with_the_references_chances(followed):
    copies, chances = followed["whole"][1], reference().chances
    assert np.abs(chance_gaps(copies, chances)[0]).max() < 0.02
    assert np.abs(copies[0].chances - chances).max() < 0.02

    # That takes the noise to be Gumbel's. Plain counts of the winners show that it is: over all
    # decisions, the likeliest option's share of wins has a standard error of at most 0.0065.
    winners = np.array([copy.winners for copy in copies])
    share = (winners == chances.argmax(axis=1)).mean()
    assert share == pytest.approx(chances.max(axis=1).mean(), abs=0.02)
    assert np.abs(chance_gaps(followed["no urges"][1], chances)[0]).max() > 0.2


def test_a_subject_beside_them_has_trials_and_a_controller_of_its_own(followed):
    conditions, copies = followed["other"]
    signals = reference(conditions, OTHER_TRIALS)
    assert signal_gap(copies[0], signals) < TOLERANCE
    assert not chance_gaps(copies, signals.chances)[0].any()
    assert np.abs(copies[0].chances - signals.chances).max() < 0.02


@pytest.mark.parametrize("name", TEMPERAMENT)
def test_a_circuit_that_lacks_one_setting_fails(followed, name):
    copies, signals = followed[name][1], reference()
    if name in IN_VALUES:
        assert signal_gap(copies[0], signals) > TOLERANCE
    else:
        assert np.abs(copies[0].chances - signals.chances).max() > 0.02


def test_spiking_loops_refuse_an_urge_by_name():
    with pytest.raises(InputError, match="no win_stay"):
        striosome.learn("food-drug", model="spiking", win_stay=1)
