"""Fig. 3 of Palod et al. (2025): with eq. 5, all levels agree on natural rewards."""

from matplotlib.figure import Figure

from striosome.figures.style import panels
from striosome.figures.worlds import draw_task
from striosome.tasks import load_task, tabulate

from .checks import Finding, Setup, Tables
from .spiral_protocol import draw_values, legend_below, study, value_checks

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


def run(setup: Setup) -> Finding:
    found = study(setup, tabulate(load_task("food-delay")), {"γ = 0.9": {}})
    against_paper = found.values.assign(closed_form=found.values.option.map(PRINTED))
    return Finding({"values": found.values}, found.checks + value_checks(against_paper, TOLERANCE))


def draw(tables: Tables) -> Figure:
    figure, axes = panels("tt;ab", 3.5, height_ratios=[0.5, 1])
    draw_task(axes["t"], load_task("food-delay"))
    draw_values([axes["a"], axes["b"]], tables["values"])
    legend_below(axes["a"])
    return figure
