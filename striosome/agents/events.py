"""What happened to a learner and when, as the events to which a lab aligns its recordings."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from striosome.tasks import Conditions, Steps, Tables, Task
from striosome.worlds import Bools, Floats

if TYPE_CHECKING:
    from striosome.circuits import Assembly
    from striosome.engine import Ensemble

EVENTS = ("start", "cue", "choice", "outcome", "omission", "shock", "end")
COLUMNS = ("phase", "episode", "time", "event", "cue", "state", "option", "outcome", "reward")

type Events = dict[str, np.ndarray]  # each of the COLUMNS
type Bits = NDArray[np.uint64]  # one for each of the task's outcomes


@dataclass(frozen=True)
class Moments:
    """The times within each step, shape (step,). `cue` and `choice` count only where one is due."""

    start: Floats
    cue: Floats
    choice: Floats
    payment: Floats
    end: Floats

    @classmethod
    def at_once(cls, time: Floats) -> Moments:
        """Return those of the tabular model, in which a step takes no time."""
        return cls(time, time, time, time, time)


class WorldClock:
    """Notes when the world of a circuit begins a step, hears a choice and pays."""

    def attach(self, circuit: Assembly) -> None:
        import brian2

        self.tick = float(circuit.dt)
        world = circuit.parts["world"]
        cue = "cue_at" if "cue_at" in world.equations else "sense_time"
        watched = {"move": ["episode", "began_at", cue, "teach_at"], "choice": []}
        for event, variables in watched.items():
            name = f"{event}_times"
            circuit.parts[name] = brian2.EventMonitor(world, event, variables=variables, name=name)

    def moments(self, ensemble: Ensemble) -> list[Moments]:
        """Return each agent's, for the steps of the last run."""
        records = zip(
            ensemble.recording("move_times"), ensemble.recording("choice_times"), strict=True
        )
        moments = []
        for moves, choices in records:
            move = {name: column[moves["episode"] >= 0] for name, column in moves.items()}
            last_choice = np.searchsorted(choices["t"], move["t"], "right")
            # A world that marks no cue shows it when sensing ends.
            cue = move["cue_at"] if "cue_at" in move else move["began_at"] + move["sense_time"]
            moments.append(
                Moments(
                    start=move["began_at"],
                    cue=self._first_tick_after(cue),
                    choice=np.append(np.nan, choices["t"])[last_choice],
                    payment=self._first_tick_after(move["teach_at"]),
                    end=move["t"],
                )
            )
        return moments

    def _first_tick_after(self, times: Floats) -> Floats:
        """The world's times fall on ticks or halfway between them, but for rounding."""
        return (np.floor(times / self.tick + 0.25) + 1) * self.tick


def outcome_names(bits: Bits, task: Task) -> np.ndarray:
    """Return the names of each set of outcomes, joined by +."""
    kinds, kind = np.unique(bits, return_inverse=True)
    names = [
        "+".join(outcome.name for bit, outcome in enumerate(task.outcome) if int(mask) >> bit & 1)
        for mask in kinds
    ]
    return np.array(names, str)[kind]


def events_of(tables: Tables, stretch: Conditions, steps: Steps, moments: Moments) -> Events:
    """Return the events of one stretch of episodes, in the order of their times."""
    if not len(steps.episode):
        return {}
    episode = steps.episode - steps.episode[0]
    first = np.diff(episode, prepend=-1) > 0
    last = np.append(first[1:], True)
    gained, lost, promised = _payments(tables, stretch, steps)
    omitted = np.where(gained == 0, promised, np.uint64(0))

    def summed(begins: Bools) -> tuple[Bits, Floats]:
        """Return, for each step, what the whole run of steps to which it belongs has paid."""
        starts, run = np.flatnonzero(begins), np.cumsum(begins) - 1
        bits = np.bitwise_or.reduceat(gained | lost, starts)
        return bits[run], np.add.reduceat(steps.reward, starts)[run]

    in_episode = summed(first)
    kinds = {  # the steps that have such an event, its time, its outcomes and its reward
        "start": (first, moments.start, *in_episode),
        "cue": (first, moments.cue, *in_episode),
        "choice": (steps.chosen, moments.choice, *summed(steps.chosen | first)),
        "outcome": (gained > 0, moments.payment, gained, steps.reward),
        "omission": (omitted > 0, moments.payment, omitted, steps.reward),
        "shock": (lost > 0, moments.payment, lost, steps.reward),
        "end": (last, moments.end, *in_episode),
    }
    has, time, bits, reward = (np.column_stack(part) for part in zip(*kinds.values(), strict=True))
    step, kind = np.nonzero(has)

    state = steps.state
    if tables.has_options:  # the steps within an option have states of their own
        state = tables.choices.state[tables.choices.at[steps.state, steps.channel]]
    states = np.array(tables.state_names)
    return {
        "phase": np.full(len(step), stretch.phase),
        "episode": episode[step].astype(int) + stretch.first + 1,
        "time": time[has].round(9),
        "event": np.array(list(kinds))[kind],
        "cue": states[steps.state[first][episode[step]]],
        "state": states[state[step]],
        "option": np.array(tables.task.options)[steps.channel[step]],
        "outcome": outcome_names(bits[has], tables.task),
        "reward": reward[has],
    }


def _payments(tables: Tables, stretch: Conditions, steps: Steps) -> tuple[Bits, Bits, Bits]:
    """Return the outcomes that each step paid, those that hurt, and the rewards it could pay."""
    payments = tables.payments
    gained, lost, promised = np.zeros((3, len(steps.state)), np.uint64)
    if not len(payments.payer):
        return gained, lost, promised

    # Satiety changes how an outcome feels, and not whether it came, so it plays no part here.
    amounts = payments.cards * np.repeat(stretch.sizes(tables), np.diff(payments.deck))
    can_please = np.logical_or.reduceat(amounts > 0, payments.deck[:-1])
    can_hurt = np.logical_or.reduceat(amounts < 0, payments.deck[:-1])
    usual = np.array([outcome.reward for outcome in tables.task.outcome])[payments.outcome]
    neutral = (usual == 0) & ~payments.punishes & ~can_hurt
    rewarding = can_please | ((usual > 0) & ~payments.punishes & ~can_hurt)

    payer = tables.payer[steps.state, steps.channel]
    count = np.where(payer >= 0, np.diff(payments.first)[payer], 0)
    for slot in range(count.max()):
        step = np.flatnonzero(count > slot)
        payment = payments.first[payer[step]] + slot
        bit = np.uint64(1) << payments.outcome[payment].astype(np.uint64)
        came = (steps.paid[step] >> slot & 1) > 0
        hurt = can_hurt[payment] & (~can_please[payment] | (steps.reward[step] < 0))
        lost[step] |= bit * (came & hurt)
        gained[step] |= bit * (came & ~hurt & (can_please | neutral)[payment])
        promised[step] |= bit * (rewarding[payment] & ~(came & hurt))
    return gained, lost, promised
