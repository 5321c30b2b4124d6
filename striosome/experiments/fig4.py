"""Fig. 4 of Palod et al. (2025): food or drug, equally far."""

from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from striosome.tabular import fixed_point, outcome_probabilities
from striosome.tasks import conditions_of, load_task, tabulate

from .checks import Finding, Setup, Tables, at_least
from .drug_seeking import GAMMAS, LEVELS, draw_sweep, mean_shares, run_sweep

TITLE = "Fig. 4: discounting and drug seeking"
CLAIM = "Drug seeking rises as control moves down the hierarchy, and as discounting steepens."
NOTE = (
    "The second half holds only in part as a claim about drugs: steeper discounting raises the "
    "choice of the punished option at D = 0 too, with no drug effect at all (see the checks), "
    "since it shrinks the punishment and the gaps between values at a fixed temperature. "
    "The paper prints no shares; the punishment's delay is our reading of its text."
)


def run(setup: Setup) -> Finding:
    found = run_sweep(setup, "food-drug")
    checks = list(found.checks)
    for model in setup.compared:
        shares = mean_shares(found.tables["agents"], model).to_numpy()
        down, steeper = np.diff(shares, axis=1).min(), (shares[-1] - shares[0]).min()
        checks.append(at_least("Smallest rise from a level to the one below", model, 0, down))
        checks.append(at_least("Smallest rise from γ = 1 to γ = 0.6", model, 0, steeper))

    tables = tabulate(load_task("food-drug").changed(drug_bias=0))
    rows = []
    for gamma in GAMMAS:
        for level in LEVELS:
            own = replace(conditions_of(tables.task), gamma=gamma, control=level)
            share = outcome_probabilities(tables, own, fixed_point(tables, own))[1]
            rows.append({"model": "tabular", "gamma": gamma, "control": level, "drug_share": share})
    unbiased = pd.DataFrame(rows)
    rise = np.diff(mean_shares(unbiased, "tabular"), axis=0).min()
    checks.append(at_least("At D = 0, smallest rise with discounting, exactly", "tabular", 0, rise))
    return Finding(found.tables | {"without_drug_bias": unbiased}, checks)


def draw(tables: Tables) -> Figure:
    return draw_sweep(tables, "food-drug")
