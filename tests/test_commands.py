"""The command line, as a user meets it."""

import json

import pandas as pd
import pytest

import striosome
from striosome.cli import main

TASK = """
world = "corridor:7"
start = 3
option_steps = [1, 3]
[[outcome]]
name = "=cmd|$a^$<b>"
state = 0
reward = 5
[[outcome]]
name = "drug"
state = 6
reward = 5
drug = true
punishment = -2
"""


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line):
        with pytest.raises(SystemExit) as ended:
            main(line.split())
        printed = capsys.readouterr()
        return ended.value.code, printed.out + printed.err

    return run


def test_learn_writes_a_row_for_each_agent_of_a_sweep(command, tmp_path):
    (tmp_path / "task.toml").write_text(TASK)
    code, _ = command(
        "learn task.toml --gamma 1,0.5 --control 0,1 --seeds 2 --seed 4 --episodes 9 "
        "--model tabular,rate --out out"
    )
    agents, values = pd.read_csv("out/agents.csv"), pd.read_csv("out/values.csv")
    assert code == 0
    assert list(agents)[:8] == [
        "agent",
        "seed",
        "gamma",
        "drug_bias",
        "control",
        "episodes",
        "capped",
        "drug_share",
    ]
    assert list(values) == ["agent", "level", "state", "option", "value", "updates"]
    assert len(agents.drop_duplicates(["seed", "gamma", "control", "model"])) == len(agents) == 16
    assert set(agents.seed) == {4, 5}
    assert set(values.option) == {"'=cmd|$a^$<b>", "drug"}
    assert "=cmd|$a^$&lt;b&gt;" in (tmp_path / "out/figure.svg").read_text()
    assert json.loads((tmp_path / "out/run.json").read_text())["settings"]["gamma"] == [1, 0.5]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("learn nothing.toml", "neither a file nor a built-in"),
        ("learn food-drug --gamma 1.5", "gamma"),
        ("learn food-drug --gamma x", "takes numbers"),
        ("learn food-drug --control 3", "from 0 to 2"),
        ("learn food-drug --temperature 0", "temperature"),
        ("learn food-drug --seeds 0", "at least 1"),
        ("learn food-drug --threads 0", "at least 1"),
        ("learn food-drug --model neural", "one of tabular"),
        ("learn food-drug --set tonic", "written like"),
        ("learn food-drug --model tabular --set dopamine.tonic=3*Hz", "are for circuits"),
        ("learn food-drug --models nowhere", "no model files"),
        ("reproduce fig9", "no experiment"),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(command, tmp_path, line, message):
    code, printed = command(line)
    assert (code, message in printed) == (2, True)
    assert not list(tmp_path.iterdir())


def test_results_replace_only_our_own_unedited_files(command, tmp_path):
    line = "learn food-drug --model tabular --episodes 5 --out out"
    (tmp_path / "out").mkdir()
    (tmp_path / "out/notes.txt").write_text("mine")
    assert [command(line)[0], command(line + " --seeds 2")[0]] == [0, 0]
    (tmp_path / "out/agents.csv").write_text("edited")
    code, printed = command(line)
    assert (code, "agents.csv would be replaced" in printed) == (2, True)
    assert [(tmp_path / "out" / name).read_text() for name in ("notes.txt", "agents.csv")] == [
        "mine",
        "edited",
    ]


def test_a_failed_check_exits_with_1_after_the_report(command, tmp_path):
    assert command("reproduce fig3 --quick --out good")[0] == 0
    assert command("reproduce fig3 --quick --set world.residual=0.1 --out bad")[0] == 1
    assert "fail" in set(pd.read_csv("bad/checks.csv").verdict)
    assert "checks fail" in (tmp_path / "bad/index.html").read_text()
    assert {path.name for path in (tmp_path / "good/fig3").iterdir()} == {
        "figure.png",
        "figure.svg",
        "values.csv",
    }


def test_a_folder_holds_one_run(tmp_path):
    options = {"model": "tabular", "seeds": 1, "episodes": 5}
    striosome.learn("food-drug", record="dopamine.error", **options).save(tmp_path)
    assert (tmp_path / "recordings.nc").exists()
    (tmp_path / "notes.txt").write_text("mine")
    striosome.learn("food-drug", gamma=0.5, **options).save(tmp_path)
    assert not (tmp_path / "recordings.nc").exists()
    assert (tmp_path / "notes.txt").read_text() == "mine"
    with pytest.raises(striosome.InputError, match="holds the results of `learn`"):
        striosome.discover("corridor:8", clusters=2, model="tabular").save(tmp_path)
