"""Turns each agent's conditions into the values of its circuit's variables, by name."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from striosome.errors import InputError
from striosome.tasks import SETTINGS, Conditions, Tables
from striosome.tasks.conditions import URGES
from striosome.worlds import Floats

from . import interventions, working_range
from .anatomy import Anatomy
from .areas import flagged
from .assembly import Assembly
from .discounts import Discounting, gain_sites
from .pacing import FINEST_RESIDUAL, phase_ticks, whole_ticks
from .spiral_world import EXPRESSIONS

USUAL_STRAIN = 5  # the range of values over a payment, times the gains, as in the papers' tasks
DEEPEST_PLAN = 60  # moves through which a decision waits for the planner's values to spread
FAINTEST_MOVE = 0.01  # the share of a value that is left at the depth at which it stops waiting

# What a population or a projection can declare as a constant, and so get from each agent. Any
# setting that is a plain number can be declared too, and comes as it is.
CONVERTED = (
    "temperature",
    "learning_rate",
    "loss_rate",
    "selectivity",
    "on_offer",
    "worth",
    "unit_rate",
    "alpha",
    "beta",
    "satiety",
    "keenest",
    "exertion",
    "contends",
    "control_cost",
    "planner_weight",
    "level_weight",
    "weighed_temperature",
    "loss_alpha",
    "habit_bias",
    "option_bias",
    "urge_span",
    "headroom",
    "tempered",
    "largest_reward",
)
BY_LEVEL = ("learning_rate", "loss_rate", "level_weight")  # other arrays are by channel
TASTES = EXPRESSIONS["UTILITY"][1]
CONSTANTS = (*CONVERTED, *SETTINGS)

Variables = dict[str, np.ndarray]


@dataclass(frozen=True)
class AgentSettings:
    """A batch of agents' conditions, in the circuit's units. Each array has a row an agent."""

    circuit: Assembly
    anatomy: Anatomy
    tables: Tables
    conditions: Sequence[Conditions]
    discountings: Sequence[Discounting]
    scale: Floats  # Hz for one unit of reward

    def variables(self) -> Variables:
        """Return each "part.variable" in SI units, for an Ensemble or for `Assembly.load`."""
        if self.circuit.models.spiking:
            working_range.refuse_urges(self.conditions)
            working_range.check_spiking(
                self.circuit.models, self.span, self.largest_payment, self.each("temperature")
            )
        return self.world() | self.declared() | self.task_weights() | self.pace()

    def each(self, setting: str) -> np.ndarray:
        """Return a setting of every agent. One that is not given counts as 0."""
        return np.array([getattr(conditions, setting) or 0 for conditions in self.conditions])

    def world(self) -> Variables:
        tables = self.tables
        controls = [conditions.control for conditions in self.conditions]
        codes = [
            c if isinstance(c, int) else -1 if c == "soft" else tables.levels for c in controls
        ]
        blocks = [conditions.block_length or (np.inf, 0) for conditions in self.conditions]
        tastes = [name for name in TASTES if name in self.circuit.parts["world"].equations]
        return {f"world.{name}": self.each(name) for name in tastes} | {
            "payments.size": np.array([c.sizes(tables) for c in self.conditions]),
            "payments.relish": np.array([c.felt(tables) for c in self.conditions]),
            "world.unit_rate": self.scale,
            "world.drug_bias": self.each("drug_bias") * self.scale,
            "world.gamma": self.each("gamma"),
            "world.hyperbolic_k": self.each("hyperbolic_k"),
            "world.shortest_block": np.array([lengths[0] for lengths in blocks]),
            "world.longest_block": np.array([lengths[-1] for lengths in blocks]),
            "world.control": np.array(codes),
            "world.soft": np.less(codes, 0),
        }

    def constants(self) -> Variables:
        """Return each of `CONVERTED`, with shape (agent,), or with a column for each channel or level."""
        models, tables, scale = self.circuit.models, self.tables, self.scale
        # D1 and D2 each make half of the change α·δ while dopamine teaches.
        exposure = 2 * float(models["cortex.active_rate"]) ** 2 * float(models["world.teach_time"])
        weights = np.array([conditions.weights(tables.levels) for conditions in self.conditions])
        total = np.where(weights.any(axis=1), weights.sum(axis=1), 1)
        keenest = np.abs(self.each("satiety")).max(axis=1, initial=1)
        planner = np.arange(tables.levels + 1) == tables.levels
        at_top = np.arange(tables.levels) == tables.levels - 1
        biases = self.option_biases

        def by_level(top: str, lower: str) -> Floats:
            return np.where(at_top, self.each(top)[:, None], self.each(lower)[:, None])

        return {
            "temperature": self.thalamic(self.each("temperature") * scale),
            "learning_rate": by_level("learning_rate", "lower_rate") / exposure,
            "loss_rate": by_level("loss_rate", "lower_loss_rate") / exposure,
            "selectivity": self.each("selectivity") / scale,
            "on_offer": self.each("offered"),
            "worth": self.worth_in_a_world() * scale[:, None],
            "unit_rate": scale,
            "alpha": self.each("learning_rate"),
            "beta": self.each("transition_learning_rate"),
            "satiety": self.each("satiety") / keenest[:, None],
            "keenest": keenest,
            "exertion": np.array([discounting.exertion for discounting in self.discountings]),
            "contends": ~planner | (self.each("plans")[:, None] > 0),
            "control_cost": np.outer(self.each("control_cost") * scale, planner),
            "planner_weight": weights[:, -1] / total,
            "level_weight": weights[:, :-1] / total[:, None],
            "weighed_temperature": self.thalamic(self.each("temperature") * scale / total),
            "loss_alpha": self.each("loss_rate"),
            "habit_bias": self.each("habit_bias") * scale,
            "option_bias": biases - biases.min(axis=1, keepdims=True),
            "urge_span": self.urge_span,
            "headroom": 1 + (self.urge_span - 1) / models["temperament.roomy"],
            "tempered": self.tempered,
            "largest_reward": self.each("largest_reward"),
        }

    def thalamic(self, temperature: Floats) -> Floats:
        models = self.circuit.models
        return (
            working_range.less_spike_noise(models, temperature) if models.spiking else temperature
        )

    def worth_in_a_world(self) -> Floats:
        """Return what each channel's outcome is now worth, with its punishment, where that is given."""
        tables = self.tables
        worth = np.zeros((len(self.conditions), tables.channels))
        if not tables.has_options and tables.task.routes == "given":
            rewards = self.each("rewards") * self.each("satiety")
            punishments = self.each("punishments")
            if tables.task.punishment_timing == "later":
                later = self.each("gamma")[:, None] * self.utility(punishments)
                worth[:, : rewards.shape[1]] = self.utility(rewards) + later
            else:
                worth[:, : rewards.shape[1]] = self.utility(rewards + punishments)
        return worth

    def utility(self, amounts: Floats) -> Floats:
        if not self.tempered.any():
            return amounts
        tastes = {name: self.each(name)[:, None] for name in TASTES}
        gains = self.circuit.evaluate("temperament.UTILITY", "relish", amount=amounts, **tastes)
        return np.asarray(amounts * gains)

    def declared(self) -> Variables:
        """Return the constants that each population, and each of its inputs, declares."""
        converted, variables = self.constants(), {}
        for name, population in self.anatomy.items():
            parts = [(name, name, population.initial)]
            for source, projection in population.inputs.items():
                if source in self.anatomy:
                    parts.append((f"{source}_to_{name}", source, projection.initial))
            for part, units_of, initial in parts:
                for setting in flagged(self.circuit, part, "constant"):
                    if setting in CONSTANTS and setting not in initial:
                        values = converted[setting] if setting in converted else self.each(setting)
                        variables[f"{part}.{setting}"] = self.by_unit(
                            setting, values, part, units_of
                        )
        return variables

    def by_unit(self, setting: str, values: np.ndarray, part: str, population: str) -> np.ndarray:
        """Lay a constant out over a population's units, or over the synapses that leave them."""
        circuit = self.circuit
        if values.ndim == 1 or setting == "exertion":
            return values
        columns = circuit.levels if setting in BY_LEVEL else circuit.channels
        if population not in columns:
            raise InputError(
                f"{self.anatomy[population].path}: '{setting}' differs from option to option, "
                f"so '{population}' needs a unit for each option."
            )
        units = columns[population]
        return values[:, units if part == population else units[circuit.parts[part].i[:]]]

    def task_weights(self) -> Variables:
        """Where OFC supplies the gain, only the step from an intake to its punishment keeps one."""
        gains = self.gains
        if "shunt" in self.circuit.parts:
            state = gain_sites(self.tables)[1]
            gains = gains * (self.tables.outcome[state] >= 0)
        weights = {"cortex_to_relay.w": gains}
        if self.tables.cost.any():
            own = np.array([discounting.effort for discounting in self.discountings])
            above = np.array([discounting.effort_above for discounting in self.discountings])
            weights["cortex_to_effort.w"] = -own * self.scale[:, None]
            weights["cortex_to_effort_above.w"] = -above * self.scale[:, None]
        return weights

    def pace(self) -> Variables:
        """Give each phase the time that its chain of populations needs to settle far enough."""
        circuit, anatomy, models = self.circuit, self.anatomy, self.circuit.models
        while_choosing = models["world.leak"] * np.minimum(self.each("temperature") / self.span, 1)
        # Log odds are then sums of large terms, of which each must settle as far.
        weights = np.array([each.weights(self.tables.levels).sum() for each in self.conditions])
        while_choosing /= np.where(self.tempered, np.maximum(weights, self.urge_span), 1)
        # Teaching that waits never gets what outlasts the tail, and a habit can far exceed the reward.
        missed = np.where(self.tempered, np.minimum(self.each("largest_reward") / self.span, 1), 1)
        ticks = {
            "sense": phase_ticks(circuit, anatomy, "sense", while_choosing),
            # The state's own unit comes first, and drives that of the next node.
            "look": phase_ticks(circuit, anatomy, "look", self.while_learning, lead=1),
            "settle": phase_ticks(circuit, anatomy, "settle", self.while_learning),
            "tail": whole_ticks(circuit, 1, models["world.leak"] * self.strain * missed),
        }
        if self.tables.has_options and "acc" in anatomy:
            for agent, discounting in enumerate(self.discountings):
                stages = 2 * self.plan_depth(discounting)
                spreading = whole_ticks(
                    circuit, stages, while_choosing[agent], self.tables.channels
                )
                ticks["sense"][agent] = max(ticks["sense"][agent], spreading)
        times = {f"world.{phase}_time": ticks[phase] * float(circuit.dt) for phase in ticks}
        times["world.tail_time"] = times["world.tail_time"].clip(
            float(models["world.shortest_tail"])
        )
        times["world.tail_time"] += [interventions.overhang(models, c) for c in self.conditions]
        return times

    def plan_depth(self, discounting: Discounting) -> int:
        """Return through how many moves a change in the planner's model can still be felt."""
        choices = self.tables.choices
        felt = np.ones(choices.state.max() + 1)
        for depth in range(1, DEEPEST_PLAN):
            onward = choices.link_chance * felt[choices.link_state]
            by_choice = discounting.moves * np.bincount(
                choices.link_choice, onward, len(choices.state)
            )
            felt = np.zeros(len(felt))
            np.maximum.at(felt, choices.state, by_choice)
            if felt.max() < FAINTEST_MOVE:
                return depth
        return DEEPEST_PLAN

    @cached_property
    def tempered(self) -> np.ndarray:
        return np.array([bool(conditions.temperament) for conditions in self.conditions])

    @cached_property
    def option_biases(self) -> Floats:
        return np.array([each.option_biases(self.tables.task.options) for each in self.conditions])

    @cached_property
    def urge_span(self) -> Floats:
        """The most log odds by which urges can favour one option over another, or 1 if that is more."""
        sizes = [np.abs(self.each(name)) for name in URGES if name != "option_bias"]
        return np.asarray(np.maximum(np.ptp(self.option_biases, axis=1) + sum(sizes), 1))

    @cached_property
    def gains(self) -> Floats:
        return np.array([discounting.gains for discounting in self.discountings])

    @cached_property
    def largest_payment(self) -> Floats:
        return np.array([conditions.largest_payment(self.tables) for conditions in self.conditions])

    @property
    def span(self) -> Floats:
        """The range of values, in units of reward."""
        return float(self.circuit.models["striatum.value_range"]) / self.scale

    @property
    def share(self) -> Floats:
        """The largest payment's share of the range. A transient counts against that payment."""
        return np.where(self.largest_payment > 0, self.largest_payment / self.span, 1)

    @cached_property
    def largest_gains(self) -> Floats:
        return working_range.largest_gains(self.tables, self.gains)

    @property
    def strain(self) -> Floats:
        """The gains multiply whatever error a value has. Only far beyond the usual do all count."""
        return np.asarray(
            np.minimum(USUAL_STRAIN * self.share / self.largest_gains.prod(axis=1), 1)
        )

    @cached_property
    def while_learning(self) -> Floats:
        """The share of a transient that may be left when dopamine teaches."""
        bearable = np.minimum(self.share / self.largest_gains.max(axis=1), self.strain)
        return np.asarray(self.circuit.models["world.residual"] * bearable)

    @property
    def imprecise(self) -> np.ndarray:
        """Whether an agent's values span more than rounding lets its circuit resolve.

        A weight stops learning once its change in a tick is lost in rounding, so a small learning
        rate asks for as much precision as a wide span does.
        """
        rounding = float(np.finfo(self.circuit.models.precision).eps)
        names = "learning_rate", "loss_rate", "lower_rate"
        rates = np.array([self.each(name) for name in names])
        slowest = rates.min(axis=0, where=rates > 0, initial=1)
        too_wide = self.while_learning < FINEST_RESIDUAL * rounding / np.finfo(float).eps
        return np.asarray(too_wide | (self.while_learning * slowest < 2 * rounding))
