"""Alignment to events, photometry, and their figures and files."""

import numpy as np
import pandas as pd
import pytest
import xarray
from hypothesis import given, settings
from hypothesis import strategies as st

import striosome
from striosome import InputError, Signals

RUN = {"seeds": 2, "episodes": 30, "learning_rate": 0.3, "trials": True}


@pytest.fixture(scope="module")
def run():
    return striosome.learn("pavlovian", record=["dopamine.r", "photometry"], **RUN)


def made_up(spikes, cells, events=(1.0, 3.0)):
    """Return one agent's spikes, from two cells at two levels, in a recording of 4 s."""
    data = xarray.Dataset(
        {"x_cells.spikes": (("agent", "x_cells_spike", "time_and_cell"), [np.c_[spikes, cells]])},
        {"agent": [0], "model": ("agent", ["spiking"]), "x_cells_level": ("x_cells_unit", [0, 1])},
    )
    kinds = ["start", *["cue"] * len(events), "end"]
    table = {"agent": 0, "phase": "1", "episode": 1, "time": [0, *events, 4], "event": kinds}
    return Signals(data, pd.DataFrame(table))


@pytest.mark.parametrize(("event", "sign"), [("outcome", 1), ("omission", -1)])
def test_dopamine_moves_on_the_very_tick_of_an_uncertain_payment(run, event, sign):
    rows = run.events.query("event == @event and cue == 'CS 50%' and episode > 10")
    rates = run.signals.align("dopamine.r", rows, (-0.01, 0.01)).sel(dopamine_level=2)
    change = rates.diff("time").mean("trial")
    assert abs(change.sel(time=-0.005)) < 0.05  # Hz: what is left of earlier responses
    assert sign * change.sel(time=0) > 1


def test_a_circuits_choices_come_a_reaction_time_after_the_start(run):
    times = run.events.pivot(index=["agent", "episode"], columns="event", values="time")
    np.testing.assert_allclose(times.choice - times.start, run.trials.reaction_time)
    assert (times.start < times.cue).all()
    assert (times.cue <= times.choice).all()


def test_between_samples_a_trace_is_interpolated_and_outside_them_it_is_missing(run):
    trace = run.recordings["dopamine.r"].sel(agent=1).dropna("sample")
    moment = run.events.query("agent == 1 and event == 'outcome'").time.iloc[0] + 0.002
    rows = pd.DataFrame({"agent": 1, "time": [moment, 0]})
    aligned = run.signals.align("dopamine.r", rows, (-0.02, 0.02))
    expected = np.interp(moment + aligned.time, trace.time, trace[:, 2])
    np.testing.assert_allclose(aligned[0, :, 2], expected)
    assert np.isnan(aligned[1, :, 2]).values.tolist() == (aligned.time < 0).values.tolist()


def test_spikes_fall_into_the_bins_that_they_begin():
    signals = made_up([0.95, 1.0, 1.05, 1.1, 3.0], [0, 0, 0, 1, 1])
    rates = signals.align("x_cells.spikes", "cue", (-0.1, 0.2), bin_width=0.1)
    assert rates.time.values.tolist() == [-0.05, 0.05, 0.15]
    assert rates.sel(x_cells_level=0).values.tolist() == [[10, 20, 0], [0, 0, 0]]
    assert rates.sel(x_cells_level=1).values.tolist() == [[0, 0, 10], [0, 10, 0]]
    late = signals.align("x_cells.spikes", "cue", (0, 2), bin_width=1)
    assert np.isnan(late[:, :, 0]).values.tolist() == [[False, False], [False, True]]


@settings(max_examples=25, deadline=None)
@given(st.lists(st.integers(0, 400), max_size=30), st.lists(st.integers(0, 400), min_size=1))
def test_a_raster_has_each_spike_within_each_window(spikes, events):
    signals = made_up(np.sort(spikes) / 100, np.zeros(len(spikes)), np.array(events) / 100)
    found = signals.spike_times("x_cells.spikes", "cue", (-0.5, 0.3))
    expected = [
        (trial, (spike - event) / 100)
        for trial, event in enumerate(events)
        for spike in sorted(spikes)
        if -50 <= spike - event < 30
    ]
    assert list(zip(found.trial, found.time, strict=True)) == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("d1.r", "cue"), "not recorded. Use dopamine.r"),
        (("dopamine.r", "reward"), "no event 'reward'"),
        (("dopamine.r", "shock"), "no such events"),
        (("dopamine.r", "cue", (1, 0)), "a later end"),
        (("dopamine.r", "cue", (0, 1e9)), "the limit is"),
        (("dopamine.r", pd.DataFrame({"time": [1.0]})), "needs an agent"),
        (("dopamine.r", pd.DataFrame({"agent": [7], "time": [1.0]})), "Agent 7"),
    ],
)
def test_what_cannot_be_aligned_is_refused_by_name(run, arguments, message):
    with pytest.raises(InputError, match=message):
        run.signals.align(*arguments)
