"""Spares a command most of Python's searches for garbage."""

import atexit
import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def seldom_collecting() -> Iterator[None]:
    """Importing libraries and parsing equations make many lasting objects and little garbage.

    At its usual pace the collector would take a fifth of a short command's time.
    """
    usual = gc.get_threshold()
    gc.set_threshold(100_000, *usual[1:])
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def skip_last_collections() -> None:
    """Leave the process's objects to the system when it exits, which saves most of a second."""
    atexit.register(gc.freeze)
