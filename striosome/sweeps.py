"""Runs the chunks of a sweep: here, on every core, or on a Dask cluster, and resumably."""

import contextlib
import dataclasses
import functools
import hashlib
import importlib
import itertools
import os
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from . import archives
from .archives import Arrays
from .collection import seldom_collecting
from .errors import InputError
from .model_files import SHIPPED
from .options import Backend, PathLike, Progress, part_of, silent

Work = Callable[[Any, Progress], Arrays]  # of a frozen dataclass that has a `backend`
CHUNK_SUFFIX = ".chunk.npz"
CONNECT_SECONDS = 10

_one_at_a_time = threading.Lock()  # Brian2 cannot build two networks at once


@functools.cache
def code_digest() -> str:
    """Return a hash of the code that computes results."""
    package = Path(__file__).parent
    folders = [
        package,
        package / "engine",
        package / "tasks",
        SHIPPED.with_name("circuits"),
        SHIPPED.with_name("tabular"),
    ]
    texts = (
        path.read_text(encoding="utf-8")
        for folder in folders
        for path in sorted(folder.glob("*.py"))
    )
    return hashlib.sha256("".join(texts).encode()).hexdigest()


def fingerprint(item: Any, known: dict[int, tuple[Any, bytes]]) -> bytes:
    """Return a hash of everything in `item` that can change a result."""
    if isinstance(item, str | int | float | None | np.generic):
        return repr(item).encode()
    if id(item) not in known:
        parts: Any
        if isinstance(item, Backend):
            parts = [item.digest, item.simulator]
        elif isinstance(item, np.ndarray):
            parts = [str(item.shape), str(item.dtype), hashlib.sha256(item.tobytes()).hexdigest()]
        elif isinstance(item, sparse.csr_array):
            parts = [item.data, item.indices, item.indptr]
        elif dataclasses.is_dataclass(item):
            parts = [getattr(item, field.name) for field in dataclasses.fields(item)]
        else:
            parts = item.items() if isinstance(item, dict) else item
        digest = hashlib.sha256(b",".join(fingerprint(part, known) for part in parts)).digest()
        known[id(item)] = item, digest  # holding the item keeps its id from being reused
    return known[id(item)][1]


@dataclasses.dataclass(frozen=True)
class Sweep:
    """Where chunks run. With a `checkpoint` folder, a finished chunk is never run again."""

    scheduler: str | None = None
    checkpoint: PathLike | None = None
    threads: int | None = None

    def run(
        self, work: Work, chunks: Sequence[Any], progress: Progress = silent
    ) -> Iterator[tuple[int, Arrays]]:
        """Yield each chunk's number and result, in any order."""
        paths, missing = self._paths(chunks), []
        for number in range(len(chunks)):
            try:
                stored = archives.unpack(paths[number])
            except (OSError, *archives.DAMAGE):
                missing.append(number)
            else:
                yield number, stored
        pending = [chunks[number] for number in missing]
        for position, result in self._compute(work, pending, progress) if pending else ():
            if paths:
                self._store(paths[missing[position]], result)
            yield missing[position], result

    def _paths(self, chunks: Sequence[Any]) -> dict[int, Path]:
        if self.checkpoint is None:
            return {}
        known: dict[int, tuple[Any, bytes]] = {}
        names = (fingerprint((code_digest(), chunk), known).hex() for chunk in chunks)
        return {n: Path(self.checkpoint, name + CHUNK_SUFFIX) for n, name in enumerate(names)}

    def _store(self, path: Path, result: Arrays) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            partial = Path(folder, "partial")
            partial.write_bytes(archives.pack(result))
            partial.replace(path)

    def _compute(
        self, work: Work, chunks: list[Any], progress: Progress
    ) -> Iterator[tuple[int, Arrays]]:
        cores = self.threads or (
            len(os.sched_getaffinity(0))
            if hasattr(os, "sched_getaffinity")
            else os.cpu_count() or 1
        )
        # A few chunks run here, where a circuit has all threads. Many repay starting processes.
        if self.scheduler is None and (cores == 1 or len(chunks) < 2 * cores):
            for number, chunk in enumerate(chunks):
                yield number, work(chunk, part_of(progress, number, len(chunks)))
            return
        results = (
            _on_cluster(self.scheduler, work, chunks)
            if self.scheduler
            else _on_cores(cores, work, chunks)
        )
        for done, result in enumerate(results, 1):
            progress(done / len(chunks))
            yield result


def discard_chunks(checkpoint: Path) -> None:
    """Remove the finished chunks once the results are saved."""
    for path in checkpoint.glob(f"*{CHUNK_SUFFIX}"):
        path.unlink()
    with contextlib.suppress(OSError):
        checkpoint.rmdir()


@seldom_collecting()
def _elsewhere(
    work: Work, number: int, chunk: Any, code: str, threads: int | None
) -> tuple[int, Arrays]:
    """Run a chunk in another process, with `threads` or else with those of its Dask worker."""
    if code != code_digest():
        raise InputError(
            "A worker has another version of Striosome. Install the same one everywhere."
        )
    if threads is None:
        from distributed import get_worker

        threads = get_worker().state.nthreads
    own = dataclasses.replace(chunk, backend=dataclasses.replace(chunk.backend, threads=threads))
    with _one_at_a_time:
        return number, work(own, silent)


def _on_cores(cores: int, work: Work, chunks: list[Any]) -> Iterator[tuple[int, Arrays]]:
    import joblib

    jobs = (
        joblib.delayed(_elsewhere)(work, n, chunk, code_digest(), 1)
        for n, chunk in enumerate(chunks)
    )
    yield from joblib.Parallel(
        cores, return_as="generator_unordered", batch_size=1, max_nbytes=None
    )(jobs)


def _on_cluster(address: str, work: Work, chunks: list[Any]) -> Iterator[tuple[int, Arrays]]:
    try:
        import distributed
    except ImportError:
        raise InputError(
            '--scheduler needs Dask. In the checkout, run: pip install ".[cluster]"'
        ) from None
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`."
        ) from None

    class Brian2(distributed.WorkerPlugin):
        """Brian2 can be imported only in a main thread, and tasks run in others."""

        name, idempotent = "striosome", True

        def setup(self, worker: Any) -> None:
            importlib.import_module("brian2")

    with client:
        client.register_plugin(Brian2())
        # A partial hides the chunk from Dask, which would search it for tasks. Only a few
        # chunks for each worker are under way at once, so that memory stays level.
        jobs = (
            functools.partial(_elsewhere, work, n, chunk, code_digest(), None)
            for n, chunk in enumerate(chunks)
        )
        futures = distributed.as_completed(loop=client.loop)
        while True:
            room = 2 * max(len(client.nthreads()), 1) - futures.count()
            futures.update(
                [client.submit(job, pure=False) for job in itertools.islice(jobs, max(room, 0))]
            )
            if futures.is_empty():
                return
            yield next(futures).result()
