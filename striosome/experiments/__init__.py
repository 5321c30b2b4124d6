"""One file for each figure: its protocol, its checks and its plot.

Each is also an example, since it runs agents only through the public functions, with the keywords
that `setup.options(model)` gives. `fig3.py` is the shortest. To add one, list it in `sources.py` and write:

    TITLE, CLAIM, NOTE   what it shows, and by which method
    run(setup)           a `Finding`: tables, and checks that each have a `Control` that must miss
    draw(tables)         the figure, from those tables alone
    animate(tables)      if you wish, a GIF too

A measured number goes into the `Finding`'s note, never into NOTE. `spiral_protocol.py` runs a task
on both models and compares them, and `spiral_panels.py` has the panels that recur.
`lab_protocol.py` does the comparing for tasks of options.
"""

from .sources import EXPERIMENTS, SOURCES

__all__ = ["EXPERIMENTS", "ONLY_CIRCUITS", "SOURCES"]

# These have nothing to show of the reference alone.
ONLY_CIRCUITS = (
    "phasic-dopamine",
    "drug-cue",
    "reaction-times",
    "spiking-loops",
    "spiking-clustering",
    "spiking-planning",
)
