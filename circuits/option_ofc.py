"""An OFC successor network for each outcome: trained on replays, then wired into the spiral."""

from collections.abc import Sequence

import numpy as np

from striosome.engine import Simulator
from striosome.model_files import Models
from striosome.tasks import OptionReplays, Tables, option_replays
from striosome.worlds import Floats, Ints

from .assembly import Assembly, by_state
from .exploration import add_learning_ofc
from .pacing import whole_ticks
from .spiral_world import branching


def _synapses(tables: Tables, replays: OptionReplays) -> tuple[Ints, Ints]:
    """Return the units at the two ends of each move. Unit k·states + x is state x of outcome k."""
    offsets = len(tables.outcome) * np.arange(tables.channels)[:, None]
    return (replays.source + offsets).ravel(), (replays.target + offsets).ravel()


def learn_weights(
    tables: Tables,
    gammas: Floats,
    seeds: Sequence[int],
    models: Models,
    simulator: Simulator,
    threads: int | None,
) -> Floats:
    """Return each agent's weights after the replays, shape (agent, synapse)."""
    replays, states, circuit = option_replays(tables), len(tables.outcome), Assembly(models)
    circuit.namespace |= {
        "states": states,
        "channels": tables.channels,
        "longest": replays.longest,
        "origins": len(replays.origins),
        "origin": by_state(replays.origins),
        "ends": by_state(replays.ends),
    }
    branch = branching(circuit, replays.successors, replays.chances)
    code = circuit.text("world", "navigation.REPLAY_OPTION").replace("BRANCH", branch)
    circuit.group(
        "world", tables.channels, circuit.text("world", "navigation.OPTION")
    ).run_regularly(code)
    circuit.set("world", channel=np.arange(tables.channels), state=-1)
    channel = np.repeat(np.arange(tables.channels), states)
    add_learning_ofc(circuit, *_synapses(tables, replays), primitive=np.ones(len(channel)))
    circuit.link("ofc", "world", "shown", "walked", index=channel)

    ensemble = circuit.ensemble(seeds, simulator, threads)
    ensemble["ofc.gamma"] = gammas ** (1 / tables.gamma_steps)
    ensemble.run(replays.steps * circuit.dt)
    return ensemble["ofc_to_ofc.w"]


def add_recurrence(circuit: Assembly, tables: Tables) -> None:
    """Join OFC's units, whose rates then settle at Γ(x, k). Their weights are yet to be learned."""
    source, target = _synapses(tables, option_replays(tables))
    text = "ofc.ROUTE_SYNAPSE" if tables.task.routes == "planned" else "ofc.SYNAPSE"
    circuit.project("ofc", "ofc", target, source, text)


def add_division(circuit: Assembly, tables: Tables) -> None:
    """Let the relays' gain be OFC's rate at a level's own node, over its rate at the node above."""
    options = np.arange(tables.levels * tables.channels)
    level, channel = np.divmod(options, tables.channels)
    moving = (tables.outcome < 0)[:, None] & (tables.above >= 0)
    anchors = {
        "own_anchor": np.where(moving, tables.anchor[..., None], -1),
        "anchor_above": np.where(moving, tables.above, -1),
    }
    circuit.namespace |= {name: by_state(np.hstack(list(table))) for name, table in anchors.items()}
    circuit.group("shunt", len(options), circuit.text("shunt", "dopamine.SHUNT"), order=-1)
    circuit.levels["shunt"] = level
    circuit.set("shunt", option=options)
    circuit.signal("shunt", "dopamine.ON_SHUNT")
    used = [
        np.unique([anchors[name][n, :, k] for name in anchors])
        for n, k in zip(level, channel, strict=True)
    ]
    option = np.repeat(options, [np.sum(own >= 0) for own in used])
    place = np.concatenate([own[own >= 0] for own in used])
    circuit.project(
        "ofc", "shunt", channel[option] * len(tables.outcome) + place, option, "dopamine.FROM_OFC"
    )
    circuit.project("shunt", "relay", options, options, "dopamine.FROM_SHUNT")


def settling_time(circuit: Assembly, tables: Tables) -> float:
    """Return the seconds in which OFC's rates spread from an outcome to the farthest state."""
    steps = tables.arrival(1)[1]
    stages = int(4 * steps[np.isfinite(steps)].max())
    return float(whole_ticks(circuit, stages, 1e-6) * float(circuit.dt))
