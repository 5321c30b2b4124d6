"""A Gymnasium toy-text environment as a task: its actions are the options, and it keeps its rewards."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from striosome.worlds import World
from striosome.worlds.world import Transition, state_name


def environment_keys(world: World, start: Any = None) -> dict[str, Any]:
    """Return the keys of a task file that say what the environment's table says.

    Each amount that it pays is an outcome. States that no episode can get to are left out, from
    the given `start` or else from the environment's own.
    """
    assert world.table is not None
    rows: dict[str, dict[str, list[Transition]]] = defaultdict(lambda: defaultdict(list))
    for row in world.table.transitions:
        if row.chance > 0:
            rows[row.state][row.action].append(row)
    starts = world.table.starts if start is None else start
    reached = set(map(state_name, starts if isinstance(starts, dict) else [starts]))
    unvisited = list(reached)
    while unvisited:
        actions = rows.get(unvisited.pop(), {}).values()
        further = {row.following for action in actions for row in action if not row.ends} - reached
        reached |= further
        unvisited += further

    options, rewards, terminal = [], set(), set()
    for state in filter(reached.__contains__, rows):
        for action, results in rows[state].items():
            chances, amounts = _by_destination(results)
            pays = [{"outcome": _name(paid), "arriving": end} for end, paid in amounts.items()]
            options.append({"name": action, "state": state, "pays": pays, "next": chances})
            rewards |= set(amounts.values())
            terminal |= {_destination(row) for row in results if row.ends}
    if not options:
        raise ValueError(f"the environment has no state {start!r} to start in")
    if not rewards:
        raise ValueError("the environment pays nothing from this start, so give an outcome")
    return {
        "start": starts,
        "option": options,
        "outcome": [{"name": _name(amount), "reward": amount} for amount in sorted(rewards)],
        "terminal": sorted(terminal),
    }


def _by_destination(results: Sequence[Transition]) -> tuple[dict[str, float], dict[str, float]]:
    """Return each destination's chance and, unless that is 0, the mean reward on the way there."""
    chances: dict[str, float] = defaultdict(float)
    paid: dict[str, float] = defaultdict(float)
    for row in results:
        chances[_destination(row)] += row.chance
        paid[_destination(row)] += row.chance * row.reward
    means = {end: float(f"{paid[end] / chances[end]:.9g}") for end in chances if paid[end]}
    return {end: min(chance, 1) for end, chance in chances.items()}, means


def _destination(row: Transition) -> str:
    """One move into a state may end the episode, while another does not."""
    return f"the end at {row.following}" if row.ends else row.following


def _name(amount: float) -> str:
    return f"reward {amount:.9g}"
