"""Reads a file's text, and splits its lines into cells."""

import csv
import io
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from striosome.errors import InputError

if TYPE_CHECKING:
    from _csv import Reader

LARGEST_FILE = 200 * 2**20  # bytes
SEPARATORS = ",;\t| "
SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
ARCHIVES = (".gz", ".bz2", ".xz", ".zst", ".zip")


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
