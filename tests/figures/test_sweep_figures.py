"""A sweep's figure shows every condition, and keeps phases apart."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import LineCollection, PathCollection

import striosome
from striosome.figures.learning import draw_predictions


def heights(axes):
    """Return the height of every marked point, from the least."""
    marks = [c.get_offsets() for c in axes.collections if isinstance(c, PathCollection)]
    return np.sort(np.concatenate(marks)[:, 1])


@pytest.mark.parametrize(
    "sweep",
    [
        {"control": [2, 0, "soft"], "drug_bias": [0, 2]},
        {"drug_bias": list(range(20))},
        {"episodes": [20, 30]},
    ],
)
def test_learn_draws_each_condition_in_each_phase(sweep):
    result = striosome.learn("two-choice-2023", model="tabular", seeds=2, **sweep)
    _, values, curves, shares = result.plot().axes
    agents = result.agents[["agent", *sweep]]
    at_start = result.values[result.values.state == result.task.start].merge(agents)
    expected = at_start.groupby([*sweep, "level", "option"], sort=False).value.mean()
    np.testing.assert_allclose(heights(values), np.sort(expected))
    np.testing.assert_allclose(heights(shares), np.sort(result.summary().drug_share))
    (lines,) = [c for c in curves.collections if isinstance(c, LineCollection)]
    assert len(lines.get_segments()) == len(result.agents) / 2


def test_predictions_are_drawn_for_each_condition_and_phase():
    levels = {"gamma": [0.5, 0.9], "control": [2, 0], "drug_bias": [0, 3], "phase": ["use", "quit"]}
    table = pd.MultiIndex.from_product(levels.values(), names=list(levels)).to_frame(index=False)
    table = table.assign(group="all", drug_share=np.arange(16) / 16)
    people, groups = draw_predictions(table, ("drug_bias", "control")).axes
    np.testing.assert_allclose(heights(people), np.arange(16) / 16)
    np.testing.assert_allclose(heights(groups), np.arange(4, 12) / 16)


def test_plan_draws_the_route_of_each_condition():
    result = striosome.plan("four-rooms", pairs=[("0,0", "10,10")], noise=[0, 1], model="tabular")
    drawn = [
        len(line.get_xdata()) for line in result.plot().axes[0].lines if line.get_zorder() == 4
    ]
    assert sorted(drawn) == sorted(map(len, result.routes))
