"""Compiles a world with outcomes to its tables: a corridor, or a maze with clusters."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from striosome.errors import InputError
from striosome.worlds import Bools, Floats, Ints

from .levels import Levels, corridor_levels, maze_levels
from .options import Payment
from .payments import Payments, Row, payments_of
from .routes import Route, giving_up, routes_to, stopping_at
from .sections import Phase
from .tables import PAPER_CAP, Choices, Tables
from .task import Task


def world_tables(task: Task, labels: Ints | None, phase: Phase) -> Tables:
    """Return the tables of one phase. Each outcome's option follows a route to it."""
    if task.routes == "given" and any(each.blocked or each.states for each in task.phase):
        raise InputError(
            "A phase closes doors or moves outcomes, which an agent must find out for itself. "
            "Use routes = 'planned'."
        )
    during = task.during(phase).arranged(phase)
    start = task.world.index(task.start)
    routes = _routes(during, start, _goals(during))
    farthest = max(route.length[start] for route in routes)

    def levels(moves: sparse.csr_array, kinds: Ints) -> Levels:
        if task.option_steps is not None:
            return corridor_levels(len(task.world), start, task.option_steps)
        if labels is None:
            raise ValueError("A task with clusters needs the labels that discovery finds.")
        return maze_levels(moves, start, labels, kinds, farthest)

    return routed_tables(during, routes, levels, whole=task)


def _goals(task: Task) -> Ints:
    return np.array([task.world.index(outcome.state) for outcome in task.outcome])


def routed_tables(
    task: Task,
    routes: list[Route],
    levels_for: Callable[[sparse.csr_array, Ints], Levels],
    whole: Task | None = None,
) -> Tables:
    """Return the tables of a `task` during one phase of the `whole` task, given its routes.

    `levels_for` gets the moves, and a number for each state: states that differ in it offer other options.
    """
    whole = whole or task
    punished = _punished_later(whole)
    any_action_takes = any(whole.during(each).rule == "2023" for each in whole.phases)
    world = task.world
    start, goals = world.index(task.start), _goals(task)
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

    features = np.column_stack([available, outcome])[:inside]
    levels = levels_for(moves, np.unique(features, axis=0, return_inverse=True)[1].ravel())
    anchor = np.where(ending, np.arange(size), np.pad(levels.anchor, widths))

    successors, chances = branches([route.transitions for route in routes], reached)
    next_node = np.full(available.shape, -1)
    next_node[:inside] = np.column_stack([_next_nodes(r, anchor[-1, :inside]) for r in routes])
    for state, k in enumerate(punished if task.punishment_timing == "later" else (), inside):
        successors[goals[k], k, 0] = next_node[goals[k], k] = state
    waits = np.zeros(available.shape, bool)
    if task.no_go and task.rule == "2023":
        successors[start, -1, 0] = next_node[start, -1] = start
        waits[start, -1] = True
    next_node[~available] = -1
    parents = np.where(next_node >= 0, anchor[1:, :, None], -1)
    teaches = (np.pad(levels.teaches, widths) | ending) & reached
    payer = np.where(ending, np.cumsum(ending) - 1, -1)

    return Tables(
        task=task,
        state_names=[*world.states, *(f"after {task.outcome[k].name}" for k in punished)],
        starts=1.0 * (np.arange(size) == start),
        cap=task.cap or max(PAPER_CAP, int(10 * farthest / (1 - task.slip))),
        usual_steps=farthest + 2,
        gamma_steps=float(
            task.gamma_steps or (levels.spans[-1] if task.option_steps else farthest)
        ),
        spans=levels.spans,
        anchor=anchor,
        decides=np.where(ending, task.rule == "2023", np.pad(levels.decides, widths)) & reached,
        teaches=teaches[..., None] & available,
        above=np.concatenate([parents, next_node[None]]),
        available=available,
        successors=successors,
        chances=chances,
        outcome=outcome,
        next_node=next_node,
        ends=np.zeros(available.shape, bool),
        waits=waits,
        quits=available & (np.arange(len(routes)) == len(goals)) & (task.rule != "2023"),
        biased=_biased(task, outcome) & available,
        payer=np.where(available, payer[:, None], -1),
        payments=_payments(task, outcome),
        choices=Choices.none(available.shape),
        routes=tuple(routes),
    )


def _biased(task: Task, outcome: Ints) -> Bools:
    """Return where the drug adds its bias: on the way to it, and perhaps at the intake."""
    drug = np.isin(task.options, [outcome.name for outcome in task.outcome if outcome.drug])
    intake = (outcome >= 0) & (np.arange(len(outcome)) < len(task.world))
    biased = (outcome < 0)[:, None] & drug
    biased[intake] = drug[outcome[intake], None] & task.bias_on_intake
    return biased


def _payments(task: Task, outcome: Ints) -> Payments:
    """Each state where an outcome is consumed pays its reward, and perhaps its punishment too."""
    rows = []
    endings = np.flatnonzero(outcome >= 0)
    for payer, state in enumerate(endings):
        payment = Payment(outcome=task.outcome[outcome[state]].name)
        intake = state < len(task.world)
        if intake:
            rows.append(Row(payer, outcome[state], payment))
        if not intake or task.punishment_timing == "summed":
            rows.append(Row(payer, outcome[state], payment, punishes=True))
    return payments_of(rows, len(endings))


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
