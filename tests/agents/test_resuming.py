"""Saved agents keep what they had."""

import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import striosome
from striosome import InputError, Intervention, Outcome, Task, load_task

BOTH = pytest.mark.parametrize("model", ["tabular", "rate"])
STORED = Path(__file__).parents[1] / "stored"


def start_values(result, option):
    """From the top level down."""
    values = result.values
    chosen = values[(values.state == result.task.start) & (values.option == option)]
    return chosen.groupby("level").value.mean().tolist()[::-1]


def recorded(result, folder):
    return json.loads((result.save(folder) / "run.json").read_text())["settings"]


@pytest.mark.slow
@BOTH
def test_saving_and_going_on_in_another_process_equals_one_run(model, tmp_path):
    changes = [
        Intervention(target="relay", scale=0.5, levels=0),
        Intervention(target="dopamine", stimulation=2, event="outcome", last_episode=130),
    ]
    options = {"model": model, "gamma": [0.9, 0.6], "control": [0, "soft"], "seeds": 2}
    options["interventions"] = changes
    striosome.learn("food-drug", episodes=100, **options).save(tmp_path / "first")
    command = ["learn", "food-drug", "--episodes", "100", "--resume", "first", "--out", "second"]
    subprocess.run([sys.executable, "-m", "striosome", *command], check=True, cwd=tmp_path)
    resumed = pd.read_csv(tmp_path / "second/values.csv", converters={"value": float})
    in_one_run = striosome.learn("food-drug", episodes=200, **options)
    assert resumed.value.tolist() == in_one_run.values.value.tolist()
    settings = json.loads((tmp_path / "second/run.json").read_text())["settings"]
    assert settings["gamma"] == [0.9, 0.6]
    assert [change["last_episode"] for change in settings["task"]["intervention"]] == [None, 30]


def test_a_lesion_that_is_given_again_replaces_the_kept_one_at_its_levels():
    first = striosome.learn("food-drug", model="tabular", lesion="relay=0.5", seeds=1)
    for lesion, expected in [
        ((), [6.75, 3.375, 1.6875]),
        ("relay=0.5", [6.75, 3.375, 1.6875]),
        ("relay:2=1", [13.5, 6.75, 3.375]),
    ]:
        resumed = striosome.learn("food-drug", resume=first, lesion=lesion)
        assert start_values(resumed, "food") == pytest.approx(expected)


def test_edited_models_are_kept_or_asked_for(tmp_path):
    path = striosome.copy_models(tmp_path / "mine") / "dopamine.py"
    path.write_text(path.read_text().replace("gain = chance /", "gain = 0.8 * chance /"))
    first = striosome.learn("food-drug", models=path.parent, episodes=5, seeds=1)
    second = striosome.learn("food-drug", resume=first.save(tmp_path / "first"), episodes=5)
    assert second.equations == first.equations
    assert recorded(second, tmp_path / "second")["models"] == str(path.parent.resolve())
    path.write_text(path.read_text().replace("0.8 * chance", "0.7 * chance"))
    with pytest.raises(InputError, match="--models"):
        striosome.learn("food-drug", resume=tmp_path / "first")


@pytest.mark.parametrize(
    ("task", "message"),
    [
        (load_task("maze").changed(clusters=[8]), r"clusters = \[4\]"),
        (load_task("maze").changed(discovery_seed=1), "discovery_seed = 0"),
        (load_task("maze").changed(start="2,2"), "start = 1,1"),
        ("near-drug", "another world"),
    ],
)
def test_a_change_that_cannot_apply_is_refused(task, message):
    trained = striosome.learn("maze", model="tabular", episodes=5, seeds=1)
    with pytest.raises(InputError, match=message):
        striosome.learn(task, resume=trained)


def test_agents_with_different_histories_are_never_pooled():
    first = striosome.learn("food-drug", model="tabular", gamma=[1, 0.6], seeds=2, episodes=5)
    second = striosome.learn("food-drug", resume=first, gamma=0.8, drug_bias=[0, 3])
    third = striosome.learn("food-drug", resume=second, drug_bias=1)
    assert second.summary().history.tolist() == ["gamma 1.0", "gamma 0.6"] * 2
    assert third.summary().history[0] == "gamma 1.0; then drug_bias 0.0"
    assert third.summary().agents.tolist() == [2] * 4


@pytest.mark.slow
def test_values_carry_over_to_another_model_and_weights_to_another_circuit():
    trained = striosome.learn("food-drug", model="tabular", seeds=1)
    as_circuit = striosome.learn("food-drug", resume=trained, model="rate", episodes=1)
    assert start_values(as_circuit, "drug") == pytest.approx([11.1, 14.1, 17.1], abs=0.01)
    lesioned = striosome.learn("food-drug", resume=as_circuit, lesion="d2=0.5", episodes=600)
    rewired = striosome.learn("food-drug", resume=lesioned, control="soft", episodes=1)
    assert start_values(rewired, "drug") == pytest.approx([11.1, 14.1, 17.1], abs=0.05)


@pytest.mark.parametrize("saved", sorted(STORED.glob("agents-*.npz")), ids=lambda path: path.name)
def test_agents_saved_in_every_released_format_go_on(saved):
    result = striosome.learn("food-drug", resume=saved, episodes=1)
    assert result.agents[["model", "gamma"]].values.tolist() == [["tabular", 0.8], ["rate", 0.8]]
    assert start_values(result, "drug") == pytest.approx([11, 14, 17], abs=0.02)


def test_a_maze_agent_of_format_1_gains_a_level_and_keeps_every_value(tmp_path):
    outcomes = [
        Outcome(name="food", state=3, reward=15),
        Outcome(name="drug", state=7, reward=15, drug=True, punishment=-10),
    ]
    task = Task(world="ring:12", start=0, clusters=[4], outcome=outcomes)
    frozen = striosome.learn(task.changed(learning_rate=0), resume=STORED / "maze-1", episodes=1)
    before = pd.read_csv(STORED / "maze-1/values.csv", dtype={"state": str})
    old_top = before[(before.level == 1) & before.state.isin(["0", "3", "7", "after drug"])]
    keys = ["agent", "level", "state", "option"]
    expected = pd.concat([before, old_top.assign(level=2)]).set_index(keys).value.sort_index()
    found = frozen.values.set_index(keys).value.sort_index()
    pd.testing.assert_series_equal(found, expected, atol=1e-8)
    settings = recorded(frozen, tmp_path)
    assert (settings["control"], settings["gamma_steps"]) == (1, 3)

    trained = striosome.learn(task, resume=STORED / "maze-1", episodes=600)
    assert start_values(trained, "food") == pytest.approx([12] * 3, abs=0.02)
    with pytest.raises(InputError, match=r"clusters = \[4\]"):
        striosome.learn(task.changed(clusters=[3]), resume=STORED / "maze-1")
