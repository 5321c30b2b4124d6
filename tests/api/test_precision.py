"""A circuit in float32 is right, or says that it is not."""

from dataclasses import replace

import numpy as np
import pytest
from twins import replay

import striosome
from striosome.circuits import SpiralAgents
from striosome.model_files import Models
from striosome.tasks import conditions_of, load_task, tabulate

# As in float64: world.leak (4e-3) of each error goes to the next step's entry, in a range of 15.
LEARNING = 0.06


@pytest.mark.parametrize("start", [0, 1e6])  # seconds. At the second, float32 counts in 62 ms
def test_float32_follows_the_reference_over_a_whole_run(start):
    tables = tabulate(load_task("food-drug").changed(gamma=0.8))
    usual = conditions_of(tables.task)
    conditions = [replace(usual, control=n, episodes=e) for n in range(3) for e in (20, 400)]
    agents = SpiralAgents(tables, range(6), replace(Models.load(), precision="float32"), conditions)
    agents.ensemble.time = start
    experiences = agents.train(conditions)
    assert agents.ensemble["d1.r"].dtype == np.float32
    for own, experience, values in zip(conditions, experiences, agents.values, strict=True):
        assert np.abs(replay(tables, own, experience)[1] - values).max() < LEARNING


def test_a_learning_rate_that_float32_would_lose_is_a_fault():
    result = striosome.learn(
        "food-drug", episodes=2, seeds=1, learning_rate=[0.1, 1e-5], precision="float32"
    )
    (failure,) = result.failures()
    assert failure.startswith("1 ") and "precision" in failure
    assert result.settings["precision"] == "float32"


@pytest.mark.parametrize(
    "options",
    [
        {"precision": "float16"},
        {"precision": "float32", "model": "tabular"},
        {"precision": "float32", "simulator": "brian2"},
    ],
)
def test_a_precision_that_cannot_be_had_is_refused(options):
    with pytest.raises(striosome.InputError, match="precision"):
        striosome.learn("food-drug", **options)
