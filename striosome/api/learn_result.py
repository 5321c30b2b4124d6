"""What `learn` returns."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pandas as pd

from striosome.agents import saved_agents
from striosome.agents.cohorts import Cohort
from striosome.data.measures import COLUMNS, MEASURES
from striosome.tasks import Steps, Task

from .recordings import ResultWithSignals
from .results import fault_lines

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_SUMMARISED = 4  # options, and outcomes, that get a column of the summary


@dataclass(frozen=True, repr=False)
class Learning(ResultWithSignals):
    """`agents` has a row for each agent, `values` for each of its values, `phases` for each of
    its phases and `curves` for each block of its episodes. One with a `fault` has no results.

    `measures` has what the task's `figure` plots: a row for each agent, phase, measure and x.
    """

    COMMAND = "learn"
    TABLES = ("agents", "values", "phases", "curves")

    task: Task
    swept: tuple[str, ...]  # the columns of `agents` that vary
    agents: pd.DataFrame
    values: pd.DataFrame
    phases: pd.DataFrame
    curves: pd.DataFrame
    cohorts: list[Cohort]
    measures: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=COLUMNS))
    choices: pd.DataFrame | None = None  # among options: by agent, phase, state and option
    maps: pd.DataFrame | None = None  # with planned routes: what each agent knows of each state
    trials: pd.DataFrame | None = None  # if they were asked for: a row for each decision
    steps: dict[int, Steps] = field(default_factory=dict)  # of each agent, which `replay` repeats

    @property
    def from_money(self) -> bool:
        """Whether the agents are people whose discount was fitted to their choices about money."""
        return self.cohorts[0].from_money

    @property
    def predictions(self) -> pd.DataFrame:
        """Each fitted person's mean drug share for each setting, and for each phase if several."""
        discount = self.cohorts[0].individual  # gamma or hyperbolic_k
        keys = list(
            dict.fromkeys(["subject", "group", *discount, "drug_bias", "control", *self.swept])
        )
        keys, table = self._by_phase(keys)
        return table.groupby(keys, sort=False, dropna=False).drug_share.mean().reset_index()

    def _by_phase(self, keys: list[str]) -> tuple[list[str], pd.DataFrame]:
        """Return the shares with the columns `keys`, and with their phase if the task has several."""
        if len(self.task.phase) < 2:
            return keys, self.agents
        shares = self.phases.drop(columns="episodes")
        return [*keys, "phase"], shares.merge(self.agents[["agent", *keys]], on="agent")

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        tables = super().tables
        if self.task.figure in MEASURES:
            tables["measures"] = self.measures
        if self.choices is not None:
            tables["choices"] = self.choices
        if self.maps is not None:
            tables["maps"] = self.maps
        if self.trials is not None:
            tables["trials"] = self.trials
        if self.from_money:
            tables["predictions"] = self.predictions
        return tables

    def summary(self) -> pd.DataFrame:
        keys, table = self._by_phase(list(self.swept or ["model"]))
        if self.task.option:
            table = self._with_headlines(table)
            columns = self._telling_columns()
        else:
            columns = ["drug_share", *(c for c in table if c.startswith("share_")), "capped"]
        cells = table.groupby(keys, sort=False, dropna=False)
        means = cells[columns].mean()
        if self.task.option:
            means = means.round(3)
        return pd.concat([cells.drug_share.count().rename("agents"), means], axis=1).reset_index()

    @property
    def _headlines(self) -> tuple[str, ...]:
        return MEASURES[self.task.figure].headlines if self.task.figure in MEASURES else ()

    def _with_headlines(self, table: pd.DataFrame) -> pd.DataFrame:
        keys = ["agent", "phase"] if len(self.task.phase) > 1 else ["agent"]
        for name in self._headlines:
            rows = self.measures.loc[self.measures.measure == name, [*keys, "value"]]
            table = table.assign(**{name: table[keys].merge(rows, how="left").value.astype(float)})
        measured = self.measures.phase[self.measures.measure.isin(self._headlines)]
        if "phase" in keys and len(measured):  # which leaves out a phase of forced trials
            return table[table.phase.isin(measured)]
        return table

    def _telling_columns(self) -> list[str]:
        """Return the few results of a task of options that fit across a terminal."""

        def commonest(names: list[str]) -> list[str]:
            kept = self.agents[names].mean().fillna(0).nlargest(MOST_SUMMARISED).index
            return [name for name in names if name in kept]

        columns = list(self._headlines)
        if not columns:
            columns += commonest([f"choices_{name}" for name in self.task.options])
            columns += commonest([f"share_{o.name}" for o in self.task.outcome if not o.drug])
        if any(outcome.drug for outcome in self.task.outcome):
            columns.append("drug_share")
        if self.agents.capped.any():
            columns.append("capped")
        return columns

    def notes(self) -> list[str]:
        counts = self.agents.saturated[self.agents.saturated != ""].value_counts()
        notes = super().notes()
        notes += [
            f"In {count} agents, under the intervention: {what}." for what, count in counts.items()
        ]
        missing = [name for name in self._headlines if not (self.measures.measure == name).any()]
        if missing:
            notes.append(f"No agent had the trials that are needed for {', '.join(missing)}.")
        if len(set(self.task.level_gammas or ())) > 1:
            notes.append(
                "Each level has its own discount, so values no longer agree across levels."
            )
        if self.from_money:
            notes.append(
                "The drug bias and the level in control are assumed. "
                "Choices about money reveal neither."
            )
        return notes

    def failures(self) -> list[str]:
        return fault_lines(self.agents.fault, "agents")

    def plot(self) -> Figure:
        from striosome.figures.learning import draw_learning, draw_predictions
        from striosome.figures.option_learning import draw_option_learning

        if self.from_money and any(outcome.drug for outcome in self.task.outcome):
            return draw_predictions(self.predictions, self.swept)
        if self.task.option:
            return draw_option_learning(self.task, self.tables, self.swept)
        return draw_learning(self.task, self.cohorts[0].labels, self.tables, self.swept)

    @classmethod
    def file_patterns(cls) -> list[str]:
        return [
            *super().file_patterns(),
            "choices.csv",
            "maps.csv",
            "measures.csv",
            "trials.csv",
            "predictions.csv",
            saved_agents.FILE,
        ]

    def files(self) -> dict[str, bytes]:
        return super().files() | {saved_agents.FILE: saved_agents.as_bytes(self.cohorts)}
