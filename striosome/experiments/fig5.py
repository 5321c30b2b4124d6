"""Fig. 5 of Palod et al. (2025): a near drug or far food."""

import numpy as np
from matplotlib.figure import Figure

from .checks import Finding, Setup, Tables, at_least
from .drug_seeking import draw_sweep, mean_shares, run_sweep

TITLE = "Fig. 5: a near drug against delayed food"
CLAIM = "The lower levels prefer the near drug at every γ, and discounting raises drug seeking."
NOTE = (
    "Holds only in part. Under level-0 control discounting changes nothing: the agent locks onto "
    "the drug within a few episodes and takes it over 99% of the time at every γ. Nearness itself "
    "counts too: an agent that tossed a coin at each step would end at the drug two times in three."
)


def run(setup: Setup) -> Finding:
    found = run_sweep(setup, "near-drug")
    checks = list(found.checks)
    for model in setup.compared:
        shares = mean_shares(found.tables["agents"], model)
        rise = (shares.iloc[-1] - shares.iloc[0])[[2, 1]]
        checks += [
            at_least(
                "Lowest share at levels 1 and 0", model, 0.5, np.min(shares[[1, 0]].to_numpy())
            ),
            at_least(
                "Smallest rise from γ = 1 to 0.6 at levels 2 and 1",
                model,
                0,
                np.min(rise.to_numpy()),
            ),
            at_least(
                "Lowest share at level 0, which leaves no room to rise",
                model,
                0.99,
                np.min(shares[0].to_numpy()),
            ),
        ]
    return Finding(found.tables, checks)


def draw(tables: Tables) -> Figure:
    return draw_sweep(tables, "near-drug")
