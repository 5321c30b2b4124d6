"""Runs agents of the spiral circuit, and reads their values and choices out of it."""

import functools
from collections.abc import Callable, Collection, Sequence

import numpy as np

from striosome.engine import Simulator
from striosome.errors import InputError
from striosome.model_files import Models
from striosome.tasks import Conditions, Experience, Floats, Ints, Steps, Tables

from .assembly import FOREVER, Assembly, single_signals
from .pacing import whole_ticks
from .spiral import WATCHED, gain_sites, wire


class SpiralAgents:
    """One circuit for each seed, side by side. Each can have conditions of its own."""

    def __init__(
        self,
        tables: Tables,
        seeds: Sequence[int],
        models: Models,
        *,
        simulator: Simulator = "fused",
        threads: int | None = None,
        adjustable: Collection[str] = (),
        extend: Callable[[Assembly], None] = lambda circuit: None,
    ) -> None:
        self.tables = tables
        teach_ticks = max(round(float(models["world.teach_time"] / models["population.dt"])), 1)
        self.models = models.changed({"world.teach_time": teach_ticks * models["population.dt"]})
        self.circuit = Assembly(self.models, adjustable)
        wire(self.circuit, tables)
        known = self.circuit.populations + self.circuit.projections
        for name in set(adjustable) - set(known):
            raise InputError(f"The circuit has no '{name}'. Use one of {', '.join(known)}.")
        extend(self.circuit)
        self.ensemble = self.circuit.ensemble(seeds, simulator, threads)
        self.scale = np.full(len(seeds), np.inf)  # Hz for one unit of reward
        self.range = np.zeros((len(seeds), 2))  # the lowest and highest value that can arise

    @property
    def values(self) -> Floats:
        """Each agent's values in units of reward, shape (agent, unit, channel)."""
        difference = self.ensemble["cortex_to_d1.w"] - self.ensemble["cortex_to_d2.w"]
        values = np.zeros((self.ensemble.agents, *self.tables.entries.shape))
        rate = float(self.models["cortex.active_rate"])
        values[:, self.tables.entries] = difference * rate / self.scale[:, None]
        return values

    @values.setter
    def values(self, values: Floats) -> None:
        naive, rate = float(self.models["striatum.naive_rate"]), self.models["cortex.active_rate"]
        half = values[:, self.tables.entries] * self.scale[:, None] / 2
        self.ensemble["cortex_to_d1.w"] = (naive + half) / float(rate)
        self.ensemble["cortex_to_d2.w"] = (naive - half) / float(rate)

    def gains(self, conditions: Sequence[Conditions]) -> Floats:
        """Return the weights that `models/dopamine.py` gives the gain synapses of each agent."""
        tables = self.tables
        gammas, which = np.unique([c.gamma for c in conditions], return_inverse=True)
        chance, steps = np.array([tables.arrival(gamma) for gamma in gammas]).swapaxes(0, 1)
        level, state, channel = sites = gain_sites(tables)
        own, above = tables.anchor[level, state], tables.above[sites]
        span, span_above = (
            tables.spans[level],
            tables.spans[np.minimum(level + 1, tables.levels - 1)],
        )
        text = "NAIVE_GAIN" if tables.task.rule == "naive" else "GAIN"
        weights = self.circuit.evaluate(
            f"dopamine.{text}", "gain",
            gamma=gammas[:, None], gamma_steps=tables.gamma_steps, level=level,
            span=span, nu=steps[:, own, channel] / span, chance=chance[:, own, channel],
            span_above=span_above, nu_above=steps[:, above, channel] / span_above,
            chance_above=chance[:, above, channel],
        )  # fmt: skip
        if not np.isfinite(weights).all():
            raise InputError(
                f"{self.models.paths['dopamine']}, in {text}: a gain is not finite. "
                "Check the equation, or discount less steeply (gamma, gamma_steps)."
            )
        return weights[which]

    def prepare(self, conditions: Sequence[Conditions]) -> None:
        """Set each agent's world, gains and pace, with rewards scaled into the working range."""
        ensemble, models, tables = self.ensemble, self.models, self.tables

        def each(name: str) -> Floats:
            return np.array([getattr(c, name) for c in conditions])

        gains = self.gains(conditions)
        level = gain_sites(tables)[0]
        largest = np.array(
            [gains[:, level == n].max(axis=1, initial=1) for n in range(tables.levels)]
        )
        payments = np.array([c.payments(tables) for c in conditions])
        self.widen_range(each("rewards"), each("punishments"), each("drug_bias"), largest)

        ensemble["cortex_to_relay.w"] = gains
        ensemble["payments.amount"] = payments[:, tables.outcome >= 0] * self.scale[:, None]
        ensemble["world.drug_bias"] = each("drug_bias") * self.scale
        ensemble["thalamus.temperature"] = each("temperature") * self.scale
        ensemble["world.control"] = each("control")
        for name in self.circuit.adjustable:
            efficacy = np.array([c.efficacy(name, tables.levels) for c in conditions])
            variable = "efficacy" if name in self.circuit.populations else "strength"
            ensemble[f"{name}.{variable}"] = efficacy[:, self.circuit.levels[name]]
        # D1 and D2 each make half of the change α·δ while dopamine teaches.
        exposure = 2 * float(models["cortex.active_rate"] ** 2 * models["world.teach_time"])
        ensemble["d1.learning_rate"] = ensemble["d2.learning_rate"] = (
            each("learning_rate") / exposure
        )

        # A transient counts against the rewards and the temperature, however large the range.
        span = float(models["striatum.value_range"]) / self.scale
        size = np.abs(payments).max(axis=1)
        residual = (
            models["world.residual"] * np.where(size > 0, size / span, 1) / largest.max(axis=0)
        )
        sense = models["world.leak"] * np.minimum(each("temperature") / span, 1)
        ticks = np.vectorize(functools.cache(functools.partial(whole_ticks, self.circuit)))
        for phase, stages, allowed in [
            ("sense", 5, sense),
            ("look", 5, residual),
            ("settle", 4, residual),
        ]:
            ensemble[f"world.{phase}_time"] = ticks(stages, allowed) * float(self.circuit.dt)

    def widen_range(self, rewards: Floats, punishments: Floats, bias: Floats, gain: Floats) -> None:
        """Lower each agent's scale until every value that it may learn fits the striatum.

        A natural value lies within the payments. The drug adds its bias once for each top-level
        node on the way and once a level, and each level's `gain` may amplify what it inherits.
        """
        added = np.full(len(bias), float(_most_biased_nodes(self.tables)))
        for largest in gain[-2::-1]:
            added = added * largest + self.tables.biased.any()
        high = rewards.max(axis=1, initial=0) + np.maximum(bias, 0) * added
        low = (np.minimum(rewards, 0) + punishments).min(axis=1) + np.minimum(bias, 0) * added
        self.range = np.column_stack(
            [np.minimum(self.range[:, 0], low), np.maximum(self.range[:, 1], high)]
        )
        span = np.ptp(self.range, axis=1)
        scale = float(self.models["striatum.value_range"]) / np.where(span > 0, span, 1)
        if (scale != self.scale).any():
            values, changed = self.values, (scale != self.scale)[:, None]
            weights = {name: self.ensemble[f"cortex_to_{name}.w"] for name in ("d1", "d2")}
            self.scale = scale
            self.values = values
            for name, old in weights.items():
                variable = f"cortex_to_{name}.w"
                self.ensemble[variable] = np.where(changed, self.ensemble[variable], old)

    def train(
        self,
        conditions: Sequence[Conditions],
        report: Callable[[float], None] = lambda done: None,
    ) -> list[Experience]:
        """Run each agent's episodes. `report` hears the share of them that is done."""
        self.prepare(conditions)
        return self.run(np.array([c.episodes for c in conditions]), report)

    def run(
        self, episodes: Ints, report: Callable[[float], None] = lambda done: None
    ) -> list[Experience]:
        ensemble = self.ensemble
        first = np.maximum(ensemble["world.episode"][:, 0], 0)
        ensemble["world.episodes"] = first + episodes
        ensemble["world.done"] = ensemble["world.stalled"][:, 0] | (episodes == 0)
        ensemble.forget_recordings()

        def share_done() -> None:
            report(float((ensemble["world.episode"][:, 0] - first).clip(0).sum() / episodes.sum()))

        with single_signals():
            ensemble.run(FOREVER, until="world.done", report=share_done)
        completed = ensemble["world.episode"][:, 0]
        records = zip(ensemble.recording("steps"), completed, self.faults(), strict=True)
        return [self.experience(*record) for record in records]

    def experience(self, record: dict[str, np.ndarray], completed: int, fault: str) -> Experience:
        tables, real = self.tables, record["episode"] >= 0
        steps = Steps(*(record[n][real] for n in ("episode", "state", "action", "chosen", "t")))
        last = np.diff(steps.episode, append=completed) > 0
        level, step = np.nonzero(tables.teaches[:, steps.state])
        entry = tables.unit[level, steps.state[step]] * tables.channels + steps.channel[step]
        updates = np.bincount(entry, minlength=tables.entries.size).reshape(tables.entries.shape)
        return Experience(tables.outcome[steps.state[last]], updates, fault, steps)

    def faults(self) -> list[str]:
        """Return for each agent what went wrong in its circuit, or an empty text."""
        ensemble, models = self.ensemble, self.models
        weights = np.hstack([ensemble["cortex_to_d1.w"], ensemble["cortex_to_d2.w"]])
        rates = np.hstack([ensemble[f"{name}.r"] for name in self.circuit.populations])
        checks = {
            "a rate is not finite": ~np.isfinite(np.hstack([rates, weights])),
            "a decision never came": ensemble["world.stalled"],
            **{f"{name} saturated": ensemble[f"{name}.overload"] > 0 for name in WATCHED},
            "striatum saturated": weights
            < float(models["striatum.gate"] / models["cortex.active_rate"]),
        }
        failed = {name: flags.any(axis=1) for name, flags in checks.items()}
        return [
            "; ".join(name for name in failed if failed[name][agent])
            for agent in range(ensemble.agents)
        ]


def _most_biased_nodes(tables: Tables) -> int:
    """Return the most top-level nodes that can add a bias on the way to a drug."""
    state, channel = np.nonzero(tables.biased & tables.teaches[-1, :, None])
    counts = np.zeros((len(tables.outcome) + 1, tables.channels), int)  # the last row is "none"
    while True:
        longer = counts.copy()
        ahead = counts[tables.next_node[state, channel], channel]
        np.maximum.at(longer, (tables.anchor[-1, state], channel), ahead + 1)
        if (longer == counts).all():
            return int(counts.max())
        counts = longer
