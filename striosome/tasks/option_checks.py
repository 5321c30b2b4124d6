"""Refuses a task of options that cannot be run, and names what is wrong with it."""

import unicodedata
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from striosome.errors import choices

from .options import ROUNDING, Option
from .sections import Phase
from .settings import SETTINGS

if TYPE_CHECKING:
    from .task import Task

MOST_CHANNELS = 64
ONLY_FOR_WORLDS = (
    "slip",
    "gains",
    "punishment_timing",
    "bias_on_intake",
    "no_go",
    "option_steps",
    "clusters",
    "discovery_seed",
)


def check_options(task: Task) -> None:
    """Raise a ValueError for the first thing that is wrong."""
    _check_spellings(task)
    _check_keys(task)
    _check_changes(task)
    reached: set[str] = set()
    for phase in task.phases:
        try:
            reached |= _check_phase(task.during(phase), phase)
        except ValueError as error:
            during = f"in the phase '{task.phase_name(phase)}', " if task.phase else ""
            raise ValueError(f"{during}{error}") from None
    for state in task.states:
        if state not in reached:
            raise ValueError(
                f"the state '{state}' cannot be reached. Name it in start or in a next"
            )


def _check_spellings(task: Task) -> None:
    """Refuse names that a reader would take for one, and the task for two."""
    leads_to = [state for option in task.option for state in option.next]
    kinds = {
        "state": [*task.states, *task.terminal, *task.starts, *leads_to],
        "option": [option.name for option in task.option],
        "outcome": [outcome.name for outcome in task.outcome],
    }
    for kind, names in kinds.items():
        spellings: dict[str, str] = {}
        for name in dict.fromkeys(names):
            looks = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
            if (first := spellings.setdefault(looks, name)) != name:
                raise ValueError(
                    f"{first!r} and {name!r} differ only in letter case or in unseen characters. "
                    f"Spell one {kind} alike everywhere, or give two of them different names"
                )


def _check_keys(task: Task) -> None:
    for outcome in task.outcome:
        if outcome.state is not None or outcome.punishment:
            raise ValueError(
                f"among options, the outcome '{outcome.name}' has no state and no punishment. "
                "An option pays it, and a punishment is another outcome"
            )
    if any(phase.punishments for phase in task.phase):
        raise ValueError("among options, a punishment is an outcome, so a phase gives rewards")
    if any(change.event == "punishment" for change in task.intervention):
        raise ValueError("among options, the event of a punishment is 'outcome'")
    if len(task.options) > MOST_CHANNELS:
        raise ValueError(f"options can have {MOST_CHANNELS} names at most")
    seen, terminal = set(), set(task.terminal)
    for option in task.option:
        for state in option.state:
            if (state, option.name) in seen:
                raise ValueError(f"the state '{state}' has two options called '{option.name}'")
            if state in terminal:
                raise ValueError(f"the state '{state}' is terminal, and so cannot have an option")
            seen.add((state, option.name))


def _check_changes(task: Task) -> None:
    for change in (change for phase in task.phase for change in phase.option):
        changed = [option for option in task.option if change.applies_to(option)]
        states = {state for option in changed for state in option.state}
        if not changed or not states.issuperset(change.state or ()):
            where = f" in {', '.join(change.state)}" if change.state else ""
            raise ValueError(
                f"a phase changes the option '{change.name}'{where}, but there is none"
            )
        if states != set(change.state or states):
            raise ValueError(
                f"a phase changes '{change.name}' in only some of the states that share it. "
                "Give those states an [[option]] of their own"
            )


def _check_phase(task: Task, phase: Phase) -> set[str]:
    """Check the task as it is during `phase`, and return the states that can be reached."""
    for name in ONLY_FOR_WORLDS:
        if getattr(task, name) != SETTINGS[name].default:
            raise ValueError(f"{name} is for a world with outcomes, and not for options")
    if task.rule == "2023":
        raise ValueError("the rule '2023' is for a world with outcomes, and not for options")
    if abs(sum(task.starts.values()) - 1) > ROUNDING:
        raise ValueError(f"the chances in start add up to {sum(task.starts.values()):g}, not to 1")
    states, terminal = set(task.states), set(task.terminal)
    _check_states("start", task.starts, states, terminal=set())
    for option in task.option:
        _check_option(task, option, states, terminal)

    offered = offered_options(task, phase)
    for state, options in offered.items():
        if not options:
            raise ValueError(f"the state '{state}' has no option that is available")
    if stuck := _endless(offered, states):
        raise ValueError(
            f"an episode that gets to '{stuck[0]}' cannot end. "
            "Let the chances in some option's next add up to less than 1"
        )
    undiscounted = not task.hyperbolic_k and (task.level_gammas or [task.gamma])[-1] == 1
    if undiscounted and (held := _can_be_held(offered, states)):
        raise ValueError(
            f"an agent can stay in a loop through '{held[0]}' for ever, so values have no limit "
            "at gamma = 1. Lower gamma, or give the loop a chance to end"
        )
    return set(offered)


def _check_states(where: str, names: Iterable[str], known: set[str], terminal: set[str]) -> None:
    for name in names:
        if name not in known and name not in terminal:
            raise ValueError(
                f"{where} names the state '{name}', which has no option. "
                f"Give it one, or use {choices(name, sorted(known))}"
            )


def _check_option(task: Task, option: Option, states: set[str], terminal: set[str]) -> None:
    if (total := sum(option.next.values())) > 1 + ROUNDING:
        raise ValueError(f"the chances in next of {option} add up to {total:g}, which is over 1")
    _check_states(f"next of {option}", option.next, states, terminal)
    outcomes = [outcome.name for outcome in task.outcome]
    for payment in option.pays:
        if payment.outcome not in outcomes:
            known = choices(payment.outcome, outcomes)
            raise ValueError(f"{option} pays '{payment.outcome}', which is no outcome. Use {known}")
        if payment.arriving is not None and payment.arriving not in option.next:
            raise ValueError(
                f"{option} pays on arriving in '{payment.arriving}', which is not next"
            )
        if len(payment.probability) > 1 and task.block_length is None:
            raise ValueError(f"{option} has a probability for each block, so give a block_length")


def _possible(chances: Mapping[str, float], states: set[str]) -> list[str]:
    return [state for state, chance in chances.items() if chance > 0 and state in states]


def _may_end(option: Option, states: set[str]) -> bool:
    return sum(option.next[state] for state in _possible(option.next, states)) < 1 - ROUNDING


def offered_options(task: Task, phase: Phase) -> dict[str, list[Option]]:
    """Return the options of each state that can be reached. `task` is as it is during `phase`."""
    offered: dict[str, list[Option]] = {state: [] for state in task.states}
    for option in task.option:
        if option.name not in phase.unavailable:
            for state in option.state:
                offered[state].append(option)
    states = set(offered)
    reached = _possible(task.starts, states)
    seen = set(reached)
    for state in reached:  # which grows meanwhile
        for option in offered[state]:
            further = [name for name in _possible(option.next, states) if name not in seen]
            seen.update(further)
            reached += further
    return {state: offered[state] for state in reached}


def _endless(offered: Mapping[str, list[Option]], states: set[str]) -> list[str]:
    """Return the states from which no choices can end an episode."""
    return _closed(offered, states, every_option=True)


def _can_be_held(offered: Mapping[str, list[Option]], states: set[str]) -> list[str]:
    """Return the states from which some choices keep an episode from ending for certain."""
    return _closed(offered, states, every_option=False)


def _closed(offered: Mapping[str, list[Option]], states: set[str], every_option: bool) -> list[str]:
    """Return the largest set of states in each of which every option, or some, stays in the set."""
    ways_in: dict[str, list[tuple[str, str]]] = {state: [] for state in offered}
    ways_out = []
    for state, options in offered.items():
        for option in options:
            for following in _possible(option.next, states):
                ways_in[following].append((state, option.name))
            if _may_end(option, states):
                ways_out.append((state, option.name))
    staying = {state: {option.name for option in options} for state, options in offered.items()}
    inside = set(offered)
    for state, name in ways_out:  # which grows meanwhile
        staying[state].discard(name)
        if state in inside and (every_option or not staying[state]):
            inside.remove(state)
            ways_out += ways_in[state]
    return [state for state in offered if state in inside]
