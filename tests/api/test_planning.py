"""Given hierarchies, changing goals, and the planner's own Network."""

import brian2
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import striosome
from striosome import InputError

HALVES = {state: "west" if state < 3 else "east" for state in range(6)}


def test_a_saved_hierarchy_plans_as_the_discovered_one_does(tmp_path):
    options = {"model": "tabular", "trips": 5}
    striosome.discover("schapiro", clusters=3, model="tabular").save(tmp_path)
    handed_on = striosome.plan("schapiro", hierarchy=tmp_path / "clusters.csv", **options)
    assert handed_on.routes == striosome.plan("schapiro", clusters=3, **options).routes


def test_a_cluster_in_two_pieces_is_split_and_the_result_says_so():
    pairs = pd.DataFrame({"start": [0], "goal": [3]})
    hierarchy = {0: "ends", 1: "middle", 2: "middle", 3: "ends"}
    result = striosome.plan("corridor:4", hierarchy=hierarchy, pairs=pairs, model="tabular")
    assert result.named_routes.query("agent == 1").state.tolist() == list("0123")
    assert "split into [3]" in result.notes()[0]


def test_each_of_several_seeds_finds_what_it_finds_alone():
    options = {"clusters": [4, 2], "replay_count": 300}
    together = striosome.discover("ring:12", seed=[0, 1], **options).hierarchies
    alone = striosome.discover("ring:12", seed=1, **options).hierarchy
    np.testing.assert_array_equal(together["seed 1"].labels, alone.labels)


@pytest.mark.parametrize("model", ["tabular", "rate"])
@pytest.mark.parametrize(("after", "route"), [(2, "1232 10"), (None, "12345 43210")])
def test_the_goal_changes_on_the_way(model, after, route):
    options = {"hierarchy": HALVES, "pairs": [(1, 0)], "noise": 0, "model": model}
    result = striosome.plan("corridor:6", first_goal=5, switch_after=after, budget=1, **options)
    expected = list(map(int, route.replace(" ", "")))
    assert result.routes == [expected] * 2
    assert result.trips[["reached", "shortest"]].values.tolist() == [[1, len(expected) - 1]] * 2


@settings(max_examples=15)
@given(*[st.integers(0, 8)] * 3, st.integers(1, 6))
def test_a_noiseless_flat_planner_never_runs_out_of_steps_on_a_ring(start, first, goal, after):
    options = {"clusters": [], "planner": "flat", "noise": 0, "budget": 1, "model": "tabular"}
    result = striosome.plan(
        "ring:9", pairs=[(start, goal)], first_goal=first, switch_after=after, **options
    )
    assert result.trips.reached.all()


def test_the_network_travels_on_stock_brian2_with_a_users_monitor(monkeypatch):
    monkeypatch.setitem(brian2.prefs, "codegen.target", "numpy")  # which compiles nothing
    agent = striosome.planner("corridor:6", 2, 4, hierarchy=HALVES, gamma=0.5, noise=0.001)
    monitor = brian2.StateMonitor(agent.network["ofc"], "r", True, dt=50 * brian2.ms)
    agent.network.add(monitor)
    agent.network.run(3.5 * brian2.second, namespace={})
    assert agent.route() == list("234")
    goal = agent.units("ofc").state.tolist().index("4")
    assert float(monitor.r[goal].max()) == pytest.approx(100, abs=1)
    agent.head_for(3)
    agent.network.run(1.5 * brian2.second, namespace={})
    assert agent.route() == list("2343")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hierarchy": HALVES, "clusters": 2}, "either a hierarchy"),
        ({"weights": [np.eye(6)]}, "belong to a hierarchy"),
        ({"weights": [np.eye(6)], "clusters": []}, "no move"),
        ({"weights": [np.eye(5)], "clusters": []}, "shape"),
        ({"switch_after": 2}, "needs a first_goal"),
        ({"planner": "deep"}, "flat"),
    ],
)
def test_options_that_do_not_fit_are_explained(options, message):
    with pytest.raises(InputError, match=message):
        striosome.plan("corridor:6", model="tabular", **options)


@pytest.mark.parametrize(
    ("states", "options", "message"),
    [
        (5001, {}, "a flat circuit plans in up to 5,000"),
        (5001, {"planner": "hierarchical", "model": "spiking"}, "a spiking circuit plans in up to"),
        (50_001, {"planner": "hierarchical"}, "a circuit plans in up to 50,000"),
    ],
)
def test_a_circuit_refuses_a_world_that_is_too_large_for_its_kind(states, options, message):
    world = striosome.load_world(f"corridor:{states}")
    clusters = pd.DataFrame({"state": world.states, "level_1": np.arange(len(world)) // 100})
    with pytest.raises(InputError, match=message):
        striosome.plan(world, hierarchy=clusters, trips=1, **options)
