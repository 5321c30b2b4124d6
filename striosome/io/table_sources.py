"""What can stand for a table: a file, a DataFrame, or an earlier result that holds one."""

import hashlib
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Protocol, TypeGuard, runtime_checkable

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

MOST_COLUMNS_RECORDED = 20


@runtime_checkable
class HoldsTables(Protocol):
    """A result, as the readers of tables know it."""

    @property
    def tables(self) -> Mapping[str, pd.DataFrame]:
        """Each table, under the name of the CSV file in which it is saved."""


@runtime_checkable
class DataFrame(Protocol):
    """Stands for pandas' class in annotations, which are read when a function is called.

    Importing pandas for that would slow every process that needs no table.
    """

    @property
    def iloc(self) -> Any: ...

    @property
    def columns(self) -> Any: ...


type TableLike = str | os.PathLike[str] | DataFrame | HoldsTables


def is_frame(value: object) -> TypeGuard[pd.DataFrame]:
    """Return whether `value` is a DataFrame. Most values are told without importing pandas."""
    if not hasattr(value, "columns"):
        return False
    import pandas as pd

    return isinstance(value, pd.DataFrame)


def is_table(value: object) -> TypeGuard[TableLike]:
    """Return whether `value` is a table's source, and not, say, a list or an array."""
    return is_frame(value) or isinstance(value, str | os.PathLike | HoldsTables)


def source_name(source: TableLike) -> str:
    """Return what a message calls a source: its path, "The DataFrame" or "The Fit"."""
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    return f"The {type(source).__name__}"


def described(value: Any) -> Any:
    """Return the little that `run.json` says of a table held in memory. Other values pass.

    A DataFrame is known by its shape and a hash of its CSV, and a result by its own settings.
    """
    if is_frame(value):
        return {
            "type": "DataFrame",
            "rows": len(value),
            "columns": [str(name) for name in value.columns[:MOST_COLUMNS_RECORDED]],
            "sha256": hashlib.sha256(value.to_csv(index=False).encode()).hexdigest(),
        }
    if not isinstance(value, HoldsTables):
        return value
    if hasattr(value, "settings"):
        return {"type": type(value).__name__, "settings": value.settings}
    [table] = value.tables.values()
    return described(table) | {"type": type(value).__name__}


def frame_cells(frame: pd.DataFrame) -> tuple[list[str], list[list[str]], list[int]]:
    """Return a DataFrame's header, its columns as text, and the number of each row.

    An index that has a name is a column too. A row's number is its label, as `loc` takes it,
    if the labels are distinct whole numbers, and otherwise its position.
    """
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    has_numbers = frame.index.dtype.kind in "iu" and frame.index.is_unique
    numbers = frame.index.tolist() if has_numbers else list(range(len(frame)))
    if named:
        frame = frame.reset_index(named)
    if frame.columns.names[0] == "scorer":  # DeepLabCut's network, above each point's name
        frame = frame.droplevel(0, axis="columns")
    header, columns = [], []
    for name, column in frame.items():
        header.append(_heading(name))
        columns.append(_texts(column))
    return header, columns, numbers


def _texts(column: pd.Series[Any]) -> list[str]:
    """Each distinct value is written once, unless the column can hold what has no hash."""
    if column.dtype == object:
        cells = zip(column.to_numpy(), column.isna().tolist(), strict=True)
        return ["" if is_missing else _as_text(cell) for cell, is_missing in cells]
    codes, distinct = column.factorize()  # a missing value has the code −1
    texts: list[str] = np.array([*map(_as_text, distinct.to_numpy()), ""], object)[codes].tolist()
    return texts


def _heading(name: object) -> str:
    """Join a heading of several levels: ("nose", "x") is "nose_x"."""
    return "_".join(map(str, name)).strip("_") if isinstance(name, tuple) else str(name)


def _as_text(cell: object) -> str:
    """Return a cell as a file would have it. A tuple is a grid's cell, and a list is a path."""
    if isinstance(cell, tuple):
        return ",".join(map(_as_text, cell))
    if isinstance(cell, list | np.ndarray):
        states = [tuple(state) if np.ndim(state) else state for state in cell]
        return " ".join(map(_as_text, states))
    return str(cell).strip()
