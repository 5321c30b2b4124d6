"""Gives each agent its own copy of what a network's Python code remembers.

Network operations and user-defined functions keep state in global names, closures, default
arguments and attributes. Each such place holds the running agent's value during its turn.
"""

import contextlib
import functools
import inspect
import io
import logging
import pickle
import sys
import sysconfig
import types
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import brian2
import numpy as np
from brian2.core.names import Nameable
from brian2.core.variables import ArrayVariable, Variable, Variables, VariableView

from . import brian

INSTALLED = tuple(sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib"))
# Code, the network itself and channels to the outside are the same for all agents.
SHARED = (
    *(types.ModuleType, types.FunctionType, type, brian2.Function),
    *(Nameable, Variable, Variables, VariableView, type(brian2.defaultclock)),
    *(io.IOBase, logging.Logger),
)


@dataclass(frozen=True)
class Place:
    """Somewhere that Python code keeps a value."""

    key: tuple[int, str]
    name: str
    get: Callable[[], Any]
    set: Callable[[Any], None]


class PythonState:
    """The first agent works on the caller's own objects, and the others on copies of them."""

    def __init__(self, network: brian2.Network, namespace: brian.Namespace) -> None:
        objects = network.sorted_objects
        self.arrays = [
            variable
            for obj in objects
            for variable in getattr(obj, "variables", {}).values()
            if isinstance(variable, ArrayVariable)
        ]
        roots = [*filter(brian.runs_python, objects), *brian.user_functions(network, namespace)]
        # An installed package is searched only if the network's own code comes from it.
        entries = [getattr(root, "function", getattr(root, "pyfunc", root)) for root in roots]
        modules = (getattr(entry, "__module__", None) or "" for entry in entries)
        self.packages = {module.rpartition(".")[0] or module for module in modules}
        self.shared: dict[int, Any] = {id(root): root for root in roots}
        self.places: dict[object, Place] = {}
        self.left_as: dict[object, bytes] = {}  # by the first agent's last run
        self.copies: dict[int, dict[object, Any]] = {}

    @contextlib.contextmanager
    def run(self, agents: range) -> Iterator[None]:
        """Surround a run. Whatever the caller has changed since the last is copied to `agents`."""
        if not agents:
            yield
            return
        changed = [key for key, now in self.survey().items() if now != self.left_as.get(key)]
        pickled = self.dump([self.places[key].get() for key in changed])
        for agent in agents:
            fresh = dict(zip(changed, self.load(pickled), strict=True))
            self.copies[agent] = self.copies.get(agent, {}) | fresh
        try:
            yield
        finally:
            self.left_as = self.survey()

    @contextlib.contextmanager
    def turn(self, agent: int) -> Iterator[None]:
        """Put an agent's values in their places, and afterwards the caller's."""
        copies = self.copies.get(agent, {})
        originals = {key: self.places[key].get() for key in copies}
        for key, value in copies.items():
            self.places[key].set(value)
        try:
            yield
        finally:
            for key, value in originals.items():
                copies[key] = self.places[key].get()
                self.places[key].set(value)

    def survey(self) -> dict[object, bytes]:
        """Return the value in every place that the network's Python code can reach, pickled."""
        pickled: dict[object, bytes] = {}
        visited: set[int] = set()
        while unvisited := self.shared.keys() - visited:  # pickling finds more code
            visited |= unvisited
            for item in [self.shared[identity] for identity in unvisited]:
                self.shared |= {id(code): code for code in self.code_behind(item)}
                for place in self.places_of(item):
                    self.places[place.key] = place
                    try:
                        pickled[place.key] = self.dump(place.get())
                    except (TypeError, AttributeError, pickle.PicklingError) as error:
                        raise ValueError(
                            f"The network's Python code uses '{place.name}', which cannot be "
                            f"copied for each agent ({error}). Make an Ensemble for each agent."
                        ) from None
        return pickled

    def is_users(self, code: Any) -> bool:
        """Return whether a function or a class is the user's own, and not a library's."""
        if isinstance(code, types.FunctionType):
            name = code.__globals__.get("__name__", "")
        else:
            name = code.__module__
        if name.partition(".")[0] in sys.stdlib_module_names - {"__main__"}:
            return False
        if brian.is_brian2s(name):
            return False
        path = getattr(sys.modules.get(name), "__file__", None) or ""
        return not path.startswith(INSTALLED) or (name.rpartition(".")[0] or name) in self.packages

    def code_behind(self, item: Any) -> list[Any]:
        """Return the functions and classes that come into play when `item` is used."""
        if isinstance(item, brian2.Function):
            return [item.pyfunc]
        if isinstance(item, types.FunctionType):
            # A decorator, such as `check_units`, holds the user's function in its closure.
            enclosed = (cell.cell_contents for _, cell in _cells(item))
            return list(filter(inspect.isfunction, enclosed))
        if isinstance(item, type):
            return [*item.__bases__, *_methods(item)] if self.is_users(item) else []
        return [type(item)]

    def places_of(self, item: Any) -> Iterator[Place]:
        """Yield the places that a function, a class or an object of the network reads by name."""
        if isinstance(item, brian2.NetworkOperation):
            yield _attribute(item, "function", item.name)
        elif isinstance(item, brian2.BrianObject) and brian.runs_python(item):
            classes = filter(self.is_users, type(item).__mro__)
            named = _names(method.__code__ for kind in classes for method in _methods(kind))
            yield from _entries(vars(item), named)
        elif isinstance(item, type) and self.is_users(item):
            for name, value in vars(item).items():
                if not (name.startswith("_") or hasattr(value, "__get__") or type(value) is item):
                    yield _attribute(item, name, name)
        elif isinstance(item, types.FunctionType) and self.is_users(item):
            yield from _entries(item.__globals__, _names([item.__code__]))
            yield from _entries(vars(item), set(vars(item)))
            yield _attribute(item, "__defaults__", f"{item.__name__}'s defaults")
            for name, cell in _cells(item):
                yield _attribute(cell, "cell_contents", name)

    def dump(self, value: Any) -> bytes:
        """Pickle `value`, with a reference in place of each thing that agents share."""
        state, buffer = self, io.BytesIO()

        class Writer(pickle.Pickler):
            def persistent_id(self, item: Any) -> int | None:
                if isinstance(item, SHARED) or state.is_view(item):
                    state.shared[id(item)] = item
                    return id(item)
                return None

        Writer(buffer).dump(value)
        return buffer.getvalue()

    def load(self, pickled: bytes) -> Any:
        shared = self.shared

        class Reader(pickle.Unpickler):
            def persistent_load(self, identity: int) -> Any:
                return shared[identity]

        return Reader(io.BytesIO(pickled)).load()

    def is_view(self, item: Any) -> bool:
        """Return whether `item` is a window on one of the network's own arrays."""
        if not isinstance(item, np.ndarray) or item.size == 0:
            return False
        return any(np.may_share_memory(item, array.get_value()) for array in self.arrays)


def _methods(kind: type) -> list[types.FunctionType]:
    members = (getattr(member, "__func__", member) for member in vars(kind).values())
    return [member for member in members if inspect.isfunction(member)]


def _cells(function: types.FunctionType) -> list[tuple[str, types.CellType]]:
    """Return a function's closure by name, without the names that have no value yet."""
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return [(name, cell) for name, cell in cells if cell != types.CellType()]


def _names(codes: Iterable[types.CodeType]) -> set[str]:
    """Return the global names and the attributes that some code mentions."""
    names: set[str] = set()
    for code in codes:
        nested = [item for item in code.co_consts if isinstance(item, types.CodeType)]
        names |= set(code.co_names) | _names(nested)
    return names


def _attribute(owner: Any, attribute: str, name: str) -> Place:
    get = functools.partial(getattr, owner, attribute)
    return Place((id(owner), attribute), name, get, functools.partial(setattr, owner, attribute))


def _entries(mapping: dict[str, Any], names: set[str]) -> Iterator[Place]:
    for name in sorted(names & mapping.keys()):
        get = functools.partial(mapping.__getitem__, name)
        yield Place((id(mapping), name), name, get, functools.partial(mapping.__setitem__, name))
