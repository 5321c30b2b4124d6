"""Wires the world of a learning task."""

import brian2
import numpy as np

from striosome.tasks import Tables
from striosome.worlds import Floats, Ints

from .assembly import Assembly, by_state


def branching(circuit: Assembly, successors: Ints, chances: Floats) -> str:
    """Add the tables of moves, and return the expression that picks a branch by `luck`."""
    count, bounds = successors.shape[2], np.cumsum(chances, axis=2)
    circuit.namespace["successor"] = by_state(successors.reshape(-1, count))
    circuit.namespace["odds"] = by_state(np.where(bounds > 1 - 1e-12, 1, bounds).reshape(-1, count))
    return " + ".join(f"int(luck > odds(row, {n}))" for n in range(count - 1)) or "0"


def add_world(circuit: Assembly, tables: Tables, *, arbitrates: bool) -> None:
    """The tables by level have one more column, for the planner, which decides once an episode."""
    planner = ((0, 0), (0, 1))
    circuit.namespace |= {
        "first_state": tables.start,
        "cap": tables.cap,
        "channels": tables.channels,
        "no_go": tables.channels - 1 if tables.task.no_go else -2,
        "top": tables.levels - 1,
        "active_rate": circuit.models["cortex.active_rate"],
        "outcome_at": by_state(tables.outcome),
        "unit_at": by_state(np.pad(tables.unit.T, planner)),
        "decides": by_state(np.pad(tables.decides.T, planner)),
        "span": by_state([*tables.spans, np.inf]),
        "teaches": by_state(tables.teaches.T),
        "available": by_state(tables.available),
        "biased": by_state(tables.biased),
        "looks": by_state(tables.teaches[-1] & (tables.next_node >= 0).any(axis=1)),
    }
    branch = branching(circuit, tables.successors, tables.chances)
    events = {
        "choice": ("world.CHOOSES", "world.ON_CHOICE", "world.SCHEDULE"),
        "move": ("world.MOVES", "world.ON_MOVE", "world.SCHEDULE"),
    } | ({"arbitration": ("world.ARBITRATES", "world.ON_ARBITRATION")} if arbitrates else {})
    conditions = {event: circuit.text("world", texts[0]) for event, texts in events.items()}
    code = {event: circuit.text("world", *texts[1:]) for event, texts in events.items()}
    world = circuit.group("world", 1, circuit.text("world", "world.WORLD"), events=conditions)
    for event, statements in code.items():
        world.run_on_event(event, statements.replace("BRANCH", branch), when="before_synapses")
    never = circuit.models["world.never"]
    circuit.set("world", episode=-1, state=tables.start, go_at=never, teach_at=-never)
    circuit.parts["steps"] = brian2.EventMonitor(
        world, "move", variables=["episode", "state", "action", "chosen", "control"], name="steps"
    )

    paying = np.flatnonzero(tables.outcome >= 0)
    circuit.synapses(
        "payments", "world", "world", 0, np.zeros_like(paying), on_event="move",
        model=circuit.text("payments", "world.PAYMENT"),
        on_pre=circuit.text("payments", "world.ON_PAYMENT"),
    )  # fmt: skip
    circuit.set("payments", paid_in=paying)

    circuit.group("levels", tables.levels, circuit.text("levels", "world.LEVEL"))
    circuit.set("levels", level=np.arange(tables.levels))
    circuit.link("levels", "world", "control", "go_at", "look_until", "teach_at")
    circuit.signal("levels", "world.ON_LEVEL")
