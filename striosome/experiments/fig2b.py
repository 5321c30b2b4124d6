"""Fig. 2b of Palod et al. (2025): one discount factor for all levels is not enough."""

import pandas as pd
from matplotlib.figure import Figure

from striosome import load_task
from striosome.figures.style import panels
from striosome.figures.worlds import draw_task

from .checks import Control, Finding, Setup, Tables, near
from .spiral_panels import draw_values, legend_below
from .spiral_protocol import (
    VALUE_TOLERANCE,
    Cells,
    control_study,
    share_checks,
    study,
    value_checks,
    with_closed_form,
)

TITLE = "Fig. 2b: naive discounting"
CLAIM = "With one discount factor for all levels (eq. 2), even food loses value down the hierarchy."
NOTE = "The paper prints no values for this figure. We use the γ = 0.9 of its example on this task."


def food_kept(values: pd.DataFrame) -> float:
    """Return food's start value at level 0, over that at level 2."""
    means = values[values.option == "food"].groupby("level").value.mean()
    return means[0] / means[2]


def run(setup: Setup) -> Finding:
    task = load_task("food-drug").changed(rule="naive")
    cells: Cells = {"eq. 2": {}}
    found = study(setup, task, cells)
    values = with_closed_form(found.values, task, cells)
    normative = control_study("eq. 5", setup, task.changed(rule="undiscount"), cells)
    unbiased = control_study("D = 0", setup, task.changed(drug_bias=0), cells)
    checks = [
        *found.checks,
        *value_checks(values, normative),
        *share_checks(found.agents, unbiased),
    ]
    control = Control(normative.name, food_kept(normative.values))
    for model, rows in values.groupby("model", sort=False):
        claim = "Food at level 0 keeps γ² of its value at level 2"
        tolerance = min(VALUE_TOLERANCE[str(model)] / 4, (1 - task.gamma**2) / 2)
        checks.append(near(claim, str(model), task.gamma**2, food_kept(rows), tolerance, control))
    return Finding({"agents": found.agents, "values": values}, checks)


def draw(tables: Tables) -> Figure:
    figure, axes = panels("tt;ab", 3.5, height_ratios=[0.5, 1])
    draw_task(axes["t"], load_task("food-drug"))
    draw_values([axes["a"], axes["b"]], tables["values"])
    legend_below(axes["a"])
    return figure
