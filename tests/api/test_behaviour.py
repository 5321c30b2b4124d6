"""Fitting choices and scoring paths, on simulated subjects."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import striosome
from striosome import InputError
from striosome.data.subject_files import read_discounts

DATA = Path(__file__).parents[2] / "examples" / "data"


@pytest.fixture(scope="module")
def people():
    """400 hyperbolic discounters in two groups, whose ln k are 1 apart, and their 60 choices each."""
    rng = np.random.default_rng(0)
    truth = rng.normal(np.tile([-3, -4], 200), 1.5)
    offers = pd.merge(
        pd.DataFrame({"delay_later": [1, 7, 30, 90, 365, 1000]}),
        pd.DataFrame({"amount_sooner": np.linspace(5, 95, 10)}),
        how="cross",
    )
    rows = pd.DataFrame({"subjID": range(400), "group": ["a", "b"] * 200}).merge(
        offers, how="cross"
    )
    gap = 100 / (1 + np.exp(truth[rows.subjID]) * rows.delay_later) - rows.amount_sooner
    choice = rng.logistic(gap, rng.lognormal(2, 0.4, 400)[rows.subjID]) > 0
    return truth, rows.assign(amount_later=100, delay_sooner=0, choice=choice * 1)


def fitted(rows, folder, **options):
    rows.to_csv(folder / "choices.csv", index=False)
    return striosome.fit(folder / "choices.csv", **options)


def test_simulated_people_are_recovered(people, tmp_path):
    truth, rows = people
    result = fitted(rows, tmp_path)
    hyperbolic = result.subjects.query("model == 'hyperbolic'")
    assert np.corrcoef(truth, hyperbolic.ln_k)[0, 1] > 0.95
    # The share of 400 intervals that cover has a standard error of 0.015.
    assert 0.85 < np.mean((hyperbolic.ln_k_low < truth) & (truth < hyperbolic.ln_k_high)) < 0.95
    contrast = result.contrasts.query("model == 'hyperbolic'").iloc[0]
    assert 0 < contrast.low < truth[::2].mean() - truth[1::2].mean() < contrast.high
    assert result.comparison.set_index("model").log_evidence.idxmax() == "hyperbolic"


def test_a_change_of_unit_shifts_ln_k_and_nothing_else(people, tmp_path):
    rows = people[1].head(1200)
    weeks = fitted(rows, tmp_path, delay_unit="weeks").subjects
    days = fitted(
        rows.assign(
            delay_later=rows.delay_later * 7, amount_later=1, amount_sooner=rows.amount_sooner / 100
        ),
        tmp_path,
    ).subjects
    for column, shift in [
        ("ln_k", np.log(7)),
        ("ln_k_high", np.log(7)),
        ("ln_k_per_day", 0),
        ("log_evidence", 0),
    ]:
        np.testing.assert_allclose(weeks[column] - days[column], shift, atol=1e-5)


def test_one_sided_and_blank_choices_are_flagged(people, tmp_path, caplog):
    rows = people[1].head(600).astype({"choice": float}).rename(columns={"subjID": "Who"})
    rows.loc[rows.Who == 0, "choice"], rows.loc[rows.Who == 1, "choice"] = 1, np.nan
    result = fitted(rows, tmp_path, columns={"subject": "Who"})
    hyperbolic = result.subjects.query("model == 'hyperbolic'").set_index("subject")
    assert hyperbolic["flags"].tolist()[:3] == ["always_later", "few_choices blank_choices", ""]
    assert -15 < hyperbolic.ln_k["0"] < hyperbolic.ln_k["2":].min()
    assert np.isnan(hyperbolic.ln_k["1"])
    assert result.blanks.line.tolist() == list(range(62, 122))
    assert "60 choices are blank" in " ".join(result.notes())
    assert len(read_discounts(result.save(tmp_path / "fit") / "subjects.csv", "1day")) == 9
    assert "no exponential ln_k for 1, so" in caplog.text
    with pytest.raises(InputError, match="line 2: choice must be 1 for later"):
        fitted(rows.assign(choice=rows.choice + 1), tmp_path, columns={"subject": "Who"})


def test_a_fit_gives_each_person_their_own_gamma(tmp_path):
    fit = striosome.fit(DATA / "choices.csv")
    result = striosome.learn(
        "food-drug",
        subjects=fit.save(tmp_path) / "subjects.csv",
        step_duration="0.5 weeks",
        model="tabular",
        seeds=2,
    )
    predicted = result.predictions.query("control == 2").set_index("subject")
    rates = np.exp(fit.subjects.query("model == 'exponential'").set_index("subject").ln_k)
    np.testing.assert_allclose(predicted.gamma, np.exp(-rates[predicted.index] * 3.5 * 4))
    assert len(result.predictions) == 12 * 3
    assert predicted.gamma.corr(predicted.drug_share) < -0.8


def test_goal_directed_walkers_are_told_from_random_ones(tmp_path):
    world, rng = striosome.load_world(DATA / "maze.map"), np.random.default_rng(0)
    path, chance = [0], 0
    while len(path) < 400:
        ways = world.neighbours(path[-1])
        path.append(rng.choice(ways[ways != world.index("10,6")]))
        chance -= np.log(len(ways))
    wanderer = f'wanderer,1,"{" ".join(world.states[s] for s in path)}"\n'
    (tmp_path / "paths.csv").write_text((DATA / "paths.csv").read_text() + wanderer)
    scores = striosome.score(world, tmp_path / "paths.csv", goal="10,6").scores.set_index(
        ["subject", "model"]
    )
    assert scores.loc["wanderer", "random"].tolist() == pytest.approx([399, chance])
    gains = (
        (scores.log_likelihood / scores.moves).unstack().pipe(lambda t: t.sub(t["random"], axis=0))
    )
    # Parameters are chosen on other moves, so no model can gain on a random walk but by luck.
    assert gains.loc["wanderer"].max() < 0.01
    assert (gains.loc[["a", "b", "c"], ["model-based", "successor", "hierarchical"]] > 0.2).all(
        axis=None
    )


def test_walls_change_the_moves_on_offer_and_dirty_rows_are_numbered(tmp_path):
    (tmp_path / "walls.csv").write_text("layout,state,blocked\nopen,5,0\nshut,5,1\n")
    rows = [
        "subject,layout,path",
        "s,open,2 3 6 9",
        "s,shut,2 3 6 9",
        "s,shut,1 2 5 6",
        "s,other,1 2",
        "s,open,8 9 6",
        "s,open,1 9",
    ]
    (tmp_path / "paths.csv").write_text("\n".join(rows))
    result = striosome.score(
        "numbered:3x3", tmp_path / "paths.csv", goal=9, walls=tmp_path / "walls.csv"
    )
    assert result.scores.log_likelihood[0] == pytest.approx(-np.log([3, 2, 3, 2, 2, 2, 2, 3]).sum())
    assert result.problems.line.tolist() == [4, 5, 6, 7]


def test_each_subjects_own_experience_predicts_their_route(tmp_path):
    taught = {
        "left": ["0 1 2", "3 4 5", "6 7 8"],
        "right": ["0 1 2", "3 4 5 6", "7 8"],
        "other": ["1 2 3", "4 5 6", "7 8 0"],
    }
    rows = [f"{who},train,{path}" for who, paths in taught.items() for path in paths * 5]
    (tmp_path / "paths.csv").write_text("\n".join(["subject,stage,path", *rows, "left,test,5 6 7"]))
    found = striosome.discover(
        "ring:9", clusters=3, paths=tmp_path / "paths.csv", where={"stage": "train"}, by_subject=True,
        probe=[(5, 0)], model="tabular",
    )  # fmt: skip
    longer_way = found.first_moves.query("first_move == '4'").set_index("subject").share
    assert (longer_way["left"], longer_way["other"]) == (1, 0)
