"""Measures that are gathered on the way are those of the whole table of trials."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import striosome
from striosome import InputError, Phase
from striosome.agents import measuring, training
from striosome.data.measures import measured

MEASURED = ["two-step", "reversal", "progressive-ratio", "adjusting-delay"]


def learn(task, **settings):
    return striosome.learn(task, **{"model": "tabular", "seeds": 2, "threads": 1} | settings)


def in_order(measures):
    return measures.sort_values(["agent", "phase", "measure", "x"], ignore_index=True)


@pytest.mark.slow
@pytest.mark.parametrize("name", MEASURED)
@settings(max_examples=2, deadline=None, derandomize=True)
@given(at_once=st.integers(29, 90))
def test_no_cut_between_stretches_changes_a_measure(name, at_once):
    episodes = [131, 260] if name == "reversal" else [40, 95]
    whole = learn(name, episodes=episodes)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "EPISODES_AT_ONCE", at_once)
        cut = learn(name, episodes=episodes)
    assert len(whole.measures) > 20
    pd.testing.assert_frame_equal(cut.measures, whole.measures, rtol=1e-12)


@pytest.mark.parametrize("name", MEASURED)
def test_the_measures_follow_from_the_trials(name):
    result = learn(name, trials=True, episodes=230)
    trials = result.trials
    usual = trials.option.map({"left": "A", "right": "B"})
    trials["common"] = trials.state.shift(-1) == usual
    trials["forced"] = trials.phase.str.startswith("forced")
    if name == "reversal":
        trials["right"] = (trials.option == "left") == (trials.block % 2 == 1)
    expected = measured(trials, result.task.figure)
    pd.testing.assert_frame_equal(in_order(result.measures), in_order(expected), rtol=1e-12)


def test_a_phase_can_make_the_swap():
    swapped = {"name": "left", "pays": {"outcome": "money", "probability": 0}}
    phases = [Phase(name="before"), Phase(name="after", option=swapped)]
    task = striosome.load_task("bandit").changed(figure="reversals", phase=phases)
    result = learn(task, episodes=30, trials=True, seeds=1)
    curve = result.measures.query("measure == 'right'")
    assert curve.phase.tolist() == ["before"] * 20 + ["after"] * 30
    assert curve.value.tolist() == list(result.trials.option[10:] == ["left"] * 20 + ["right"] * 30)


def test_what_is_kept_does_not_grow_with_the_episodes(monkeypatch):
    kept, add = [], measuring.Gatherer.add

    def noting(self, *stretch):
        add(self, *stretch)
        kept.append(sum(map(len, self.recent + self.sums)))

    monkeypatch.setattr(measuring.Gatherer, "add", noting)
    monkeypatch.setattr(training, "EPISODES_AT_ONCE", 300)
    result = learn("reversal", episodes=1500)
    assert len(set(kept)) == 1 < len(kept)
    assert (result.trials, result.steps) == (None, {})


def test_measures_pass_through_a_checkpoint(tmp_path):
    first, again = (learn("two-step", checkpoint=tmp_path).measures for _ in range(2))
    assert list(tmp_path.iterdir())
    pd.testing.assert_frame_equal(first, again)


def test_too_few_trials_for_a_measure_are_a_note():
    result = learn("reversal", episodes=5)
    assert np.isnan(result.summary().right_1_to_20).all()
    assert "right_1_to_20" in result.notes()[0]


def test_indifference_needs_a_delay_that_adjusts():
    with pytest.raises(InputError, match="needs a payment with adjust"):
        learn(striosome.load_task("bandit").changed(figure="indifference"))
