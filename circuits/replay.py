"""Wires hippocampal replay to the clustering network, and reads the clusters out of it."""

import contextlib
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import brian2
import numpy as np

from striosome.engine import Simulator
from striosome.model_files import Models
from striosome.tasks import Replays
from striosome.worlds import Floats, Ints

from .assembly import Assembly
from .pacing import whole_ticks

TAPE_ITEMS = 100_000  # for each agent; Python refills the tape between runs
CLOSEST_BIDS = 1e-4  # the smallest relative lead that the competition has time to resolve
MOST_PROBE_ITEMS = 100_000  # to play more takes longer than to build a copy with short replays
SHORT_REPLAY = 10
LAG = 2  # a replay plays in one period, is competed for in the next, and is taught in the third


class ClusteringAgents:
    """One network for each seed. Each hears replays of its own, `count` in all."""

    def __init__(
        self,
        replays: Replays,
        clusters: int,
        count: int,
        seeds: Sequence[int],
        models: Models,
        *,
        simulator: Simulator = "fused",
        threads: int | None = None,
        extend: Callable[[Assembly], None] = lambda circuit: None,
    ) -> None:
        self.replays, self.clusters, self.count = replays, clusters, count
        self.seeds, self.simulator, self.threads = seeds, simulator, threads
        self._winners: Ints | None = None
        self.circuit = circuit = Assembly(models)
        item = models["hippocampus.item_time"]
        item = circuit.dt * max(round(float(item / circuit.dt)), 1)
        fading = int(
            whole_ticks(circuit, 1, 4e-3)
        )  # of the last place cell, and of the last winner
        growth = math.log1p(float(circuit.dt / circuit.tau))
        competing = fading + math.log(1 / CLOSEST_BIDS) / growth
        self.gap = math.ceil(fading * float(circuit.dt / item))
        self.items = max(
            replays.length + self.gap,
            math.ceil((2 * fading + competing) * float(circuit.dt / item)),
        )
        self.period = self.items * item
        self.on_tape = min(max(TAPE_ITEMS // self.items, 1), count)
        circuit.namespace |= {
            "clusters": clusters,
            "ceiling": models["clustering.headroom"] * math.sqrt(clusters),
            "duration": count * self.period,
            "period": self.period,
            "load_time": (2 * fading - 0.5) * circuit.dt,
            "last_position": self.on_tape * self.items - 1,
            "tau_trace": circuit.dt / (1 - replays.decay ** float(circuit.dt / item)),
        }
        self._wire(
            brian2.Clock(item, name="item_clock"), brian2.Clock(self.period, name="replay_clock")
        )
        extend(circuit)
        self.ensemble = circuit.ensemble(seeds, simulator, threads)
        self.rngs = [np.random.default_rng(seed) for seed in seeds]
        w = np.array(
            [rng.uniform(0.9, 1.1, (clusters, replays.features.shape[1])) for rng in self.rngs]
        )
        w *= math.sqrt(0.5 / clusters) / np.linalg.norm(w, axis=2, keepdims=True)
        self.ensemble["trace_to_dendrite.w"] = w.reshape(len(seeds), -1)

    def _wire(self, each_item: brian2.Clock, each_replay: brian2.Clock) -> None:
        circuit, features = self.circuit, self.replays.features.tocoo()
        (states, inputs), units = features.shape, np.arange(self.clusters)

        tape = circuit.group("tape", self.on_tape * self.items, "item : integer (constant)")
        world = circuit.group(
            "world", 1, circuit.text("world", "navigation.REPLAY"), clock=each_item
        )
        world.upcoming = brian2.linked_var(tape, "item", index="position")
        world.run_regularly(circuit.text("world", "navigation.NEXT_ITEM"))

        circuit.population(
            "place",
            np.zeros(states),
            "hippocampus.PLACE",
            pool_share=1 / 8,
            place=np.arange(states),
        )
        circuit.link("place", "world", "shown")
        after = circuit.text("trace", "hippocampus.AFTER_REPLAY")
        trace = circuit.group("trace", inputs, circuit.text("trace", "hippocampus.TRACE"))
        trace.run_regularly(after, clock=each_replay, when="after_start")
        circuit.project(
            "place", "trace", features.row, features.col, "hippocampus.FEATURE", w=features.data
        )
        circuit.group("energy", 1, "energy : 1", clock=each_replay)
        circuit.project("trace", "energy", np.arange(inputs), 0, "hippocampus.ENERGY")

        # At the end of a replay the network first learns from it, and then hears the next.
        anneal = circuit.text("dendrite", "clustering.ANNEALING")
        equations = _gated(circuit.text("dendrite", "clustering.DENDRITE"), "plastic")
        dendrite = circuit.group(
            "dendrite",
            self.clusters,
            equations + "\nplastic : 1",
            clock=each_replay,
            events={"probed": "plastic == 0"},
        )
        circuit.parts["probes"] = brian2.EventMonitor(dendrite, "probed", "soma", name="probes")
        circuit.set("dendrite", b=0.5 / self.clusters, plastic=1)
        circuit.link("dendrite", "energy", "energy")
        dendrite.run_regularly(anneal, when="end")
        unit, feature = np.divmod(np.arange(self.clusters * inputs), inputs)
        rule = _gated(circuit.text("trace_to_dendrite", "clustering.SYNAPSE"), "plastic_post")
        circuit.synapses(
            "trace_to_dendrite", "trace", "dendrite", feature, unit, model=rule, clock=each_replay
        )
        circuit.projections.append("trace_to_dendrite")

        soma = circuit.population("soma", np.zeros(self.clusters), "clustering.SOMA", order=2)
        soma.run_regularly(circuit.text("soma", "clustering.LOADING"))
        circuit.group("pool", 1, "pool : 1", order=3)
        circuit.link("soma", "pool", "pool")
        circuit.project("dendrite", "soma", units, units, "clustering.BID")
        circuit.project("soma", "pool", units, 0, "clustering.POOL")
        circuit.project("soma", "dendrite", units, units)
        for order, step in enumerate([
            circuit.parts["soma_to_dendrite"].summed_updaters["soma_post"],
            circuit.parts["trace_to_dendrite"].state_updater,
            dendrite.state_updater,
        ]):  # fmt: skip
            step.when, step.order = "start", order
        dendrite.subexpression_updater.when, dendrite.subexpression_updater.order = "groups", 0
        soma.state_updater.order = 3  # after its bid, and after the pool that it drives

    def _blank_tape(self) -> Ints:
        return np.full((self.ensemble.agents, self.on_tape, self.items), -1)

    def load_tape(self, count: int) -> None:
        tape = self._blank_tape()
        for agent_tape, rng in zip(tape, self.rngs, strict=True):
            played = agent_tape[:count, -self.gap - self.replays.length : -self.gap]
            played[:] = self.replays.sample(count, rng)[:, ::-1]
        self._load(tape)
        self._winners = None

    def _load(self, tape: Ints) -> None:
        self.ensemble["tape.item"] = tape.reshape(len(tape), -1)
        self.ensemble["world.position"] = 0

    def play(self, count: int) -> None:
        self.load_tape(count)
        self.ensemble.run(count * self.period)

    def train(self, report: Callable[[float], None] = lambda done: None) -> None:
        for first in range(0, self.count, self.on_tape):
            count = min(self.on_tape, self.count - first)
            self.play(count)
            report((first + count) / self.count)

    @property
    def weights(self) -> Floats:
        """Shape (agent, feature, cluster)."""
        w = self.ensemble["trace_to_dendrite.w"]
        return w.reshape(len(w), self.clusters, -1).swapaxes(1, 2)

    @property
    def b(self) -> Floats:
        """Each unit's estimate of its cluster's principal value, shape (agent, cluster)."""
        return self.ensemble["dendrite.b"]

    def labels(self, agent: int) -> Ints:
        """Return the unit that wins when each state is played alone; −1 if it is never replayed."""
        if self._winners is None:
            slow = self.replays.states * self.replays.length > MOST_PROBE_ITEMS
            reader = self._rate_copy() if slow or self.circuit.models.spiking else self
            self._winners = reader._probe(np.flatnonzero(self.replays.seen))
        labels = np.full(self.replays.states, -1)
        labels[self.replays.seen] = self._winners[agent]
        return labels

    def _rate_copy(self) -> "ClusteringAgents":
        """Return the rate form, with what these agents have learned and with short replays.

        It leaves no label to the noise of spikes, and does not wait out a long replay for one state.
        """
        models = replace(self.circuit.models, spiking=False)
        agents = ClusteringAgents(
            replace(self.replays, length=min(self.replays.length, SHORT_REPLAY)),
            self.clusters,
            self.count,
            self.seeds,
            models,
            simulator=self.simulator,
            threads=self.threads,
        )
        for name in agents.ensemble.changing_variables:
            if name.startswith(("dendrite.", "trace_to_dendrite.")):
                agents.ensemble[name] = self.ensemble[name]
        return agents

    def _probe(self, states: Ints) -> Ints:
        """Play each state alone. Return the soma that ends up fastest, shape (agent, state)."""
        # A blank replay lets the last one of training fade, and more await the last answer.
        played = np.concatenate([[-1], states, np.full(LAG, -1)])
        # Three gaps before the end, a place cell has faded too far to tip the next competition.
        slot = max(self.items - 3 * self.gap - 1, 0)
        with self._frozen():
            for first in range(0, len(played), self.on_tape):
                part = played[first : first + self.on_tape]
                tape = self._blank_tape()
                tape[:, : len(part), slot] = part
                self._load(tape)
                self.ensemble.run(len(part) * self.period)
        records = self.ensemble.recording("probes")
        rates = np.array([record["soma"].reshape(-1, self.clusters) for record in records])
        return rates[:, -len(states) :].argmax(axis=2)

    @contextlib.contextmanager
    def _frozen(self) -> Iterator[None]:
        """Stop learning. Afterwards, put the circuit back as it was."""
        ensemble, time = self.ensemble, self.ensemble.time
        names = [*ensemble.changing_variables, "dendrite.plastic", "tape.item"]
        before = {name: ensemble[name] for name in names}
        ensemble["dendrite.plastic"] = 0
        try:
            yield
        finally:
            ensemble.time = time
            for name, values in before.items():
                ensemble[name] = values


def _gated(equations: str, gate: str) -> str:
    """Multiply the right side of every differential equation by `gate`."""
    return re.sub(r"^(\s*d\w+\s*/\s*dt\s*=)([^:]*)", rf"\1 {gate} * (\2) ", equations, flags=re.M)
