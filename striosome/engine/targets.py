"""Chooses, for a while, where Brian2 runs the code that it generates itself."""

import contextlib
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import brian2
from brian2.codegen import codeobject
from brian2.codegen.translation import analyse_identifiers, get_identifiers_recursively
from brian2.devices.device import auto_target
from brian2.stateupdaters.GSL import GSLStateUpdater

from . import brian


@dataclass(eq=False)
class _Override:
    replaced: Any


class Setting:
    """A global attribute that is overridden by blocks of code, which may end in any order."""

    def __init__(self, owner: Any, name: str) -> None:
        self.owner, self.name = owner, name
        self.overrides: list[_Override] = []
        self.lock = threading.Lock()

    @contextlib.contextmanager
    def set_to(self, value: Any) -> Iterator[None]:
        with self.lock:
            override = _Override(getattr(self.owner, self.name))
            self.overrides.append(override)
            setattr(self.owner, self.name, value)
        try:
            yield
        finally:
            with self.lock:
                later = self.overrides[self.overrides.index(override) + 1 :]
                if later:
                    later[0].replaced = override.replaced
                else:
                    setattr(self.owner, self.name, override.replaced)
                self.overrides.remove(override)


TARGET = Setting(brian2.prefs.codegen, "target")
ANALYSIS = Setting(codeobject, "analyse_identifiers")


def without_compiler() -> contextlib.AbstractContextManager[None]:
    """Have Brian2 run its own code on NumPy, which needs no C compiler and no build."""
    return TARGET.set_to("numpy")


@contextlib.contextmanager
def building() -> Iterator[None]:
    """Build or prepare a network with no compiler, and in half the time.

    Brian2's analysis hashes every variable that it is given, so it gets only those that the code
    can reach. Runs on stock Brian2, which the engine is tested against, do without this.
    """
    with without_compiler(), ANALYSIS.set_to(_analyse_named):
        yield


def _analyse_named(code: str, variables: dict[str, Any], recursive: bool) -> Any:
    named = get_identifiers_recursively([code], variables) & variables.keys()
    return analyse_identifiers(code, {name: variables[name] for name in named}, recursive)


def needs_compiler(network: brian2.Network, namespace: brian.Namespace) -> str | None:
    """Return what part of a network may run only on a compiled target, if any does."""
    for obj in network.sorted_objects:
        method = getattr(obj, "method_choice", None)
        if isinstance(method, GSLStateUpdater) or str(method).startswith("gsl"):
            return f"integration by GSL (in '{obj.name}')"
    for function in brian.user_functions(network, namespace):
        if "cython" in list(getattr(function, "implementations", ())):
            return "a function that is written in Cython"
    return None


def stock_target(network: brian2.Network, namespace: brian.Namespace) -> str:
    """Return the target that the user chose. Otherwise NumPy, if the network can run on it."""
    if brian2.prefs.codegen.target != "auto":
        return brian2.prefs.codegen.target
    return auto_target().class_name if needs_compiler(network, namespace) else "numpy"
