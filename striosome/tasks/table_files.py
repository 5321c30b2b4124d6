"""Reads users' tables as they are really saved.

Any usual separator, letter case and column order will do, and so will empty rows and a title
above the header. What is ambiguous is an error that names the line.
"""

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from striosome.errors import InputError, choices

LARGEST_FILE = 200 * 2**20  # bytes
SEPARATORS = ",;\t| "
HEADER_WITHIN = 50  # lines
BLANKS = {"", "na", "n/a", "nan", "null", "none", "#n/a", ".", "-"}


def read_text(path: Path, largest: int = LARGEST_FILE) -> str:
    try:
        if path.stat().st_size > largest:
            raise InputError(f"{path} is larger than the limit of {largest // 2**20} MB.")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def is_blank(cell: str) -> bool:
    """Return whether a cell holds a mark for "nothing", or a spreadsheet's error."""
    return cell.lower() in BLANKS or bool(re.fullmatch(r"#[A-Z/0]+[!?]|-?inf", cell))


def plain(heading: str) -> str:
    """Return a column's name without its spelling: "Start X" becomes "start_x"."""
    return re.sub(r"[\s_-]+", "_", heading.strip().lstrip("#").strip().lower())


def rows_of(path: Path, lines: Sequence[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yield (line number, cells) for each row that holds anything, less its empty last cells."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Check its quotes.") from None


@dataclass(frozen=True)
class Table:
    """Columns of text, and the line in the file of each row."""

    path: Path
    columns: dict[str, list[str]]
    lines: list[int]

    def __contains__(self, column: str) -> bool:
        return column in self.columns

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}: {problem}")

    def column(self, name: str) -> list[str]:
        if plain(name) not in self.columns:
            raise InputError(
                f"{self.path} has no column '{name}'. It has {choices(name, self.columns)}."
            )
        return self.columns[plain(name)]

    def matching(self, wanted: Mapping[str, str]) -> "Table":
        """Return the rows in which each column of `wanted` has its value, in any letter case."""
        rows = list(range(len(self.lines)))
        for name, value in wanted.items():
            cells = self.column(name)
            rows = [row for row in rows if cells[row].casefold() == value.casefold()]
            if not rows:
                raise InputError(
                    f"{self.path} has no row left with {name} = {value}. "
                    f"It has {choices(value, dict.fromkeys(cells))}."
                )
        columns = {name: [cells[row] for row in rows] for name, cells in self.columns.items()}
        return Table(self.path, columns, [self.lines[row] for row in rows])

    def text(self, column: str) -> list[str]:
        cells = self.columns[column]
        if "" in cells:
            raise self.error(cells.index(""), f"{column} is empty. Fill it in, or delete the row.")
        return cells

    def numbers(self, column: str, *, blanks: bool = False) -> NDArray[np.float64]:
        """Return a column as finite numbers. With `blanks`, a blank cell becomes NaN."""
        cells = self.columns[column]
        distinct = dict.fromkeys(cells)
        commas = [cell for cell in distinct if "," in cell]
        mixed = any("." in cell and cell.lower() not in BLANKS for cell in distinct)
        if commas and (mixed or all(re.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})+", c) for c in commas)):
            raise self.error(
                cells.index(commas[0]),
                f"the comma in {column} = '{commas[0]}' could mark decimals or thousands. "
                "Write numbers with a decimal point and no grouping.",
            )
        parsed = {}
        for cell in distinct:
            try:
                parsed[cell] = float(cell.replace(",", ".").replace("−", "-"))
            except ValueError:
                parsed[cell] = np.nan
            if not np.isfinite(parsed[cell]) and not (blanks and cell.lower() in BLANKS):
                raise self.error(cells.index(cell), f"{column} must be a number, not '{cell}'.")
        return np.array([parsed[cell] for cell in cells])


def read_table(
    path: Path, *layouts: Sequence[str], mapping: Mapping[str, str] | None = None
) -> Table:
    """Read a table whose header has all the columns of one of `layouts`.

    `mapping` gives the file's name for each of ours.
    """
    ours = {plain(theirs): plain(name) for name, theirs in (mapping or {}).items()}
    lines = read_text(path).splitlines(keepends=True)
    nearest: tuple[int, list[str]] = (0, [])
    for start, line in enumerate(lines[:HEADER_WITHIN]):
        for separator in SEPARATORS:
            for _, cells in rows_of(path, [line], separator):
                theirs = [plain(cell) for cell in cells]
                # A column of the file gives way to one that is mapped onto its name.
                names = [ours.get(n, f"_{n}" if n in ours.values() else n) for n in theirs]
                if any(set(layout) <= set(names) for layout in layouts):
                    if unknown := set(ours) - set(theirs):
                        raise InputError(f"{path} has no column '{unknown.pop()}' to map.")
                    return _body(path, lines, start, separator, names)
                found = max(len(set(layout) & set(names)) for layout in layouts)
                nearest = max(nearest, (found, cells), key=lambda pair: (pair[0], len(pair[1])))
    wanted = "; or ".join(", ".join(layout) for layout in layouts)
    seen = ", ".join(nearest[1])[:200] or "nothing"
    raise InputError(f"{path} needs a header with the columns {wanted}. It has: {seen}.")


def _body(path: Path, lines: list[str], start: int, separator: str, names: list[str]) -> Table:
    if repeated := {name for name in names if name and names.count(name) > 1}:
        raise InputError(f"{path} has two columns named '{repeated.pop()}'. Rename one.")
    rows = rows_of(path, [""] * start + lines[start:], separator)
    _, header = next(rows)
    kept, numbers = [], []
    for number, cells in rows:
        if cells == header or (len(cells) == 1 and cells[0].startswith("#")):
            continue
        if len(cells) > len(names):
            raise InputError(
                f"{path}, line {number}: {len(cells)} cells, but the header has {len(names)}. "
                f"Put quotes around any cell that contains {separator!r}."
            )
        kept.append(cells + [""] * (len(names) - len(cells)))
        numbers.append(number)
    if not kept:
        raise InputError(f"{path} has a header but no rows.")
    return Table(path, dict(zip(names, map(list, zip(*kept, strict=True)), strict=True)), numbers)
