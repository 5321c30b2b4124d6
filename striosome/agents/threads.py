"""Lets any thread call Striosome, though Brian2 expects to be alone in the main one."""

import functools
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

# Brian2's parser, names, preferences and random generator belong to the whole process.
TURN = threading.RLock()
# Two threads that import one library by different routes can each find it half made.
IMPORTING = threading.RLock()


def taking_turns(command: Callable[..., Any]) -> Callable[..., Any]:
    """Return a public command that waits until no other thread is in one."""

    @functools.wraps(command)
    def in_turn(*arguments: Any, **options: Any) -> Any:
        with TURN:
            return command(*arguments, **options)

    in_turn.__module__ = "striosome"  # where pickle will find it
    return in_turn


def let_any_thread_import_brian2() -> None:
    """On import Brian2 sets a handler for Ctrl-C, which Python allows only the main thread.

    That import can come from a model file, a circuit or a worker's pickle, so it is mended where
    they all pass. Imported in another thread, Brian2 leaves Ctrl-C as it was.
    """
    sys.meta_path.insert(0, _Brian2Finder())


class _Brian2Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != "brian2" or _in_main_thread():
            return None
        spec = PathFinder.find_spec(name, path, target)
        if spec is None or spec.origin is None:
            return None
        spec.loader = _LoaderWithoutSignals(name, spec.origin)
        return spec


class _LoaderWithoutSignals(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        set_handler = signal.signal

        def set_handler_if_allowed(number: int, handler: Any) -> Any:
            return set_handler(number, handler) if _in_main_thread() else signal.getsignal(number)

        signal.signal = set_handler_if_allowed  # type: ignore[assignment]
        try:
            super().exec_module(module)
        finally:
            signal.signal = set_handler


def _in_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
