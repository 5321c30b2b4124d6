"""`score` recovers simulated walkers, and neither it nor `discover` heeds names or order."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import striosome
from striosome import InputError

SEEDS = st.integers(0, 2**32 - 1)
WORLD = striosome.load_world("four-rooms")
GOAL = WORLD.index("10,10")
MOVES = WORLD.moves.toarray()
KINDS = ("random", "model-free", "model-based", "successor", "hierarchical")


def log_successor_values(targets):
    """Solve v = 0.95 P v for a random walk, with v = 1 at the targets."""
    walk = MOVES / MOVES.sum(axis=1, keepdims=True) * ~targets[:, None]
    return np.log(np.linalg.solve(np.eye(len(WORLD)) - 0.95 * walk, 1.0 * targets))


@pytest.fixture(scope="module")
def values():
    """For each agent that does not learn, the value in each state of going to each other."""
    to_goal = log_successor_values(np.arange(len(WORLD)) == GOAL)
    room = striosome.discover(WORLD, clusters=4, model="tabular").hierarchy.labels[1]
    corners = room[[WORLD.index(name) for name in ("0,0", "10,0", "0,10", "10,10")]]
    far, right, below, last = corners

    def through(middle):
        onward = {far: middle, right: last, below: last}
        by_room = {here: log_successor_values(room == there) for here, there in onward.items()}
        return 3 * np.array([by_room.get(here, to_goal) for here in room])

    return {
        "random": np.zeros(MOVES.shape),
        "model-based": np.tile(-WORLD.distances_to(GOAL), (len(WORLD), 1)),
        "successor": np.tile(3 * to_goal, (len(WORLD), 1)),
        "hierarchical": through(right),
        "hierarchical, the other way round": through(below),
    }


def walker(kind, values, rng, trials=20, cap=120):
    """Return an agent's paths. The model-free one learns by Q(λ), with α = λ = 0.5."""
    q, paths = np.zeros(MOVES.shape), []
    for _ in range(trials):
        path = [rng.choice(np.delete(np.arange(len(WORLD)), GOAL))]
        while path[-1] != GOAL and len(path) < cap:
            state, ways = path[-1], WORLD.neighbours(path[-1])
            worth = np.log(q[state] + 1e-6) if kind == "model-free" else values[kind][state]
            path.append(ways[np.argmax(worth[ways] + rng.gumbel(size=len(ways)))])
            if kind == "model-free":
                error = (1 if path[-1] == GOAL else 0.95 * q[path[-1]].max()) - q[state, path[-1]]
                for back in range(1, min(len(path), 12)):
                    move = path[-back - 1], path[-back]
                    q[move] = max(q[move] + 0.5 * error * 0.475 ** (back - 1), 0)
        paths.append(" ".join(WORLD.states[state] for state in path))
    return paths


def walkers(kinds, values, rng, **options):
    rows = [
        (f"{kind} {number}", trial, path)
        for number, kind in enumerate(kinds)
        for trial, path in enumerate(walker(kind, values, rng, **options))
    ]
    return pd.DataFrame(rows, columns=["subject", "trial", "path"])


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("paths") / "paths.csv"

    def save(rows):
        rows.to_csv(path, index=False)
        return path

    return save


@pytest.mark.slow
@pytest.mark.parametrize("agent", [*KINDS, "hierarchical, the other way round"])
def test_each_kind_of_walker_is_recovered_or_ties(values, saved, agent):
    rows, kind = walkers([agent] * 20, values, np.random.default_rng(0)), agent.split(",")[0]
    result = striosome.score(WORLD, saved(rows), goal="10,10", clusters=4, threads=1)
    named = result.verdicts.best == kind
    tied = result.verdicts.tied.map(lambda names: kind in names.split())
    assert (named | tied).sum() >= 18
    assert named.sum() >= 10  # calling everything a tie would be no recovery
    gains = result.scores.pivot(index="subject", columns="model", values="log_likelihood")
    for subject, best, _ in result.verdicts.itertuples(index=False):
        assert best in ("tie", "random") or gains.loc[subject, best] > gains.loc[subject, "random"]


def test_a_goal_is_not_taken_from_the_trial_that_is_scored(values, saved):
    rng = np.random.default_rng(1)
    with pytest.raises(InputError, match="Give --goal STATE, or a column goal"):
        striosome.score(WORLD, saved(walkers(["random"], values, rng)))
    arrived = walkers(["model-based"], values, rng, trials=6)
    with pytest.raises(InputError, match="Of its 1 trials"):
        striosome.score(WORLD, saved(arrived.head(1)))
    told = striosome.score(WORLD, saved(arrived), goal="10,10")
    pd.testing.assert_frame_equal(striosome.score(WORLD, saved(arrived)).scores, told.scores)


def test_a_few_moves_are_a_tie(saved):
    rows = pd.DataFrame({"subject": ["a"], "path": ["0 1 2 3"]})
    verdict = striosome.score("ring:8", saved(rows), goal=3).verdicts.iloc[0]
    assert (verdict.best, verdict.tied) == ("tie", " ".join(KINDS))


@settings(max_examples=4)
@given(SEEDS)
def test_scores_heed_neither_the_order_of_rows_nor_names(values, saved, seed):
    rng = np.random.default_rng(seed)
    rows = walkers(KINDS, values, rng, trials=10, cap=60)

    def scores(world, rows, goal):
        table = striosome.score(world, saved(rows), goal=goal, clusters=4, threads=1).scores
        table["subject"] = table.subject.str.removeprefix("z").str.lower()
        return table.pivot(index="subject", columns="model", values="log_likelihood")

    before = scores(WORLD, rows, "10,10")
    shuffled = rows.sample(frac=1, random_state=rng)
    shuffled["subject"] = "z" + shuffled.subject.str.upper()
    pd.testing.assert_frame_equal(scores(WORLD, shuffled, "10,10"), before)

    names = dict(zip(WORLD.states, (f"s{n}" for n in rng.permutation(len(WORLD))), strict=True))
    graph = nx.relabel_nodes(nx.from_numpy_array(MOVES), dict(enumerate(names.values())))
    renamed = rows.assign(path=[" ".join(map(names.get, path.split())) for path in rows.path])
    after = scores(graph, renamed, names["10,10"])
    exact = ["random", "model-free", "model-based"]
    pd.testing.assert_frame_equal(after[exact], before[exact])
    # Successor values are iterated to 0.1%, in the order of the states. The hierarchical agent's
    # clusters come from random walks, which another order of states draws anew, as a seed would.
    np.testing.assert_allclose(after.successor, before.successor, rtol=0.01)


def ring_paths(rng, subjects):
    steps = rng.choice([-1, 1], (len(subjects), 4, 60))
    rows = [
        (subject, " ".join(map(str, walk.cumsum() % 12)))
        for subject, walks in zip(subjects, steps, strict=True)
        for walk in walks
    ]
    return pd.DataFrame(rows, columns=["subject", "path"])


def by_subject(path, **options):
    return striosome.discover(
        "ring:12", clusters=4, paths=path, by_subject=True, model="tabular", **options
    )


@settings(max_examples=3)
@given(SEEDS)
def test_a_subjects_clusters_heed_neither_order_nor_the_others(saved, seed):
    rows = ring_paths(np.random.default_rng(seed), ["a", "b", "c"])
    before = by_subject(saved(rows)).hierarchies["c"]
    after = by_subject(saved(rows[:3:-1].replace({"c": "x"}))).hierarchies["x"]
    np.testing.assert_array_equal(after.labels, before.labels)


def test_the_summary_is_everyones_and_names_who_has_too_little(saved):
    rows = ring_paths(np.random.default_rng(0), ["busy"])
    few = pd.DataFrame({"subject": ["still", "absent"], "path": ["0 1 0", "5"]})
    found = by_subject(saved(pd.concat([rows, few])))
    assert found.summary()[["subject", "enough"]].values.tolist() == [
        ["busy", True],
        ["still", False],
    ]
    assert "Too little data: the paths of still, absent" in " ".join(found.notes())
    probed = by_subject(saved(pd.concat([few, rows])), probe=[(3, 9)])
    alone = by_subject(saved(rows), probe=[(3, 9)])
    pd.testing.assert_frame_equal(probed.summary(), alone.summary())
