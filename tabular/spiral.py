"""The spiral learner: each level learns from the value of the level above."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from striosome.errors import InputError
from striosome.tasks import Conditions, Experience, Steps, Tables
from striosome.worlds import Floats

from .choosing import SOFT, Maze, Policy
from .compiled import Stream, stream
from .discounting import discount, gains, targets
from .episodes import Experienced, Log, Scratch, Script, run_episodes
from .expectations import Expectations, Learning
from .interventions import pulses, transmission
from .option_values import learned_discounts
from .payouts import Schedules, Terms
from .teaching import Rule, Trace

Order = Literal["step", "option"]
BY_CHANCE = Script(*np.zeros((len(Script._fields), 0), np.int64))


@dataclass(frozen=True)
class Prepared:
    """What follows from the tables and the conditions alone, and so can serve many learners."""

    rule: Rule
    terms: Terms
    learning: Learning | None


Shared = dict[Conditions, Prepared]  # holds the last that was worked out


class Learner:
    """One agent. `values` has shape (unit, channel), and `known` has the tables' `known` labels.

    Both start at zero. With the order "step", every level learns on each step from its parent's
    old value, as the circuit does. With "option", learning in a world waits for the controlling
    option to end, as in the code of Mahajan et al. (2023).
    """

    def __init__(
        self, tables: Tables, seed: int, order: Order = "step", shared: Shared | None = None
    ) -> None:
        if order == "option" and (tables.has_options or tables.task.intervention):
            raise InputError("The order 'option' is for a world, without interventions.")
        self.tables, self.seed, self.order = tables, seed, order
        self.shared = {} if shared is None else shared
        self.values = np.zeros(tables.entries.shape)
        self.known = np.zeros(sum(map(len, tables.known.values())))
        self.random = np.concatenate([stream(seed), stream(seed, 1)])  # to act, and to stimulate
        self.discounts: dict[float, Floats] = {}

    def ofc(self, gamma: float) -> Floats:
        """Return Γ, which OFC learns from replays before the loops learn."""
        if gamma not in self.discounts:
            self.discounts[gamma] = learned_discounts(self.tables, gamma, stream(self.seed, 2))
        return self.discounts[gamma]

    def train(
        self, conditions: Conditions, script: Sequence[int] = (), *, trace: bool = False
    ) -> Experience:
        """Run the episodes. A `script` gives the channel of each decision in place of chance.

        With `trace`, the experience includes every step and its errors.
        """
        channels = np.array(script, np.int64)
        return self._experience(conditions, BY_CHANCE._replace(channels=channels), trace)

    def replay(self, conditions: Conditions, steps: Steps) -> Experience:
        """Run the episodes with another agent's choices, and with its luck."""
        first = np.diff(steps.episode, prepend=-1) != 0
        size, channels = self.tables.available.shape
        inside = (
            (steps.state < size)
            & (steps.channel < channels)
            & (steps.control <= self.tables.levels)
        )
        if not inside.all() or not self.tables.available[steps.state, steps.channel].all():
            raise InputError("The choices that are to be replayed were made in another task.")
        parts = (
            steps.channel[steps.chosen],
            steps.control[steps.chosen],
            steps.state[first],
            steps.block[first],
            steps.branch,
            steps.paid,
        )
        script = Script(*(part.astype(np.int64) for part in parts))
        return self._experience(conditions, script, trace=True)

    def _experience(self, conditions: Conditions, script: Script, trace: bool) -> Experience:
        if conditions.primes:
            known = self.tables.parted(self.known)
            known["drug_chance"][:] = known["highest_chance"]
        rows = 0
        if (
            trace
        ):  # a rehearsal counts the steps, so that the log is as long as the run, not the cap
            copies = self.values.copy(), self.known.copy(), self.random.copy()
            rows = self._run(conditions, script, *copies, rows=0)[1]
        log, _ = self._run(conditions, script, self.values, self.known, self.random, rows=rows)
        steps = None
        if trace:
            episode, state, channel, chosen, control, branch, paid, block = log.steps.T
            reward, delay = log.amounts.T
            steps = Steps(
                episode,
                state,
                channel,
                chosen > 0,
                control,
                branch,
                paid,
                reward,
                delay,
                block,
                errors=log.errors,
            )
        fault = "" if np.isfinite(self.values).all() else "a value is not finite"
        return Experience(log.received, log.capped, log.choices, log.updates, fault, steps)

    def _run(
        self,
        conditions: Conditions,
        script: Script,
        values: Floats,
        known: Floats,
        random: Stream,
        *,
        rows: int,
    ) -> tuple[Log, int]:
        tables, prepared = self.tables, self._prepared(conditions)
        parts = tables.parted(known)
        log = Log(
            received=np.zeros(conditions.episodes, np.uint64),
            capped=np.zeros(conditions.episodes, bool),
            choices=np.zeros((conditions.episodes, tables.channels), np.int64),
            updates=np.zeros(values.shape, np.int64),
            steps=np.zeros((rows, 8), np.int64),
            amounts=np.zeros((rows, 2)),
            errors=np.zeros((rows, tables.levels)),
        )
        decisions, steps = run_episodes(
            Maze(*(getattr(tables, field) for field in Maze._fields)),
            tables.payments,
            prepared.terms,
            Schedules(*(parts[field] for field in Schedules._fields)),
            prepared.learning and self._experienced(prepared.learning, parts),
            self._policy(conditions),
            prepared.rule,
            script,
            values,
            random,
            self._scratch(conditions),
            log,
        )
        if len(script.channels) not in (0, decisions):
            raise InputError(
                f"The choices do not fit this task: there are {len(script.channels)}, "
                f"and {decisions} were needed."
            )
        return log, steps

    def _experienced(self, learning: Learning, parts: dict[str, Floats]) -> Experienced:
        tables = self.tables
        return Experienced(
            choices=tables.choices,
            learning=learning,
            known=Expectations(*(parts[field] for field in Expectations._fields)),
            best=np.zeros(len(learning.first_choice) - 1),
            several_starts=bool(tables.starts[tables.start] < 1),
            adjusts=bool(tables.payments.adjuster.any()),
            drifts=bool(tables.payments.drift.any()),
        )

    def _scratch(self, conditions: Conditions) -> Scratch:
        tables = self.tables
        traced = tables.entries.size + 1 if conditions.trace else 0
        nodes, channels = np.zeros((2, traced), np.int64)
        return Scratch(
            by_outcome=np.zeros(len(tables.task.outcome)),
            pulses=np.zeros(tables.levels),
            left_behind=np.empty(tables.cap + 2 if self.order == "option" else 1, np.int64),
            trace=Trace(np.zeros(1, np.int64), nodes, channels, np.zeros(traced)),
        )

    def _policy(self, conditions: Conditions) -> Policy:
        tables, control = self.tables, conditions.control
        left = transmission(conditions, tables.levels)
        heard = np.append(left.best, 1)  # the planner's values do not pass through GPi
        return Policy(
            control=control
            if isinstance(control, int)
            else SOFT
            if control == "soft"
            else tables.levels,
            offered=np.array(conditions.offered),
            sharpness=left.choice / conditions.temperature,
            weights=heard * conditions.weights(tables.levels) / conditions.temperature,
            selectivity=heard * conditions.selectivity,
            plans=conditions.plans,
            control_cost=float(conditions.control_cost or 0),
            prospects=self._prospects(conditions),
            scores=np.empty(tables.channels),
            claims=np.empty(tables.levels + 1),
        )

    def _prospects(self, conditions: Conditions) -> Floats:
        """In a world the planner's values are r·Γ, with the punishment and without the drug's bias."""
        tables = self.tables
        prospects = np.zeros(tables.available.shape if tables.has_options else (1, tables.channels))
        if conditions.plans and not tables.has_options:
            delay = conditions.gamma if tables.task.punishment_timing == "later" else 1
            worth = np.multiply(conditions.rewards, conditions.satiety)
            worth += delay * np.array(conditions.punishments)
            prospects[0, : len(worth)] = (
                worth * self.ofc(conditions.gamma)[tables.start, : len(worth)]
            )
        return prospects

    def _prepared(self, conditions: Conditions) -> Prepared:
        tables = self.tables
        key = replace(conditions, first=0, episodes=1)
        if key not in self.shared or tables.task.gains != "task":  # which each agent learns itself
            self.shared.clear()
            learning = Learning.of(tables, conditions) if tables.has_options else None
            self.shared[key] = Prepared(
                self._rule(conditions), Terms.of(tables, conditions), learning
            )
        return self.shared[key]

    def _rule(self, conditions: Conditions) -> Rule:
        tables = self.tables
        learned = None if tables.task.gains == "task" else self.ofc(conditions.gamma)
        gain = gains(tables, conditions, learned)
        source, share, offset = targets(tables, conditions, gain)
        left = transmission(conditions, tables.levels).error
        pulse_at, pulse_chance, pulse_size = pulses(tables, conditions)
        return Rule(
            source=source,
            gain=gain,
            share=share,
            offset=offset,
            alpha=conditions.learning_rate * left,
            loss_alpha=conditions.loss_rate * left,
            best_next=tables.best_next,
            offered=np.array(conditions.offered),
            kept=1.0 - conditions.forgetting,
            carried=conditions.trace * discount(tables, conditions, tables.move_steps),
            waits=self.order == "option",
            pulse_at=pulse_at,
            pulse_chance=pulse_chance,
            pulse_size=pulse_size,
        )
