"""Numba's cache, with a checksum on each entry.

Numba trusts its files: a truncated one raises, and a wrong byte is run as machine code.
"""

import contextlib
import functools
import hashlib
import logging
import pickle
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, serialize

CHECKSUM_BYTES = 32

logger = logging.getLogger("striosome.compiling")


class CheckedCache(caching.FunctionCache):
    """Kept where Numba keeps its own. An entry that is damaged or stale is compiled again."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = (numba.__version__, self._impl.locator.get_source_stamp(), _sources())
        entries: Any = _Entries(Path(self.cache_path), self._impl.filename_base, stamp)
        self._cache_file = entries


@functools.cache
def _sources() -> bytes:
    """Return a digest of this folder. Numba would not notice a change to a function in another file."""
    files = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()


class _Entries:
    """One function's files, one for each `key`: a signature, a processor and the bytecode."""

    def __init__(self, folder: Path, name: str, stamp: object) -> None:
        self.folder, self.name, self.stamp = folder, name, stamp

    def load(self, key: object) -> Any:
        try:
            entry = self._path(key).read_bytes()
        except OSError:
            logger.info("Compiling %s.", self.name)
            return None
        checksum, content = entry[:CHECKSUM_BYTES], entry[CHECKSUM_BYTES:]
        return pickle.loads(content) if checksum == self._checksum(key, content) else None

    def save(self, key: object, compiled: Any) -> None:
        content = serialize.dumps(compiled)
        # If this fails, as on a full disk, the next run only compiles again.
        with contextlib.suppress(OSError), tempfile.TemporaryDirectory(dir=self.folder) as staging:
            partial = Path(staging, "partial")
            partial.write_bytes(self._checksum(key, content) + content)
            partial.replace(self._path(key))

    def _path(self, key: object) -> Path:
        digest = hashlib.sha256(repr(key).encode()).hexdigest()
        return self.folder / f"{self.name}.{digest[:16]}.nbc"

    def _checksum(self, key: object, content: bytes) -> bytes:
        return hashlib.sha256(repr((self.stamp, key)).encode() + content).digest()
