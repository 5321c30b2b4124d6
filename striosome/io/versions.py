"""Identifies the software behind a result."""

import functools
import hashlib
from importlib import metadata
from pathlib import Path

import striosome

LIBRARIES = ("brian2", "numpy", "scipy", "numba", "llvmlite")


@functools.cache
def library_versions() -> dict[str, str]:
    """Return the version of each library that can change a number."""
    return {name: metadata.version(name) for name in LIBRARIES}


@functools.cache
def code_digest() -> str:
    """Return a hash of the package's code, the same for a checkout and for its wheel."""
    digest = hashlib.sha256()
    for name, path in sorted(source_files(Path(striosome.__file__).parent).items()):
        digest.update(f"{name}\0{path.read_text(encoding='utf-8')}\0".encode())
    return digest.hexdigest()


def source_files(package: Path) -> dict[str, Path]:
    """Return every module at any depth, by its path within the installed package.

    `models/` is left out. Its text travels with each chunk and has a hash of its own, so a
    worker's copy may differ.
    """
    files = {path.relative_to(package): path for path in package.rglob("*.py")}
    for name in ("circuits", "tabular"):
        if not (package / name).is_dir():  # in a checkout they lie beside the package
            beside = package.with_name(name).rglob("*.py")
            files |= {path.relative_to(package.parent): path for path in beside}
    return {
        name.as_posix(): path
        for name, path in files.items()
        if name.parts[0] != "models" and not any(part.startswith(".") for part in name.parts)
    }
