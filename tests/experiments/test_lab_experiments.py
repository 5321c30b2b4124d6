"""The experiments on tasks of options judge by standard errors, and their verdicts follow the run."""

import math

import pandas as pd
import pytest

from striosome import load_task
from striosome.experiments import relapse
from striosome.experiments.checks import Setup
from striosome.experiments.lab_protocol import agreement_checks, estimate

REFERENCE = Setup("tabular", seed=0, quick=True)


def scores(**by_model):
    return pd.concat(
        pd.DataFrame({"model": model, "cell": "a", "value": values})
        for model, values in by_model.items()
    )


def test_circuits_that_agree_by_luck_take_the_references_spread():
    found = estimate(scores(tabular=[0, 2, 4], rate=[1, 1, 1, 1]), "rate", cell="a")
    assert (found.mean, found.error) == (1, 1)


def test_a_condition_with_no_sound_agent_has_no_mean():
    assert math.isnan(estimate(scores(tabular=[0, 1]), "rate", cell="a").mean)


@pytest.mark.parametrize(("circuit", "verdict"), [([0, 1], "pass"), ([5, 6], "fail"), ([], "fail")])
def test_a_circuit_far_from_the_reference_fails(circuit, verdict):
    found = scores(tabular=[0, 1] * 10, rate=circuit)
    other = scores(tabular=[20, 21] * 10)
    (check,) = agreement_checks(Setup("rate", 0, True), "", found, ["cell"], "other", other)
    assert check.verdict == verdict


@pytest.mark.slow
def test_no_relapse_passes_without_its_trigger(monkeypatch):
    quiet = relapse.without_triggers(load_task("reinstatement"))
    monkeypatch.setattr(relapse, "load_task", lambda name: quiet)
    passed = [check.claim for check in relapse.run(REFERENCE).checks if check.verdict == "pass"]
    assert {claim.split(",")[0] for claim in passed} == {"extinction"}
