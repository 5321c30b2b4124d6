"""What an agent meets while it learns, and what it did."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from striosome.worlds import Bools, Floats, Ints

from .sections import Intervention, Phase
from .settings import Settings, settings_of
from .tables import Tables
from .task import Task


@dataclass(frozen=True, kw_only=True)
class Conditions(Settings):
    """The settings for one stretch of episodes, with what its phase pays and offers."""

    control: int | str  # a level, "soft" or "planner"
    rewards: tuple[float, ...]  # by outcome
    punishments: tuple[float, ...]
    offered: tuple[bool, ...]  # by channel
    interventions: tuple[Intervention, ...] = ()
    phase: str = ""
    phase_number: int = 0
    first: int = 0  # the episodes that came before

    @property
    def needs(self) -> tuple[bool, ...]:
        """Whether it needs each of the parts that a circuit has only on demand."""
        return self.control == "soft", self.control == "planner"

    def gammas(self, levels: int) -> Floats:
        return np.array(self.level_gammas or [self.gamma] * levels, float)

    def payments(self, tables: Tables) -> Floats:
        return tables.payments(np.array(self.rewards), np.array(self.punishments))

    def efficacy(self, target: str, levels: int) -> Floats:
        """Return how far `target` is scaled throughout, at each level."""
        efficacy = np.ones(levels)
        for change in self.interventions:
            if change.target == target and change.event is None:
                efficacy[change.at_levels(levels)] *= change.scale
        return efficacy

    @property
    def timed(self) -> list[Intervention]:
        return [change for change in self.interventions if change.event is not None]


def conditions_of(task: Task, phase: Phase | None = None) -> Conditions:
    """Return the settings of a phase, or the task's own. By default the top level is in control."""
    phase = phase or Phase()
    task = task.during(phase)
    settings = settings_of(task)
    if task.level_gammas:
        settings["gamma"] = task.level_gammas[-1]
    if task.control is None:
        settings["control"] = task.levels - 1
    offered = [name not in phase.unavailable for name in task.options]
    outcomes = list(zip(task.outcome, offered, strict=False))
    return Conditions(
        **settings,
        rewards=tuple(phase.rewards.get(o.name, o.reward) * on for o, on in outcomes),
        punishments=tuple(phase.punishments.get(o.name, o.punishment) * on for o, on in outcomes),
        offered=tuple(offered),
        interventions=tuple(change for change in task.intervention if change.acts),
    )


def protocol(task: Task, breaks: Iterable[int] = ()) -> list[Conditions]:
    """Return the task's phases, cut wherever an intervention starts or ends, and at `breaks`."""
    cuts = set(breaks)
    for change in task.intervention:
        cuts |= {change.first_episode - 1, change.last_episode or 0}
    stretches, first = [], 0
    for number, phase in enumerate(task.phases):
        whole = conditions_of(task, phase)
        whole = replace(whole, phase=phase.name or str(number + 1), phase_number=number)
        last = first + whole.episodes
        for begin, end in pairwise(sorted({first, last} | {n for n in cuts if first < n < last})):
            active = tuple(
                change
                for change in whole.interventions
                if change.first_episode <= end <= (change.last_episode or end)
            )
            stretches.append(
                replace(whole, episodes=end - begin, first=begin, interventions=active)
            )
        first = last
    return stretches


def triggers(tables: Tables, change: Intervention) -> Bools:
    """Return the (state, channel) whose step sets off a timed intervention, other than a choice."""
    states = np.arange(len(tables.outcome))
    inside = states < len(tables.task.world)
    where = {
        "start": states == tables.start,
        "step": states >= 0,
        "outcome": inside & (tables.outcome >= 0),
        "punishment": ~inside,
    }.get(str(change.event), states < 0)
    return where[:, None] & np.array(
        [change.option in (None, name) for name in tables.task.options]
    )


@dataclass(frozen=True)
class Steps:
    """Every step that an agent took, and whether it had just chosen the channel."""

    episode: Ints
    state: Ints
    channel: Ints
    chosen: Bools
    control: Ints  # the level that chose it; the planner is the one above the top
    time: Floats | None = None  # of a circuit: seconds, at the step's end
    errors: Floats | None = None  # of the reference: δ, shape (step, level); 0 if not taught

    def counted_from(self, first: int) -> "Steps":
        """Return these steps with their episodes numbered from `first`."""
        return replace(self, episode=self.episode - self.episode[:1] + first)

    def between(self, first: int, episodes: int) -> "Steps":
        """Return the steps of so many episodes, from `first` on."""
        rows = slice(*np.searchsorted(self.episode, [first, first + episodes]))
        return Steps(**{name: column[rows] for name, column in self._columns().items()})

    @staticmethod
    def joined(parts: Sequence["Steps"]) -> "Steps":
        columns = [part._columns() for part in parts]
        return Steps(**{name: np.concatenate([c[name] for c in columns]) for name in columns[0]})

    def _columns(self) -> dict[str, np.ndarray]:
        return {name: column for name, column in vars(self).items() if column is not None}


@dataclass(frozen=True)
class Experience:
    """One agent's stretch of episodes.

    `outcomes` has the outcome of each episode, or −1 for none. `updates` counts the teaching of
    each (unit, channel). `fault` says why the agent cannot be trusted, if so. Under an
    intervention, saturation is a finding and not a fault, and is named in `saturated`.
    """

    outcomes: Ints
    updates: Ints
    fault: str = ""
    steps: Steps | None = None
    saturated: str = ""
