"""The one task type, and its TOML file."""

import os
import tomllib
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BeforeValidator, Field, model_validator

from striosome.errors import InputError, choices
from striosome.io.table_files import plain, read_text
from striosome.worlds import World, default_counts, load_world

from .sections import (
    Amount,
    Control,
    Count,
    Intervention,
    OneOrMore,
    Outcome,
    Phase,
    Section,
    State,
    Temperature,
)

BUILT_IN_TASKS = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}
LARGEST_TASK_FILE = 2**20  # bytes
MOST_OUTCOMES = 64
MOST_LEVELS = 12
NO_GO = "no-go"

Discount = Annotated[float, Field(gt=0, le=1)]
Sizes = Annotated[tuple[Count, ...], Field(max_length=MOST_LEVELS), OneOrMore]


class Task(Section):
    """A world with outcomes, the levels that learn it, and the settings of learning.

    The keys are those of the task file, which `docs/tasks.md` describes.
    """

    world: Annotated[World, BeforeValidator(load_world)]
    start: State
    outcome: Annotated[tuple[Outcome, ...], Field(min_length=1, max_length=MOST_OUTCOMES)]
    no_go: bool = False
    option_steps: Sizes | None = None
    clusters: Sizes | None = None
    discovery_seed: Annotated[int, Field(ge=0)] = 0
    slip: Annotated[float, Field(ge=0, lt=1)] = 0
    gamma: Discount = 0.9
    level_gammas: tuple[Discount, ...] | None = None
    gamma_steps: Annotated[float, Field(gt=0)] | None = None
    drug_bias: Amount = 3
    temperature: Temperature = 10
    learning_rate: Annotated[float, Field(ge=0, le=1)] = 0.1
    control: Control | None = None
    selectivity: Amount = 0
    episodes: Count = 1500
    cap: Count | None = None
    rule: Literal["undiscount", "naive", "2023"] = "undiscount"
    gains: Literal["task", "ofc", "ofc-random-walk"] = "task"
    punishment_timing: Literal["later", "summed"] = "later"
    bias_on_intake: bool = True
    phase: Annotated[tuple[Phase, ...], Field(max_length=1000)] = ()
    intervention: Annotated[tuple[Intervention, ...], Field(max_length=100)] = ()

    @property
    def cluster_counts(self) -> tuple[int, ...] | None:
        """The clusters to discover at each level; None if `option_steps` gives the levels."""
        if self.option_steps is not None:
            return None
        return tuple(default_counts(len(self.world))) if self.clusters is None else self.clusters

    @property
    def levels(self) -> int:
        """In a maze: the states, each level of clusters and, above any clusters, the whole trip."""
        if self.option_steps is not None:
            return len(self.option_steps)
        return len(self.cluster_counts) + 2 if self.cluster_counts else 1

    @property
    def options(self) -> list[str]:
        """The name of each channel."""
        return [outcome.name for outcome in self.outcome] + [NO_GO] * self.no_go

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        places = [self.world.index(self.start, "start")]
        places += [self.world.index(o.state, f"state of '{o.name}'") for o in self.outcome]
        steps, names = self.option_steps, [outcome.name for outcome in self.outcome]
        rising = steps is None or (steps[:1] == (1,) and all(a < b for a, b in pairwise(steps)))
        controls = [self.control, *(phase.control for phase in self.phase)]
        levels = [n for change in self.intervention for n in change.levels or ()]
        corridor = self.world.name.startswith("corridor:")
        faults = {
            "the start and each outcome need a state of their own": len(set(places)) < len(places),
            "each outcome needs a name of its own": len(set(self.options)) < len(self.options),
            "give either option_steps or clusters": steps is not None and self.clusters is not None,
            "option_steps must start at 1 and rise, as in [1, 2, 4]": not rising,
            "option_steps needs a corridor; elsewhere, give clusters": len(steps or ()) > 1 and not corridor,
            f"control must be a level from 0 to {self.levels - 1}, 'soft' or 'planner'": any(
                isinstance(control, int) and control >= self.levels for control in controls
            ),
            f"an intervention's levels must be from 0 to {self.levels - 1}": (
                max(levels, default=0) >= self.levels
            ),
            f"level_gammas needs {self.levels} discounts, from level 0 up": (
                self.level_gammas is not None and len(self.level_gammas) != self.levels
            ),
            "level_gammas and learned gains each need the rule 'undiscount', and exclude each other": (
                (self.level_gammas is not None) + (self.gains != "task") + (self.rule != "undiscount") > 1
            ),
            "the rule '2023' needs punishment_timing = 'summed'": (
                self.rule == "2023" and self.punishment_timing != "summed"
            ),
            "this world's moves have chances of their own, so slip must be 0": (
                self.slip > 0 and self.world.actions is not None
            ),
            "two phases have the same name": len(
                {phase.name or str(n) for n, phase in enumerate(self.phase, 1)}
            ) < len(self.phase),
            "a phase leaves no option available": any(
                set(self.options) <= set(phase.unavailable) for phase in self.phase
            ),
        }  # fmt: skip
        for problem in filter(faults.get, faults):
            raise ValueError(problem)
        named = [n for p in self.phase for n in (*p.rewards, *p.punishments, *p.unavailable)]
        named += [i.option for i in self.intervention if i.option and i.option not in self.options]
        for name in set(named) - set(names):
            raise ValueError(f"there is no outcome '{name}'. Use {choices(name, names)}")
        return self

    def every_phase_sets(self, name: str) -> bool:
        return bool(self.phase) and all(
            getattr(phase, name, None) is not None for phase in self.phase
        )

    def changed(self, **settings: Any) -> "Task":
        """Return this task with other settings, which are checked."""
        for name in settings:
            fixed = self.every_phase_sets(name)
            if fixed or (name == "gamma" and self.level_gammas is not None):
                where = "every phase sets its own" if fixed else "the task has level_gammas"
                raise InputError(f"Setting {name} would change nothing, since {where}.")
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
