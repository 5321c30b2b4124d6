"""Finds the files and sheets that a path names: one, a folder of them, or a pattern."""

import glob
import os
from dataclasses import dataclass
from pathlib import Path

from striosome.errors import InputError

from .spreadsheets import read_sheets
from .table import natural_order
from .text_files import LARGEST_FILE, SPREADSHEETS, exists, read_lines, too_large, unpacked

TABLES = (".csv", ".tsv", ".txt", ".dat", *SPREADSHEETS)
MOST_FILES = 20_000


@dataclass(frozen=True)
class Part:
    """A text file or a sheet. `source` is how a user would name it, and `name` is its stem."""

    source: str
    name: str
    lines: list[str]
    row_word: str = "line"


def split_sheet(path: Path) -> tuple[Path, str | None]:
    """Return the file and the sheet of "book.xlsx#Study 1"."""
    book, mark, sheet = path.name.rpartition("#")
    if mark and unpacked(Path(book)).suffix.lower() in SPREADSHEETS and not exists(path):
        return path.with_name(book), sheet
    return path, None


def names_several(path: Path) -> bool:
    """Return whether `path` is a folder or a pattern, and not one file."""
    if exists(path):
        return path.is_dir()
    return any(mark in str(path) for mark in "*?[")


def files_named(path: Path) -> dict[str, Path]:
    """Return the tables in a folder, or the files that match a pattern, under distinct names."""
    if exists(path):
        found = [file for file in path.iterdir() if unpacked(file).suffix.lower() in TABLES]
    else:
        found = list(map(Path, glob.iglob(str(path), recursive=True)))  # noqa: PTH207, as it may be absolute
    # Office and macOS leave hidden companions beside a file.
    files = [file for file in found if file.is_file() and not file.name.startswith((".", "~$"))]
    files.sort(key=lambda file: natural_order(str(file)))
    if not files:
        raise InputError(f"{path} holds or matches no table ({', '.join(TABLES)}).")
    if len(files) > MOST_FILES:
        raise InputError(f"{path} has {len(files):,} files; the limit is {MOST_FILES:,}.")
    named: dict[str, Path] = {}
    for name, file in zip(_distinct_names(files), files, strict=True):
        if named.setdefault(name, file) != file:
            raise InputError(
                f"{named[name]} and {file} may be one table, saved twice. "
                f"Choose one kind with a pattern, as in '{file.parent / '*'}{file.suffix}'."
            )
    return named


def _distinct_names(files: list[Path]) -> list[str]:
    """Return the part of each path that tells it from the others: p1 of p1/choices.csv."""
    if len(files) == 1:
        return [unpacked(files[0]).stem]
    shared = os.path.commonpath([file.parent for file in files])
    paths = [unpacked(file).with_suffix("").relative_to(shared).parts for file in files]
    while all(len(parts) > 1 and parts[-1] == paths[0][-1] for parts in paths):
        paths = [parts[:-1] for parts in paths]
    return ["/".join(parts) for parts in paths]


def read_parts(path: Path, sheet: str | None = None, largest: int = LARGEST_FILE) -> list[Part]:
    """Return a text file, or a spreadsheet's sheets that hold anything."""
    if unpacked(path).suffix.lower() not in SPREADSHEETS:
        return [Part(str(path), unpacked(path).stem, read_lines(path, largest))]
    sheets = read_sheets(path, sheet, largest)
    parts = [Part(f"{path}#{name}", name, lines, "row") for name, lines in sheets.items() if lines]
    if not parts:
        raise InputError(f"{path} is empty.")
    return parts


def check_total(source: Path, size: int) -> None:
    """Hold all the files of one table to the limit for one file."""
    if size > LARGEST_FILE:
        raise too_large(source, LARGEST_FILE)


def which_sheet(path: Path, parts: list[Part]) -> InputError:
    names = ", ".join(part.name for part in parts[:10])
    return InputError(
        f"{path} has several sheets that could be meant: {names}. "
        f"Choose one, as in '{parts[0].source}'."
    )
