"""Reads a file's text, and splits its lines into cells."""

import bz2
import csv
import gzip
import io
import lzma
import os
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from compression import zstd
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from striosome.errors import InputError

if TYPE_CHECKING:
    from _csv import Reader

LARGEST_FILE = 200 * 2**20  # bytes
SEPARATORS = ",;\t| "
SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
DAMAGE = (
    OSError,
    EOFError,
    RuntimeError,
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    zipfile.BadZipFile,
)


def _open_zip(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/")]
        names = [name for name in names if not Path(name).name.startswith(".")]
        if len(names) != 1:
            raise InputError(f"{path} holds {len(names)} files. Unpack it, and give the folder.")
        return archive.open(names[0])


UNPACKERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
    ".zip": _open_zip,
}


def unpacked(path: Path) -> Path:
    """Return the name that a file has once it is unpacked: a.csv for a.csv.gz."""
    return path.with_suffix("") if path.suffix.lower() in UNPACKERS else path


def too_large(path: Path, largest: int) -> InputError:
    return InputError(f"{path} holds more than the limit of {largest // 2**20} MB.")


def read_bytes(path: Path, largest: int = LARGEST_FILE) -> bytes:
    """Return what a file holds, unpacked if its suffix says so. That must fit in `largest` bytes."""
    unpack = UNPACKERS.get(path.suffix.lower())
    try:
        if path.stat().st_size > largest:
            raise too_large(path, largest)
        with unpack(path) if unpack else path.open("rb") as file:
            content = file.read(largest + 1)
    except DAMAGE as error:
        reason = getattr(error, "strerror", None) or f"it is damaged, or no {path.suffix} ({error})"
        raise InputError(f"{path} cannot be read: {reason}.") from None
    if len(content) > largest:
        raise too_large(path, largest)
    return content


def read_text(path: Path, largest: int = LARGEST_FILE) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(read_bytes(path, largest)), encoding="utf-8-sig").read()
    except UnicodeDecodeError:
        raise InputError(
            f"{path} is not UTF-8 text. Save or export it as plain text, in UTF-8."
        ) from None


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


def rows_of(
    path: Path | str, lines: Sequence[str], separator: str
) -> Iterator[tuple[int, list[str]]]:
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
