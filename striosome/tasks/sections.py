"""The parts of a task file: outcomes, phases and interventions."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    create_model,
    model_validator,
)

from striosome.errors import InputError, choices
from striosome.io.table_files import plain
from striosome.worlds.world import state_name

from .settings import SETTINGS, Amount, Count, Settings


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float) else value


State = Annotated[str, BeforeValidator(state_name)]
Name = Annotated[str, Field(min_length=1, max_length=200)]
Loss = Annotated[float, Field(ge=-1e12, le=0)]
OneOrMore = BeforeValidator(_listed)
TEACHING = (
    0.02  # seconds for which a step teaches; a pulse of dopamine that long counts as one error
)
Event = Literal["start", "choice", "step", "outcome", "punishment"]


@contextmanager
def explained(where: str) -> Iterator[None]:
    """Turn pydantic's first complaint into an InputError that says what is wrong in `where`."""
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        place = " ".join(str(p + 1) if isinstance(p, int) else p for p in first["loc"])
        problem = first["msg"].removeprefix("Value error, ").rstrip(".")
        if first["type"] not in ("value_error", "missing"):
            problem += f", not {first['input']!r}"
        raise InputError(f"{where}: {place + ': ' if place else ''}{problem}.") from None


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


class Outcome(Section, frozen=True):
    """Something to head for. Arriving at its `state` ends the episode."""

    name: Name
    state: State
    reward: Amount
    drug: bool = False
    punishment: Loss = 0


_TYPES = Settings.__annotations__
_optional: dict[str, Any] = {name: (_TYPES[name] | None, None) for name in SETTINGS}
SomeSettings: Any = create_model("SomeSettings", __base__=Section, **_optional)


class Phase(SomeSettings):  # type: ignore[misc]
    """Episodes in which some settings differ from the task's own. Amounts go by outcome.

    It takes any setting but those of the levels. An outcome that is `unavailable` cannot be
    chosen, and pays nothing.
    """

    name: Name | None = None
    rewards: dict[str, Amount] = Field(default_factory=dict)
    punishments: dict[str, Loss] = Field(default_factory=dict)
    unavailable: Annotated[tuple[str, ...], OneOrMore] = ()

    @property
    def settings(self) -> dict[str, Any]:
        """Those that it gives."""
        return {name: getattr(self, name) for name in SETTINGS if getattr(self, name) is not None}

    @model_validator(mode="after")
    def _keeps_the_levels(self) -> Self:
        for name in self.settings:
            if SETTINGS[name].scope == "levels":
                raise ValueError(
                    f"an agent keeps its levels and options, so no phase can set {name}"
                )
        return self


class Intervention(Section, frozen=True):
    """A change to a population or projection, at some `levels` or at all.

    `scale` multiplies its change from baseline, so 0 is a lesion. `stimulation` adds to a
    population's drive, in units of reward. Both hold from `first_episode` to `last_episode`,
    counted from 1. With an `event` they hold only for `duration` seconds from it, each time
    with the given `probability`; `option` limits that to steps toward one outcome.
    """

    target: Annotated[str, BeforeValidator(lambda name: plain(str(name)))]
    levels: Annotated[tuple[Annotated[int, Field(ge=0)], ...] | None, OneOrMore] = None
    scale: Annotated[float, Field(ge=0, le=100)] = 1
    stimulation: Amount = 0
    first_episode: Count = 1
    last_episode: Count | None = None
    event: Event | None = None
    option: str | None = None
    duration: Annotated[float, Field(gt=0, le=10)] = TEACHING
    probability: Annotated[float, Field(ge=0, le=1)] = 1

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not {"scale", "stimulation"} & self.model_fields_set:
            raise ValueError("give a scale (0 is a lesion) or a stimulation")
        if self.event is None and {"option", "duration", "probability"} & self.model_fields_set:
            raise ValueError("option, duration and probability need an event")
        if self.event == "choice" and self.option is not None:
            raise ValueError("a choice has no option yet")
        if (self.last_episode or self.first_episode) < self.first_episode:
            raise ValueError("last_episode comes before first_episode")
        return self

    @property
    def acts(self) -> bool:
        return (self.scale != 1 or self.stimulation != 0) and self.probability > 0

    def at_levels(self, count: int) -> list[bool]:
        return [self.levels is None or level in self.levels for level in range(count)]

    @classmethod
    def lesion(cls, text: str) -> "Intervention":
        """Read "target", "target:level", or either followed by "=scale"."""
        name, _, scale = text.partition("=")
        target, _, level = name.partition(":")
        fields = {
            "target": target,
            "levels": level.split(":") if level else None,
            "scale": scale or 0,
        }
        return cls.checked(fields, f"The lesion '{text}'")
