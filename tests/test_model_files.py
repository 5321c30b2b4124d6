"""Editing equations."""

import pytest

import striosome
from striosome import InputError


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
