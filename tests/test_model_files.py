"""Editing equations."""

import runpy
import shutil
from pathlib import Path

import pytest

import striosome
from striosome import InputError, model_files
from striosome.model_files import Models


@pytest.fixture
def edit(tmp_path):
    folder = striosome.copy_models(tmp_path / "models")

    def apply(area, old, new):
        path = folder / f"{area}.py"
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new, 1))
        return folder

    return apply


def start_values(models):
    result = striosome.learn("food-delay", episodes=500, seeds=1, models=models)
    return result.values.query(
        "state == '8' and option == 'immediate'"
    ).value.tolist(), result.equations


def test_each_edit_changes_the_next_run(edit):
    usual, digest = start_values(None)
    one_step_short, other_digest = start_values(
        edit("dopamine", "zeta ** nu /", "zeta ** (nu + 1) /")
    )
    doubled, _ = start_values(edit("dopamine", "(reward - relay", "(0.5 * reward - relay"))
    assert usual == pytest.approx([9, 9, 9], abs=0.005)
    assert one_step_short == pytest.approx([8.1 * 0.9**0.75, 8.1 * 0.9**0.5, 8.1], abs=0.005)
    assert doubled == pytest.approx([value / 2 for value in one_step_short], abs=0.005)
    assert digest != other_digest


@pytest.mark.parametrize(
    ("area", "old", "new"),
    [
        ("dopamine", "tonic + teach", "tonik + teach"),
        ("dopamine", "tonic + teach", "tonic * tonic + teach"),
        ("dopamine", "zeta ** nu /", "zeta ** mu /"),
        ("pallidum", "gpi_baseline - d1", "gpi_baseline - (d1"),
        ("pallidum", "60 * Hz", "60 * Hs"),
        ("population", "- r) / tau", "- r) * tau"),
        ("striatum", "cortex_post = w * r_pre", "cortex_post = w * rate_pre"),
        ("thalamus", "-log(-log(rand()))", "-log(-log(rand())) * Hz"),
        ("world", "episode += int(over)", "episode += int(ovr)"),
        ("pallidum", "gpe_baseline - d2 : Hz", "gpe_baseline - d2 : volt"),
    ],
)
def test_a_mistake_names_the_file_and_the_equation(edit, area, old, new):
    with pytest.raises(InputError) as caught:
        striosome.learn("food-delay", episodes=1, seeds=1, models=edit(area, old, new))
    assert f"{area}.py, line" in str(caught.value)
    assert new in str(caught.value).splitlines()[-1]


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("dopamine.tonik", "1*Hz", "Use one of tonic"),
        ("dopamine.tonic", "3", r"like 25\*Hz"),
        ("dopamin.tonic", "3*Hz", "no model file"),
        ("population.dt", "10*ms", "at most half"),
    ],
)
def test_a_wrong_parameter_is_explained(name, value, message):
    with pytest.raises(InputError, match=message):
        striosome.learn("food-delay", set={name: value})


def test_copying_never_replaces_an_edit(edit):
    folder = edit("dopamine", "25 * Hz", "26 * Hz")
    with pytest.raises(InputError, match="differs"):
        striosome.copy_models(folder)
    assert "26 * Hz" in (folder / "dopamine.py").read_text()


@pytest.fixture
def released(tmp_path):
    """The folder that `striosome models` wrote in the first release."""
    shutil.unpack_archive(Path(__file__).parent / "stored" / "models-1.zip", tmp_path / "old")
    return tmp_path / "old"


def replace_in(path, old, new):
    assert old in path.read_text("utf-8")
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")


def test_every_shipped_file_states_its_conventions():
    versions = {content.get("CONVENTIONS") for content in Models.load().contents.values()}
    assert versions == {model_files.CONVENTIONS}


def test_the_released_files_are_recognised_and_give_way_to_todays(released):
    found = {p.stem: model_files.fingerprints(runpy.run_path(p)) for p in released.glob("*.py")}
    assert found == model_files.FINGERPRINTS[1]
    replace_in(released / "world.py", "# chosen", "# my own note")
    assert Models.load(released).digest == Models.load().digest


@pytest.mark.parametrize("whole", [True, False])
def test_edits_to_released_files_are_made_to_todays(released, whole):
    for path in released.glob("*.py"):
        if not whole and path.stem not in ("dopamine", "pallidum"):
            path.unlink()
    replace_in(released / "pallidum.py", "70 * Hz,", '75 * Hz, "mine": 2,')
    replace_in(released / "dopamine.py", "gain = chance /", "gain = 0.8 * chance /")
    models = Models.load(released)
    assert (float(models["pallidum.gpi_baseline"]), models["pallidum.mine"]) == (75, 2)
    assert "0.8 * chance" in models.text("dopamine", "GAIN")
    assert models.contents["dopamine"]["POPULATIONS"]
    if whole:
        assert start_values(released)[0] == pytest.approx([4.608, 5.76, 7.2], abs=0.005)


def test_an_edit_to_what_has_changed_since_gets_the_upgrade_step(released):
    replace_in(released / "stimulation.py", "t < onset + duration", "t < onset + 2 * duration")
    with pytest.raises(InputError, match=r"stimulation\.py.*STIMULATOR.*striosome models NEW"):
        Models.load(released)


def test_a_file_from_a_later_version_is_refused(edit):
    with pytest.raises(InputError, match="Upgrade Striosome"):
        Models.load(edit("world", "CONVENTIONS = ", "CONVENTIONS = 9"))
