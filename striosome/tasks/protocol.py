"""What an agent meets while it learns, and what it did."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from striosome.worlds import Bools, Floats, Ints

from .sections import Intervention, Phase
from .tables import Tables
from .task import Task


@dataclass(frozen=True)
class Conditions:
    """The settings for one stretch of episodes.

    `rewards` and `punishments` go by outcome, and `offered` by channel. `control` is a level,
    "soft" or "planner". `first` counts the episodes that came before.
    """

    episodes: int
    gamma: float
    drug_bias: float
    temperature: float
    learning_rate: float
    control: int | str
    rewards: tuple[float, ...]
    punishments: tuple[float, ...]
    offered: tuple[bool, ...]
    selectivity: float = 0
    level_gammas: tuple[float, ...] | None = None
    interventions: tuple[Intervention, ...] = ()
    phase: str = ""
    first: int = 0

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

    def setting(name: str) -> float:
        return getattr(task if getattr(phase, name) is None else phase, name)

    offered = [name not in phase.unavailable for name in task.options]
    outcomes = list(zip(task.outcome, offered, strict=False))
    control = task.control if phase.control is None else phase.control
    return Conditions(
        episodes=int(setting("episodes")),
        gamma=task.level_gammas[-1] if task.level_gammas else task.gamma,
        drug_bias=setting("drug_bias"),
        temperature=setting("temperature"),
        learning_rate=task.learning_rate,
        control=task.levels - 1 if control is None else control,
        rewards=tuple(phase.rewards.get(o.name, o.reward) * on for o, on in outcomes),
        punishments=tuple(phase.punishments.get(o.name, o.punishment) * on for o, on in outcomes),
        offered=tuple(offered),
        selectivity=task.selectivity,
        level_gammas=task.level_gammas,
        interventions=tuple(change for change in task.intervention if change.acts),
    )


def protocol(task: Task, breaks: Iterable[int] = ()) -> list[Conditions]:
    """Return the task's phases, cut wherever an intervention starts or ends, and at `breaks`."""
    cuts = {
        *breaks,
        *(n for i in task.intervention for n in (i.first_episode - 1, i.last_episode or 0)),
    }
    stretches, first = [], 0
    for number, phase in enumerate(task.phase or [Phase()], 1):
        whole = conditions_of(task, phase)
        last = first + whole.episodes
        for begin, end in pairwise(sorted({first, last} | {n for n in cuts if first < n < last})):
            active = (
                i for i in whole.interventions if i.first_episode <= end <= (i.last_episode or end)
            )
            stretches.append(
                replace(
                    whole,
                    episodes=end - begin,
                    first=begin,
                    interventions=tuple(active),
                    phase=phase.name or str(number),
                )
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
