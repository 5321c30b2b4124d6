"""`fit` recovers simulated people, reports nothing worse than chance, and ignores what it should."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import striosome
from striosome import InputError
from striosome.data.subject_files import read_discounts

SEEDS = st.integers(0, 2**32 - 1)
DISCOUNTS = {"hyperbolic": lambda x: 1 / (1 + x), "exponential": lambda x: np.exp(-x)}


def simulated(rng, people=12, amounts=(100,), model="hyperbolic", mean=-4.0, slope=0.0):
    """Return each person's ln k and 40 choices for each amount. ln k changes by `slope` an amount."""
    truth = rng.normal(mean, 1.2, people)
    rows = pd.MultiIndex.from_product(
        [range(people), range(len(amounts)), [2, 10, 40, 180, 700], np.linspace(0.08, 0.92, 8)],
        names=["subject", "band", "delay_later", "share"],
    ).to_frame(index=False)
    k = np.exp(truth[rows.subject] + slope * rows.band)
    gap = DISCOUNTS[model](k * rows.delay_later) - rows.share
    later = np.array(amounts)[rows.band]
    return truth, rows.assign(
        group=np.where(rows.subject % 2, "b", "a"),
        amount_later=later,
        amount_sooner=later * rows.share,
        choice=1 * (rng.logistic(gap, 0.07) > 0),
    )


@pytest.fixture(scope="module")
def fit(tmp_path_factory):
    path = tmp_path_factory.mktemp("choices") / "choices.csv"

    def fitted(rows, **options):
        rows.to_csv(path, index=False)
        return striosome.fit(path, **options)

    return fitted


def rates(result, model="hyperbolic"):
    return result.subjects[result.subjects.model == model].set_index("subject").ln_k


@settings(max_examples=6)
@given(
    SEEDS,
    st.sampled_from(list(DISCOUNTS)),
    st.floats(-5.5, -3),
    st.sampled_from([(1,), (800,), (5, 50_000)]),
)
def test_people_are_recovered(fit, seed, model, mean, amounts):
    truth, rows = simulated(np.random.default_rng(seed), 20, amounts, model, mean)
    error = rates(fit(rows), model).to_numpy() - truth
    # Forty such choices fix ln k to about 0.25. Everyone at the mean would be off by 1.2.
    assert np.sqrt(np.mean(error**2)) < 0.5


@settings(max_examples=3)
@given(SEEDS, st.floats(1e-3, 1e4))
def test_order_names_and_currency_do_not_matter(fit, seed, scale):
    rng = np.random.default_rng(seed)
    rows = simulated(rng, amounts=(10, 300))[1]
    changed = rows.sample(frac=1, random_state=rng).assign(
        subject=lambda table: "p" + (99 - table.subject).astype(str),
        amount_later=lambda table: table.amount_later * scale,
        amount_sooner=lambda table: table.amount_sooner * scale,
    )
    before, after = fit(rows), fit(changed)
    names = [f"p{99 - int(name)}" for name in rates(before).index]
    # The likelihood's small term is computed in single precision.
    np.testing.assert_allclose(rates(after)[names], rates(before), atol=1e-4)
    np.testing.assert_allclose(
        after.contrasts.difference.abs(), before.contrasts.difference.abs(), atol=1e-4
    )
    np.testing.assert_allclose(
        after.comparison.log_evidence, before.comparison.log_evidence, atol=1e-3
    )


def test_the_order_of_rows_does_not_change_the_recovery(fit):
    rows = simulated(np.random.default_rng(0))[1]
    pd.testing.assert_frame_equal(fit(rows).recovery, fit(rows[::-1]).recovery, atol=1e-6)


@settings(max_examples=15)
@given(SEEDS, st.lists(st.sampled_from(["honest", "guesses", "reversed"]), min_size=1, max_size=10))
def test_no_fit_is_worse_than_chance(fit, seed, kinds):
    rng = np.random.default_rng(seed)
    rows = simulated(rng, len(kinds))[1]
    kind = np.array(kinds)[rows.subject]
    rows["choice"] = np.select(
        [kind == "guesses", kind == "reversed"],
        [rng.integers(0, 2, len(rows)), 1 - rows.choice],
        rows.choice,
    )
    try:
        subjects = fit(rows).subjects
    except InputError:
        assert kinds.count("honest") < 0.7 * len(kinds)
        return
    # The likelihood is worked out afresh from the reported k, at its best slope.
    for person in subjects.dropna(subset="ln_k").itertuples():
        made = rows[rows.subject == int(person.subject)]
        gap = DISCOUNTS[person.model](np.exp(person.ln_k) * made.delay_later) - made.share
        assert (gap * (2 * made.choice - 1)).sum() > 0  # or no slope would beat a coin
        assert person.log_likelihood >= -np.log(2) * len(made)
    assert subjects.ln_k[np.array(kinds)[subjects.subject.astype(int)] == "honest"].notna().all()


@pytest.mark.parametrize("mean", [-6, -4, -2])
def test_reversed_choices_are_refused_and_can_be_named(fit, mean):
    rows = simulated(np.random.default_rng(1), mean=mean)[1]
    flipped = rows.assign(choice=1 - rows.choice)
    with pytest.raises(InputError, match=r"look reversed.* --later 0"):
        fit(flipped)
    pd.testing.assert_frame_equal(fit(flipped, later=0).subjects, fit(rows).subjects)


def test_coin_flips_are_refused(fit):
    rng = np.random.default_rng(2)
    rows = simulated(rng)[1]
    with pytest.raises(InputError, match="no better than coin flips"):
        fit(rows.assign(choice=rng.integers(0, 2, len(rows))))


def test_one_reversed_person_is_named_and_moves_nobody_else(fit):
    rows = simulated(np.random.default_rng(3))[1]
    result = fit(rows.assign(choice=rows.choice.where(rows.subject > 0, 1 - rows.choice)))
    assert result.subjects["flags"].tolist()[:3] == ["reversed", "reversed", ""]
    assert "1 people chose as if later and sooner were swapped" in " ".join(result.notes())
    # Alone, the others have the same offers, and so the same grid.
    np.testing.assert_allclose(rates(result)[1:], rates(fit(rows[rows.subject > 0])), atol=1e-6)


def test_one_side_but_for_a_slip_is_not_reversed(fit):
    rows = simulated(np.random.default_rng(4))[1]
    rows.loc[rows.subject == 0, "choice"] = [0] * 39 + [1]  # the worst offer is the one taken
    estimates = rates(fit(rows))
    assert estimates.idxmax() == "0"


def test_five_adaptive_choices_are_no_coin_flips(fit):
    """Each offer halves what is left of the range, so that either answer is as likely."""
    truth, rows = np.random.default_rng(5).uniform(-7, -1, 30), []
    for person, ln_k in enumerate(truth):
        ln_delay = 4.0
        for step in (1.6, 0.8, 0.4, 0.2, 0.1):
            waits = ln_k + ln_delay < 0
            rows.append((person, np.exp(ln_delay), 1000, 500, int(waits)))
            ln_delay += step if waits else -step
    names = ["subject", "delay_later", "amount_later", "amount_sooner", "choice"]
    subjects = fit(pd.DataFrame(rows, columns=names)).subjects.query("model == 'hyperbolic'")
    # Five choices cannot show how noisy a person is, so the intervals are wide.
    assert ((subjects.ln_k_low < truth) & (truth < subjects.ln_k_high)).mean() >= 0.9
    assert np.corrcoef(truth, subjects.ln_k)[0, 1] > 0.9


def test_small_amounts_count_and_each_can_have_its_own_k(fit, tmp_path):
    rng = np.random.default_rng(6)
    truth, rows = simulated(rng, amounts=(10, 1_000_000), mean=-3, slope=-2)
    # The two amounts are 2 apart, and each should pull the common k about half way.
    assert -1.4 < (rates(fit(rows)) - truth).mean() < -0.6
    apart = fit(rows, by="amount_later")
    means = apart.subjects.query("model == 'hyperbolic'").groupby("condition").ln_k.mean()
    np.testing.assert_allclose(means[["10", "1000000"]] - truth.mean(), [0, -2], atol=0.25)
    assert apart.contrasts.condition.tolist() == ["10", "10", "1000000", "1000000"]
    people = read_discounts(apart.save(tmp_path) / "subjects.csv", "1day")
    assert [person.group for person in people if person.subject == "0"] == ["a 10", "a 1000000"]
    labels = [label.get_text() for label in apart.plot().axes[0].get_xticklabels()]
    assert sorted(labels) == ["a\n10", "a\n1000000", "b\n10", "b\n1000000"]
