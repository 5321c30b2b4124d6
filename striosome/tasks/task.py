"""The one task type, and its TOML file."""

import os
import tomllib
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Self, TypeAlias

from pydantic import BeforeValidator, Field, model_validator

from striosome.errors import InputError, choices
from striosome.io.table_files import plain, read_text
from striosome.worlds import World, default_counts, load_world

from .sections import Intervention, Outcome, Phase, Section, SomeSettings, State
from .settings import SETTINGS, Settings

BUILT_IN_TASKS = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}
LARGEST_TASK_FILE = 2**20  # bytes
MOST_OUTCOMES = 64
NO_GO = "no-go"
WHOLE_RUN = Phase()


class Task(Section, Settings, frozen=True):
    """A world with outcomes, the levels that learn it, and the settings of learning.

    The keys are those of the task file, which `docs/tasks.md` describes.
    """

    world: Annotated[World, BeforeValidator(load_world)]
    start: State
    outcome: Annotated[tuple[Outcome, ...], Field(min_length=1, max_length=MOST_OUTCOMES)]
    phase: Annotated[tuple[Phase, ...], Field(max_length=1000)] = ()
    intervention: Annotated[tuple[Intervention, ...], Field(max_length=100)] = ()

    @property
    def states(self) -> list[str]:
        return list(self.world.states)

    @property
    def phases(self) -> tuple[Phase, ...]:
        """The phases, or else the one that is the task itself."""
        return self.phase or (WHOLE_RUN,)

    def during(self, phase: Phase) -> "Task":
        """Return this task with the settings of one of its phases."""
        return self.model_copy(update=phase.settings)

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
        self._check_places()
        self._check_names()
        for phase in self.phases:
            self.during(phase)._check_settings()
            if "gamma" in phase.settings and self.during(phase).level_gammas:
                raise ValueError("a phase's gamma would change nothing, beside level_gammas")
        return self

    def _check_places(self) -> None:
        places = [self.world.index(self.start, "start")]
        places += [self.world.index(o.state, f"state of '{o.name}'") for o in self.outcome]
        if len(set(places)) < len(places):
            raise ValueError("the start and each outcome need a state of their own")
        steps = self.option_steps
        if steps is None:
            return
        if self.clusters is not None:
            raise ValueError("give either option_steps or clusters")
        if steps[:1] != (1,) or any(a >= b for a, b in pairwise(steps)):
            raise ValueError("option_steps must start at 1 and rise, as in [1, 2, 4]")
        if len(steps) > 1 and not self.world.name.startswith("corridor:"):
            raise ValueError("option_steps needs a corridor; elsewhere, give clusters")

    def _check_names(self) -> None:
        if len(set(self.options)) < len(self.options):
            raise ValueError("each outcome needs a name of its own")
        phases = {phase.name or str(number) for number, phase in enumerate(self.phase, 1)}
        if len(phases) < len(self.phase):
            raise ValueError("two phases have the same name")
        if any(set(self.options) <= set(phase.unavailable) for phase in self.phase):
            raise ValueError("a phase leaves no option available")
        outcomes = [outcome.name for outcome in self.outcome]
        named = [n for p in self.phase for n in (*p.rewards, *p.punishments, *p.unavailable)]
        named += [i.option for i in self.intervention if i.option and i.option not in self.options]
        for name in named:
            if name not in outcomes:
                raise ValueError(f"there is no outcome '{name}'. Use {choices(name, outcomes)}")

    def _check_settings(self) -> None:
        top = self.levels - 1
        if isinstance(self.control, int) and self.control > top:
            raise ValueError(f"control must be a level from 0 to {top}, 'soft' or 'planner'")
        if any(level > top for change in self.intervention for level in change.levels or ()):
            raise ValueError(f"an intervention's levels must be from 0 to {top}")
        if self.level_gammas is not None and len(self.level_gammas) != self.levels:
            raise ValueError(f"level_gammas needs {self.levels} discounts, from level 0 up")
        if sum([bool(self.level_gammas), self.gains != "task", self.rule != "undiscount"]) > 1:
            raise ValueError(
                "level_gammas and learned gains each need the rule 'undiscount', "
                "and exclude each other"
            )
        if self.rule == "2023" and self.punishment_timing != "summed":
            raise ValueError("the rule '2023' needs punishment_timing = 'summed'")
        if self.slip > 0 and self.world.actions is not None:
            raise ValueError("this world's moves have chances of their own, so slip must be 0")

    def every_phase_sets(self, name: str) -> bool:
        return all(name in phase.settings for phase in self.phases)

    def changed(self, **settings: Any) -> "Task":
        """Return this task with other settings, or other keys of its file. They are checked."""
        for name in settings:
            if self.every_phase_sets(name):
                reason = "every phase sets its own"
            elif name == "gamma" and settings.get("level_gammas", self.level_gammas):
                reason = "the task has level_gammas"
            else:
                continue
            raise InputError(f"Setting {name} would change nothing, since {reason}.")
        return Task.checked(dict(self) | settings, "The settings")


def checked_setting(name: str, value: Any) -> Any:
    """Return a setting's value in its own type, as a task file would give it."""
    if name not in SETTINGS:
        raise InputError(f"There is no setting '{name}'. Use {choices(name, SETTINGS)}.")
    return getattr(SomeSettings.checked({name: value}, "The settings"), name)


TaskLike: TypeAlias = Task | str | os.PathLike[str]


def load_task(task: TaskLike) -> Task:
    """Return a task, to run it or to change it with `Task.changed`.

    Parameters
    ----------
    task : str, path or Task
        A built-in's name, or a TOML file.

    Returns
    -------
    Task

    Examples
    --------
    >>> load_task("food-drug").changed(gamma=0.6).options
    ['food', 'drug']
    """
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
