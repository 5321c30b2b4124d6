"""Probes and lesions in `learn`, `plan` and `discover`."""

import re

import numpy as np
import pytest
import xarray

import striosome
from striosome import InputError
from striosome.agents import probes

HALVES = {state: "west" if state < 3 else "east" for state in range(6)}
TRIP = {"world": "corridor:6", "hierarchy": HALVES, "pairs": [(0, 5), (4, 1)], "noise": 0}
RING = {"world": "ring:12", "clusters": [4, 2], "replay_count": 300}


@pytest.fixture(scope="module")
def trips():
    return striosome.plan(**TRIP, record=["ofc.r", "acc.m", "world.state"], record_trips=(1, 1))


def test_a_variable_and_its_panel_name_their_unit(trips):
    assert trips.recordings["ofc.r"].attrs == {"units": "Hz"}
    assert trips.recordings["world.state"].attrs == {}
    assert "ofc.r (Hz)" in [axes.get_title("left") for axes in trips.plot_recordings().axes]


def test_learners_are_labelled_by_level_option_state_and_episode():
    record = ["d1.r", "cortex.r", "cortex_to_d1.w", "world.state"]
    result = striosome.learn(
        "food-drug", episodes=3, seeds=1, record=record, record_episodes=(2, 3)
    )
    data = result.recordings.sel(agent=0)
    assert data["d1.r"].sel(d1_level=0).d1_option.values.tolist() == list(result.task.options)
    assert data["world.state"].groupby("episode").count().episode.values.tolist() == [2, 3]
    means = data["cortex.r"].sel(cortex_level=0).groupby("state").mean()
    busiest = means.cortex_state.values[means.values.argmax(axis=1)]
    assert busiest.tolist() == means.state.values.tolist()
    names = ("source_level", "source_state", "target_option")
    synapses = zip(*(data[f"cortex_to_d1_{name}"].values for name in names), strict=True)
    assert set(synapses) == set(result.values[["level", "state", "option"]].itertuples(index=False))


def test_ofc_and_acc_are_recorded_on_the_way(trips):
    data = trips.recordings
    assert data.agent.values.tolist() == [0, 2]
    flat, layered = data.sel(planner="flat"), data.sel(planner="hierarchical")
    assert np.isnan(flat["ofc.r"].sel(ofc_cluster="east")).all()
    assert layered["ofc.r"].sel(ofc_cluster="east").max() == pytest.approx(100, abs=1)
    flat = flat.isel(sample=np.isfinite(flat.time.values))
    assert flat["world.state"].values.ravel().tolist() == flat.state.values.astype(int).tolist()
    next_move = flat["acc.m"].sel(acc_slot=1).sel(acc_level=0).groupby("step").last()
    assert next_move.acc_state.values[next_move.values.argmax(axis=1)][:5].tolist() == list("12345")


def test_the_reference_records_the_values_that_the_circuit_settles_to(trips):
    exact = striosome.plan(**TRIP, model="tabular", record="ofc.value").recordings
    values = exact["ofc.value"].sel(agent=0, ofc_level=0).isel(sample=0)
    rates = trips.recordings["ofc.r"].sel(agent=0, ofc_level=0)
    # Each learned weight is the mean of about 2,400 samples, so within 2%, and five multiply.
    np.testing.assert_allclose(rates.max("sample") / 100, values, rtol=0.1)


def test_recordings_and_routes_are_saved_and_recording_changes_no_route(trips, tmp_path):
    trips.save(tmp_path)
    with xarray.open_dataset(tmp_path / "recordings.nc", engine="h5netcdf") as data:
        xarray.testing.assert_equal(data.load(), trips.recordings)
    assert (tmp_path / "recordings.png").exists()
    assert (tmp_path / "routes.csv").read_text().splitlines()[7] == "1,2,flat,0,4"
    assert trips.routes == striosome.plan(**TRIP).routes


def test_replays_are_recorded_but_not_the_read_out_and_nothing_else_changes():
    found = striosome.discover(**RING, record=["place.r", "world.shown"], record_replays=(298, 999))
    assert found.recordings.level.values.tolist() == [1, 2]
    data = found.recordings.sel(level=1)
    data = data.isel(sample=np.isfinite(data.time.values))
    assert set(data.replay.values) == {298, 299, 300}
    shown = data["world.shown"].values.ravel().astype(int)
    assert data.state.values.tolist() == [str(state) if state >= 0 else "" for state in shown]
    assert data["place.r"].sel(place_state=str(shown.max())).max() >= 100
    assert found.winners.equals(striosome.discover(**RING).winners)


def test_spikes_carry_their_cells_labels_and_their_replay():
    options = {"clusters": 2, "replay_count": 8, "model": "spiking", "record_replays": (3, 4)}
    found = striosome.discover("ring:6", record="place_cells.spikes", **options)
    data = found.recordings.sel(agent=0)
    assert set(data.place_cells_spike_replay.values) == {3, 4}
    assert data.place_cells_state.values.tolist() == np.repeat(list("012345"), 4).tolist()
    assert len(found.plot_recordings().axes[0].lines[0].get_xdata()) == len(data.place_cells_spike)


def test_the_reference_records_each_replays_trace():
    found = striosome.discover(**RING, model="tabular", record="trace.x", record_replays=(5, 7))
    data = found.recordings.sel(level=1)
    assert data.replay.values.tolist() == [5, 6, 7]
    np.testing.assert_allclose(data["trace.x"].sum("trace_unit"), (0.9 ** np.arange(10)).sum())


@pytest.mark.parametrize("model", ["tabular", "rate"])
def test_a_lesion_of_ofc_scales_its_own_level_as_the_equation_says(model):
    weights = [0.4 * striosome.load_world("corridor:6").moves, [[0, 0.5], [0.5, 0]]]
    name, full = ("ofc.value", 1) if model == "tabular" else ("ofc.r", 100)
    options = {"weights": weights, "planner": "hierarchical", "model": model, "record": name}
    data = striosome.plan(**TRIP, **options, lesion="ofc:1=0.5").recordings
    peak = data[name].sel(agent=0).max("sample") / full
    np.testing.assert_allclose(peak.sel(ofc_level=1), [0.5 * 0.5 * 0.5, 0.5], atol=1e-4)
    assert peak.sel(ofc_level=0).max() == pytest.approx(1)


def test_a_planner_without_acc_stands_still_which_is_a_finding():
    result = striosome.plan(**TRIP, lesion="acc:1")
    assert result.trips.reached.tolist() == [1, 1, 0, 0]
    assert (result.failures(), "2 trips" in result.notes()[0]) == ([], True)


def test_silent_place_cells_at_one_level_leave_the_level_below_alone():
    intact, lesioned = striosome.discover(**RING), striosome.discover(**RING, lesion="place:2")
    assert lesioned.clusters.level_1.equals(intact.clusters.level_1)
    assert (intact.winners.level_2.nunique(), lesioned.winners.level_2.nunique()) == (2, 1)


def test_every_part_that_discover_names_takes_a_lesion():
    ring = {"world": "ring:12", "clusters": 2, "replay_count": 300}
    with pytest.raises(InputError) as refusal:
        striosome.discover(**ring, lesion="nothing")
    lists = re.search("populations are (.*); its projections are (.*)", str(refusal.value))
    parts = re.findall(r"\w+", " ".join(lists.groups()))
    assert {"place", "soma_to_pool", "trace_to_dendrite"} <= set(parts)
    whole = [f"{part}=1" for part in parts]
    assert striosome.discover(**ring, lesion=whole).winners.level_1.nunique() == 2
    cut = striosome.discover(**ring, lesion=[*whole, "trace_to_dendrite"])
    assert cut.winners.level_1.nunique() == 1


@pytest.mark.parametrize(("model", "record"), [("tabular", "ofc.value"), ("rate", "ofc.r")])
def test_the_limit_on_size_holds_for_a_planner_that_wanders(model, record, monkeypatch):
    # One noisy trip can be short by luck, but hardly all of six.
    options = {"clusters": [], "planner": "flat", "pairs": [(0, 19)] * 6, "budget": 1000}
    options |= {"model": model, "record": record}
    direct = striosome.plan("corridor:20", noise=0, **options).recordings
    monkeypatch.setattr(probes, "MOST_BYTES", 2 * 8 * direct[record].size)
    striosome.plan("corridor:20", noise=0, **options)
    with pytest.raises(InputError, match="the limit is"):
        striosome.plan("corridor:20", noise=10, **options)


def test_the_limit_on_size_holds_for_a_learner_that_takes_longer_than_guessed(monkeypatch):
    monkeypatch.setattr("striosome.agents.learner_probes.STEP_SECONDS", 0)
    monkeypatch.setattr(probes, "MOST_BYTES", 1000)
    with pytest.raises(InputError, match="the limit is"):
        striosome.learn("food-drug", episodes=3, seeds=1, record="d1.r")


@pytest.mark.parametrize(
    ("command", "options", "message"),
    [
        ("plan", {"record": "ofc.rate"}, r"ofc\.r"),
        ("plan", {"record": "acc.m", "model": "tabular"}, "no 'acc.m'"),
        ("plan", {"record": "ofc.r", "record_trips": (21, 22)}, "beyond the last"),
        ("plan", {"lesion": "acc", "model": "tabular"}, "nothing like 'acc'"),
        ("plan", {"lesion": "place"}, "no 'place'"),
        ("plan", {"lesion": "ofc:2"}, "from 0 to 1"),
        ("plan", {"lesion": "choice_to_world=0.9"}, "cut but not scaled"),
        ("discover", {"lesion": "place:0"}, "from 1 to 1"),
        ("discover", {"lesion": "soma", "model": "tabular"}, "nothing like 'soma'"),
        ("discover", {"record": "place.r", "model": "tabular"}, "no 'place.r'"),
        ("discover", {"record": "place.r", "replay_count": 10**6}, "the limit is"),
        ("discover", {"record_step": 0.01}, "something to record"),
    ],
)
def test_what_cannot_be_recorded_or_lesioned_is_refused_by_name(command, options, message):
    with pytest.raises(InputError, match=message):
        getattr(striosome, command)("schapiro", **options)


@pytest.mark.parametrize(
    ("circuit", "units", "source", "label"),
    [
        ("loops", "each option", "d1", "option"),
        ("loops", "each node", "cortex", "state"),
        ("planner", "each node", "ofc", "cluster"),
        ("clustering", "each state", "place", "state"),
    ],
)
def test_an_area_that_a_user_adds_is_labelled(circuit, units, source, label, tmp_path):
    declared = {"circuit": circuit, "equations": "NEURON", "units": units}
    declared["inputs"] = {source: "by channel"}
    text = f"NEURON = 'drive = {source} : Hz'\nPOPULATIONS = {{'echo': {declared!r}}}\n"
    (tmp_path / "echo.py").write_text(text)
    options = {"record": ["echo.r", f"{source}.r"], "models": tmp_path}
    if circuit == "loops":
        result = striosome.learn("food-drug", episodes=1, seeds=1, **options)
    elif circuit == "planner":
        result = striosome.plan(**TRIP, planner="hierarchical", **options)
    else:
        result = striosome.discover("ring:6", clusters=2, replay_count=8, **options)
    data = result.recordings
    assert data[f"echo_{label}"].values.tolist() == data[f"{source}_{label}"].values.tolist()
