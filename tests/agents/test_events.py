"""The table of events, in worlds and among options."""

import numpy as np
import pytest

import striosome
from striosome import Option, Outcome, Phase, Task

EXACT = {"model": "tabular", "seeds": 1, "record": "dopamine.error"}


def kinds_by_episode(events):
    return events.groupby("episode").event.agg(" ".join)


@pytest.mark.slow
@pytest.mark.parametrize("task", ["pavlovian", "punishment", "iowa", "food-drug"])
def test_choices_are_the_trials_and_every_payment_is_an_event(task):
    result = striosome.learn(task, trials=True, **EXACT)
    events, trials = result.events, result.trials
    shared = ["phase", "episode", "state", "option", "reward"]
    choices = events[events.event == "choice"].reset_index(drop=True)
    assert choices[shared].equals(trials[shared])
    paid = events[events.event.isin(["outcome", "shock"])].drop_duplicates("time")
    costless = trials.groupby("episode").reward.sum()
    by_episode = paid.groupby("episode").reward.sum().reindex(costless.index, fill_value=0)
    np.testing.assert_allclose(by_episode, costless)
    assert events.time.is_monotonic_increasing
    assert kinds_by_episode(events).str.fullmatch("start cue choice.* end").all()


def test_only_a_cue_that_can_pay_has_omissions():
    events = striosome.learn("pavlovian", **EXACT).events
    endings = events[~events.event.isin(["start", "cue", "choice", "end"])]
    assert set(zip(endings.cue, endings.event, strict=True)) == {
        ("CS+", "outcome"),
        ("CS 50%", "outcome"),
        ("CS 50%", "omission"),
    }


def test_in_a_world_a_shock_follows_the_drug_and_extinction_is_an_omission():
    phases = [
        Phase(name="paid", episodes=20),
        Phase(name="sated", episodes=20, worth={"food": 0}, punishments={"drug": 0}),
        Phase(name="extinction", episodes=20, rewards={"food": 0, "drug": 0}),
    ]
    task = striosome.load_task("food-drug").changed(phase=phases)
    events = striosome.learn(task, temperature=100, **EXACT).events
    paid = events[events.event.isin(["outcome", "omission", "shock"])]
    assert set(paid[["phase", "event", "outcome"]].itertuples(index=False)) == {
        ("paid", "outcome", "food"),
        ("paid", "outcome", "drug"),
        ("paid", "shock", "drug"),
        ("sated", "outcome", "food"),
        ("sated", "outcome", "drug"),
        ("extinction", "omission", "food"),
        ("extinction", "omission", "drug"),
        ("extinction", "shock", "drug"),
    }


def test_a_task_that_pays_nothing_has_no_outcomes():
    task = Task(
        start="box", outcome=Outcome(name="x", reward=1), option=Option(name="a", state="box")
    )
    events = striosome.learn(task, episodes=2, loops=1, **EXACT).events
    assert set(kinds_by_episode(events)) == {"start cue choice end"}


def test_only_recorded_episodes_have_events_and_a_sweep_labels_them():
    result = striosome.learn("food-drug", record_episodes=(3, 4), drug_bias=[0, 3], **EXACT)
    cues = result.events.query("event == 'cue'")
    assert cues[["agent", "episode", "drug_bias"]].values.tolist() == [
        [0, 3, 0],
        [0, 4, 0],
        [1, 3, 3],
        [1, 4, 3],
    ]


def test_events_pass_through_a_checkpoint(tmp_path):
    first = striosome.learn("pavlovian", checkpoint=tmp_path, **EXACT)
    assert striosome.learn("pavlovian", checkpoint=tmp_path, **EXACT).events.equals(first.events)
