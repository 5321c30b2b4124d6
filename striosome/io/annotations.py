"""Refuses an argument that is not of the kind that its parameter's annotation names.

The kinds are read as a researcher means them: a NumPy integer is a whole number, and an array,
a range or a Series is a list. Nothing is converted, so the text "3" is no number. Ranges, and the
values in a dict, are for the function itself to check.
"""

import functools
import inspect
import numbers
import os
import reprlib
import types
from annotationlib import Format
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, TypeAliasType, Union, cast, get_args, get_origin, get_type_hints

import numpy as np

from striosome.errors import InputError, choices

from .table_sources import HoldsTables, is_frame

LISTS = (Sequence, Iterable, Collection, list, tuple)
WORDS: dict[Any, str] = {
    bool: "True or False",
    int: "a whole number",
    float: "a number",
    str: "text",
    os.PathLike: "a path",
    Callable: "a function",
    Mapping: "a dict",
    dict: "a dict",
    np.ndarray: "an array",
    HoldsTables: "an earlier result",
    types.NoneType: "None",
}


def checked[Checked: Callable[..., Any]](function: Checked) -> Checked:
    """Return a function or class that raises an InputError, at once, if it is called wrongly."""
    if isinstance(function, type):
        function.__init__ = checked(function.__init__)  # type: ignore[misc]
        return cast(Checked, function)
    signature = inspect.signature(function, annotation_format=Format.STRING)
    title = function.__qualname__.removesuffix(".__init__")

    @functools.wraps(function)
    def with_checks(*arguments: Any, **options: Any) -> Any:
        try:
            call = signature.bind(*arguments, **options)
        except TypeError as error:
            names = [name for name in signature.parameters if name not in ("self", "cls")]
            raise InputError(f"{title}: {error}. It takes {choices('', names)}.") from None
        for name, kind in _kinds(function).items():
            if name in call.arguments:
                call.arguments[name] = _checked_value(name, call.arguments[name], kind)
        return function(*call.args, **call.kwargs)

    return cast(Checked, with_checks)


def _checked_value(name: str, value: Any, kind: Any) -> Any:
    if isinstance(value, Iterator):  # which the check would use up
        value = list(value)
    if not _is_of_kind(value, kind):
        raise InputError(f"{name} must be {_in_words(kind)}, not {_shown(value)}.")
    return value


@functools.cache
def _kinds(function: Callable[..., Any]) -> dict[str, Any]:
    """Return each parameter's annotation, except those with names that only type checkers import."""
    namespace = inspect.unwrap(function).__globals__
    kinds: dict[str, Any] = {}
    signature = inspect.signature(function, annotation_format=Format.STRING)
    for name, parameter in signature.parameters.items():
        gathers = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        if gathers or parameter.annotation is parameter.empty:
            continue
        alone = types.SimpleNamespace(__annotations__={name: parameter.annotation})
        try:
            kind = get_type_hints(alone, namespace)[name]
            _in_words(kind)  # which looks up the names within each alias
        except NameError:
            continue
        kinds[name] = kind
    return kinds


def _parsed(kind: Any) -> tuple[Any, tuple[Any, ...]]:
    """Return a type's origin and arguments, or those of the type that an alias stands for."""
    origin, parts = get_origin(kind) or kind, get_args(kind)
    if isinstance(origin, TypeAliasType):
        return _parsed(origin.__value__[parts] if parts else origin.__value__)
    return origin, parts


def _is_of_kind(value: Any, kind: Any) -> bool:
    origin, parts = _parsed(kind)
    if origin is Union:
        return any(_is_of_kind(value, part) for part in parts)
    if origin is Literal:
        return isinstance(value, str | numbers.Integral | None) and value in parts
    if origin in (bool, int, float):
        return _is_number(value, origin)
    if origin in LISTS:
        return _is_list(value) and _has_items(value, origin, parts)
    if origin in (Mapping, dict):
        key_kind = parts[0] if parts else Any
        return isinstance(value, Mapping) and all(_is_of_kind(key, key_kind) for key in value)
    try:
        return isinstance(value, origin)
    except TypeError:  # Any, and the like, which no value can be tested against
        return True


def _is_number(value: Any, kind: type) -> bool:
    if type(value) is np.ndarray and value.ndim == 0:
        value = value.item()
    if isinstance(value, bool | np.bool_):
        return kind is bool
    if kind is bool:
        return isinstance(value, numbers.Integral) and int(value) in (0, 1)
    if kind is int:
        return isinstance(value, numbers.Integral)
    return isinstance(value, numbers.Real) and value == value  # which NaN is not


def _is_list(value: Any) -> bool:
    if isinstance(value, str | bytes | Mapping) or is_frame(value):
        return False
    return isinstance(value, Collection) and getattr(value, "ndim", 1) > 0


def _has_items(items: Any, origin: Any, parts: tuple[Any, ...]) -> bool:
    if not parts:
        return True
    if origin is tuple and parts[-1] is not ...:
        return len(items) == len(parts) and all(map(_is_of_kind, items, parts, strict=True))
    if parts[0] is str:  # a world may have a million names
        return all(isinstance(item, str) for item in items)
    return all(_is_of_kind(item, parts[0]) for item in items)


def _in_words(kind: Any) -> str:
    origin, parts = _parsed(kind)
    if origin is Union:
        *others, last = dict.fromkeys(map(_in_words, parts))
        return f"{', '.join(others)} or {last}" if others else last
    if origin is Literal:
        return f"one of {', '.join(map(str, parts))}"
    if origin is tuple and parts and parts[-1] is not ...:
        return "a pair" if len(parts) == 2 else f"a list of {len(parts)}"
    if origin in LISTS:
        is_any = not parts or parts[0] in (object, Any)
        return "a list" if is_any else f"a list (each {_in_words(parts[0])})"
    if origin is Mapping and parts[:1] == (str,):
        return "a dict with names as its keys"
    if origin in WORDS:
        return WORDS[origin]
    name = getattr(origin, "__name__", str(origin))
    return f"an {name}" if name[0] in "AEIOUaeiou" else f"a {name}"


def _shown(value: Any) -> str:
    return "a DataFrame" if is_frame(value) else reprlib.repr(value)
