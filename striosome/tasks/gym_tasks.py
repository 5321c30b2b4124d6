"""A Gymnasium toy-text environment as a task: its actions are the options, and it keeps its rewards."""

from collections import defaultdict
from typing import Any

from striosome.worlds import World


def environment_keys(world: World) -> dict[str, Any]:
    """Return the keys of a task file that say what the environment's table says.

    Each amount that it pays is an outcome. States that no episode can get to are left out.
    """
    assert world.table is not None
    rows = world.table.transitions
    terminal = {row.following for row in rows if row.ends}
    leads: dict[tuple[str, str], dict[str, float]] = defaultdict(lambda: defaultdict(float))
    paid: dict[tuple[str, str], dict[str, float]] = defaultdict(lambda: defaultdict(float))
    onward = defaultdict(set)
    for row in rows:
        if row.chance > 0 and row.state not in terminal:
            leads[row.state, row.action][row.following] += row.chance
            paid[row.state, row.action][row.following] += row.chance * row.reward
            onward[row.state].add(row.following)
    reached = set(world.table.starts)
    while further := set().union(*(onward[state] for state in reached)) - reached:
        reached |= further

    options, rewards = [], set()
    for (state, action), chances in leads.items():
        if state in reached:
            amounts = {end: round(paid[state, action][end] / chances[end], 9) for end in chances}
            rewards |= set(amounts.values())
            pays = [
                {"outcome": _name(amount), "arriving": end}
                for end, amount in amounts.items()
                if amount
            ]
            following = {end: min(chance, 1) for end, chance in chances.items()}
            options.append({"name": action, "state": state, "pays": pays, "next": following})
    return {
        "start": world.table.starts,
        "option": options,
        "outcome": [{"name": _name(amount), "reward": amount} for amount in sorted(rewards - {0})],
        "terminal": sorted(terminal & reached),
    }


def _name(amount: float) -> str:
    return f"reward {amount:.9g}"
