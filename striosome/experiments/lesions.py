"""Cutting the spiral and the look-ahead: the evidence that values travel through the circuit."""

from matplotlib.figure import Figure

from striosome import load_task
from striosome.figures.style import panels
from striosome.figures.worlds import draw_task

from .checks import Finding, Setup, Tables
from .spiral_panels import draw_values, legend_below
from .spiral_protocol import control_study, study, value_checks, with_closed_form

TITLE = "Cutting the spiral"
CLAIM = (
    "Below a cut in the spiral food has no value, yet the drug still gains its bias at each level; "
    "without the look-ahead, the bias is all that is learned."
)
NOTE = "These lesions are ours, not the paper's. γ = 0.8, and the top level is in control."
LESIONS = {
    "cut into 1": "relay_to_dopamine:1",
    "cut into 0": "relay_to_dopamine:0",
    "both cut": "relay_to_dopamine:0:1",
    "both halved": "relay_to_dopamine:0:1=0.5",
    "no look-ahead": "look_ahead",
}


def run(setup: Setup) -> Finding:
    task = load_task("food-drug").changed(gamma=0.8, episodes=600)
    cells = {name: {"lesion": lesion} for name, lesion in LESIONS.items()}
    found = study(setup, task, cells)
    intact = control_study("no lesion", setup, task, {name: {} for name in LESIONS})
    values = with_closed_form(found.values, task, cells)
    return Finding({"values": values}, found.checks + value_checks(values, intact))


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
