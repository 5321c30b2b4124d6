"""Files that hold only what differs, and the sets that are made of them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import striosome
from striosome import InputError, model_files
from striosome.agents.cohorts import EditedModels
from striosome.agents.resuming import models_folder
from striosome.model_amendments import amended_entry, amended_text
from striosome.model_files import Models

LINES = ["d{}/dt = x / tau : Hz", "{} = int(a == b) : 1 (constant over dt)", "{} : Hz  # a: b"]
definitions = st.dictionaries(
    st.sampled_from(["r", "drive", "rive", "d1", "dt_a"]), st.sampled_from(LINES), min_size=1
)


@given(definitions, definitions)
def test_each_variable_keeps_one_line_and_the_amendments_counts(shipped, amendment):
    def lines(forms):
        return [form.format(name) for name, form in forms.items()]

    merged = amended_text("\n".join(lines(shipped)), "\n".join(lines(amendment)))
    assert sorted(merged.splitlines()) == sorted(lines(shipped | amendment))


def test_statements_are_replaced_whole():
    assert amended_text("a = 1\nb = 2", "a = 3  # note: b is gone") == "a = 3  # note: b is gone"


def test_a_dictionary_amends_every_form_and_none_removes():
    forms = [{"when": "x", "inputs": {"a": 1, "b": 2}}, {"inputs": {"a": 1}}]
    assert amended_entry(forms, {"inputs": {"a": None, "c": 3}}) == [
        {"when": "x", "inputs": {"b": 2, "c": 3}},
        {"inputs": {"c": 3}},
    ]


def test_a_copy_of_a_set_is_that_set(tmp_path):
    copy = Models.load(striosome.copy_models(tmp_path, "physiological"))
    assert copy.digest == Models.load("physiological").digest != Models.load().digest
    assert Models.load("plain").digest == Models.load().digest


def test_an_edit_of_the_plain_files_reaches_the_physiological_set(tmp_path, monkeypatch):
    before = Models.load("physiological")
    path = striosome.copy_models(tmp_path) / "dopamine.py"
    path.write_text(path.read_text("utf-8").replace("+ drug +", "+ 2 * drug +"), "utf-8")
    monkeypatch.setattr(model_files, "SHIPPED", tmp_path)
    after = Models.load("physiological")
    assert "2 * drug" in after.text("dopamine", "NEURON")
    assert after.digest != before.digest


def test_a_users_folder_comes_before_a_set_of_its_name_and_a_folder_of_results_does_not(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "physiological").mkdir()
    assert float(Models.load("physiological")["dopamine.tonic"]) == 5
    striosome.copy_models("physiological")
    assert float(Models.load("physiological")["dopamine.tonic"]) == 25


def test_agents_of_a_shipped_set_resume_after_an_upgrade():
    assert str(models_folder(EditedModels("physiological", "an older hash"))) == "physiological"


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("dopamin", "AMENDS = True", "AMENDS a file that does not exist.*dopamine"),
        ("dopamine", "AMENDS = True\nREFUSES = {'spikes': 'no'}", "REFUSES must be.*spiking"),
        ("dopamine", "AMENDS = True\nNEURON = '''\nerror = rewad : Hz'''", "line 3.*rewad"),
    ],
)
def test_a_mistake_in_an_amendment_is_named(tmp_path, name, text, message):
    (tmp_path / f"{name}.py").write_text(text, "utf-8")
    with pytest.raises(InputError, match=rf"{name}\.py.*{message}"):
        striosome.learn("food-delay", episodes=1, seeds=1, models=tmp_path)


def test_a_misspelt_set_is_named():
    with pytest.raises(InputError, match=r"the sets.*physiological"):
        Models.load("physiologic")
