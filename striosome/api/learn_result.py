"""What `learn` returns."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pandas as pd

from striosome.agents import saved_agents
from striosome.agents.cohorts import Cohort
from striosome.tasks import Steps, Task

from .recordings import ResultWithRecordings
from .results import fault_lines

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class Learning(ResultWithRecordings):
    """`agents` has a row for each agent, `values` for each of its values, `phases` for each of
    its phases and `curves` for each block of its episodes. One with a `fault` has no results.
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
    trials: pd.DataFrame | None = None  # if they were asked for: a row for each decision
    steps: dict[int, Steps] = field(default_factory=dict)  # of each agent, which `replay` repeats

    @property
    def from_money(self) -> bool:
        """Whether the agents are people whose γ was fitted to their choices about money."""
        return self.cohorts[0].from_money

    @property
    def predictions(self) -> pd.DataFrame:
        """Each fitted person's mean drug share for each setting, and for each phase if several."""
        keys = list(
            dict.fromkeys(["subject", "group", "gamma", "drug_bias", "control", *self.swept])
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
        if self.trials is not None:
            tables["trials"] = self.trials
        if self.from_money:
            tables["predictions"] = self.predictions
        return tables

    def summary(self) -> pd.DataFrame:
        keys, table = self._by_phase(list(self.swept or ["model"]))
        cells = table.groupby(keys, sort=False, dropna=False)
        means = cells[
            ["drug_share", *(c for c in table if c.startswith(("share_", "choices_"))), "capped"]
        ].mean()
        return pd.concat([cells.drug_share.count().rename("agents"), means], axis=1).reset_index()

    def notes(self) -> list[str]:
        counts = self.agents.saturated[self.agents.saturated != ""].value_counts()
        notes = [
            f"In {count} agents, under the intervention: {what}." for what, count in counts.items()
        ]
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

    def plot(self) -> "Figure":
        from striosome.figures.learning import draw_learning, draw_predictions

        if self.from_money:
            return draw_predictions(self.predictions, self.swept)
        return draw_learning(self.task, self.cohorts[0].labels, self.tables, self.swept)

    @classmethod
    def file_patterns(cls) -> list[str]:
        return [
            *super().file_patterns(),
            "trials.csv",
            "predictions.csv",
            saved_agents.FILE,
        ]

    def files(self) -> dict[str, bytes]:
        return super().files() | {saved_agents.FILE: saved_agents.as_bytes(self.cohorts)}
