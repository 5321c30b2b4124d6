"""Fig. 2b of Palod et al. (2025): one discount factor for all levels is not enough."""

from matplotlib.figure import Figure

from striosome.figures.style import panels
from striosome.figures.worlds import draw_task
from striosome.tasks import load_task, tabulate

from .checks import Finding, Setup, Tables, near
from .spiral_protocol import (
    VALUE_TOLERANCE,
    draw_values,
    legend_below,
    share_checks,
    study,
    value_checks,
)

TITLE = "Fig. 2b: naive discounting"
CLAIM = "With one discount factor for all levels (eq. 2), even food loses value down the hierarchy."
NOTE = "The paper gives no γ for this figure and prints no values. We use γ = 0.9."


def run(setup: Setup) -> Finding:
    task = load_task("food-drug").changed(rule="naive")
    found = study(setup, tabulate(task), {"eq. 2": {}})
    checks = [*found.checks, *value_checks(found.values), *share_checks(found.agents)]
    for model, own in found.values[found.values.option == "food"].groupby("model", sort=False):
        means = own.groupby("level").value.mean()
        claim = "Food at level 0 keeps γ² of its value at level 2"
        checks.append(
            near(
                claim,
                str(model),
                task.gamma**2,
                means[0] / means[2],
                VALUE_TOLERANCE[str(model)] / 4,
            )
        )
    return Finding({"agents": found.agents, "values": found.values}, checks)


def draw(tables: Tables) -> Figure:
    figure, axes = panels("tt;ab", 3.5, height_ratios=[0.5, 1])
    draw_task(axes["t"], load_task("food-drug"))
    draw_values([axes["a"], axes["b"]], tables["values"])
    legend_below(axes["a"])
    return figure
