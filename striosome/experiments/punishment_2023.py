"""Mahajan et al. (2023): who keeps seeking a drug once it is punished."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from striosome.figures.style import grouped_bars, panels
from striosome.figures.worlds import draw_task
from striosome.tasks import Phase, load_task

from .checks import Control, Finding, Setup, Tables, at_least, near
from .spiral_protocol import draw_published, legend_below, phase_shares

TITLE = "2023: seeking despite punishment"
CLAIM = "After punishment, the drug is still sought most when the lowest level is in control."
NOTE = (
    "The black marks are ten seeds of the authors' own code, not numbers printed in the paper. At "
    "its low temperature the first choice often locks in, so these shares measure how fast a habit "
    "is unlearned, and ten agents scatter widely. Their code rounds values toward zero before it "
    "allocates control, and ours does not."
)
NOT_SPIKING = "spiking loops cannot choose at so low a temperature"
# The share after punishment, as (mean, SD) over ten seeds of the authors' code.
PUBLISHED = {
    "drug punished": {2: (0.1225, 0.062), 1: (0.2785, 0.009), 0: (0.59, 0.063)},
    "both punished": {2: (0.7275, 0.02), 1: (0.9015, 0.008), 0: (0.973, 0.017)},
    "soft allocation": {-5: (0.244, 0.017), 0: (0.282, 0.014), 5: (0.421, 0.008)},
}


def run(setup: Setup) -> Finding:
    task = load_task("two-choice-2023")
    both = (task.phase[0], Phase(name="punishment", punishments={"drug": -16, "food": -16}))
    cells: dict[tuple[str, int], dict[str, Any]]
    cells = {("drug punished", n): {"control": n} for n in PUBLISHED["drug punished"]}
    cells |= {
        ("both punished", n): {"control": n, "phase": both} for n in PUBLISHED["both punished"]
    }
    cells |= {
        ("soft allocation", s): {"control": "soft", "selectivity": s}
        for s in PUBLISHED["soft allocation"]
    }
    shares = phase_shares(setup, task, cells)
    reference_only = replace(setup, model="tabular", quick=True)
    unbiased = phase_shares(reference_only, task.changed(drug_bias=0), cells)
    unbiased_means = unbiased.groupby(["panel", "x"]).drug_share.mean()
    checks = []
    for model, rows in shares[shares.panel == "drug punished"].groupby("model", sort=False):
        means = rows.groupby("x").drug_share.mean()
        control = Control("D = 0", -np.diff(unbiased_means["drug punished"]).max())
        claim = "drug punished: smallest rise from a level to the one below"
        checks.append(at_least(claim, str(model), 0.05, -np.diff(means).max(), control))
    for (panel, x), own in shares.groupby(["panel", "x"], sort=False):
        stats, (mean, sd) = (
            own.groupby("model").drug_share.agg(["mean", "std", "count"]),
            PUBLISHED[panel][x],
        )
        # Four standard errors of ten seeds. Ten seeds may well miss a rare lock-in on food, so
        # the spread is the larger of theirs and ours.
        reference, spread = stats["mean"]["tabular"], max(sd, stats["std"]["tabular"])
        control = Control("D = 0", unbiased_means[panel, x])
        if (panel, x) == ("drug punished", 2):  # the top level gives up the drug with or without D
            both_punished = shares.query(
                "model == 'tabular' and panel == 'both punished' and x == 2"
            )
            control = Control("food punished too", both_punished.drug_share.mean())
        checks.append(
            near(
                f"{panel}, {x}: against the authors' code",
                "tabular",
                mean,
                reference,
                4 * spread / np.sqrt(10),
                control,
            )
        )
        if setup.model != "tabular":
            ours = stats.loc[setup.model]
            checks.append(
                near(
                    f"{panel}, {x}: against the reference",
                    setup.model,
                    reference,
                    ours["mean"],
                    4 * spread / np.sqrt(ours["count"]),
                    control,
                )
            )
    return Finding({"shares": shares}, checks)


def draw(tables: Tables) -> Figure:
    figure, axes = panels("ttt;abc", 3.6, height_ratios=[0.5, 1])
    draw_task(axes["t"], load_task("two-choice-2023"))
    shares: pd.DataFrame = tables["shares"]
    for name, (panel, published) in zip("abc", PUBLISHED.items(), strict=True):
        grouped_bars(axes[name], shares[shares.panel == panel], "x", "drug_share")
        draw_published(axes[name], list(published.values()), seeds=10)
        axes[name].set(
            title=panel, ylim=(0, 1), xlabel="selectivity" if name == "c" else "level in control"
        )
    axes["a"].set_ylabel("drug share after punishment")
    legend_below(axes["a"])
    return figure
