"""The files in `models/`: found, copied, and read with the user's own parameter values."""

import hashlib
import os
import re
import traceback
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import striosome.models

from .errors import InputError, choices

SHIPPED = Path(striosome.models.__file__).parent
MENDED_BY = "Mend the file, or compare it with a fresh copy from `striosome models DIR`."


def _areas(folder: Path) -> dict[str, Path]:
    return {path.stem: path for path in sorted(folder.glob("[!_.]*.py"))}


# The wiring reads these files by name. Any other is in use only if it declares POPULATIONS.
READ_BY_WIRING = (
    "acc",
    "clustering",
    "hippocampus",
    "navigation",
    "population",
    "spiking",
    "stimulation",
    "world",
)


def folder_digest(folder: str | os.PathLike[str]) -> str:
    """Return a hash of the model files in a folder."""
    texts = {area: path.read_bytes() for area, path in _areas(Path(folder)).items()}
    return hashlib.sha256(repr(texts).encode()).hexdigest()[:16]


def copy_models(folder: str | os.PathLike[str]) -> Path:
    """Copy the equations into `folder`, to edit them and pass as `models`. Nothing is replaced."""
    target = Path(folder)
    copies = {target / path.name: path.read_bytes() for path in _areas(SHIPPED).values()}
    for path, content in copies.items():
        if path.exists() and path.read_bytes() != content:
            raise InputError(f"{path} exists and differs from the original. Use another folder.")
    target.mkdir(parents=True, exist_ok=True)
    for path, content in copies.items():
        path.write_bytes(content)
    return target


@dataclass(frozen=True)
class Models:
    """The text of every model file, and values that override "area.parameter".

    It holds text, not modules, so an edit always counts and a worker gets what the user has.
    """

    sources: dict[str, str]
    paths: dict[str, str]
    overrides: dict[str, Any] = field(default_factory=dict)
    spiking: bool = False

    @classmethod
    def load(cls, folder: str | os.PathLike[str] | None = None) -> "Models":
        """Read the shipped files, with those in `folder` in place of their namesakes."""
        paths = _areas(SHIPPED)
        if folder is not None:
            own = _areas(Path(folder))
            if not own:
                raise InputError(
                    f"{folder} has no model files. Make some: striosome models {folder}"
                )
            paths |= own
        sources = {area: path.read_text(encoding="utf-8-sig") for area, path in paths.items()}
        models = cls(sources, {area: str(path) for area, path in paths.items()})
        models.refuse_unused()
        return models

    def refuse_unused(self) -> None:
        for area, content in self.contents.items():
            if area not in READ_BY_WIRING and not content.get("POPULATIONS"):
                shipped = choices(area, _areas(SHIPPED).keys() - {area})
                raise InputError(
                    f"No circuit uses {self.paths[area]}, as it declares no POPULATIONS. Declare "
                    f"some, or give it the name of the file that it replaces: {shipped}"
                )

    def __reduce__(self) -> tuple[Any, ...]:
        return Models, (self.sources, self.paths, self.overrides, self.spiking)

    @cached_property
    def contents(self) -> dict[str, dict[str, Any]]:
        contents: dict[str, dict[str, Any]] = {area: {} for area in self.sources}
        for area, source in self.sources.items():
            path = self.paths[area]
            try:
                exec(compile(source, path, "exec"), contents[area])
            except Exception as error:
                frames = [
                    f for f in traceback.extract_tb(error.__traceback__) if f.filename == path
                ]
                line = frames[-1].lineno if frames else getattr(error, "lineno", None) or 1
                code = source.splitlines()[min(line or 1, source.count("\n")) - 1].strip()
                raise InputError(f"{path}, line {line}: {error}\n    {code}") from None
        return contents

    def text(self, area: str, name: str) -> str:
        """Return the equations or statements called `name` in an area's file."""
        if not isinstance(self.contents[area].get(name), str):
            raise InputError(f"{self.paths[area]} must define {name}, as text. {MENDED_BY}")
        return str(self.contents[area][name])

    def parameters(self, area: str) -> dict[str, Any]:
        values = dict(self.contents[area].get("PARAMETERS", {}))
        return {name: self.overrides.get(f"{area}.{name}", v) for name, v in values.items()}

    def __getitem__(self, name: str) -> Any:
        """Return the parameter "area.parameter"."""
        area, _, parameter = name.partition(".")
        if area not in self.sources:
            raise InputError(f"There is no model file '{area}'. Use {choices(area, self.sources)}.")
        values = self.parameters(area)
        if parameter not in values:
            raise InputError(
                f"{self.paths[area]} has no parameter '{parameter}'. "
                f"Use one of {choices(parameter, values)}, or add it to PARAMETERS."
            )
        return values[parameter]

    def changed(self, overrides: Mapping[str, Any]) -> "Models":
        """Return these models with other values: numbers, quantities, or text such as "2*ms"."""
        values = {name: _quantity(name, value, self[name]) for name, value in overrides.items()}
        return replace(self, overrides=self.overrides | values)

    def only(self, *areas: str) -> "Models":
        """Return some of the files, whose digest then tells whether those have changed."""
        overrides = {
            name: value for name, value in self.overrides.items() if name.split(".")[0] in areas
        }
        sources = {area: self.sources[area] for area in areas}
        return replace(self, sources=sources, overrides=overrides)

    def as_spiking(self) -> "Models":
        """Return the spiking form, with the parameter values that `spiking.py` gives it."""
        own = self.changed(self.contents["spiking"].get("OVERRIDES", {}))
        return replace(own, overrides=own.overrides | self.overrides, spiking=True)

    @property
    def digest(self) -> str:
        """A hash of the equations and parameter values."""
        overrides = {name: float(value) for name, value in sorted(self.overrides.items())}
        return hashlib.sha256(repr((self.sources, overrides, self.spiking)).encode()).hexdigest()[
            :16
        ]


def _quantity(name: str, value: Any, default: Any) -> Any:
    import brian2

    given = value
    if isinstance(value, str):
        match = re.fullmatch(
            r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*\*?\s*(\w*)\s*", value
        )
        unit = (getattr(brian2, match[2], None) if match[2] else 1) if match else None
        value = float(match[1]) * unit if match and isinstance(unit, brian2.Unit | int) else None
    if (
        value is None
        or not brian2.have_same_dimensions(value, default)
        or not brian2.isfinite(value)
    ):
        example = str(default).replace(". ", " ").replace(" ", "*")
        raise InputError(f"{name} needs a value like {example}, not '{given}'.")
    return value
