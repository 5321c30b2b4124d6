"""Named arrays as NumPy's .npz, which is a zip of plain arrays. Nothing is ever pickled."""

import io
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

import numpy as np

Arrays = dict[str, np.ndarray]
DAMAGE = (ValueError, KeyError)  # from `unpack`, and from asking it for an array that is not there
END_RECORD = b"PK\x05\x06"  # closes a zip, and has the number of members in its bytes 10 and 11
END_RECORD_REACH = 22 + 0xFFFF  # the record, and the longest comment that may follow it


def pack(arrays: Mapping[str, np.ndarray]) -> bytes:
    with io.BytesIO() as file:
        with zipfile.ZipFile(file, "w") as archive:
            for name, array in arrays.items():
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)
        return file.getvalue()


def unpack(path: Path) -> Arrays:
    """Return every array as it was packed, or raise ValueError if the file is damaged."""
    with path.open("rb") as file:
        try:
            _verify(file)
            file.seek(0)
            with np.load(file, allow_pickle=False) as archive:
                return dict(archive)
        except MemoryError:
            raise
        except Exception as error:  # a wrong byte can raise nearly anything in zipfile or NumPy
            raise ValueError(f"{path} is damaged: {error}") from error


def _verify(file: BinaryIO) -> None:
    """Make the two checks that NumPy leaves out.

    It trusts an array's shape before the checksum is reached, and a wrong length in the zip's
    directory hides the members after it.
    """
    with zipfile.ZipFile(file) as archive:
        if (name := archive.testzip()) is not None:
            raise ValueError(f"{name} fails its checksum")
        found = len(archive.infolist())
    file.seek(max(file.seek(0, io.SEEK_END) - END_RECORD_REACH, 0))
    tail = file.read()
    record = tail[tail.rindex(END_RECORD) :]
    if min(found, 0xFFFF) != int.from_bytes(record[10:12], "little"):
        raise ValueError("some arrays are missing")


def under(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    """Return the arrays whose names start with `prefix`, without it."""
    return {name.removeprefix(prefix): a for name, a in arrays.items() if name.startswith(prefix)}


def padded(rows: list[np.ndarray], fill: float) -> np.ndarray:
    """Stack arrays of different lengths, filling in the ends of the shorter ones."""
    result = np.full(
        (len(rows), max(map(len, rows)), *rows[0].shape[1:]), fill, np.result_type(rows[0], fill)
    )
    for target, row in zip(result, rows, strict=True):
        target[: len(row)] = row
    return result
