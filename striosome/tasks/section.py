"""What every part of a task file can do: take keys in any spelling, and explain its mistakes."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from striosome.errors import InputError, choices
from striosome.io.table import plain
from striosome.worlds.world import state_name


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float | dict | BaseModel) else value


State = Annotated[str, BeforeValidator(state_name)]
Name = Annotated[str, Field(min_length=1, max_length=200)]
OneOrMore = BeforeValidator(_listed)


@contextmanager
def explained(where: str) -> Iterator[None]:
    """Turn pydantic's first complaint into an InputError that says what is wrong in `where`."""
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        place = " ".join(str(p + 1) if isinstance(p, int) else p for p in first["loc"])
        raise InputError(f"{where}: {place + ': ' if place else ''}{_problem(first)}.") from None


def _problem(complaint: Mapping[str, Any]) -> str:
    """Word one of pydantic's complaints. Those about a list's length speak of its own insides."""
    kind, context = complaint["type"], complaint.get("ctx", {})
    if kind == "too_short":
        return f"give at least {context['min_length']}, not {context['actual_length']}"
    if kind == "too_long":
        return f"give at most {context['max_length']:,}"
    problem: str = complaint["msg"].removeprefix("Value error, ").rstrip(".")
    if kind in ("value_error", "missing"):
        return problem
    return f"{problem}, not {complaint['input']!r}"


class Section(BaseModel, frozen=True):
    """A part of a task file. Unknown keys are errors, and keys may have any letter case."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, arbitrary_types_allowed=True)

    def __init__(self, *positional: Any, **keys: Any) -> None:
        if positional:
            raise InputError(f"{type(self).__name__} takes keywords only, as in the task file.")
        with explained(type(self).__name__):
            super().__init__(**keys)

    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]  # not for nested sections

    @model_validator(mode="before")
    @classmethod
    def _plain_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        keys = [plain(key) for key in data]
        for key in keys:
            if key not in cls.model_fields:
                raise ValueError(f"'{key}' is unknown. Use {choices(key, cls.model_fields)}")
            if keys.count(key) > 1:
                raise ValueError(f"'{key}' is given twice")
        return dict(zip(keys, data.values(), strict=True))

    @classmethod
    def checked(cls, data: dict[str, Any], where: str) -> Self:
        """Return the section, or raise an InputError that says what is wrong in `where`."""
        with explained(where):
            return cls.model_validate(data)
