"""What `learn` reports, apart from the learning itself."""

import networkx as nx
import numpy as np
import pytest

import striosome
from striosome import InputError, Intervention, Outcome, Phase, Task

ENDS = [Outcome(name="a", state=0, reward=15), Outcome(name="b", state=20, reward=15)]


def test_all_models_of_a_run_learn_on_the_same_levels():
    task = Task(world="corridor:21", start=10, outcome=ENDS)
    first, second = striosome.learn(task, model=["tabular", "rate"], seeds=1, episodes=1).cohorts
    assert np.array_equal(first.labels, second.labels)


def test_the_shares_that_borders_give_a_naive_agent_are_reported():
    task = Task(world="corridor:21", start=10, outcome=ENDS, temperature=1e6)
    result = striosome.learn(task, model="tabular", seeds=4, episodes=2000)
    (note,) = result.notes()
    # 0.025 is five standard errors of 8000 episodes, and the bias is 0.17.
    assert float(note.split("ends in a ")[1][:4]) == pytest.approx(
        result.agents.share_a.mean(), abs=0.025
    )


def test_a_sweep_of_episodes_is_summarised_by_phase():
    task = striosome.load_task("food-drug").changed(phase=[Phase(name="x"), Phase(name="y")])
    summary = striosome.learn(task, model="tabular", seeds=1, episodes=[10, 50]).summary()
    assert summary[["episodes", "phase"]].values.tolist() == [
        [20, "x"],
        [20, "y"],
        [100, "x"],
        [100, "y"],
    ]


def test_phases_of_one_name_and_an_intervention_that_never_starts_are_refused():
    with pytest.raises(InputError, match="same name"):
        striosome.load_task("food-drug").changed(phase=[Phase(name="x"), Phase(name="x")])
    late = Intervention(target="dopamine", scale=0, first_episode=500)
    with pytest.raises(InputError, match="starts at episode 500"):
        striosome.learn("food-drug", model="tabular", episodes=20, interventions=[late])


def test_a_one_way_world_has_the_clusters_asked_for_and_can_be_planned_in():
    ring = nx.cycle_graph(12, nx.DiGraph)
    assert striosome.discover(ring, clusters=3, model="tabular").clusters.level_1.nunique() == 3
    trips = striosome.plan(ring, clusters=3, pairs=[(3, 2)], model="tabular").trips
    assert trips.steps.tolist() == [11, 11]
