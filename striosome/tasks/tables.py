"""A task as the tables that both the reference and the circuit work from.

They hold routes, parents, next nodes, steps to go, and where each level decides and teaches.
They hold no gains: each model derives those for itself, so that agreement means something.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csgraph

from striosome.errors import InputError

from .routes import Route, shortest_route, stopping_at
from .task import Task
from .world import Bools, Floats, Ints

PAPER_CAP = 400  # moves in an episode


@dataclass(frozen=True)
class Levels:
    """How each level sees the world. The arrays have shape (level, state).

    `anchor` is the state that stands for the node. `spans` is the length of a level's move
    in primitive steps.
    """

    anchor: Ints
    active: Bools  # where the level may decide, and where it teaches
    spans: Floats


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
    next_node: Ints  # (state, channel) the anchor of the top level's next node, or −1

    @property
    def levels(self) -> int:
        return len(self.anchor)

    @property
    def channels(self) -> int:
        return len(self.routes)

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
        drug = np.array([outcome.drug for outcome in self.task.outcome])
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


def corridor_levels(task: Task) -> Levels:
    """Return anchors every `option_steps` from the start. A state's node lies toward the start."""
    assert task.option_steps is not None
    spans = np.array(task.option_steps)[:, None]
    start = task.world.index(task.start)
    offset = np.arange(len(task.world)) - start
    anchor = start + np.sign(offset) * (np.abs(offset) // spans * spans)
    return Levels(anchor, offset % spans == 0, spans.ravel().astype(float))


def tabulate(task: Task, levels: Levels | None = None) -> Tables:
    """Return the tables of `task`, by default over its `option_steps`."""
    levels = levels or corridor_levels(task)
    world, start = task.world, task.world.index(task.start)
    goals = np.array([world.index(outcome.state) for outcome in task.outcome])
    moves = stopping_at(world, goals)
    routes = tuple(shortest_route(moves, goal, task.slip) for goal in goals)
    from_start = np.array([route.length[start] for route in routes])
    if np.isinf(from_start).all():
        raise InputError(f"No outcome can be reached from the start, '{task.start}'.")

    later = task.punishment_timing == "later"
    punished = [k for k, o in enumerate(task.outcome) if later and o.punishment != 0]
    inside, size = len(world), len(world) + len(punished)
    outcome = np.full(size, -1)
    outcome[goals], outcome[inside:] = np.arange(len(goals)), punished
    ending = outcome >= 0

    reached = np.zeros(size, bool)
    reached[csgraph.breadth_first_order(moves, start, return_predecessors=False)] = True
    reached[inside:] = reached[goals[punished]]
    available = outcome[:, None] == np.arange(len(goals))
    available[:inside] |= np.isfinite([route.length for route in routes]).T
    available &= reached[:, None]

    widths = ((0, 0), (0, len(punished)))
    anchor = np.where(ending, np.arange(size), np.pad(levels.anchor, widths))
    active = np.pad(levels.active, widths)
    successors, chances = _branches(routes, size)
    next_node = np.full(available.shape, -1)
    next_node[:inside] = np.column_stack([_next_nodes(r, anchor[-1, :inside]) for r in routes])
    for state, k in enumerate(punished, inside):
        successors[goals[k], k, 0] = next_node[goals[k], k] = state

    nearest, farthest = from_start.min(), from_start[np.isfinite(from_start)].max()
    return Tables(
        task=task,
        start=start,
        cap=task.cap or max(PAPER_CAP, int(10 * farthest / (1 - task.slip))),
        gamma_steps=float(task.gamma_steps or (levels.spans[-1] if task.option_steps else nearest)),
        spans=levels.spans,
        routes=routes,
        anchor=anchor,
        decides=active & ~ending & reached,
        teaches=(active | ending) & reached,
        outcome=outcome,
        available=available,
        successors=successors,
        chances=chances,
        next_node=np.where(available, next_node, -1),
    )


def _branches(routes: tuple[Route, ...], size: int) -> tuple[Ints, Floats]:
    width = max(int(np.diff(route.transitions.indptr).max()) for route in routes)
    successors = np.full((size, len(routes), max(width, 1)), -1)
    chances = np.zeros(successors.shape)
    chances[..., 0] = 1
    for k, route in enumerate(routes):
        moves = route.transitions.tocoo()
        branch = np.arange(moves.nnz) - route.transitions.indptr[moves.row]
        successors[moves.row, k, branch], chances[moves.row, k, branch] = moves.col, moves.data
    return successors, chances


def _next_nodes(route: Route, anchor: Ints) -> Ints:
    """Return, for each state, the first node on its route whose anchor is nearer the goal.

    Taking the first node that is entered would make cycles among clusters.
    """
    remaining = route.length[anchor]
    found = route.ahead.copy()
    while (moving := (found >= 0) & (remaining[found] >= remaining)).any():
        found[moving] = route.ahead[found[moving]]
    return np.where(found >= 0, anchor[found], -1)
