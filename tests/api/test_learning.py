"""What `learn` reports, apart from the learning itself."""

import networkx as nx
import pytest

import striosome
from striosome import InputError, Intervention, Phase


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
