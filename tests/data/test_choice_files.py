"""Choices by side, in words or from Kirby's questionnaire are those of hBayesDM's format."""

import numpy as np
import pandas as pd
import pytest

import striosome
from striosome import InputError
from striosome.data.choice_files import read_choices, read_conditions
from striosome.data.kirby_files import OFFERS

SOONER, LATER, DAYS = np.array(OFFERS).T
INDIFFERENT_K = (LATER / SOONER - 1) / DAYS
WAITS = INDIFFERENT_K > 0.01
SIDES = pd.DataFrame(
    {"subjID": "a", "Left amount": [30, 20, 25], "left_delay": [60, 5, 90]}
    | {"amount_right": [20, 30, 22], "DelayRight": [5, 60, 0]}
)


def questionnaire(answers, heading="mcq{}"):
    items = {heading.format(number): [cell] for number, cell in enumerate(answers, 1)}
    return pd.DataFrame({"record_id": "ann"} | items)


def test_the_questionnaire_has_its_nine_rates_at_each_magnitude():
    published = [0.00016, 0.0004, 0.001, 0.0025, 0.006, 0.016, 0.041, 0.1, 0.25]
    by_magnitude = read_conditions(questionnaire(1 * WAITS), "magnitude")
    assert set(by_magnitude) == {"small", "medium", "large"}
    for choices in by_magnitude.values():
        days, later, _, sooner = choices.offers.T
        # The published rates are rounded to two digits, and the amounts to dollars.
        np.testing.assert_allclose(np.sort((later / sooner - 1) / days), published, rtol=0.05)


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (questionnaire(1 * WAITS, "MCQ_{:02}"), {}),
        (questionnaire(1 + WAITS, "MCQ27_{}"), {"later": 2}),
        (questionnaire(np.where(WAITS, "LL", "SS"), "Q5_{}"), {"mapping": {"mcq": "Q5"}}),
        (
            questionnaire(
                f"${later} {days} days from now" if waits else f"${sooner} today"
                for (sooner, later, days), waits in zip(OFFERS, WAITS, strict=True)
            ),
            {},
        ),
    ],
)
def test_each_item_gets_its_offer(frame, options):
    choices = read_choices(frame.iloc[:, ::-1], **options)
    assert choices.people == [("ann", "all")]
    assert choices.offers[0].tolist() == [117, 55, 0, 54]
    assert choices.later.tolist() == WAITS.tolist()


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (questionnaire([0, 1] * 13), {}, "no column mcq27"),
        (questionnaire([0, 1] * 14), {}, "mcq28 beside"),
        (questionnaire(["$75 in 61 days"] * 27), {}, "item 1 offers 54 today"),
        (questionnaire(1 + WAITS), {}, "--later VALUE"),
        (questionnaire(1 * WAITS), {"unit": "weeks"}, "in days"),
        (questionnaire(1 * WAITS).assign(pid=7), {}, "--columns subject=record_id"),
        (SIDES.assign(choice=[1, 1, 0]), {}, "--left VALUE"),
        (SIDES.assign(choice="left", left_delay=5), {}, "row 0: both offers have the same delay"),
    ],
)
def test_doubtful_choices_are_refused(frame, options, message):
    with pytest.raises(InputError, match=message):
        read_choices(frame, **options)


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (["Left", "left", None], {}),
        (["f", "f", None], {"left": "F"}),
        (["later", "Sooner", None], {}),
        ([1, 0, None], {"later": 1}),
    ],
)
def test_offers_by_side_are_sorted_by_delay(cells, options):
    choices = read_choices(SIDES.assign(choice=cells), **options)
    assert choices.offers.tolist() == [[60, 30, 5, 20], [60, 30, 5, 20], [90, 25, 0, 22]]
    np.testing.assert_array_equal(choices.later, [1, 0, np.nan])


def test_a_hyperbolic_subject_is_the_agent_with_that_k_a_step():
    fits = pd.DataFrame(
        {"subject": ["a", "b", "b"], "model": ["hyperbolic", "hyperbolic", "exponential"]}
    ).assign(ln_k=np.log(0.05), delay_unit="days")
    options = {"model": "tabular", "seeds": 1, "episodes": 30, "control": 0}
    people = striosome.learn(
        "food-drug", subjects=fits, step_duration="2days", where={"model": "hyperbolic"}, **options
    )
    alike = striosome.learn("food-drug", hyperbolic_k=0.1, **options)
    np.testing.assert_allclose(people.predictions.hyperbolic_k, [0.1, 0.1])
    assert people.plot().axes[0].get_xlabel().startswith("hyperbolic ln k")
    np.testing.assert_allclose(people.values.query("agent == 0").value, alike.values.value)
