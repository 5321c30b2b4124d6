"""Keeps on disk what takes long to make. It is safe to delete, and need not be writable."""

import contextlib
import hashlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import platformdirs

CHECKSUM_BYTES = 32


def cache_folder() -> Path:
    """Return `STRIOSOME_CACHE`, or else the user's cache folder."""
    return Path(os.environ.get("STRIOSOME_CACHE") or platformdirs.user_cache_path("striosome"))


def cached(identity: str, suffix: str, make: Callable[[], bytes]) -> bytes:
    """Return what `make` gives for this `identity`. A missing or damaged entry is made again."""
    path = cache_folder() / f"{hashlib.sha256(identity.encode()).hexdigest()}.{suffix}"
    with contextlib.suppress(OSError):
        entry = path.read_bytes()
        if hashlib.sha256(entry[CHECKSUM_BYTES:]).digest() == entry[:CHECKSUM_BYTES]:
            return entry[CHECKSUM_BYTES:]
    content = make()
    with contextlib.suppress(OSError):  # without a cache, the next run only makes it again
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            partial = Path(folder, path.name)
            partial.write_bytes(hashlib.sha256(content).digest() + content)
            partial.replace(path)
    return content
