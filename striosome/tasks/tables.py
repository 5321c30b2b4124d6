"""A task as the tables that both the reference and the circuit work from.

They hold routes, parents, next nodes, steps to go, and where each level decides and teaches.
They hold no gains: each model derives those for itself, so that agreement means something.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from striosome.errors import InputError
from striosome.worlds import Bools, Floats, Ints

from .levels import Levels, corridor_levels, maze_levels
from .routes import Route, giving_up, routes_to, stopping_at
from .sections import Phase
from .settings import settings_of
from .task import Task

PAPER_CAP = 400  # moves in an episode


@dataclass(frozen=True, eq=False)
class Tables:
    """The states are the world's, then one for each punishment that follows an intake.

    A channel is an option: "head for outcome k". A unit is one node of one level.
    """

    task: Task
    start: int
    cap: int
    gamma_steps: float
    spans: Floats  # (level,)
    routes: tuple[Route, ...]
    anchor: Ints  # (level, state)
    decides: Bools  # (level, state)
    teaches: Bools  # (level, state)
    outcome: Ints  # (state,) the outcome that is consumed or punished here, or −1
    available: Bools  # (state, channel)
    successors: Ints  # (state, channel, branch), or −1 where the episode ends
    chances: Floats  # (state, channel, branch)
    next_node: Ints  # (state, channel) the anchor of the top level's next node; −1 on a last step

    @property
    def levels(self) -> int:
        return len(self.anchor)

    @property
    def channels(self) -> int:
        return len(self.routes)

    @property
    def usual_steps(self) -> float:
        """About how many steps an episode takes, if the agent never turns back."""
        return 2 + max(route.length[self.start] for route in self.routes)

    @cached_property
    def units(self) -> tuple[Ints, Ints]:
        """The level and the anchor of each unit."""
        reached = self.available.any(axis=1)
        nodes = [np.unique(anchors[reached]) for anchors in self.anchor]
        return np.repeat(np.arange(self.levels), list(map(len, nodes))), np.concatenate(nodes)

    @cached_property
    def unit(self) -> Ints:
        """The unit that each level has active in each state, shape (level, state)."""
        numbers = np.zeros(self.anchor.shape, int)
        numbers[self.units] = np.arange(len(self.units[0]))
        return np.take_along_axis(numbers, self.anchor, axis=1)

    @cached_property
    def entries(self) -> Bools:
        """Which (unit, channel) have a value."""
        return self.available[self.units[1]]

    @cached_property
    def above(self) -> Ints:
        """The anchor whose value teaches each (level, state, channel); −1 on a final step.

        It is the parent's or, for the top level, the next node's.
        """
        parents = np.where(self.next_node >= 0, self.anchor[1:, :, None], -1)
        return np.concatenate([parents, self.next_node[None]])

    @cached_property
    def state_names(self) -> list[str]:
        names = list(self.task.world.states)
        return names + [f"after {self.task.outcome[k].name}" for k in self.outcome[len(names) :]]

    @cached_property
    def biased(self) -> Bools:
        """Where the drug adds its bias to the error, shape (state, channel)."""
        drug = np.array([outcome.drug for outcome in self.task.outcome] + [False] * self.task.no_go)
        intake = (self.outcome >= 0) & (np.arange(len(self.outcome)) < len(self.task.world))
        biased = (self.outcome < 0)[:, None] & drug
        biased[intake] = drug[self.outcome[intake], None] & self.task.bias_on_intake
        return biased & self.available

    def arrival(self, gamma: float) -> tuple[Floats, Floats]:
        """Return the chance to reach each channel's outcome, and the primitive steps to it.

        Both have shape (state, channel). A punishment lies `gamma_steps` beyond its outcome.
        """
        chance = np.ones(self.available.shape)
        steps = np.full(self.available.shape, -self.gamma_steps)
        inside = len(self.task.world)
        for k, route in enumerate(self.routes):
            chance[:inside, k], steps[:inside, k] = route.arrival(gamma ** (1 / self.gamma_steps))
        return chance, steps

    def payments(self, rewards: Floats, punishments: Floats) -> Floats:
        """Return what each state pays, given the amounts of each outcome."""
        inside = np.arange(len(self.outcome)) < len(self.task.world)
        summed = self.task.punishment_timing == "summed"
        on_intake = (np.asarray(rewards) + summed * np.asarray(punishments))[self.outcome]
        paid = np.where(inside, on_intake, np.asarray(punishments)[self.outcome])
        return np.where(self.outcome >= 0, paid, 0.0)


def tabulate_phases(task: Task, labels: Ints | None = None) -> tuple[Tables, ...]:
    """Return each phase's tables. They all have the same entries, and alike ones are one object."""
    found: dict[tuple[object, ...], Tables] = {}
    keys = [tuple(settings_of(task.during(phase), "tables").values()) for phase in task.phases]
    for key, phase in zip(keys, task.phases, strict=True):
        if key not in found:
            found[key] = tabulate(task, labels, phase)
        if not np.array_equal(found[key].available, found[keys[0]].available):
            raise InputError(
                "In this world the phases' rules give no-go other routes. Use one rule."
            )
    return tuple(found[key] for key in keys)


def tabulate(task: Task, labels: Ints | None = None, phase: Phase | None = None) -> Tables:
    """Return the tables of a `phase` of `task`, by default the first.

    A task with clusters needs their `labels`, shape (level, state).
    """
    punished = _punished_later(task)
    any_action_takes = any(task.during(each).rule == "2023" for each in task.phases)
    task = task.during(phase or task.phases[0])
    world = task.world
    start = world.index(task.start)
    goals = np.array([world.index(outcome.state) for outcome in task.outcome])
    routes = _routes(task, start, goals)
    lengths = np.array([route.length for route in routes]).T
    farthest = lengths[start].max()

    inside, size = len(world), len(world) + len(punished)
    outcome = np.full(size, -1)
    outcome[goals], outcome[inside:] = np.arange(len(goals)), punished
    ending, widths = outcome >= 0, ((0, 0), (0, len(punished)))

    moves, reached = stopping_at(world, goals), np.zeros(size, bool)
    reached[csgraph.breadth_first_order(moves, start, return_predecessors=False)] = True
    reached[inside:] = True
    available = np.pad(np.isfinite(lengths).T, widths).T
    available[ending] = outcome[ending, None] == np.arange(len(routes))
    available[ending] |= any_action_takes
    available &= reached[:, None]
    reached &= available.any(axis=1)

    levels: Levels
    if task.option_steps is not None:
        levels = corridor_levels(inside, start, task.option_steps)
    elif labels is not None:
        features = np.column_stack([available, outcome])[:inside]
        kinds = np.unique(features, axis=0, return_inverse=True)[1].ravel()
        levels = maze_levels(moves, start, labels, kinds, farthest)
    else:
        raise ValueError("A task with clusters needs the labels that discovery finds.")
    anchor = np.where(ending, np.arange(size), np.pad(levels.anchor, widths))

    successors, chances = branches([route.transitions for route in routes], reached)
    next_node = np.full(available.shape, -1)
    next_node[:inside] = np.column_stack([_next_nodes(r, anchor[-1, :inside]) for r in routes])
    for state, k in enumerate(punished if task.punishment_timing == "later" else (), inside):
        successors[goals[k], k, 0] = next_node[goals[k], k] = state
    if task.no_go and task.rule == "2023":  # it waits at the start
        successors[start, -1, 0] = next_node[start, -1] = start

    return Tables(
        task=task,
        start=start,
        cap=task.cap or max(PAPER_CAP, int(10 * farthest / (1 - task.slip))),
        gamma_steps=float(
            task.gamma_steps or (levels.spans[-1] if task.option_steps else farthest)
        ),
        spans=levels.spans,
        routes=tuple(routes),
        anchor=anchor,
        decides=np.where(ending, task.rule == "2023", np.pad(levels.decides, widths)) & reached,
        teaches=(np.pad(levels.teaches, widths) | ending) & reached,
        outcome=outcome,
        available=available,
        successors=successors,
        chances=chances,
        next_node=np.where(available, next_node, -1),
    )


def tabulate_flat(task: Task) -> Tables:
    """Return the tables without clusters, which is enough to walk the task or to check it."""
    return tabulate(task, np.arange(len(task.world))[None])


def _routes(task: Task, start: int, goals: Ints) -> list[Route]:
    """Return each channel's route, after refusing a task in which an agent could not choose."""
    routes = routes_to(task.world, goals, goals, task.slip)
    for outcome, route in zip(task.outcome, routes, strict=True):
        if np.isinf(route.length[start]):
            raise InputError(
                f"The outcome '{outcome.name}' cannot be reached from the start, '{task.start}': "
                "no moves lead there, or only through another outcome, where the episode ends. "
                "Move it, or remove it."
            )
    routed = np.isfinite(np.min([route.length for route in routes], axis=0))
    if task.no_go and task.rule == "2023":
        routes += routes_to(task.world, goals, np.array([start]), task.slip)
    elif task.no_go:
        routes.append(giving_up(start, routed))
    routed[goals] = False
    for unavailable in {phase.unavailable for phase in task.phase} - {()}:
        _check_offered(task, routes, routed, unavailable)
    return routes


def _check_offered(
    task: Task, routes: list[Route], on_the_way: Bools, unavailable: tuple[str, ...]
) -> None:
    """Refuse a phase in which an agent can get to where all that it can reach is `unavailable`."""
    offered = [r for r, name in zip(routes, task.options, strict=True) if name not in unavailable]
    moves = sum(route.transitions for route in offered)
    start = task.world.index(task.start)
    stranded = on_the_way & np.isinf([route.length for route in offered]).all(axis=0)
    for state in csgraph.breadth_first_order(moves, start, return_predecessors=False):
        if stranded[state]:
            raise InputError(
                f"An agent can get to '{task.world.states[state]}', from where all that it can "
                f"reach is unavailable: {', '.join(unavailable)}. Give that a reward of 0 instead."
            )


def _punished_later(task: Task) -> list[int]:
    """Return the outcomes whose punishment, in any phase, has a state of its own."""
    later = [phase for phase in task.phases if task.during(phase).punishment_timing == "later"]
    return [
        number
        for number, outcome in enumerate(task.outcome)
        if any(outcome.punishment or phase.punishments.get(outcome.name) for phase in later)
    ]


def branches(transitions: list[sparse.csr_array], reached: Bools) -> tuple[Ints, Floats]:
    """Return (successors, chances) from each channel's transitions. A dead end is −1."""
    width = max(int(np.diff(own.indptr).max()) for own in transitions)
    successors = np.full((len(reached), len(transitions), max(width, 1)), -1)
    chances = np.zeros(successors.shape)
    chances[..., 0] = 1
    for k, own in enumerate(transitions):
        moves = own.tocoo()
        where = moves.row, k, np.arange(moves.nnz) - own.indptr[moves.row]
        successors[where], chances[where] = np.where(reached[moves.col], moves.col, -1), moves.data
    return successors, chances


def _next_nodes(route: Route, anchor: Ints) -> Ints:
    """Return, for each state, the first node on its route whose anchor is nearer the goal.

    In the goal's own node it is that node, and where the route goes no further it is −1.
    """
    remaining = route.length[anchor]
    found = route.ahead.copy()
    while (moving := (found >= 0) & (remaining[found] >= remaining) & (remaining > 0)).any():
        found[moving] = route.ahead[found[moving]]
    return np.where(found >= 0, anchor[found], -1)
