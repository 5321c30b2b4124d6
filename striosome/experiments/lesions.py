"""Cutting the spiral and the look-ahead: the evidence that values travel through the circuit."""

from matplotlib.figure import Figure

from striosome.figures.style import panels
from striosome.figures.worlds import draw_task
from striosome.tasks import Intervention, load_task, tabulate

from .checks import Finding, Setup, Tables
from .spiral_protocol import control_study, draw_values, legend_below, study, value_checks

TITLE = "Cutting the spiral"
CLAIM = (
    "Below a cut in the spiral food has no value, yet the drug still gains its bias at each level; "
    "without the look-ahead, the bias is all that is learned."
)
NOTE = "These lesions are ours, not the paper's. γ = 0.8, and the top level is in control."
LESIONS = {
    "cut into 1": Intervention(target="relay_to_dopamine", levels=(1,), scale=0),
    "cut into 0": Intervention(target="relay_to_dopamine", levels=(0,), scale=0),
    "both cut": Intervention(target="relay_to_dopamine", levels=(0, 1), scale=0),
    "both halved": Intervention(target="relay_to_dopamine", levels=(0, 1), scale=0.5),
    "no look-ahead": Intervention(target="look_ahead", scale=0),
}


def run(setup: Setup) -> Finding:
    tables = tabulate(load_task("food-drug").changed(gamma=0.8, episodes=600))
    found = study(setup, tables, {name: {"intervention": (cut,)} for name, cut in LESIONS.items()})
    intact = control_study("no lesion", setup, tables, {name: {} for name in LESIONS})
    return Finding({"values": found.values}, found.checks + value_checks(found.values, intact))


def draw(tables: Tables) -> Figure:
    figure, axes = panels("ttttt;abcde;fghij", 4.8, height_ratios=[0.6, 1, 1])
    draw_task(axes["t"], load_task("food-drug"))
    for name, food, drug in zip(LESIONS, "abcde", "fghij", strict=True):
        draw_values([axes[food], axes[drug]], tables["values"][tables["values"].cell == name])
        axes[food].set(title=name, ylabel="", xlabel="", ylim=(0, 15))
        axes[drug].set_title("")
    axes["a"].set_ylabel("start value of food")
    axes["f"].set_ylabel("start value of the drug")
    legend_below(axes["a"])
    return figure
