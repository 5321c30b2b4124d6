"""Fig. 3 of Palod et al. (2025): with eq. 5, all levels agree on natural rewards."""

import pandas as pd
from matplotlib.figure import Figure

from striosome import load_task
from striosome.figures.style import panels
from striosome.figures.worlds import draw_task

from .checks import Control, Finding, Setup, Tables, near
from .spiral_panels import draw_values, legend_below
from .spiral_protocol import Cells, control_study, study, with_closed_form

TITLE = "Fig. 3: normative discounting"
CLAIM = "With undiscounting (eq. 5), every level values near food at 9.0 and delayed food at 8.1."
NOTE = (
    "These are the only two values that the paper prints. They need the reward to come on a step "
    "of its own after arrival; that, and the corridor's layout, we inferred. The top level is in "
    "control."
)
PRINTED = {"immediate": 9.0, "delayed": 8.1}
# Half of the last digit, had the paper printed two; for spikes, 5 standard errors of 3 agents.
TOLERANCE = {"tabular": 0.005, "rate": 0.005, "spiking": 0.5}


def worst_value(values: pd.DataFrame, option: str) -> float:
    """Return the option's mean start value at the level that is furthest from the printed one."""
    means = values[values.option == option].groupby("level").value.mean()
    return means[(means - PRINTED[option]).abs().idxmax()]


def run(setup: Setup) -> Finding:
    task = load_task("food-delay")
    cells: Cells = {"γ = 0.9": {}}
    found = study(setup, task, cells)
    naive = control_study("eq. 2", setup, task.changed(rule="naive"), cells)
    checks = list(found.checks)
    for option, printed in PRINTED.items():
        control = Control(naive.name, worst_value(naive.values, option))
        for model, values in found.values.groupby("model", sort=False):
            claim = f"Start value of the {option} food, at its worst level"
            measured = worst_value(values, option)
            tolerance = TOLERANCE[str(model)]
            checks.append(near(claim, str(model), printed, measured, tolerance, control))
    return Finding({"values": with_closed_form(found.values, task, cells)}, checks)


def draw(tables: Tables) -> Figure:
    figure, axes = panels("tt;ab", 3.5, height_ratios=[0.5, 1])
    draw_task(axes["t"], load_task("food-delay"))
    draw_values([axes["a"], axes["b"]], tables["values"])
    legend_below(axes["a"])
    return figure
