"""Fig. 5 of Palod et al. (2025): a near drug or far food."""

import numpy as np
from matplotlib.figure import Figure

from .checks import Control, Finding, Setup, Tables, at_least, disputed
from .drug_seeking import (
    NO_BIAS,
    NO_LEARNING,
    draw_sweep,
    in_words,
    rise_down_the_levels,
    rise_with_discounting,
    run_sweep,
)

TITLE = "Fig. 5: a near drug against delayed food"
CLAIM = (
    "The lower levels prefer the near drug at every γ, "
    "and discounting raises drug seeking at every level."
)
NOTE = (
    "The paper prints no shares. Its caption has the rise at every level; its text, at the higher ones. "
    "A preference has to exceed what nearness alone gives."
)
# A random walk that starts half as far from the drug as from the food ends there two times in
# three. The margin is over 5 standard errors of twenty such walkers' share.
LEAST_PREFERENCE = 2 / 3 + 0.02


def run(setup: Setup) -> Finding:
    found = run_sweep(setup, "near-drug")
    checks = list(found.checks)
    unlearned = Control(NO_LEARNING, np.min(found.shares[NO_LEARNING][[1, 0]].to_numpy()))
    for model in setup.compared:
        lowest = np.min(found.shares[model][[1, 0]].to_numpy())
        checks += [
            at_least("Lowest share at levels 1 and 0", model, LEAST_PREFERENCE, lowest, unlearned),
            rise_down_the_levels(found, model),
            rise_with_discounting(found, model, level=2),
            rise_with_discounting(found, model, level=1),
            disputed(rise_with_discounting(found, model, level=0)),
        ]
    note = (
        f"With learning off, the reference ends at the drug in {unlearned.measured:.2f} of episodes. "
        f"Under level-0 control, the {setup.model} model's shares at γ = 1, 0.8 and 0.6 are "
        f"{in_words(found.shares[setup.model][0], digits=3)}; "
        f"at D = 0 the reference's are {in_words(found.shares[NO_BIAS][0])}."
    )
    return Finding(found.tables, checks, note)


def draw(tables: Tables) -> Figure:
    return draw_sweep(tables, "near-drug")
