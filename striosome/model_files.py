"""The files in `models/`: found, copied, and read with the user's own parameter values."""

import hashlib
import os
import re
import traceback
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import striosome.models
from striosome.models._earlier import FINGERPRINTS

from .errors import InputError, choices
from .model_amendments import amended

SHIPPED = Path(striosome.models.__file__).parent
# Each set but the plain one is a folder like a user's own, which holds only what differs.
SETS = {"plain": SHIPPED, "physiological": SHIPPED / "physiological"}
# What a file's REFUSES can name, each with the reason why these models cannot do it.
USES = ("spiking", "learn", "plan", "discover")
# Each file says which version of the conventions it follows; the first release's say nothing.
# When a released file changes, raise this, and add the release's `fingerprints` to `_earlier.py`.
CONVENTIONS = 2
MENDED_BY = "Mend the file, or compare it with a fresh copy from `striosome models DIR`."


def _areas(folder: Path) -> dict[str, Path]:
    try:
        return {path.stem: path for path in sorted(folder.glob("[!_.]*.py"))}
    except OSError as error:
        raise InputError(f"{folder} cannot be read: {error.strerror}.") from None


# The wiring reads these files by name. Any other is in use only if it declares POPULATIONS.
READ_BY_WIRING = ("navigation", "population", "spiking", "stimulation", "subject", "world")


def is_set(folder: str | os.PathLike[str]) -> bool:
    """Return whether this is the name of a shipped set. A folder of model files comes first."""
    return os.fspath(folder) in SETS and not _areas(Path(folder))


def _users_areas(folder: str | os.PathLike[str]) -> dict[str, Path]:
    areas = _areas(SETS[os.fspath(folder)] if is_set(folder) else Path(folder))
    if not areas:
        raise InputError(
            f"{folder} has no model files. Use one of the sets {choices(str(folder), SETS)}, "
            f"or make some: striosome models {folder}"
        )
    return areas


def folder_digest(folder: str | os.PathLike[str]) -> str:
    """Return a hash of the model files in a folder."""
    texts = {area: path.read_bytes() for area, path in _areas(Path(folder)).items()}
    return hashlib.sha256(repr(texts).encode()).hexdigest()[:16]


def copy_models(folder: str | os.PathLike[str], models: str = "plain") -> Path:
    """Copy the model files into a folder, to edit them and pass as `models`.

    Parameters
    ----------
    folder
        It is made if need be. One that holds edited copies is refused, so no edit is lost.
    models : "plain" or "physiological"
        The set. Of the physiological one, the copy holds only what differs from the plain.

    Returns
    -------
    Path
        The folder.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as scratch:
    ...     (copy_models(scratch) / "dopamine.py").is_file()
    True
    """
    if models not in SETS:
        raise InputError(f"There is no set '{models}'. Use one of {choices(models, SETS)}.")
    target = Path(folder)
    copies = {target / path.name: path.read_bytes() for path in _areas(SETS[models]).values()}
    try:
        target.mkdir(parents=True, exist_ok=True)
        for path, content in copies.items():
            if path.exists() and path.read_bytes() != content:
                raise InputError(
                    f"{path} exists and differs from the original. Use another folder."
                )
        for path, content in copies.items():
            path.write_bytes(content)
    except OSError as error:
        raise InputError(
            f"The model files cannot be written to {target}: {error.strerror}. Use another folder."
        ) from None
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
    bases: dict[str, str] = field(default_factory=dict)  # the shipped text that a file builds on
    precision: str = "float64"  # in which the engine solves them

    @classmethod
    def load(cls, folder: str | os.PathLike[str] | None = None) -> Models:
        """Read the shipped files, with those in `folder` in place of their namesakes.

        `folder` may be the name of a set. A file that `AMENDS` its namesake is merged into it. One
        from an earlier version counts for its edits alone, which are made to today's file.
        """
        users = {} if folder is None else _users_areas(folder)
        paths, bases = _areas(SHIPPED), {}
        for area, path in users.items():
            content = _executed(_read(path), str(path))
            if content.get("AMENDS"):
                if area not in paths:
                    raise InputError(
                        f"{path} AMENDS a file that does not exist. Give it the name of one: "
                        f"{choices(area, _areas(SHIPPED))}"
                    )
                bases[area] = _read(paths[area])
                paths[area] = path
            elif _earlier_fingerprints(area, content, str(path)) is None:
                paths[area] = path
            elif _edits(area, content, str(path)):
                bases[area] = _read(paths[area]) if area in paths else ""
                paths[area] = path
        sources = {area: _read(path) for area, path in paths.items()}
        models = cls(sources, {area: str(path) for area, path in paths.items()}, bases=bases)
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

    def check_use(self, use: str) -> None:
        """Refuse one of `USES`, if any file says that these models cannot do it."""
        for area, content in self.contents.items():
            reasons = content.get("REFUSES", {})
            if not isinstance(reasons, dict) or not reasons.keys() <= set(USES):
                raise InputError(
                    f"{self.paths[area]}: REFUSES must be a dictionary that gives a reason for "
                    f"any of {', '.join(USES)}."
                )
            if use in reasons:
                raise InputError(f"These models refuse `{use}`: {reasons[use]}")

    def __reduce__(self) -> tuple[Any, ...]:
        return Models, tuple(getattr(self, each.name) for each in fields(self))

    @cached_property
    def contents(self) -> dict[str, dict[str, Any]]:
        contents = {}
        for area, source in self.sources.items():
            path = self.paths[area]
            contents[area] = _executed(source, path)
            if area not in self.bases:
                continue
            today = _executed(self.bases[area], path)
            if contents[area].get("AMENDS"):
                contents[area] = amended(today, contents[area])
            else:
                contents[area] = _upgraded(area, contents[area], today, path)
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

    def changed(self, overrides: Mapping[str, Any]) -> Models:
        """Return these models with other values: numbers, quantities, or text such as "2*ms"."""
        values = {name: _quantity(name, value, self[name]) for name, value in overrides.items()}
        return replace(self, overrides=self.overrides | values)

    def only(self, *areas: str) -> Models:
        """Return some of the files, and any that the user added. Their digest shows a change."""
        areas = (*areas, *sorted(self.sources.keys() - _areas(SHIPPED).keys()))
        overrides = {
            name: value for name, value in self.overrides.items() if name.split(".")[0] in areas
        }
        sources = {area: self.sources[area] for area in areas}
        return replace(self, sources=sources, overrides=overrides)

    def as_spiking(self) -> Models:
        """Return the spiking form, with the parameter values that `spiking.py` gives it."""
        self.check_use("spiking")
        own = self.changed(self.contents["spiking"].get("OVERRIDES", {}))
        return replace(own, overrides=own.overrides | self.overrides, spiking=True)

    @property
    def digest(self) -> str:
        """A hash of the equations and parameter values, and of a precision below the usual."""
        overrides = {name: float(value) for name, value in sorted(self.overrides.items())}
        described = repr((self.sources, self.bases, overrides, self.spiking))
        if self.precision != "float64":
            described += self.precision
        return hashlib.sha256(described.encode()).hexdigest()[:16]


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not in UTF-8. Save it with that encoding.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def _executed(source: str, path: str) -> dict[str, Any]:
    """Return the names that a model file defines."""
    content: dict[str, Any] = {}
    try:
        exec(compile(source, path, "exec"), content)
    except Exception as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == path]
        line = frames[-1].lineno if frames else getattr(error, "lineno", None) or 1
        code = source.splitlines()[min(line or 1, source.count("\n")) - 1].strip()
        raise InputError(f"{path}, line {line}: {error}\n    {code}") from None
    return content


def fingerprints(content: Mapping[str, Any]) -> dict[str, str]:
    """Return a hash of each text, as "NAME", and of each dictionary's entries, as "NAME.key"."""
    pieces: dict[str, Any] = {}
    for name, value in content.items():
        if not name.isupper() or name.startswith("_") or name == "CONVENTIONS":
            continue
        if isinstance(value, dict):
            pieces |= {f"{name}.{key}": entry for key, entry in value.items()}
        else:
            pieces[name] = value
    return {name: _fingerprint(piece) for name, piece in pieces.items()}


def _fingerprint(piece: Any) -> str:
    """Comments, spacing and the way in which a number is written make no difference."""
    if isinstance(piece, str):
        plain = "".join(re.sub(r"#.*", "", piece).split())
    elif isinstance(piece, int | float) or getattr(piece, "shape", None) == ():
        plain = f"{float(piece):.12g}"
    else:
        plain = repr(piece)
    return hashlib.sha256(plain.encode()).hexdigest()[:8]


def _earlier_fingerprints(area: str, content: Mapping[str, Any], path: str) -> Any:
    """Return those of the released file that this is a copy of, or None if it is no such copy."""
    version = content.get("CONVENTIONS", 1)
    if version == CONVENTIONS:
        return None
    if version not in list(FINGERPRINTS):
        raise InputError(
            f"{path} has CONVENTIONS = {version!r}, and this Striosome reads up to {CONVENTIONS}. "
            "Upgrade Striosome."
        )
    return FINGERPRINTS[version].get(area)


def _edits(area: str, content: Mapping[str, Any], path: str) -> list[str]:
    """Return what the user changed or added, in a copy of an earlier version's file."""
    released = _earlier_fingerprints(area, content, path)
    return [name for name, mark in fingerprints(content).items() if mark != released.get(name)]


def _upgraded(
    area: str, content: Mapping[str, Any], today: dict[str, Any], path: str
) -> dict[str, Any]:
    """Return today's file with the user's edits, unless a piece has changed on both sides."""
    released = _earlier_fingerprints(area, content, path)
    theirs, ours = fingerprints(content), fingerprints(today)
    edits = _edits(area, content, path)
    clashes = [name for name in edits if ours.get(name) not in (released.get(name), theirs[name])]
    if clashes or not today:
        raise InputError(
            f"{path} comes from an earlier Striosome, and what you edited in it has changed since: "
            f"{', '.join(clashes or edits)}. To upgrade it, run `striosome models NEW`, make your "
            "edits again in that folder, and pass it as --models."
        )
    for edit in edits:
        name, _, key = edit.partition(".")
        today[name] = today.get(name, {}) | {key: content[name][key]} if key else content[name]
    return today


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
