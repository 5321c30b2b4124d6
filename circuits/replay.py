"""Wires hippocampal replay to the clustering network."""

import math
import re
from dataclasses import dataclass

import brian2
import numpy as np

from striosome.tasks import Replays

from .assembly import Assembly
from .pacing import whole_ticks

TAPE_ITEMS = 100_000  # for each agent; Python refills the tape between runs
CLOSEST_BIDS = 1e-4  # the smallest relative lead that the competition has time to resolve


@dataclass(frozen=True)
class Tape:
    """How replays lie on the tape: each takes one `period`, of `items` items."""

    replays: int
    items: int
    gap: int  # the blank items that end each period
    period: brian2.Quantity


def wire(circuit: Assembly, replays: Replays, clusters: int, count: int) -> Tape:
    """Add one agent, which will hear `count` replays in all."""
    item = circuit.models["hippocampus.item_time"]
    item = circuit.dt * max(round(float(item / circuit.dt)), 1)
    fading = int(whole_ticks(circuit, 1, 4e-3))  # of the last place cell, and of the last winner
    growth = math.log1p(float(circuit.dt / circuit.tau))
    competing = fading + math.log(1 / CLOSEST_BIDS) / growth
    gap = math.ceil(fading * float(circuit.dt / item))
    items = max(
        replays.length + gap, math.ceil((2 * fading + competing) * float(circuit.dt / item))
    )
    tape = Tape(min(max(TAPE_ITEMS // items, 1), count), items, gap, items * item)
    circuit.namespace |= {
        "clusters": clusters,
        "ceiling": circuit.models["clustering.headroom"] * math.sqrt(clusters),
        "duration": count * tape.period,
        "period": tape.period,
        "load_time": (2 * fading - 0.5) * circuit.dt,
        "last_position": tape.replays * items - 1,
        "tau_trace": circuit.dt / (1 - replays.decay ** float(circuit.dt / item)),
    }
    each_item = brian2.Clock(item, name="item_clock")
    each_replay = brian2.Clock(tape.period, name="replay_clock")
    _add_parts(circuit, replays, clusters, tape.replays * items, each_item, each_replay)
    return tape


def _add_parts(
    circuit: Assembly,
    replays: Replays,
    clusters: int,
    on_tape: int,
    each_item: brian2.Clock,
    each_replay: brian2.Clock,
) -> None:
    features = replays.features.tocoo()
    states, inputs = features.shape
    units = np.arange(clusters)

    tape = circuit.group("tape", on_tape, "item : integer (constant)")
    world = circuit.group("world", 1, circuit.text("world", "navigation.REPLAY"), clock=each_item)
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
        clusters,
        equations + "\nplastic : 1",
        clock=each_replay,
        events={"probed": "plastic == 0"},
    )
    circuit.parts["probes"] = brian2.EventMonitor(dendrite, "probed", "soma", name="probes")
    circuit.set("dendrite", b=0.5 / clusters, plastic=1)
    circuit.link("dendrite", "energy", "energy")
    dendrite.run_regularly(anneal, when="end")
    unit, feature = np.divmod(np.arange(clusters * inputs), inputs)
    rule = _gated(circuit.text("trace_to_dendrite", "clustering.SYNAPSE"), "plastic_post")
    circuit.synapses(
        "trace_to_dendrite", "trace", "dendrite", feature, unit, model=rule, clock=each_replay
    )
    circuit.projections.append("trace_to_dendrite")

    soma = circuit.population("soma", np.zeros(clusters), "clustering.SOMA", order=2)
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


def _gated(equations: str, gate: str) -> str:
    """Multiply the right side of every differential equation by `gate`."""
    return re.sub(r"^(\s*d\w+\s*/\s*dt\s*=)([^:]*)", rf"\1 {gate} * (\2) ", equations, flags=re.M)
