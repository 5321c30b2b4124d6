"""Legal tasks, drawn from a seed, over every setting."""

import networkx as nx
import numpy as np
from striosome.tabular.interventions import TARGETS

from striosome import InputError, Intervention, Outcome, Phase, Task, load_world
from striosome.tasks import tabulate_flat
from striosome.worlds import World


def pick(rng, *options):
    return options[rng.integers(len(options))]


def random_maze(rng, side=7):
    """Return the largest open part of a square field with obstacles."""
    graph = nx.grid_2d_graph(side, side)
    graph.remove_nodes_from([cell for cell in list(graph) if rng.random() < 0.2])
    free = np.zeros((side, side), bool)
    for x, y in max(nx.connected_components(graph), key=len):
        free[y, x] = True
    return World.from_grid("maze", free)


def _places(rng, levels):
    """Return a world, its start, the states of its outcomes, and its levels."""
    if levels == 2 or rng.random() < 0.35:
        left, right = rng.integers(1, 7, 2)
        steps = [1, *sorted(rng.choice(np.arange(2, 8), levels - 1, replace=False).tolist())]
        ends = pick(rng, [0, left + right], [0, left + right], [0])
        return f"corridor:{left + right + 1}", left, ends, {"option_steps": steps}
    one_way = nx.DiGraph([(n, (n + step) % 14) for n in range(14) for step in (1, 3)])
    world = pick(rng, random_maze(rng, 5), "tree:3", "ring:12", "schapiro", "hanoi:2", one_way)
    world = load_world(world)
    start, *ends = rng.choice(world.states, 1 + rng.integers(1, 4), replace=False)
    clusters = {1: [], 3: [3], 4: [4, 2], 5: [5, 3, 2]}[levels]
    return world, start, ends, {"clusters": clusters, "discovery_seed": int(rng.integers(9))}


def _intervention(rng, levels, names):
    where = {
        "levels": pick(rng, None, [int(rng.integers(levels))]),
        "first_episode": pick(rng, 1, 6),
    }
    if rng.random() < 0.6:
        return Intervention(target=pick(rng, *TARGETS), scale=pick(rng, 0, 0.5, 1.5), **where)
    return Intervention(
        target="dopamine",
        stimulation=pick(rng, -0.3, 0.5),
        event=pick(rng, "start", "step", "outcome", "punishment"),
        duration=pick(rng, 0.012, 0.02, 0.04),
        option=pick(rng, None, names[0]),
        **where,
    )


def _draw(rng, levels):
    world, start, ends, hierarchy = _places(rng, levels)
    unit = pick(rng, 1, 15, 400)  # the size of a reward
    outcomes = [
        Outcome(
            name=f"outcome {number}",
            state=end,
            reward=unit * pick(rng, 1, 1, 0.4, 0, -0.5),
            drug=rng.random() < 0.4,
            punishment=-unit * pick(rng, 0, 0, 0.7),
        )
        for number, end in enumerate(ends)
    ]
    names = [outcome.name for outcome in outcomes]
    controls = (None, *range(levels), "soft", "planner")
    rule = pick(rng, "undiscount", "undiscount", "undiscount", "naive", "2023")
    discounting = {"gamma": pick(rng, 1, 0.9, 0.6)}
    if rule == "undiscount":
        level_gammas = {"level_gammas": rng.uniform(0.6, 1, levels).tolist()}
        discounting = pick(rng, discounting, discounting | {"gains": "ofc"}, level_gammas)
    later = Phase(
        rewards={names[0]: unit * pick(rng, 0, 2)},
        punishments={names[-1]: -unit * pick(rng, 0, 1)},
        unavailable=names[1:2] if rng.random() < 0.5 else (),
        control=pick(rng, *controls),
        drug_bias=pick(rng, None, 0),
    )
    changes = [_intervention(rng, levels, names) for _ in range(pick(rng, 0, 0, 1, 2))]
    changes = [c.model_copy(update={"stimulation": c.stimulation * unit}) for c in changes]
    return Task(
        world=world,
        start=start,
        outcome=outcomes,
        no_go=rng.random() < 0.25,
        slip=pick(rng, 0, 0, 0.2),
        gamma_steps=pick(rng, None, None, 5),
        drug_bias=unit * pick(rng, 0.2, 0, -0.1),
        temperature=unit * pick(rng, 0.1, 0.7, 5),
        learning_rate=pick(rng, 0.02, 0.1, 0.1, 0.5, 1),
        control=pick(rng, *controls),
        selectivity=pick(rng, 0, 3, -3) / unit,
        episodes=30,
        cap=pick(rng, 60, 60, 6),
        rule=rule,
        punishment_timing="summed" if rule == "2023" else pick(rng, "later", "summed"),
        bias_on_intake=rng.random() < 0.5,
        phase=pick(rng, (), (Phase(), later)),
        intervention=changes,
        **hierarchy,
        **discounting,
    )


def random_task(seed):
    """Return a task with 1 to 5 levels, in turn by `seed`."""
    rng = np.random.default_rng(seed)
    while True:
        task = _draw(rng, levels=seed % 5 + 1)
        try:
            tabulate_flat(task)
        except InputError:  # one outcome hides another
            continue
        return task
