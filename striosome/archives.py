"""Named arrays as NumPy's .npz, which is a zip of plain arrays. Nothing is ever pickled."""

import io
import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

Arrays = dict[str, np.ndarray]
DAMAGE = (ValueError, EOFError, KeyError, zipfile.BadZipFile)


def pack(arrays: Mapping[str, np.ndarray]) -> bytes:
    with io.BytesIO() as file:
        with zipfile.ZipFile(file, "w") as archive:
            for name, array in arrays.items():
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)
        return file.getvalue()


def unpack(path: Path) -> Arrays:
    with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
        return dict(archive)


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
