"""Tells whether Brian2 would prepare a network for the next run as it did for the last.

Preparing takes far longer than a short run. A fingerprint refers to no object of the network,
which may therefore be deleted as usual.
"""

from dataclasses import dataclass
from typing import Any

import brian2
from brian2.core.variables import Constant

from . import brian

# What users can change about an object, and its code depends on.
ATTRIBUTES = (
    *("_id", "_network", "_active", "when", "order", "abstract_code", "code"),
    *("method_choice", "method_options", "events", "event_codes"),
)
PREPARING = ("before_run", "update_abstract_code", "create_code_objects")


@dataclass(frozen=True)
class Fingerprint:
    """The kernel depends on `structure`. It takes `numbers`, by group and name, as data."""

    structure: list[Any]
    numbers: dict[tuple[str, str], float]

    @classmethod
    def of(cls, network: brian2.Network, namespace: brian.Namespace) -> Fingerprint:
        """Take the fingerprint of a network that has been prepared at some time."""
        objects = network.sorted_objects
        structure: list[Any] = [network.id, brian2.prefs.legacy.refractory_timing]
        if any(map(_prepares_itself, [network, *objects])):
            structure.append(object())  # which equals no other
        numbers = {}
        for obj in objects:
            structure += _own_structure(obj)
            for name in _external_names(obj):
                try:
                    found = obj.group._resolve_external(name, namespace, user_identifier=False)
                except KeyError:
                    found = None
                if isinstance(found, Constant):
                    numbers[obj.group.name, name] = found.value
                    structure.append((found.dim, type(found.value)))
                elif isinstance(found, brian2.TimedArray):
                    structure.append((found, id(found.values), found.values.shape, found.dt))
                else:
                    structure.append(found)
        return cls(structure, numbers)


def _prepares_itself(obj: Any) -> bool:
    """Return whether a user's own code takes part in preparing `obj`."""
    methods = (getattr(type(obj), name, None) for name in PREPARING)
    return any(method and not brian.is_brian2s(method.__module__) for method in methods)


def _own_structure(obj: Any) -> list[Any]:
    attributes = vars(obj)
    structure = [attributes.get(name) for name in ATTRIBUTES]
    structure = [dict(value) if isinstance(value, dict) else value for value in structure]
    structure += [id(obj), brian.runs_python(obj), obj.clock.id, getattr(obj.clock, "dt_", None)]
    if isinstance(variables := attributes.get("variables"), brian2.core.variables.Variables):
        structure.append(dict(variables._variables))
        structure.append({name: by for name, by in variables.indices.items() if by != "_idx"})
    return structure


def _external_names(obj: Any) -> list[str]:
    """Return the names in an object's code that come from a namespace."""
    code = vars(obj).get("codeobj")
    if code is None or not obj.active:
        return []
    internal = {*obj.group.variables, *vars(obj).get("variables", ())}
    return sorted(code.variables.keys() - internal)
