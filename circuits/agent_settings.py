"""Turns each agent's conditions into the values of its circuit's variables, by name."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from striosome.errors import InputError
from striosome.tasks import Conditions, Tables
from striosome.worlds import Floats

from . import interventions, working_range
from .anatomy import Anatomy
from .areas import flagged
from .assembly import Assembly
from .pacing import FINEST_RESIDUAL, phase_ticks, whole_ticks
from .spiral import SETTINGS, gain_sites

USUAL_STRAIN = 5  # the range of values over a payment, times the gains, as in the papers' tasks

Variables = dict[str, np.ndarray]


@dataclass(frozen=True)
class AgentSettings:
    """A batch of agents' conditions, in the circuit's units. Each array has a row an agent."""

    circuit: Assembly
    anatomy: Anatomy
    tables: Tables
    conditions: Sequence[Conditions]
    gains: Floats  # of each gain synapse
    scale: Floats  # Hz for one unit of reward

    def variables(self) -> Variables:
        """Return each "part.variable" in SI units, for an Ensemble or for `Assembly.load`."""
        if self.circuit.models.spiking:
            working_range.check_spiking(
                self.circuit.models, self.span, self.largest_payment, self.each("temperature")
            )
        return self.world() | self.populations() | self.relay_gains() | self.pace()

    def each(self, setting: str) -> np.ndarray:
        return np.array([getattr(conditions, setting) for conditions in self.conditions])

    def world(self) -> Variables:
        codes = {"soft": -1, "planner": self.tables.levels}
        control = np.array([codes.get(str(c.control), c.control) for c in self.conditions])
        return {
            "payments.amount": self.payments[:, self.tables.outcome >= 0] * self.scale[:, None],
            "world.drug_bias": self.each("drug_bias") * self.scale,
            "world.control": control,
            "world.soft": control < 0,
        }

    def constants(self) -> Variables:
        """Return each of `SETTINGS`, with shape (agent,) or (agent, channel)."""
        models, task = self.circuit.models, self.tables.task
        temperature = self.each("temperature") * self.scale
        if models.spiking:
            temperature = working_range.less_spike_noise(models, temperature)
        # D1 and D2 each make half of the change α·δ while dopamine teaches.
        exposure = 2 * float(models["cortex.active_rate"]) ** 2 * float(models["world.teach_time"])
        discount = self.each("gamma")[:, None] if task.punishment_timing == "later" else 1
        worth = self.each("rewards") + discount * self.each("punishments")
        return {
            "temperature": temperature,
            "learning_rate": self.each("learning_rate") / exposure,
            "selectivity": self.each("selectivity") / self.scale,
            "on_offer": self.each("offered"),
            "worth": np.pad(worth, ((0, 0), (0, task.no_go))) * self.scale[:, None],
        }

    def populations(self) -> Variables:
        """Return the `constants`, for each population whose equations declare them."""
        constants, variables = self.constants(), {}
        for name, population in self.anatomy.items():
            for setting in flagged(self.circuit, name, "constant"):
                if setting not in SETTINGS or setting in population.initial:
                    continue
                values = constants[setting]
                if values.ndim == 2:
                    if name not in self.circuit.channels:
                        raise InputError(
                            f"{population.path}: '{setting}' differs from option to option, "
                            f"so '{name}' needs a unit for each option."
                        )
                    values = values[:, self.circuit.channels[name]]
                variables[f"{name}.{setting}"] = values
        return variables

    def relay_gains(self) -> Variables:
        """Where OFC supplies the gain, only the step from an intake to its punishment keeps one."""
        gains = self.gains
        if "shunt" in self.circuit.parts:
            state = gain_sites(self.tables)[1]
            gains = gains * (self.tables.outcome[state] >= 0)
        return {"cortex_to_relay.w": gains}

    def pace(self) -> Variables:
        """Give each phase the time that its chain of populations needs to settle far enough."""
        circuit, anatomy, models = self.circuit, self.anatomy, self.circuit.models
        while_choosing = models["world.leak"] * np.minimum(self.each("temperature") / self.span, 1)
        ticks = {
            "sense": phase_ticks(circuit, anatomy, "sense", while_choosing),
            # The state's own unit comes first, and drives that of the next node.
            "look": phase_ticks(circuit, anatomy, "look", self.while_learning, lead=1),
            "settle": phase_ticks(circuit, anatomy, "settle", self.while_learning),
            "tail": whole_ticks(circuit, 1, models["world.leak"] * self.strain),
        }
        times = {f"world.{phase}_time": ticks[phase] * float(circuit.dt) for phase in ticks}
        times["world.tail_time"] += [interventions.overhang(models, c) for c in self.conditions]
        return times

    @cached_property
    def payments(self) -> Floats:
        return np.array([conditions.payments(self.tables) for conditions in self.conditions])

    @property
    def largest_payment(self) -> Floats:
        return np.asarray(np.abs(self.payments).max(axis=1))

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
        """Whether an agent's values span more than rounding lets its circuit resolve."""
        return self.while_learning < FINEST_RESIDUAL
