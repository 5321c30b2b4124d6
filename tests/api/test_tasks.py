"""Tasks are listed, drawn and copied out, and an edited copy is never lost."""

from pathlib import Path

import pytest

import striosome
from striosome import InputError


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_copy_is_the_task_and_an_edited_one_is_drawn_again_but_never_replaced():
    copy = striosome.copy_task("bandit")
    assert striosome.load_task(copy) == striosome.load_task("bandit")
    first_drawing = Path("bandit.png").read_bytes()
    edited = copy.read_text().replace("0.75", "0.6")
    copy.write_text(edited)
    with pytest.raises(InputError, match="differs from the original"):
        striosome.copy_task("bandit")
    assert Path("bandit.png").read_bytes() == first_drawing
    assert striosome.copy_task("bandit.toml") == copy
    assert copy.read_text() == edited
    assert Path("bandit.png").read_bytes() != first_drawing


def test_someone_elses_picture_stays():
    Path("bandit.png").write_bytes(b"mine")
    with pytest.raises(InputError, match="would be replaced"):
        striosome.copy_task("bandit")
    assert [path.read_bytes() for path in Path().iterdir()] == [b"mine"]


def test_a_task_is_not_copied_away_from_its_world():
    Path("line.csv").write_text("from,to\na,b\n")
    outcome = '{ name = "food", state = "b", reward = 1 }'
    Path("walk.toml").write_text(f'world = "line.csv"\nstart = "a"\noutcome = {outcome}\n')
    with pytest.raises(InputError, match="lack its world"):
        striosome.copy_task("walk.toml", "elsewhere")
    assert not Path("elsewhere").exists()


def test_each_description_is_a_whole_sentence():
    assert striosome.list_tasks().description.str.endswith(".").all()
