"""The agents that `score` compares, against exact solutions."""

import numpy as np
import pytest
from striosome.tabular.navigators import Walk, neighbour_table, preferences

import striosome
from striosome.worlds import Hierarchy


def walk_among(world, walls, start, goal, rng, layout=0):
    states = [start]
    while len(states) < 25 and states[-1] != goal:
        ways = world.neighbours(states[-1])
        states.append(rng.choice(ways[~walls[ways]]))
    return Walk(np.array(states), 0, goal, layout, walls)


def test_values_that_are_spread_only_so_far_are_the_exact_ones():
    world = striosome.load_world("numbered:24x24")
    walls, goal = np.zeros(len(world), bool), 5 * 24 + 5
    walk = walk_among(world, walls, 10 * 24 + 10, goal, np.random.default_rng(0))
    ways = neighbour_table(world)[walk.states[:-1]]
    found = list(preferences("successor", Hierarchy(world), [walk]))
    step = world.moves.toarray() / world.moves.sum(axis=1)[:, None]
    step[goal] = 0
    for gamma, log_values in [(0.8, found[0]), (0.95, found[2])]:
        exact = np.linalg.solve(np.eye(len(world)) - gamma * step, np.arange(len(world)) == goal)
        # The last sweep gains under 0.1%, and each later one would gain at most γ of the one before.
        assert log_values == pytest.approx(np.log(exact[ways]), abs=0.001 / (1 - gamma))


@pytest.mark.parametrize("model", ["model-based", "successor", "hierarchical"])
def test_an_agent_that_forgets_takes_no_wall_into_the_next_layout(model):
    world, rng = striosome.load_world("numbered:4x4"), np.random.default_rng(1)
    hierarchy = Hierarchy(world, (np.arange(16) // 8,))
    shut = walk_among(world, np.isin(np.arange(16), [5, 6]), 0, 15, rng, layout=1)
    opened = walk_among(world, np.zeros(16, bool), 0, 15, rng)
    alone = next(preferences(model, hierarchy, [opened]))
    after = next(preferences(model, hierarchy, [shut, opened]))[-len(alone) :]
    assert after == pytest.approx(alone)
