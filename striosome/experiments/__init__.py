"""One file for each figure: its protocol, its checks and its plot.

Each is also an example, since it runs agents only through the public functions, with the keywords
that `setup.options(model)` gives. `fig3.py` is the shortest. To add one, list it below and write:

    TITLE, CLAIM, NOTE   what it shows, and by which method
    run(setup)           a `Finding`: tables, and checks that each have a `Control` that must miss
    draw(tables)         the figure, from those tables alone
    animate(tables)      if you wish, a GIF too

A measured number goes into the `Finding`'s note, never into NOTE. `spiral_protocol.py` runs a task
on both models and compares them, and `spiral_panels.py` has the panels that recur.
`lab_protocol.py` does the comparing for tasks of options.
"""

# In the report's order, each with its rough cost in seconds, so that the longest start first.
EXPERIMENTS = {
    "circuit": 1,
    "fig1": 6,
    "fig2b": 2,
    "fig3": 4,
    "fig4": 9,
    "fig5": 10,
    "choice": 4,
    "dopamine": 2,
    "lesions": 2,
    "flat-planning": 3,
    "hierarchies": 9,
    "cluster-properties": 6,
    "ofc": 4,
    "acc": 2,
    "planning": 15,
    "punishment-2023": 7,
    "go-no-go": 3,
    "maze": 28,
    "progressive-ratio": 8,
    "shock": 8,
    "planner-and-loops": 11,
    "relapse": 7,
    "phasic-dopamine": 9,
    "drug-cue": 6,
    "reaction-times": 7,
    "spiking-loops": 16,
    "spiking-clustering": 8,
    "spiking-planning": 17,
}

# These have nothing to show of the reference alone.
ONLY_CIRCUITS = (
    "phasic-dopamine",
    "drug-cue",
    "reaction-times",
    "spiking-loops",
    "spiking-clustering",
    "spiking-planning",
)
