"""Fig. 4 of Palod et al. (2025): food or drug, equally far."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.special import expit

from striosome import load_task
from striosome.tabular import fixed_point, outcome_probabilities
from striosome.tasks import conditions_of, tabulate

from .checks import Check, Control, Finding, Setup, Tables, at_least, near
from .drug_seeking import (
    GAMMAS,
    LEAST_RISE,
    LEVELS,
    NAIVE,
    NO_BIAS,
    NO_LEARNING,
    DrugSweep,
    draw_sweep,
    in_words,
    rise_down_the_levels,
    rise_with_discounting,
    run_sweep,
)
from .spiral_protocol import VALUE_TOLERANCE

TITLE = "Fig. 4: discounting and drug seeking"
CLAIM = (
    "Drug seeking rises as control moves down the hierarchy, and as discounting steepens. "
    "The drug's value gains D at each level, and food's gains nothing."
)
NOTE = "The paper prints no shares; the punishment's delay is our reading of its text."
TASK = load_task("food-drug")


def gain_per_level(values: pd.DataFrame, option: str) -> float:
    """Return the mean gain in start value from a level to the one below, at γ = 0.6."""
    rows = values[(values.option == option) & (values.gamma == 0.6) & (values.control == 2)]
    means = rows.groupby("level").value.mean().reindex(LEVELS)
    return (means[0] - means[2]) / 2


def gain_checks(found: DrugSweep, model: str) -> list[Check]:
    """Check the values that tell eq. 5 from eq. 2, which the shares hardly do."""
    values = found.tables["values"][found.tables["values"].model == model]
    return [
        near(
            f"γ = 0.6: gain in the value of {option} from a level to the one below",
            model,
            gain,
            gain_per_level(values, option),
            VALUE_TOLERANCE[model],
            Control(NAIVE, gain_per_level(found.naive_values, option)),
        )
        for option, gain in (("food", 0), ("drug", TASK.drug_bias or 0))
    ]


def unbiased_checks(found: DrugSweep) -> list[Check]:
    """Check that the level in control and discounting both move the share without any drug bias."""
    fall, unlearned_fall = (
        -np.diff(found.shares[name].loc[1.0]).max() for name in (NO_BIAS, NO_LEARNING)
    )
    rise, unlearned_rise = (
        np.diff(found.shares[name], axis=0).min() for name in (NO_BIAS, NO_LEARNING)
    )
    return [
        at_least(
            "At D = 0 and γ = 1, smallest fall from a level to the one below",
            "tabular",
            LEAST_RISE,
            fall,
            Control(NO_LEARNING, unlearned_fall),
        ),
        at_least(
            "At D = 0, smallest rise with discounting",
            "tabular",
            LEAST_RISE,
            rise,
            Control(NO_LEARNING, unlearned_rise),
        ),
    ]


def exact_unbiased_shares() -> pd.DataFrame:
    """Return the shares at D = 0 of an agent whose values have converged."""
    unbiased = TASK.changed(drug_bias=0)
    tables = tabulate(unbiased)
    rows = []
    for gamma in GAMMAS:
        for level in LEVELS:
            conditions = conditions_of(unbiased.changed(gamma=gamma, control=level))
            converged = fixed_point(tables, conditions)
            _, share = outcome_probabilities(tables, conditions, converged)[:2]
            rows.append({"model": "tabular", "gamma": gamma, "control": level, "drug_share": share})
    return pd.DataFrame(rows)


def note(found: DrugSweep) -> str:
    shares, unbiased = found.shares["tabular"], found.shares[NO_BIAS]
    values = found.tables["values"].query("model == 'tabular' and gamma == 1 and level == 0")
    means = values.groupby("option").value.mean()
    single = expit((means["drug"] - means["food"]) / TASK.temperature)
    return (
        "In the reference, the level effect is partly the number of decisions: a lower level chooses "
        "more often on the way, which magnifies any preference. At D = 0 and γ = 1 all levels learn "
        f"the same values, yet the shares at levels 2, 1 and 0 are {in_words(unbiased.loc[1.0])}. "
        f"With the bias, level 0 takes the drug in {shares[0][1.0]:.2f} of episodes, where one decision "
        f"on its converged values would give {single:.2f}. "
        "Discounting needs no bias either, since it shrinks the punishment and the gaps between values: "
        f"at D = 0, level 2's shares at γ = 1, 0.8 and 0.6 are {in_words(unbiased[2])}. "
        f"Under eq. 2 no share moves by more than {(found.shares[NAIVE] - shares).abs().max().max():.2f}, "
        "so it takes the values to tell the two rules apart."
    )


def run(setup: Setup) -> Finding:
    found = run_sweep(setup, "food-drug")
    checks = list(found.checks)
    for model in setup.compared:
        checks.append(rise_down_the_levels(found, model))
        checks += [rise_with_discounting(found, model, level) for level in LEVELS]
        checks += gain_checks(found, model)
    checks += unbiased_checks(found)
    tables = found.tables | {"without_drug_bias": exact_unbiased_shares()}
    return Finding(tables, checks, note(found))


def draw(tables: Tables) -> Figure:
    return draw_sweep(tables, "food-drug")
