"""Writes results into a folder, whole or not at all, and never over anyone else's files."""

import contextlib
import hashlib
import json
import os
import platform
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import filelock

import striosome
from striosome.errors import InputError

from .table_sources import described, is_table
from .versions import library_versions

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1  # of run.json and the tables that it describes
LEDGER = ".striosome-files"  # a hash of each file that we wrote here
LOCK = ".striosome-lock"
EARLIER = "earlier"  # holds a numbered folder for each run that was moved aside
FORMULA = re.compile(r"[=+\-@\t\r](?![\d.]+$)")  # what a spreadsheet would evaluate


def as_csv(table: pd.DataFrame) -> bytes:
    """Return a table as CSV. A cell that a spreadsheet would run gets a leading apostrophe."""
    safe = table.copy(deep=False)
    for name in table.select_dtypes(exclude=["number", "bool"]):
        risky = {
            c: f"'{c}" for c in table[name].unique() if isinstance(c, str) and FORMULA.match(c)
        }
        if risky:
            safe[name] = table[name].astype(object).replace(risky)
    return safe.to_csv(index=False, lineterminator="\n").encode()


def run_record(command: str, settings: Mapping[str, Any], equations: str | None) -> bytes:
    """Return `run.json`: what is needed to repeat a run."""
    versions = {"striosome": striosome.__version__, "python": platform.python_version()}
    record = {
        "format": FORMAT,
        "command": command,
        "settings": settings,
        "versions": versions | library_versions(),
        "equations": equations,
    }
    return json.dumps(record, indent=2, default=_plain).encode()


def _plain(value: Any) -> Any:
    if is_table(value) and not isinstance(value, os.PathLike):
        return described(value)
    return value.tolist() if type(value).__module__ == "numpy" else str(value)


def write_new_file(path: Path, content: bytes) -> None:
    """Write one file, unless that would replace something else."""
    try:
        if path.exists() and path.read_bytes() != content:
            raise InputError(
                f"{path} exists, and would be replaced. Delete it, or use another name."
            )
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None


def _line(name: str, content: bytes) -> str:
    return f"{hashlib.sha256(content).hexdigest()} {name}"


@contextlib.contextmanager
def claimed(path: str | os.PathLike[str]) -> Iterator[Folder]:
    """Hold a folder for one run, or refuse it if it is unwritable or another run holds it.

    The lock is the system's, so it ends with the process. If nothing is written, nothing is left.
    """
    folder = Path(path)
    upward = [folder.absolute(), *folder.absolute().parents]
    missing = [step for step in upward if not step.exists()]
    existing = next(step for step in upward if step not in missing)
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"{existing} is not a folder that can be written. Use another --out.")
    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder / LOCK)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(
            f"{folder} is in use by another run. Wait for it to end, or use another --out."
        ) from None
    try:
        yield Folder(folder)
    finally:
        with contextlib.suppress(OSError):  # Windows removes the file on release
            (folder / LOCK).unlink()
        lock.release()
        _remove_if_empty(missing)


def _remove_if_empty(folders: Iterable[Path]) -> None:
    for folder in folders:
        with contextlib.suppress(OSError):
            folder.rmdir()


class Folder:
    """A folder for results, as `claimed` gives it."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def ledger(self) -> set[str]:
        path = self.path / LEDGER
        if not path.is_file():
            return set()
        return set(path.read_text(encoding="utf-8", errors="replace").splitlines())

    def check(self, command: str, patterns: Iterable[str]) -> None:
        """Refuse another command's folder, or a match that is not as we left it."""
        ours = self.ledger()
        for path in (match for pattern in patterns for match in self.path.glob(pattern)):
            name = path.relative_to(self.path).as_posix()
            if not path.is_file() or _line(name, path.read_bytes()) not in ours:
                raise InputError(
                    f"{path} would be replaced, but Striosome did not write it, or it has been "
                    "edited since. Move it away, or use another --out."
                )

        record = self.path / "run.json"
        if record.is_file() and (other := json.loads(record.read_bytes())["command"]) != command:
            raise InputError(f"{self.path} holds the results of `{other}`. Use another --out.")

    def write(
        self, command: str, files: Mapping[str, bytes], *, keep_earlier: bool = False
    ) -> Path | None:
        """Replace the last run with `files`. It stays until every new file is on the disk.

        With `keep_earlier` it is moved aside, and the folder that then holds it is returned.
        """
        self.check(command, files)
        old, new = self.ledger(), {_line(name, content) for name, content in files.items()}
        untouched = {line for line in old if line.partition(" ")[2] not in files}
        # The first ledger covers both versions, in case the process dies between two renames.
        ledgers = ["\n".join(sorted(lines)).encode() for lines in (old | new, untouched | new)]
        contents = [(LEDGER, ledgers[0]), *files.items(), (LEDGER, ledgers[1])]
        with tempfile.TemporaryDirectory(dir=self.path, prefix=".partial-") as staging:
            for number, (name, content) in enumerate(contents):
                Path(staging, str(number)).write_bytes(content)
                (self.path / name).parent.mkdir(exist_ok=True)
            aside = self._move_aside() if keep_earlier else None
            for number, (name, _) in enumerate(contents):
                Path(staging, str(number)).replace(self.path / name)
        # What only the last run wrote would pass for this run's. Subfolders stand on their own.
        stale = {line.partition(" ")[2] for line in untouched}
        for path in self.path.iterdir():
            if path.name in stale and _line(path.name, path.read_bytes()) in untouched:
                path.unlink()
        _remove_if_empty({(self.path / name).parent for name in stale})
        return aside

    def _move_aside(self) -> Path | None:
        """Move our own files to the next numbered folder. All else, such as chunks, stays."""
        names = self._own_files()
        if not names:
            return None
        numbers = [int(p.name) for p in self.path.glob(f"{EARLIER}/*") if p.name.isdecimal()]
        aside = self.path / EARLIER / str(max(numbers, default=0) + 1)
        for name in names:
            (aside / name).parent.mkdir(parents=True, exist_ok=True)
        (aside / LEDGER).write_bytes((self.path / LEDGER).read_bytes())
        for name in names:
            (self.path / name).rename(aside / name)
        return aside

    def _own_files(self) -> list[str]:
        """Return the names of the files that are still as we wrote them."""
        names = []
        for line in sorted(self.ledger()):
            name = line.partition(" ")[2]
            path = self.path / name
            if path.is_file() and _line(name, path.read_bytes()) == line:
                names.append(name)
        return names
