"""The figures of worlds name their phases, their error bars and a graph's nodes."""

import pandas as pd
from matplotlib.text import Text

import striosome
from striosome.figures.phases import with_phases
from striosome.figures.style import OVER_SEEDS, SHARE, grouped_bars, panels


def words(figure):
    return {text.get_text() for text in figure.findobj(Text)}


def test_a_world_with_phases_names_them_and_its_error_bars():
    figure = striosome.learn("two-choice-2023", model="tabular", seeds=2).plot()
    assert words(figure) >= {"acquisition", "punishment", OVER_SEEDS}


def test_a_block_belongs_to_the_phase_in_which_it_ends_for_its_own_agent():
    phases = pd.DataFrame({"agent": [0, 0, 1, 1], "phase": [*"abab"], "episodes": [4, 4, 2, 6]})
    curves = pd.DataFrame({"agent": [0, 0, 1, 1], "episode": [4, 8, 4, 8]})
    assert list(with_phases(curves, phases).sort_values(["agent", "episode"]).phase) == [*"abbb"]


def test_a_plan_names_the_nodes_of_a_small_graph():
    result = striosome.plan("tree:4", model="tabular", trips=2)
    assert words(result.plot()) >= set(result.hierarchy.world.states)


def test_the_error_bar_of_a_share_ends_at_0_and_1():
    _, axes = panels("a", 2)
    shares = pd.DataFrame({"model": "rate", "x": 0, "share": [0.1, 0.9]})
    grouped_bars(axes["a"], shares, "x", "share", bounds=SHARE)
    (bar,) = axes["a"].collections[0].get_segments()
    assert list(bar[:, 1]) == [0, 1]
