"""`fit`: each person's discounting, from choices between sooner and later amounts."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .options import PathLike, Progress, silent, whole
from .results import Result
from .tasks.choice_files import Choices, read_choices
from .tasks.subject_files import DAYS, time_unit

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FEW_CHOICES = 10
MOST_GROUPS = 20  # among which contrasts are drawn
Z_90 = 1.6449
LIMIT = "Choices about money identify neither the drug bias nor the level in control."


@dataclass(frozen=True, repr=False)
class Fit(Result):
    """`subjects` has each person's ln k under each model, per unit of delay, with a 90% interval.

    `comparison` weighs the models, `contrasts` the groups, and `recovery` has the truth and the
    fit for simulated people who met the same offers. `blanks` lists the rows with no choice.
    """

    COMMAND = "fit"
    TABLES = ("subjects", "comparison", "contrasts", "recovery", "blanks")

    subjects: pd.DataFrame
    comparison: pd.DataFrame
    contrasts: pd.DataFrame
    recovery: pd.DataFrame
    blanks: pd.DataFrame

    def summary(self) -> pd.DataFrame:
        groups = self.subjects.groupby(["model", "group"], sort=False).ln_k
        return groups.agg(people="count", median_ln_k="median").reset_index()

    def notes(self) -> list[str]:
        unit, best = (
            self.settings["delay_unit"].removesuffix("s"),
            self.comparison.log_evidence.idxmax(),
        )
        notes = [
            f"k is per {unit}. The {self.comparison.model[best]} model fits better, by "
            f"{np.ptp(self.comparison.log_evidence.to_numpy()):.1f} in log evidence."
        ]
        notes += [
            f"{c.model} ln k, {c.group} less {c.versus}: {c.difference:.2f} "
            f"(90% interval {c.low:.2f} to {c.high:.2f})."
            for c in self.contrasts.head(12).itertuples()
        ]
        if one_sided := self.subjects["flags"].str.contains("always").sum() // 2:
            notes.append(
                f"{one_sided} people always chose one side. Their estimates lean on the others'."
            )
        if len(self.blanks):
            notes.append(f"{len(self.blanks)} choices are blank, and blanks.csv lists their lines.")
        return [*notes, LIMIT]

    def plot(self) -> "Figure":
        from .figures.behaviour import draw_fit

        return draw_fit(self.subjects, self.recovery, LIMIT)


def fit(
    choices: PathLike,
    *,
    delay_unit: str = "days",
    columns: Mapping[str, str] | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Fit:
    """Fit exponential and hyperbolic discounting to a file in hBayesDM's format.

    `delay_unit` is that of the file's delays, and k is per that unit. `columns` gives the
    file's own names, as in `{"subject": "id"}`. `seed` is for the simulated people alone.
    """
    from striosome.tabular import discount_fits

    unit, rng = time_unit(delay_unit), np.random.default_rng(whole("seed", seed))
    data = read_choices(Path(choices), columns)
    answered, people = ~np.isnan(data.later), _people(data)
    fitted, person = np.unique(data.person[answered], return_inverse=True)
    design = discount_fits.Design.of(data.offers[answered], person, len(fitted))
    group, names = pd.factorize(people.group[fitted])

    def estimates(population: discount_fits.Population) -> pd.DataFrame:
        found = {
            "ln_k": population.mean,
            "ln_k_low": population.quantile(0.05),
            "ln_k_high": population.quantile(0.95),
        }
        return pd.DataFrame(found, index=fitted) - np.log(design.delay)

    subjects, contrasts, recovery = [], [], []
    for number, model in enumerate(discount_fits.MODELS, 1):
        likelihoods = discount_fits.log_likelihoods(model, design, data.later[answered])
        population = discount_fits.pool(likelihoods)
        own = estimates(population).assign(log_evidence=population.log_evidence)
        subjects.append(people.assign(model=model).join(own))
        if 1 < len(names) <= MOST_GROUPS:
            means, errors, sd = discount_fits.group_means(likelihoods, population, group)
            for a, b in itertools.combinations(range(len(names)), 2):
                gap, half = means[a] - means[b], Z_90 * np.hypot(errors[a], errors[b])
                contrasts.append((model, names[a], names[b], gap, gap - half, gap + half, gap / sd))
        truth, later = discount_fits.simulate(model, design, population.moments, rng)
        again = estimates(discount_fits.pool(discount_fits.log_likelihoods(model, design, later)))
        recovery.append(again.assign(model=model, true_ln_k=truth - np.log(design.delay)))
        progress(number / len(discount_fits.MODELS))

    table, recovered = (
        pd.concat(subjects).sort_index(kind="stable"),
        pd.concat(recovery, ignore_index=True),
    )
    first = ["subject", "group", "model", "ln_k", "ln_k_low", "ln_k_high", "flags"]
    table = table[[*first, *table.columns.drop(first)]].assign(
        delay_unit=unit,
        ln_k_per_day=table.ln_k - np.log(DAYS[unit]),
        gamma=np.exp(-np.exp(table.ln_k)).where(table.model == "exponential"),
    )
    return Fit(
        settings={
            "choices": choices,
            "delay_unit": unit,
            "columns": columns,
            "seed": seed,
            "limit": LIMIT,
        },
        equations=None,
        subjects=table.reset_index(drop=True),
        comparison=_comparison(table, recovered),
        contrasts=pd.DataFrame(
            contrasts, columns=["model", "group", "versus", "difference", "low", "high", "cohens_d"]
        ),
        recovery=recovered[["model", "true_ln_k", "ln_k", "ln_k_low", "ln_k_high"]],
        blanks=pd.DataFrame(
            {
                "line": data.lines[~answered],
                "subject": people.subject.to_numpy()[data.person[~answered]],
            }
        ),
    )


def _people(data: Choices) -> pd.DataFrame:
    people = pd.DataFrame(data.people, columns=["subject", "group"])
    later, sooner, blank = (
        np.bincount(data.person, kind)
        for kind in (data.later == 1, data.later == 0, np.isnan(data.later))
    )
    flags = {
        "always_later": (later > 0) & (sooner == 0),
        "always_sooner": (sooner > 0) & (later == 0),
        "few_choices": later + sooner < FEW_CHOICES,
        "blank_choices": blank > 0,
    }
    named = [" ".join(name for name, flag in flags.items() if flag[n]) for n in people.index]
    return people.assign(flags=named, choices=(later + sooner).astype(int), blank=blank.astype(int))


def _comparison(subjects: pd.DataFrame, recovery: pd.DataFrame) -> pd.DataFrame:
    evidence = subjects.pivot(columns="model", values="log_evidence").dropna()
    rows = []
    for model, own in recovery.groupby("model"):
        covered = own.true_ln_k.between(own.ln_k_low, own.ln_k_high).mean()
        correlation = own.true_ln_k.corr(own.ln_k) if len(own) > 2 else np.nan
        rows.append(
            (
                model,
                evidence[model].sum(),
                (evidence.idxmax(axis=1) == model).sum(),
                correlation,
                covered,
            )
        )
    return pd.DataFrame(
        rows,
        columns=[
            "model",
            "log_evidence",
            "people_best_fitted",
            "recovery_correlation",
            "recovery_coverage",
        ],
    )
