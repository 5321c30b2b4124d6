"""`fit`: each person's discounting, from choices between sooner and later amounts."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from striosome.agents.discount_estimates import estimate
from striosome.data.choice_files import read_choices, read_conditions
from striosome.data.subject_files import DAYS, time_unit
from striosome.errors import InputError
from striosome.io.arguments import PathLike, Progress, part_of, silent, whole

from .results import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_PRINTED_CONTRASTS = 12
FLAG_NOTES = {
    "always_later|always_sooner": "always chose one side. Their estimates lean on the others'.",
    "reversed": "chose as if later and sooner were swapped, and get no estimate.",
    "worse_than_chance": "are fitted worse than by coin flips, and get no estimate.",
}
LIMIT = "Choices about money identify neither the drug bias nor the level in control."


@dataclass(frozen=True, repr=False)
class Fit(Result):
    """`subjects` has each person's ln k under each model, per unit of delay, with a 90% interval.

    `comparison` weighs the models, `contrasts` the groups, and `recovery` has the truth and the
    fit for simulated people who met the same offers. `blanks` lists the rows with no choice.
    After a fit `by` a column, every table starts with the column `condition`.
    """

    COMMAND = "fit"
    TABLES = ("subjects", "comparison", "contrasts", "recovery", "blanks")

    subjects: pd.DataFrame
    comparison: pd.DataFrame
    contrasts: pd.DataFrame
    recovery: pd.DataFrame
    blanks: pd.DataFrame

    def summary(self) -> pd.DataFrame:
        keys = [key for key in ("condition", "model", "group") if key in self.subjects]
        groups = self.subjects.groupby(keys, sort=False).ln_k
        return groups.agg(people="count", median_ln_k="median").reset_index()

    def notes(self) -> list[str]:
        unit = self.settings["delay_unit"].removesuffix("s")
        evidence = self.comparison.groupby("model").log_evidence.sum()
        notes = [
            f"k is per {unit}. The {evidence.idxmax()} model fits better, by "
            f"{evidence.max() - evidence.min():.1f} in log evidence."
        ]
        for contrast in self.contrasts.head(MOST_PRINTED_CONTRASTS).itertuples():
            condition = f" at {contrast.condition}" if "condition" in self.contrasts else ""
            notes.append(
                f"{contrast.model} ln k{condition}, {contrast.group} less {contrast.versus}: "
                f"{contrast.difference:.2f} (90% interval {contrast.low:.2f} to {contrast.high:.2f})."
            )
        for flag, text in FLAG_NOTES.items():
            flagged = self.subjects.subject[self.subjects["flags"].str.contains(flag)]
            if len(flagged):
                notes.append(f"{flagged.nunique()} people {text}")
        if len(self.blanks):
            notes.append(f"{len(self.blanks)} choices are blank, and blanks.csv lists their lines.")
        return [*notes, LIMIT]

    def plot(self) -> "Figure":
        from striosome.figures.behaviour import draw_fit

        return draw_fit(self.subjects, self.recovery, LIMIT)


def fit(
    choices: PathLike,
    *,
    delay_unit: str = "days",
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, str] | None = None,
    later: object = None,
    by: str | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Fit:
    """Fit exponential and hyperbolic discounting to a file in hBayesDM's format.

    `delay_unit` is that of the file's delays, and k is per that unit. `columns` gives the
    file's own names, as in `{"subject": "id"}`, and only the rows that match `where` are read.
    `later` is the value of `choice` that means the later amount, if that is not 1. Each value of
    the column `by`, such as "amount_later" or "session", gets a fit of its own.
    `seed` is for the simulated people alone.
    """
    unit, seed, path = time_unit(delay_unit), whole("seed", seed), Path(choices)
    if by is None:
        conditions = {"all": read_choices(path, columns, where, later)}
    else:
        conditions = read_conditions(path, by, columns, where, later)

    estimates, rng = {}, np.random.default_rng(seed)
    for number, (condition, data) in enumerate(conditions.items()):
        try:
            estimates[condition] = estimate(data, rng, part_of(progress, number, len(conditions)))
        except InputError as error:
            place = path if by is None else f"{path}, where {by} = {condition}"
            raise InputError(f"{place}: {error}") from None

    tables = {}
    for name in Fit.TABLES:
        parts = {condition: getattr(found, name) for condition, found in estimates.items()}
        stacked = pd.concat(parts, names=["condition"]).reset_index("condition", drop=by is None)
        tables[name] = stacked.reset_index(drop=True)
    subjects = tables["subjects"]
    subjects["delay_unit"] = unit
    subjects["ln_k_per_day"] = subjects.ln_k - np.log(DAYS[unit])
    subjects["gamma"] = np.exp(-np.exp(subjects.ln_k)).where(subjects.model == "exponential")
    subjects["log_likelihood"] = subjects.pop("log_likelihood")
    return Fit(
        settings={
            "choices": choices,
            "delay_unit": unit,
            "columns": columns,
            "where": where,
            "later": later,
            "by": by,
            "seed": seed,
            "limit": LIMIT,
        },
        equations=None,
        **tables,
    )
