"""Turns nested dataclasses into flat arrays for a file, and back. Nothing is pickled."""

import dataclasses
import json
import sys
from typing import Any

import numpy as np

from .archives import Arrays


def flattened(item: Any) -> Arrays:
    """Return Striosome's dataclasses, lists, dictionaries and arrays as a header and bytes."""
    data = bytearray()

    def described(part: Any) -> Any:
        if isinstance(part, np.ndarray):
            if part.dtype.hasobject:
                raise TypeError("An array of objects cannot be stored.")
            place = {"dtype": part.dtype.str, "shape": part.shape, "offset": len(data)}
            data.extend(part.tobytes())
            return {"array": place}
        if dataclasses.is_dataclass(part):
            fields = {field.name: getattr(part, field.name) for field in dataclasses.fields(part)}
            kind = type(part)
            return {"class": [kind.__module__, kind.__name__], "fields": described(fields)}
        if isinstance(part, dict):
            return {"dict": {name: described(value) for name, value in part.items()}}
        if isinstance(part, list | tuple):
            return {"list" if isinstance(part, list) else "tuple": list(map(described, part))}
        return part.item() if isinstance(part, np.generic) else part

    header = json.dumps(described(item)).encode()
    return {"header": np.frombuffer(header, np.uint8), "data": np.frombuffer(data, np.uint8)}


def rebuilt(arrays: Arrays) -> Any:
    """Return what `flattened` was given, or raise ValueError or KeyError."""

    def built(part: Any) -> Any:
        match part:
            case {"array": {"dtype": dtype, "shape": shape, "offset": offset}}:
                return np.ndarray(shape, dtype, arrays["data"], offset).copy()
            case {"class": [module, name], "fields": fields}:
                kind = getattr(sys.modules[module], name, None)
                ours = module.startswith("striosome.") and dataclasses.is_dataclass(kind)
                if not (ours and isinstance(kind, type)):
                    raise ValueError(f"{module}.{name} is not one of Striosome's dataclasses.")
                return kind(**built(fields))
            case {"dict": items}:
                return {name: built(value) for name, value in items.items()}
            case {"list": items}:
                return list(map(built, items))
            case {"tuple": items}:
                return tuple(map(built, items))
        return part

    return built(json.loads(arrays["header"].tobytes()))
