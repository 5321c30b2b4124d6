"""The spiral learner: each level learns from the value of the level above."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from striosome.errors import InputError
from striosome.tasks import Conditions, Experience, Steps, Tables
from striosome.worlds import Floats

from .compiled import Stream, stream
from .discounting import gains, targets
from .episodes import SOFT, Log, Maze, Policy, Rule, Scratch, Script, run_episodes
from .interventions import pulses, transmission
from .option_values import learned_discounts

Order = Literal["step", "option"]
Rules = dict[Conditions, Rule]  # the last one worked out, which learners of a task may share
UNSCRIPTED = np.zeros(0, np.int64)


class Learner:
    """One agent. `values` has shape (unit, channel) and starts at zero.

    With the order "step", every level learns on each step from its parent's old value, as the
    circuit does. With "option", learning waits for the controlling option to end, as in the
    code of Mahajan et al. (2023).
    """

    def __init__(
        self, tables: Tables, seed: int, order: Order = "step", rules: Rules | None = None
    ) -> None:
        self.tables, self.seed, self.order = tables, seed, order
        self.rules = {} if rules is None else rules
        self.values = np.zeros(tables.entries.shape)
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
        return self._experience(conditions, Script(channels, UNSCRIPTED, UNSCRIPTED), trace)

    def replay(self, conditions: Conditions, steps: Steps) -> Experience:
        """Run the episodes with another agent's choices, and its luck wherever a move may slip."""
        same_episode = np.diff(steps.episode) == 0
        following = np.append(np.where(same_episode, steps.state[1:], -1), -1)
        parts = (steps.channel[steps.chosen], steps.control[steps.chosen], following)
        script = Script(*(part.astype(np.int64) for part in parts))
        return self._experience(conditions, script, trace=True)

    def _experience(self, conditions: Conditions, script: Script, trace: bool) -> Experience:
        tables = self.tables
        maze = Maze(*(getattr(tables, field) for field in Maze._fields))
        policy = self._policy(conditions)
        rule = self._shared_rule(conditions)
        scratch = Scratch(
            scores=np.empty(tables.channels),
            claims=np.empty(tables.levels),
            left_behind=np.empty(tables.cap + 2 if rule.waits else 1, np.int64),
        )

        def run(values: Floats, random: Stream, rows: int) -> tuple[Log, int]:
            log = Log(
                outcomes=np.empty(conditions.episodes, np.int64),
                updates=np.zeros(values.shape, np.int64),
                steps=np.zeros((rows, 5), np.int64),
                errors=np.zeros((rows, tables.levels)),
            )
            decisions, steps = run_episodes(
                maze, policy, rule, script, values, random, scratch, log
            )
            if len(script.channels) not in (0, decisions):
                raise InputError(
                    f"The choices do not fit this task: there are {len(script.channels)}, "
                    f"and {decisions} were needed."
                )
            return log, steps

        # A rehearsal counts the steps, so that the log is as long as the run and not as the cap.
        rows = run(self.values.copy(), self.random.copy(), 0)[1] if trace else 0
        log, _ = run(self.values, self.random, rows)
        episode, state, channel, chosen, control = log.steps.T
        steps = Steps(episode, state, channel, chosen > 0, control, errors=log.errors)
        fault = "" if np.isfinite(self.values).all() else "a value is not finite"
        return Experience(log.outcomes, log.updates, fault, steps if trace else None)

    def _policy(self, conditions: Conditions) -> Policy:
        tables = self.tables
        prospects = np.zeros(tables.channels)
        if conditions.control == "planner":  # r·Γ, with the punishment and without the drug's bias
            delay = conditions.gamma if tables.task.punishment_timing == "later" else 1
            worth = np.array(conditions.rewards) + delay * np.array(conditions.punishments)
            prospects[: len(worth)] = worth * self.ofc(conditions.gamma)[tables.start, : len(worth)]
        control = {"soft": SOFT, "planner": tables.levels}.get(str(conditions.control))
        left = transmission(conditions, tables.levels)
        return Policy(
            control=int(conditions.control) if control is None else control,
            offered=np.array(conditions.offered),
            sharpness=left.choice / conditions.temperature,
            selectivity=left.best * conditions.selectivity,
            prospects=prospects / conditions.temperature,
            no_go=tables.channels - 1 if tables.task.no_go else -1,
        )

    def _shared_rule(self, conditions: Conditions) -> Rule:
        if self.tables.task.gains != "task":  # each agent learns its own
            return self._rule(conditions)
        key = replace(conditions, first=0, episodes=1)
        if key not in self.rules:
            self.rules.clear()
            self.rules[key] = self._rule(conditions)
        return self.rules[key]

    def _rule(self, conditions: Conditions) -> Rule:
        tables = self.tables
        learned = None if tables.task.gains == "task" else self.ofc(conditions.gamma)
        gain = gains(tables, conditions, learned)
        source, offset = targets(tables, conditions, gain)
        alpha = conditions.learning_rate * transmission(conditions, tables.levels).error
        best_next = tables.task.rule == "2023"
        waits = self.order == "option"
        return Rule(source, gain, offset, alpha, best_next, waits, *pulses(tables, conditions))
