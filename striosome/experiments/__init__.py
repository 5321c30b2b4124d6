"""One file for each figure: its protocol, its checks and its plot.

Each has a TITLE, a CLAIM, a NOTE on its method, `run(setup)` and `draw(tables)`. Every check has a
`Control` that must miss it. A measured number goes into the `Finding`'s note, never into NOTE.
"""

# In the report's order, each with its rough cost in seconds, so that the longest start first.
EXPERIMENTS = {
    "circuit": 1,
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
    "maze": 12,
    "spiking-loops": 16,
    "spiking-clustering": 8,
    "spiking-planning": 17,
}
