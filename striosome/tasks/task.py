"""The one task type, and its TOML file."""

import os
import tomllib
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveInt,
    ValidationError,
    model_validator,
)

from striosome.errors import InputError, choices

from .table_files import plain, read_text
from .world import World, state_name
from .world_files import load_world

BUILT_IN_TASKS = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}
LARGEST_TASK_FILE = 2**20  # bytes
MOST_OUTCOMES = 64
MOST_LEVELS = 12

State = Annotated[str, BeforeValidator(state_name)]
Discount = Annotated[float, Field(gt=0, le=1)]
Amount = Annotated[float, Field(ge=-1e12, le=1e12)]


class Section(BaseModel):
    """A part of a task file. Unknown keys are errors, and keys may have any letter case."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, arbitrary_types_allowed=True
    )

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
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            first = error.errors()[0]
            place = " ".join(str(p + 1) if isinstance(p, int) else p for p in first["loc"])
            problem = first["msg"].removeprefix("Value error, ").rstrip(".")
            if first["type"] not in ("value_error", "missing"):
                problem += f", not {first['input']!r}"
            raise InputError(f"{where}: {place + ': ' if place else ''}{problem}.") from None


class Outcome(Section):
    """Something to head for. Arriving at its `state` ends the episode."""

    name: Annotated[str, Field(min_length=1, max_length=200)]
    state: State
    reward: Amount
    drug: bool = False
    punishment: Annotated[float, Field(ge=-1e12, le=0)] = 0


class Intervention(Section):
    """A change to a population or projection, at some `levels` or at all.

    `scale` multiplies its change from baseline, so 0 is a lesion.
    """

    target: Annotated[str, BeforeValidator(lambda name: plain(str(name)))]
    levels: tuple[Annotated[int, Field(ge=0)], ...] | None = None
    scale: Annotated[float, Field(ge=0, le=100)] = 1


class Task(Section):
    """A world with outcomes, the levels that learn it, and the settings of learning.

    The keys are those of the task file, which `docs/tasks.md` describes.
    """

    world: Annotated[World, BeforeValidator(load_world)]
    start: State
    outcome: Annotated[tuple[Outcome, ...], Field(min_length=1, max_length=MOST_OUTCOMES)]
    option_steps: Annotated[tuple[PositiveInt, ...], Field(max_length=MOST_LEVELS)] | None = None
    slip: Annotated[float, Field(ge=0, lt=1)] = 0
    gamma: Discount = 0.9
    gamma_steps: Annotated[float, Field(gt=0)] | None = None
    drug_bias: Amount = 3
    temperature: Annotated[float, Field(gt=0)] = 10
    learning_rate: Annotated[float, Field(ge=0, le=1)] = 0.1
    control: Annotated[int, Field(ge=0)] | None = None
    episodes: Annotated[int, Field(gt=0, le=10**7)] = 1500
    cap: Annotated[int, Field(gt=0, le=10**7)] | None = None
    rule: Literal["undiscount", "naive"] = "undiscount"
    punishment_timing: Literal["later", "summed"] = "later"
    bias_on_intake: bool = True
    intervention: tuple[Intervention, ...] = ()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        places = [self.world.index(self.start, "start")]
        places += [self.world.index(o.state, f"state of '{o.name}'") for o in self.outcome]
        if len(set(places)) < len(places):
            raise ValueError("the start and each outcome need a state of their own")
        if len({outcome.name for outcome in self.outcome}) < len(self.outcome):
            raise ValueError("each outcome needs a name of its own")
        steps = self.option_steps
        if steps is None:
            raise ValueError("give the levels, as in option_steps = [1, 2, 4]")
        if steps[:1] != (1,) or any(low >= high for low, high in pairwise(steps)):
            raise ValueError("option_steps must start at 1 and rise, as in [1, 2, 4]")
        if len(steps) > 1 and not self.world.name.startswith("corridor:"):
            raise ValueError("option_steps needs a corridor")
        if self.control is not None and self.control >= len(steps):
            raise ValueError(f"control must be a level from 0 to {len(steps) - 1}")
        return self

    def changed(self, **settings: Any) -> "Task":
        """Return this task with other settings, which are checked."""
        return Task.checked(dict(self) | settings, "The settings")


TaskLike: TypeAlias = Task | str | os.PathLike[str]


def load_task(task: TaskLike) -> Task:
    """Return a built-in task by its name, or the task in a TOML file."""
    if isinstance(task, Task):
        return task
    path = BUILT_IN_TASKS.get(str(task), Path(task))
    if not path.exists():
        raise InputError(
            f"The task '{task}' is neither a file nor a built-in ({', '.join(BUILT_IN_TASKS)})."
        )
    try:
        data = tomllib.loads(read_text(path, LARGEST_TASK_FILE))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    for key in [key for key in data if plain(key) == "world"]:
        if not isinstance(data[key], str):
            raise InputError(f"{path}: world must be a built-in's name or a file's, in quotes.")
        data[key] = load_world(data[key], path.parent)
    return Task.checked(data, str(path))
