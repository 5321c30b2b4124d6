"""Alignment to events, photometry, and their figures and files."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pynwb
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
    table |= {"cue": "tone", "state": "tone", "option": "wait", "outcome": "", "reward": 0.0}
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


def test_photometry_follows_dopamine_late_and_at_its_own_level(run):
    rows = run.events.query("event == 'omission' and episode > 10")
    rates, light = (
        run.signals.align(name, rows, (0, 0.25)).mean("trial")
        for name in ("dopamine.r", "photometry")
    )
    change = light - light.sel(time=0)
    ventral, dorsal = (change.sel(photometry_site=site) for site in ("ventral", "dorsal"))
    assert ventral.idxmin("time") > rates.sel(dopamine_level=2).idxmin("time") + 0.05
    assert ventral.min() < 3 * dorsal.min()


def test_photometry_misses_no_burst_between_its_samples_and_changes_no_result(run):
    coarse = striosome.learn("pavlovian", record="photometry", record_step=0.1, **RUN)
    fine = run.recordings["photometry.dlight"][:, ::20]
    np.testing.assert_allclose(coarse.recordings["photometry.dlight"], fine, atol=1e-12)
    assert coarse.values.equals(run.values)


def test_a_figure_has_the_means_of_each_cue_from_ventral_to_dorsal(run):
    figure = run.signals.plot_aligned("dopamine.r", "outcome", episodes=(11, 30))
    ventral, dorsal = figure.axes[0], figure.axes[4]
    assert [axes.get_ylabel().split(",")[0] for axes in (ventral, dorsal)] == ["ventral", "dorsal"]
    rows = run.events.query("event == 'outcome' and cue == 'CS 50%' and episode > 10")
    rates = run.signals.align("dopamine.r", rows).sel(dopamine_level=2)
    expected = rates.groupby("agent").mean().mean("agent")
    np.testing.assert_allclose(ventral.lines[0].get_ydata(), expected)


def test_a_raster_stands_beside_its_histogram():
    signals = made_up([0.95, 1.0, 1.05, 1.1, 3.0], [0, 0, 0, 1, 1])
    figure = signals.plot_aligned("x_cells.spikes", "cue", (-0.1, 0.2), bin_width=0.1)
    histogram, raster = figure.axes[:2]
    assert histogram.lines[0].get_ydata().tolist() == [0, 5, 5]
    assert raster.lines[0].get_xydata().tolist() == [[0.1, 1], [0, 2]]


def test_a_saved_run_has_its_figure_and_sessions_and_loads_again(run, tmp_path):
    replace(run, settings=run.settings | {"nwb": True}).save(tmp_path)
    loaded = Signals.load(tmp_path)
    xarray.testing.assert_equal(loaded.recordings, run.recordings)
    pd.testing.assert_frame_equal(loaded.events, run.events)
    assert (tmp_path / "photometry.png").exists()

    events = run.events.query("agent == 1")
    with pynwb.NWBHDF5IO(tmp_path / "agent-1.nwb") as reader:
        session = reader.read()
        series, trials = session.acquisition["photometry.dlight"], session.trials.to_dataframe()
        light = run.recordings["photometry.dlight"].sel(agent=1).dropna("sample")
        np.testing.assert_array_equal(series.data, light)
        np.testing.assert_allclose(series.get_timestamps(), light.time, atol=1e-9)
        assert trials.cue.tolist() == run.trials.query("agent == 1").state.tolist()
        assert set(session.events) == set(events.event) - {"start", "end"}
        for kind, table in session.events.items():
            times = events.time[events.event == kind].tolist()
            assert trials[f"{kind}_time"].dropna().tolist() == times
            assert table["timestamp"][:].tolist() == times


def test_nwb_has_a_unit_for_each_cell():
    session = made_up([0.5, 1.0, 2.0], [1, 0, 1], events=()).to_nwb()
    units = session.units.to_dataframe()
    assert [list(train) for train in units.spike_times] == [[1.0], [0.5, 2.0]]
    assert (units.level.tolist(), set(units.population)) == ([0, 1], {"x"})


def test_the_first_releases_recordings_open_and_align_to_a_users_own_events():
    signals = Signals.load(Path(__file__).parents[1] / "stored" / "recordings-1")
    rewards = pd.DataFrame({"agent": 0, "time": [4, 9]})
    errors = signals.align("dopamine.error", rewards, (0, 0.5))
    assert errors.values.tolist() == [[[15] * 3], [[13.5] * 3]]
    assert signals.plot_aligned("dopamine.error", rewards, (-1, 1)).axes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"align": "cue"}, "something to record"),
        ({"record": "d1.r", "align": "lick"}, "no event 'lick'"),
        ({"record": "world.state", "nwb": True, "model": "tabular"}, "Use a circuit"),
        ({"record": "photometry.gcamp"}, "no sensor"),
    ],
)
def test_outputs_that_cannot_be_made_are_refused_before_the_run(options, message):
    with pytest.raises(InputError, match=message):
        striosome.learn("pavlovian", **options)
