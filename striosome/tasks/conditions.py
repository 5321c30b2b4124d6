"""What an agent meets while it learns: each phase's settings, cut into stretches of episodes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from striosome.worlds import Bools, Floats

from .lesions import efficacy
from .sections import Intervention, Phase
from .settings import Settings, biases_in, settings_of, weights_in
from .tables import Tables
from .task import Task

URGES = ("option_bias", "perseveration", "chaining", "repetition", "win_stay")  # all in log odds


@dataclass(frozen=True, kw_only=True)
class Conditions(Settings):
    """The settings for one stretch of episodes, with what its phase pays and offers."""

    control: int | str  # a level, "soft", "planner" or weights
    temperature: float
    drug_bias: float
    selectivity: float
    largest_reward: float  # of the task, at which utility equals reward
    rewards: tuple[float, ...]  # by outcome
    punishments: tuple[float, ...]
    satiety: tuple[float, ...]  # each outcome's present worth, as a share of its usual one
    offered: tuple[bool, ...]  # by channel
    interventions: tuple[Intervention, ...] = ()
    priming: bool = False
    phase: str = ""
    phase_number: int = 0
    phase_first: int = 0
    first: int = 0  # the episodes that came before

    @property
    def primes(self) -> bool:
        """Whether a free dose comes before its first episode."""
        return self.priming and self.first == self.phase_first and self.episodes > 0

    @property
    def plans(self) -> bool:
        """Whether the planner has a say."""
        competes = self.control == "soft" and self.control_cost is not None
        return competes or weights_in(self.control).get("planner", 0) > 0

    @property
    def slow_plasticity(self) -> bool:
        """Whether anything is learned or forgotten beyond α·δ at the synapse that is active."""
        return bool(self.trace or self.forgetting) or self.loss_rate != self.learning_rate

    @property
    def loss_rate(self) -> float:
        given = self.negative_learning_rate
        return self.learning_rate if given is None else given

    @property
    def lower_rate(self) -> float:
        given = self.lower_learning_rate
        return self.learning_rate if given is None else given

    @property
    def lower_loss_rate(self) -> float:
        given = self.lower_learning_rate
        return self.loss_rate if given is None else given

    def option_biases(self, options: Sequence[str]) -> Floats:
        given = biases_in(self.option_bias)
        return np.array([given.get(name, 0) for name in options], float)

    @property
    def urges(self) -> list[str]:
        """Those of `URGES` that are not at their defaults."""
        return [name for name in self.temperament if name in URGES]

    @property
    def needs(self) -> tuple[bool, ...]:
        """Whether it needs each of the parts that a circuit has only on demand."""
        weighs = bool(weights_in(self.control))
        temperament = self.temperament, self.urges, self.forgone_learning, self.planner_forgetting
        controllers = self.control == "soft", weighs, self.plans
        return *controllers, self.slow_plasticity, *map(bool, temperament)

    def weights(self, levels: int) -> Floats:
        """Return the weight of each level and, last, of the planner, where their values add up."""
        given = weights_in(self.control) or {"planner": float(self.plans)}
        return np.array(
            [given.get(name, 0) for name in (*map(str, range(levels)), "planner")], float
        )

    def gammas(self, levels: int) -> Floats:
        return np.array(self.level_gammas or [self.gamma] * levels, float)

    def sizes(self, tables: Tables) -> Floats:
        """Return what each payment's cards are multiplied by, before satiety."""
        payments = tables.payments
        rewards = np.array(self.rewards)
        usual = np.array([outcome.reward for outcome in tables.task.outcome])
        relative = np.divide(rewards, usual, where=usual != 0, out=np.ones(len(usual)))
        sizes = np.where(payments.sized, relative[payments.outcome], rewards[payments.outcome])
        return np.where(payments.punishes, np.array(self.punishments)[payments.outcome], sizes)

    def felt(self, tables: Tables) -> Floats:
        """Return the share of each payment that satiety leaves. It spares a punishment."""
        payments = tables.payments
        return np.where(payments.punishes, 1, np.array(self.satiety)[payments.outcome])

    def amounts(self, tables: Tables) -> tuple[Floats, Floats]:
        """Return the least and the most that each payment can feel like, if it comes at all."""
        payments = tables.payments
        deck = np.repeat(np.arange(len(payments.payer)), np.diff(payments.deck))
        amounts = payments.cards * (self.sizes(tables) * self.felt(tables))[deck]
        least, most = np.full(len(payments.payer), np.inf), np.full(len(payments.payer), -np.inf)
        np.minimum.at(least, deck, amounts)
        np.maximum.at(most, deck, amounts)
        return least, most

    def largest_payment(self, tables: Tables) -> float:
        """Return the largest size of any payment, or of any option's whole cost."""
        costs = tables.choices.cost * tables.choices.steps
        return float(np.abs(np.concatenate([*self.amounts(tables), costs])).max(initial=0))

    def efficacy(self, target: str, levels: int) -> Floats:
        """Return how far `target` is scaled throughout, at each level."""
        lasting = tuple(change for change in self.interventions if change.event is None)
        return efficacy(lasting, target, levels)

    @property
    def timed(self) -> list[Intervention]:
        return [change for change in self.interventions if change.event is not None]


def conditions_of(task: Task, phase: Phase | None = None) -> Conditions:
    """Return the settings of a phase, or the task's own. By default the top level is in control."""
    phase = phase or Phase()
    settings = settings_of(task.during(phase))
    settings |= {name: value for name, value in task.defaults().items() if settings[name] is None}
    if settings["level_gammas"]:
        settings["gamma"] = settings["level_gammas"][-1]
    if settings["hyperbolic_k"]:
        settings["gamma"] = 1
    # In a world an outcome is its option, and one that is unavailable pays nothing.
    pays = [bool(task.option) or outcome.name not in phase.unavailable for outcome in task.outcome]
    outcomes = list(zip(task.outcome, pays, strict=True))
    return Conditions(
        **settings,
        largest_reward=task.largest_reward,
        rewards=tuple(phase.rewards.get(o.name, o.reward) * on for o, on in outcomes),
        punishments=tuple(phase.punishments.get(o.name, o.punishment) * on for o, on in outcomes),
        satiety=tuple(
            phase.worth[o.name] / o.reward if o.name in phase.worth else 1.0 for o in task.outcome
        ),
        offered=tuple(name not in phase.unavailable for name in task.options),
        interventions=tuple(change for change in task.intervention if change.acts),
        priming=phase.priming,
    )


def protocol(task: Task, breaks: Iterable[int] = ()) -> list[Conditions]:
    """Return the task's phases, cut wherever an intervention starts or ends, and at `breaks`."""
    cuts = set(breaks)
    for change in task.intervention:
        cuts |= {change.first_episode - 1, change.last_episode or 0}
    stretches, first = [], 0
    for number, phase in enumerate(task.phases):
        whole = conditions_of(task, phase)
        whole = replace(
            whole, phase=phase.name or str(number + 1), phase_number=number, phase_first=first
        )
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
    punished = (np.arange(len(tables.outcome)) >= len(tables.task.world)) & (tables.outcome >= 0)
    where = {
        "start": tables.starts[:, None] > 0,
        "step": tables.available,
        "outcome": (tables.payer >= 0) & ~punished[:, None],
        "punishment": punished[:, None],
    }.get(str(change.event), False)
    chosen = np.array([change.option in (None, name) for name in tables.task.options])
    return tables.available & where & chosen
