"""Compiles a task of options to its tables."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from striosome.errors import InputError
from striosome.worlds import Ints

from .options import MOST_PAYMENTS, ROUNDING, Option, Payment
from .payments import ANY_BRANCH, Payments, Row, payments_of
from .sections import Phase
from .tables import PAPER_CAP, Choices, Tables
from .task import Task

MOST_CELLS = 20_000_000  # states × options × the larger of branches and levels
END = ""  # as a branch's state: what is left of the chances, which ends the episode


@dataclass(frozen=True)
class Outline:
    """What an option has in any phase. So all phases' tables have the same states and entries."""

    steps: int
    branches: list[str]
    payments: list[tuple[str, int]]  # each outcome, and how often the option had paid it before

    @classmethod
    def of(cls, forms: Sequence[Option]) -> Outline:
        branches = dict.fromkeys(state for form in forms for state in _leads(form))
        payments = dict.fromkeys(label for form in forms for label in _pays(form))
        if len(payments) > MOST_PAYMENTS:
            raise InputError(f"There are over {MOST_PAYMENTS} payments of {forms[0]}. Use a deck.")
        return cls(max(form.steps for form in forms), list(branches), list(payments))


def _leads(option: Option) -> dict[str, float]:
    rest = 1 - sum(option.next.values())
    return option.next | ({END: rest} if rest > ROUNDING else {})


def _pays(option: Option) -> dict[tuple[str, int], Payment]:
    outcomes = [payment.outcome for payment in option.pays]
    return {
        (payment.outcome, outcomes[:number].count(payment.outcome)): payment
        for number, payment in enumerate(option.pays)
    }


def even_pieces(steps: int, levels: int) -> Ints:
    """Return the first step of the piece that holds each step, shape (level, step).

    The top takes an option in one move, level 0 takes each step, and those between split it evenly.

    >>> even_pieces(9, 3)
    array([[0, 1, 2, 3, 4, 5, 6, 7, 8],
           [0, 0, 0, 3, 3, 3, 6, 6, 6],
           [0, 0, 0, 0, 0, 0, 0, 0, 0]])
    """
    firsts = np.zeros((levels, steps), int)
    for level in reversed(range(levels - 1)):
        for first in np.unique(firsts[level + 1]):
            inside = np.flatnonzero(firsts[level + 1] == first)
            for piece in np.array_split(inside, round(len(inside) ** (1 / (level + 1)))):
                firsts[level, piece] = piece[0]
    return firsts


def outlines_of(task: Task) -> list[Outline]:
    forms = [task.during(phase).option for phase in task.phases]
    return [Outline.of(option) for option in zip(*forms, strict=True)]


def option_tables(whole: Task, outlines: Sequence[Outline], phase: Phase) -> Tables:
    """Return the tables of one phase. An option that is shorter in it uses its first states."""
    task = whole.during(phase)
    numbers = {name: number for number, name in enumerate(task.states)}
    channels = {name: number for number, name in enumerate(task.options)}
    chosen = sorted(
        (numbers[state], channels[option.name], payer)
        for payer, option in enumerate(task.option)
        for state in option.state
    )
    size = len(numbers) + sum(outlines[payer].steps - 1 for _, _, payer in chosen) + 1
    width = max(len(outline.branches) for outline in outlines)
    if size * len(channels) * max(width, task.levels) > MOST_CELLS:
        raise InputError(
            f"This task has {size:,} steps, {len(channels)} names of options and up to {width} "
            f"next states; their product is limited to {MOST_CELLS:,}."
        )

    shape, top, option_end = (size, len(channels)), task.levels - 1, size - 1
    names = list(numbers)
    anchor = np.tile(np.arange(size), (task.levels, 1))
    teaches = np.zeros((task.levels, *shape), bool)
    successors, chances = np.full((*shape, width), -1), np.zeros((*shape, width))
    chances[..., 0] = 1
    choice_at, payer_at, steps_left = np.full(shape, -1), np.full(shape, -1), np.zeros(shape)
    for choice, (state, channel, payer) in enumerate(chosen):
        option, outline = task.option[payer], outlines[payer]
        path = np.append(state, len(names) + np.arange(outline.steps - 1))
        names += [f"{names[state]}: {option.name} {step + 1}" for step in range(1, outline.steps)]
        anchor[:, path] = path[even_pieces(outline.steps, task.levels)]
        choice_at[path, channel] = choice
        taken, last = path[: option.steps], path[option.steps - 1]
        steps_left[taken, channel] = np.arange(option.steps, 0, -1)
        teaches[:top, taken, channel] = anchor[:top, taken] == taken
        teaches[top, last, channel] = True
        payer_at[last, channel] = payer
        successors[taken[:-1], channel, 0] = taken[1:]
        leads, branches = _leads(option), slice(len(outline.branches))
        successors[last, channel, branches] = [numbers.get(end, -1) for end in outline.branches]
        chances[last, channel, branches] = [leads.get(end, 0) for end in outline.branches]

    available, ends = choice_at >= 0, payer_at >= 0
    parents = np.vstack([anchor[1:], np.full(size, option_end)])
    choices = _choices(task, outlines, chosen, choice_at, numbers)
    longest = max(outline.steps for outline in outlines)
    usual_steps = _steps_of_a_keen_agent(choices, len(numbers))
    return Tables(
        task=task,
        state_names=[*names, "the end of an option"],
        starts=np.array(
            [task.starts.get(name, 0) for name in numbers] + [0.0] * (size - len(numbers))
        ),
        cap=task.cap or max(PAPER_CAP, int(10 * usual_steps)),
        usual_steps=usual_steps,
        gamma_steps=float(task.gamma_steps or longest),
        spans=longest ** (np.arange(task.levels) / top) if top else np.array([float(longest)]),
        anchor=anchor,
        decides=np.tile(np.arange(size) < len(numbers), (task.levels, 1)),
        teaches=teaches,
        above=np.where(teaches, parents[..., None], -1),
        available=available,
        successors=successors,
        chances=chances,
        outcome=np.full(size, -1),
        next_node=np.full(shape, -1),
        ends=ends,
        waits=np.zeros(shape, bool),
        quits=ends,
        biased=np.zeros(shape, bool),
        payer=payer_at,
        payments=_payments(task, outlines),
        choices=choices,
        steps_left=steps_left,
    )


def _choices(
    task: Task,
    outlines: Sequence[Outline],
    chosen: Sequence[tuple[int, int, int]],
    choice_at: Ints,
    numbers: dict[str, int],
) -> Choices:
    state, channel, payers = np.array(chosen).T.copy()
    options = [task.option[payer] for payer in payers]
    following = [[end for end in outlines[payer].branches if end in numbers] for payer in payers]
    links = [(option, end) for option, ends in zip(options, following, strict=True) for end in ends]
    return Choices(
        at=choice_at,
        state=state,
        channel=channel,
        steps=np.array([option.steps for option in options]),
        cost=np.array([option.cost for option in options], float),
        first_link=np.cumsum([0, *map(len, following)]),
        link_state=np.array([numbers[end] for _, end in links], int),
        link_chance=np.array([option.next.get(end, 0) for option, end in links], float),
    )


def _payments(task: Task, outlines: Sequence[Outline]) -> Payments:
    outcomes = {outcome.name: number for number, outcome in enumerate(task.outcome)}
    rows = []
    for payer, (option, outline) in enumerate(zip(task.option, outlines, strict=True)):
        pays = _pays(option)
        for label in outline.payments:
            payment = pays.get(label) or Payment(outcome=label[0], probability=(0,))
            branch = (
                ANY_BRANCH if payment.arriving is None else outline.branches.index(payment.arriving)
            )
            rivals = [
                number
                for number, other in enumerate(task.option if payment.adjust else ())
                if not set(other.state).isdisjoint(option.state)
            ]
            rows.append(
                Row(payer, outcomes[label[0]], payment, option.steps, branch, rivals=rivals)
            )
    return payments_of(rows, len(task.option))


def _steps_of_a_keen_agent(choices: Choices, states: int) -> float:
    """Return the mean steps of an episode whose agent prolongs it, looking a bounded way ahead."""
    steps = np.zeros(states)
    for _ in range(min(states + 20, 200)):
        onward = choices.link_chance * steps[choices.link_state]
        by_choice = choices.steps + np.bincount(choices.link_choice, onward, len(choices.state))
        steps = np.zeros(states)
        np.maximum.at(steps, choices.state, by_choice)
    return float(steps.max())
