"""Reads a spreadsheet's sheets as lines of CSV, so that one parser serves every table."""

import csv
import io
import re
import zipfile
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from striosome.errors import InputError, choices

from .text_files import DAMAGE, read_bytes, too_large

MOST_CELLS = 20_000_000
STATED_EXTENT = re.compile(rb'dimension ref="(?:[A-Z]+\d+:)?([A-Z]{1,3})(\d{1,9})"')


def read_sheets(path: Path, pattern: str | None, largest: int) -> dict[str, list[str]]:
    """Return the lines of each sheet whose name matches `pattern`, or else of each visible one.

    Line n is the sheet's row n. A formula gives the value with which it was saved.
    """
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    content = read_bytes(path, largest)
    try:
        _check_size(path, content, largest)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        names = visible if pattern is None else _matching(path, book.sheet_names, pattern)
        sheets = {}
        for name in names:
            sheets[name] = _lines(
                path, book.get_sheet_by_name(name, load_merged_cells=False), largest
            )
            largest -= sum(map(len, sheets[name]))
    except (CalamineError, *DAMAGE) as error:
        raise InputError(
            f"{path} is no spreadsheet that can be read ({error}). Save it again, with no password."
        ) from None
    return sheets


def _matching(path: Path, names: list[str], pattern: str) -> list[str]:
    found = [name for name in names if fnmatchcase(name.casefold(), pattern.casefold())]
    if not found:
        raise InputError(f"{path} has no sheet '{pattern}'. It has {choices(pattern, names)}.")
    return found


def _check_size(path: Path, content: bytes, largest: int) -> None:
    """Refuse a workbook before it is loaded, which takes memory for its empty cells too."""
    if not content.startswith(b"PK"):  # the old .xls, which is not compressed
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > largest:
            raise too_large(path, largest)
        for member in archive.infolist():
            with archive.open(member) as file:
                extent = STATED_EXTENT.search(file.read(4096))
            if extent:
                letters = enumerate(reversed(extent[1].decode()))
                width = sum((int(letter, 36) - 9) * 26**place for place, letter in letters)
                _check_cells(path, int(extent[2]), width)


def _check_cells(path: Path, height: int, width: int) -> None:
    if height * width > MOST_CELLS:
        raise InputError(
            f"{path} has a sheet of {height:,} rows by {width:,} columns; the limit is "
            f"{MOST_CELLS:,} cells. Delete the rows and columns beyond its table, or save it as CSV."
        )


def _lines(path: Path, sheet: Any, largest: int) -> list[str]:
    last_row, last_column = sheet.end or (0, 0)
    _check_cells(path, last_row + 1, last_column + 1)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    first_column = sheet.start[1] if sheet.start else 0
    for row in sheet.to_python(skip_empty_area=False, preserve_errors=True):
        writer.writerow(map(_as_text, row[first_column:]))
        if text.tell() > largest:
            raise too_large(path, largest)
    text.seek(0)
    return text.readlines()


def _as_text(cell: Any) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    text = str(getattr(cell, "value", cell))  # an error's value is as in "#DIV/0!"
    return " ".join(text.splitlines())
