"""Reads users' tables as they are really saved.

Any usual separator, letter case and column order will do, and so will empty rows and a title
above the header. What is ambiguous is an error that names the line.
"""

import csv
import io
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from striosome.errors import InputError, choices

from .output import FORMULA
from .table_sources import HoldsTables, TableLike, frame_cells, is_frame, source_name

if TYPE_CHECKING:
    from _csv import Reader

    import pandas as pd

LARGEST_FILE = 200 * 2**20  # bytes
SEPARATORS = ",;\t| "
HEADER_WITHIN = 50  # lines
BLANKS = {"", "na", "n/a", "nan", "null", "none", "#n/a", ".", "-"}
SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
ARCHIVES = (".gz", ".bz2", ".xz", ".zst", ".zip")
GROUPED_BY_COMMAS = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+")
GROUPED_BY_DOTS = re.compile(r"-?[1-9]\d{0,2}(\.\d{3})+")


def read_text(path: Path, largest: int = LARGEST_FILE) -> str:
    try:
        if path.stat().st_size > largest:
            raise InputError(f"{path} is larger than the limit of {largest // 2**20} MB.")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        if path.suffix.lower() in SPREADSHEETS:
            problem = "is a spreadsheet. Save its sheet as CSV, in UTF-8"
        elif path.suffix.lower() in ARCHIVES:
            problem = "is compressed. Unpack it first"
        else:
            problem = "is not UTF-8 text. Save or export it as plain text, in UTF-8"
        raise InputError(f"{path} {problem}.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def exists(path: str | os.PathLike[str]) -> bool:
    """Return whether there is such a file or folder. Text that can be no path names none."""
    return os.path.exists(path)  # noqa: PTH110, since Path.exists raises for such text


def read_lines(path: Path, largest: int = LARGEST_FILE) -> list[str]:
    """Return the lines as an editor counts them, each with its line break."""
    return io.StringIO(read_text(path, largest) + "\n").readlines()


def is_blank(cell: str) -> bool:
    """Return whether a cell holds a mark for "nothing", or a spreadsheet's error."""
    return cell.lower() in BLANKS or bool(re.fullmatch(r"#[A-Z/0]+[!?]|-?inf", cell))


def as_number(cell: str) -> float:
    """Return a cell's number, written with a decimal point or comma; NaN if it holds none."""
    try:
        return float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return np.nan


def value_of(cell: object) -> str | float:
    """Return what a cell means, so that "Test" equals "test" and "1.0" equals "1"."""
    text = str(cell).strip()
    if re.fullmatch(r"[-+]?(0|[1-9]\d{0,14})([.,]0+)?", text):
        return as_number(text)
    return text.casefold()


@lru_cache(maxsize=1024)
def plain(heading: str) -> str:
    """Return a column's name without its spelling: "Start X" becomes "start_x"."""
    return re.sub(r"[\s_-]+", "_", heading.strip().lstrip("#").strip().lower())


def unescaped(cell: str) -> str:
    """Drop the apostrophe with which our own files keep a name from being a formula."""
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell[1:]) else cell


def _reader(lines: Iterable[str], separator: str) -> Reader:
    csv.field_size_limit(LARGEST_FILE)  # a whole session's path may stand in one cell
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _trimmed(row: list[str]) -> list[str]:
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def cells_of(line: str, separator: str) -> list[str]:
    """Return the cells of one line, less its empty last cells."""
    return _trimmed(next(_reader([line], separator), []))


def rows_of(path: Path, lines: Sequence[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yield (line number, cells) for each row that holds anything, less its empty last cells.

    A quoted cell may go on over several lines, unless it holds enough separators to be a row.
    """
    reader = _reader([*lines, "\n"], separator)
    number = 1
    for row in reader:
        if reader.line_num > number:
            never_closed = reader.line_num > len(lines)
            held = max(cell.count(separator) for cell in row if "\n" in cell)
            if never_closed or held >= len(row) - 1:
                raise InputError(
                    f"{path}, line {number}: a quote opens here and is not closed on this line, "
                    "so it would swallow the rows below. Close it or delete it."
                )
        if cells := _trimmed(row):
            yield number, cells
        number = reader.line_num + 1


@dataclass(frozen=True)
class Table:
    """Columns of text, and the number of each row: its line in a file, or a DataFrame's row."""

    source: Path | str  # as messages name it
    columns: dict[str, list[str]]
    lines: list[int]
    separator: str = ","
    row_word: str = "line"

    def __contains__(self, column: str) -> bool:
        return column in self.columns

    def place(self, row: int) -> str:
        return f"{self.row_word} {self.lines[row]}"

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.source}, {self.place(row)}: {problem}")

    def column(self, name: str) -> list[str]:
        """Return the column that a user named, or several joined, as in "species+id"."""
        if plain(name) in self.columns:
            return self.columns[plain(name)]
        if "+" in name:
            parts = [self.text(part) for part in name.split("+")]
            return [" ".join(cells) for cells in zip(*parts, strict=True)]
        raise InputError(
            f"{self.source} has no column '{name}'. It has {choices(name, self.columns)}."
        )

    def matching(self, wanted: Mapping[str, object]) -> Table:
        """Return the rows in which each column of `wanted` has its value, in any spelling."""
        if not wanted:
            return self
        rows = list(range(len(self.lines)))
        for name, value in wanted.items():
            cells = self.column(name)
            equal = {cell for cell in set(cells) if value_of(cell) == value_of(value)}
            rows = [row for row in rows if cells[row] in equal]
            if not rows:
                raise InputError(
                    f"{self.source} has no row left with {name} = {value}. "
                    f"It has {choices(str(value), dict.fromkeys(cells))}."
                )
        return self.with_rows(rows)

    def with_rows(self, rows: Sequence[int]) -> Table:
        columns = {name: [cells[row] for row in rows] for name, cells in self.columns.items()}
        return replace(self, columns=columns, lines=[self.lines[row] for row in rows])

    def text(self, column: str) -> list[str]:
        """Return a column in which no cell may be empty."""
        cells = self.column(column)
        if "" in cells:
            raise self.error(cells.index(""), f"{column} is empty. Fill it in, or delete the row.")
        return cells

    def names(self, column: str) -> list[str]:
        """Return a column of names, such as subjects', each in the one spelling that it first had."""
        cells = self.text(column)
        first: dict[str, str] = {}
        spelled = {}
        for cell in dict.fromkeys(cells):
            name = unicodedata.normalize("NFKC", cell)
            spelled[cell] = first.setdefault(name.casefold(), cell)
            if unicodedata.normalize("NFKC", spelled[cell]) != name:
                raise self.error(
                    cells.index(cell),
                    f"'{cell}' and '{spelled[cell]}' differ only in letter case. Spell one "
                    f"{column} alike everywhere, or give two of them different names.",
                )
        return [spelled[cell] for cell in cells]

    def numbers(self, column: str, *, blanks: bool = False) -> NDArray[np.float64]:
        """Return a column as finite numbers. With `blanks`, a blank cell becomes NaN."""
        cells = self.columns[column]
        parsed = {cell: as_number(cell) for cell in dict.fromkeys(cells)}
        if doubtful := self._perhaps_thousands([c for c in parsed if c.lower() not in BLANKS]):
            mark = "comma" if "," in doubtful else "dot"
            raise self.error(
                cells.index(doubtful),
                f"the {mark} in {column} = '{doubtful}' could mark decimals or thousands. "
                "Write thousands with no grouping, and decimals as in 1.5 or 1.1250.",
            )
        for cell, number in parsed.items():
            if not np.isfinite(number) and not (blanks and cell.lower() in BLANKS):
                raise self.error(cells.index(cell), f"{column} must be a number, not '{cell}'.")
        return np.array([parsed[cell] for cell in cells])

    def _perhaps_thousands(self, cells: list[str]) -> str | None:
        """Return a cell such as 1,000 or 1.000, if nothing in the file settles what it means."""
        commas = [cell for cell in cells if "," in cell and re.search(r"\d", cell)]
        dots = [cell for cell in cells if "." in cell and re.search(r"\d", cell)]
        if commas and (dots or all(map(GROUPED_BY_COMMAS.fullmatch, commas))):
            return commas[0]
        if not dots or not all(map(GROUPED_BY_DOTS.fullmatch, dots)):
            return None
        # No program writes 500 beside 1.000 to mean 1.
        if len(dots) < len(cells) and any(cell.endswith("0") for cell in dots):
            return dots[0]
        return None if self._has_decimal_points else dots[0]

    @cached_property
    def _has_decimal_points(self) -> bool:
        """Whether commas separate the cells, or some number's dot cannot be grouping."""
        return self.separator == "," or any(
            re.fullmatch(r"-?\d*\.\d+", cell) and not GROUPED_BY_DOTS.fullmatch(cell)
            for cells in self.columns.values()
            for cell in set(cells)
        )


def read_table(
    source: TableLike,
    *layouts: Sequence[str],
    optional: Sequence[str] = (),
    mapping: Mapping[str, str] | None = None,
    where: Mapping[str, object] | None = None,
    saved_as: str | None = None,
) -> Table:
    """Read a file, a DataFrame or a result whose header has all the columns of one of `layouts`.

    `mapping` gives the file's name for a column of a layout or an `optional` one, or several
    names joined, as in "species+id". It is None if the caller offers no mapping.
    Only the rows that match `where` are kept.
    `saved_as` names the table to take from a result, or from the folder in which one was saved.
    Without it, a result gives the first of its tables that has the columns.
    """
    known = dict.fromkeys([*(name for layout in layouts for name in layout), *optional])
    for name in mapping or {}:
        if plain(name) not in known:
            raise InputError(f"'{name}' cannot be mapped. Use {choices(name, known)}.")
    mapped = {plain(ours): str(theirs) for ours, theirs in (mapping or {}).items()}
    table = _whole_table(source, Header(layouts, None if mapping is None else mapped), saved_as)
    # Rows are chosen by the file's own columns first, so that those left out need not be whole.
    unmapped = {
        name: value
        for name, value in (where or {}).items()
        if plain(name) in table and plain(name) not in mapped
    }
    table = table.matching(unmapped)
    renamed = {ours: table.column(theirs) for ours, theirs in mapped.items()}
    table = replace(table, columns=table.columns | renamed)
    others = {name: value for name, value in (where or {}).items() if name not in unmapped}
    return table.matching(others)


@dataclass(frozen=True)
class Header:
    """The columns that a reader needs: all those of one layout, and those that a user mapped."""

    layouts: Sequence[Sequence[str]]
    mapping: Mapping[str, str] | None

    def compare(self, cells: Sequence[str]) -> tuple[int, list[str]]:
        """Return how many columns of the nearest layout are among `cells`, and those missing."""
        mapped = self.mapping or {}
        names = set(map(plain, cells))
        absent = {
            ours: theirs
            for ours, theirs in mapped.items()
            if plain(theirs) not in names and not set(map(plain, theirs.split("+"))) <= names
        }
        present = (names | set(mapped)) - set(absent)
        results = []
        for layout in self.layouts:
            missing = [name for name in layout if name not in present and name not in absent]
            missing += [f"'{theirs}' to map to {ours}" for ours, theirs in absent.items()]
            results.append((len(present & {*layout, *mapped}), missing))
        return max(results, key=lambda result: (not result[1], result[0]))

    def missing(self, cells: Sequence[str]) -> list[str]:
        return self.compare(cells)[1]

    def error(self, source: Path | str, cells: Sequence[str]) -> InputError:
        missing = self.missing(cells)
        wanted = "; or ".join(dict.fromkeys(", ".join(layout) for layout in self.layouts))
        way_out = "Rename the columns"
        if self.mapping is not None:
            way_out += f", or map them as in --columns {missing[0].split()[-1]}=THEIRS"
        return InputError(
            f"{source} has no column {', '.join(missing)}. It has: {', '.join(cells)[:200]}. "
            f"It needs a header with {wanted}. {way_out}."
        )


def _whole_table(source: TableLike, header: Header, saved_as: str | None) -> Table:
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        if saved_as and exists(path) and path.is_dir():
            path /= f"{saved_as}.csv"
        lines = read_lines(path)
        start, separator = _find_header(path, lines, header)
        return _body(path, lines, start, separator)
    if is_frame(source):
        return _frame_table(source_name(source), source, header)
    if not isinstance(source, HoldsTables):
        raise InputError(
            f"A table is a file's path, a DataFrame or an earlier result, not {source!r:.80}."
        )
    for name, frame in source.tables.items():
        if name == saved_as or (saved_as is None and not header.missing(list(frame.columns))):
            return _frame_table(f"{source_name(source)}'s table {name}", frame, header)
    wanted = saved_as or f"with the columns {', '.join(header.layouts[0])}"
    raise InputError(
        f"{source_name(source)} has no table {wanted}. It has {', '.join(source.tables)}."
    )


def _frame_table(source: str, frame: pd.DataFrame, header: Header) -> Table:
    headings, columns, numbers = frame_cells(frame)
    if header.missing(headings):
        raise header.error(source, headings)
    filled = [row for row, cells in enumerate(zip(*columns, strict=True)) if any(cells)]
    if not filled:
        raise InputError(f"{source} has no rows.")
    names = _column_names(source, headings)
    table = Table(source, dict(zip(names, columns, strict=True)), numbers, row_word="row")
    return table.with_rows(filled)


def _find_header(path: Path, lines: list[str], header: Header) -> tuple[int, str]:
    """Return the index of the header's line and its separator, or say which columns are missing."""
    best_match, best_cells = (-1, 0), []
    for start, line in enumerate(lines[:HEADER_WITHIN]):
        for separator in SEPARATORS:
            cells = cells_of(line, separator)
            found, missing = header.compare(cells)
            if not missing:
                return start, separator
            match = (found, len(cells) if start == 0 else 0)
            if cells and match > best_match:
                best_match, best_cells = match, cells
    if not best_cells:
        raise InputError(f"{path} has no header in its first {HEADER_WITHIN} lines.")
    raise header.error(path, best_cells)


def _column_names(source: Path | str, headings: Sequence[str]) -> list[str]:
    names = [plain(heading) for heading in headings]
    if repeated := {name for name in names if name and names.count(name) > 1}:
        raise InputError(f"{source} has two columns named '{repeated.pop()}'. Rename one.")
    return names


def _body(path: Path, lines: list[str], start: int, separator: str) -> Table:
    rows = rows_of(path, [""] * start + lines[start:], separator)
    _, header = next(rows)
    names = _column_names(path, header)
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
    columns = dict(zip(names, map(list, zip(*kept, strict=True)), strict=True))
    return Table(path, columns, numbers, separator)
