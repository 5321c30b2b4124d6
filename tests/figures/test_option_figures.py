"""A task of options is drawn in a bounded space, and its figure keeps conditions and phases apart."""

import numpy as np
import pytest

import striosome
from striosome import Option, Outcome, Phase, Task


def learn(task, **settings):
    return striosome.learn(task, **{"model": "tabular", "seeds": 2, "episodes": 30} | settings)


def words(figure):
    return [text.get_text() for axes in figure.axes for text in axes.texts]


def panel(figure, title):
    (found,) = [axes for axes in figure.axes if axes.get_title("left").startswith(title)]
    return found


def test_the_drawing_says_what_an_option_costs_and_pays_and_where_it_leads():
    press = {"steps": 5, "cost": 0.2, "next": {"dark": 0.3}}
    pays = ["$drug$", {"outcome": "shock", "probability": 0.3, "delay": 5}]
    task = Task(
        start="light",
        outcome=[Outcome(name="$drug$", reward=15, drug=True), Outcome(name="shock", reward=-10)],
        option=[
            Option(name="press", state="light", pays=pays, **press),
            Option(name="rest", state=["light", "dark"]),
        ],
        phase=[Phase(name="shaping", episodes=9, option={"name": "press", "steps": 1})],
    )
    assert set(words(striosome.draw_task(task))) >= {
        *("light", "dark", "press", "5 steps, cost 1", "30%", "70%  end"),
        *("$drug$ (drug) +15", "shock -10, 30%, after 5 steps", "9 episodes; press takes 1 step"),
    }


def test_a_long_task_is_abridged_and_says_so():
    figure = striosome.draw_task("progressive-ratio")
    assert figure.get_figheight() < 4
    assert {"30 steps, cost 30", "⋮   25 more states"} <= set(words(figure))


def test_each_bar_of_staying_is_one_conditions_mean():
    result = learn("two-step", control=["planner", 2], episodes=100)
    bars = panel(result.plot(), "Repeating").patches
    stays = result.measures.dropna().merge(result.agents[["agent", "control"]])
    means = stays.groupby([stays.control.astype(str), "measure", "x"]).value.mean()
    np.testing.assert_allclose(sorted(bar.get_height() for bar in bars), sorted(means))


def test_no_point_of_a_curve_spans_two_phases_even_if_they_differ_in_length():
    result = learn("devaluation", episodes=[13, 31])
    left = result.curves.groupby("phase").choices_left
    assert (left.min()["left lever"], left.max()["right lever"]) == (1, 0)
    choices = result.plot().axes[1]
    curves = [line for line in choices.lines if line.get_linestyle() == "-"]
    assert len(curves) == 2 * 3
    assert [text.get_text() for text in choices.texts] == ["left lever", "right lever", "test"]


@pytest.mark.parametrize(
    ("name", "title"),
    [
        ("reversal", "Right choices"),
        ("progressive-ratio", "Breakpoints"),
        ("adjusting-delay", "The adjusting delay"),
    ],
)
def test_each_condition_has_its_own_curve(name, title):
    result = learn(name, learning_rate=[0.1, 0.2, 0.3], episodes=130)
    curves = [line for line in panel(result.plot(), title).lines if line.get_linestyle() == "-"]
    assert len(curves) == 3 * len(result.task.phases)
    assert len({line.get_color() for line in curves}) == 3


@pytest.mark.parametrize("name", ["two-step", "reversal", "pavlovian"])
def test_one_episode_is_enough_to_draw(name):
    assert len(learn(name, episodes=1, seeds=1).plot().axes) >= 2
