"""Reads users' tables as they are really saved.

Any usual separator, letter case and column order will do, and so will empty rows and a title
above the header. What is ambiguous is an error that names the line.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from striosome.errors import InputError, choices

from .table import Table, plain
from .table_sources import HoldsTables, TableLike, frame_cells, is_frame, source_name
from .text_files import SEPARATORS, cells_of, exists, read_lines, rows_of

if TYPE_CHECKING:
    import pandas as pd

HEADER_WITHIN = 50  # lines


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
