"""What `fit_learning` returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from striosome.fitting.checks import predictive_table
from striosome.fitting.estimation import Estimate
from striosome.fitting.simulation import can_be_yoked

from .results import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_PRINTED_CONTRASTS = 12
CLEAR = 2  # standard errors
TRADE_OFF = 0.7  # a correlation


@dataclass(frozen=True, repr=False)
class LearningFit(Result):
    """`subjects` has each subject's settings, and is a table of agents for `learn`.

    `comparison` has each model's held-out nats a choice, and `scores` each subject's. `population`
    says what the choices identify, `parameters` has each subject's 90% intervals, and `contrasts`
    the differences between groups. `recovery`, `confusion` and `regressors` come on request.
    """

    COMMAND = "fit-learning"
    TABLES = (
        *("subjects", "comparison", "population", "parameters", "contrasts", "scores"),
        *("predictive", "recovery", "confusion", "regressors"),
    )

    subjects: pd.DataFrame
    comparison: pd.DataFrame
    population: pd.DataFrame
    parameters: pd.DataFrame
    contrasts: pd.DataFrame
    scores: pd.DataFrame
    estimate: Estimate
    beyond: dict[str, str]  # the parameters of which such trials cannot tell, and why
    missed: int
    recovery: pd.DataFrame | None = None
    confusion: pd.DataFrame | None = None
    regressors: pd.DataFrame | None = None

    @cached_property
    def predictive(self) -> pd.DataFrame | None:
        """Measures of the choices, as observed and as simulated from the posteriors."""
        if not can_be_yoked(self.estimate.study):
            return None
        return predictive_table(self.estimate, self.settings["seed"])

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: table for name, table in super().tables.items() if table is not None}

    def summary(self) -> pd.DataFrame:
        return self.comparison.dropna(axis="columns", how="all")

    def notes(self) -> list[str]:
        notes = [*self._on_the_data(), *self._on_identification(), *self._on_the_lower_levels()]
        differing = self.contrasts[self.contrasts.differs.astype(bool)]
        notes += [
            f"{row.parameter} ({row.scale} scale), {row.level} − {row.versus}: "
            f"{row.difference:.3g} (90% interval {row.low:.3g} to {row.high:.3g})."
            for row in differing.head(MOST_PRINTED_CONTRASTS).itertuples()
        ]
        notes += [
            f"No parameter differs by {column}, once the number of contrasts is allowed for."
            for column in self.contrasts["column"].unique()
            if column not in set(differing["column"])
        ]
        return notes

    def _on_the_data(self) -> list[str]:
        study, hold_out = self.estimate.study, self.settings["hold_out"]
        notes = [f"The options are {', '.join(study.task.options)}."]
        if self.missed:
            notes.append(f"Rows without a choice are left out: {self.missed}.")
        if bare := [unit.name for unit in study.units if not unit.scored[: unit.fitted].any()]:
            notes.append(
                f"With no choice to fit, these get the population's estimates: {', '.join(bare)}."
            )
        if hold_out:
            notes.append(
                f"The estimates come from the first {1 - hold_out:.0%} of each subject's trials. "
                "To use them all, hold out 0."
            )
        return notes

    def _on_identification(self) -> list[str]:
        population = self.population
        headings = {
            "each subject": "These choices identify, for each subject",
            "the mean": "They identify only the mean of",
            "no": "They do not identify",
        }
        notes = [
            f"{heading}: {', '.join(names)}."
            for kind, heading in headings.items()
            if len(names := population.parameter[population.identified == kind])
        ]
        trading = population[population.correlation.abs() > TRADE_OFF]
        pairs = zip(trading.parameter, trading.trades_with, strict=True)
        if distinct := dict.fromkeys(" and ".join(sorted(pair)) for pair in pairs):
            notes.append(f"These trade off: {'; '.join(distinct)}.")
        if self.beyond:
            reasons = pd.Series(list(self.beyond)).groupby(list(self.beyond.values()), sort=False)
            listing = "; ".join(f"{' and '.join(names)}, since {why}" for why, names in reasons)
            notes.append(f"No such trials can tell of {listing}.")
        return notes

    def _on_the_lower_levels(self) -> list[str]:
        row = self.comparison[self.comparison.model == "no_lower_levels"].dropna()
        if row.empty:
            return []
        gain, error = row.difference.item(), row.standard_error.item()
        verdict = "help" if gain > CLEAR * error else "add nothing that these choices can show"
        return [f"The lower levels {verdict}: they gain {gain:.4f} ± {error:.4f} nats a choice."]

    def plot(self) -> Figure:
        from striosome.figures.learning_fits import draw_learning_fit

        return draw_learning_fit(self.tables)
