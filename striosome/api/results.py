"""What every command's result can do."""

import html
import os
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from striosome.agents.threads import TURN
from striosome.io.annotations import checked
from striosome.io.output import as_csv, claimed, run_record
from striosome.io.table_sources import described

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

MOST_SHOWN_ROWS = 40


@dataclass(frozen=True, repr=False)
class Result(ABC):
    """Tables, a figure, and the settings and hash of the equations behind them."""

    COMMAND: ClassVar[str]
    TABLES: ClassVar[tuple[str, ...]]  # the attributes that are saved as CSV files

    settings: dict[str, Any]
    equations: str | None

    def __post_init__(self) -> None:
        # A DataFrame may be edited before the result is saved, so it is described now.
        self.settings.update({name: described(value) for name, value in self.settings.items()})

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: getattr(self, name) for name in self.TABLES}

    @abstractmethod
    def plot(self) -> Figure:
        """Return the result's figure."""

    @abstractmethod
    def summary(self) -> pd.DataFrame:
        """Return the few rows that the command prints."""

    def notes(self) -> list[str]:
        """Return what a reader of the results should know about them."""
        return []

    def failures(self) -> list[str]:
        """Return what went wrong: failed checks, or faults in a circuit."""
        return []

    @classmethod
    def file_patterns(cls) -> list[str]:
        """Return what `save` may replace, so that a command can check before it works."""
        return [*(f"{name}.csv" for name in cls.TABLES), "figure.svg", "figure.png", "run.json"]

    def files(self) -> dict[str, bytes]:
        from striosome.figures.style import images

        tables = {f"{name}.csv": as_csv(table) for name, table in self.tables.items()}
        return tables | images(self.plot())

    def all_files(self) -> dict[str, bytes]:
        """Return the result's own files, and `run.json`."""
        with TURN:  # Matplotlib's settings belong to the whole process
            files = self.files()
        return files | {"run.json": run_record(self.COMMAND, self.settings, self.equations)}

    @checked
    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write the tables, the figure and `run.json` into `folder`, and return its path.

        Others' files are never replaced, and a folder that another run is using is refused.
        """
        with claimed(folder) as target:
            target.write(self.COMMAND, self.all_files())
        return target.path

    def __repr__(self) -> str:
        shapes = ", ".join(f"{name}: {len(table)} rows" for name, table in self.tables.items())
        return f"{type(self).__name__}({shapes})"

    def _repr_html_(self) -> str:
        """Show the summary and the notes in a notebook."""
        table = self.summary().to_html(
            index=False, float_format="{:.4g}".format, max_rows=MOST_SHOWN_ROWS
        )
        lines = [*self.notes(), *self.failures(), repr(self)]
        return table + "".join(f"<p>{html.escape(line)}</p>" for line in lines)


def fault_lines(faults: pd.Series[str], what: str) -> list[str]:
    counts = faults[faults != ""].value_counts()
    return [
        f"{count} {what} are left out of the results: {fault}." for fault, count in counts.items()
    ]


def problem_lines(problems: pd.DataFrame) -> list[str]:
    if problems.empty:
        return []
    first = problems.iloc[0]
    return [
        f"{problems.line.nunique()} rows are dirty, and problems.csv lists them all. "
        f"On line {first.line}, {first.problem}."
    ]
