"""Every public function documents its parameters, and answers bad input with an InputError."""

import inspect
import pickle
import re
from annotationlib import Format
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import striosome
from striosome import InputError

EXAMPLES = Path(__file__).parents[2] / "examples" / "data"
FUNCTIONS = [name for name in striosome.__all__ if inspect.isfunction(getattr(striosome, name))]
PATHS = pd.DataFrame({"trial": range(6), "path": "0 1 2 3"})
TRIALS = pd.DataFrame({"subject": 1, "trial": range(12), "option": list("aab" * 4), "reward": 1})
ROOMS = {0: "a", 1: "a", 2: "b", 3: "b"}
# A good value for each parameter that some function requires.
REQUIRED = {
    "task": "food-delay",
    "world": "corridor:4",
    "choices": EXAMPLES / "choices.csv",
    "paths": PATHS,
    "trials": TRIALS,
    "source": ROOMS,
    "folder": "copied",
    "start": "0",
    "goal": "3",
}
# These keep a call short, if it wrongly gets as far as its work.
BRIEF = {
    "learn": {"model": "tabular", "seeds": 1, "episodes": 2},
    "plan": {"model": "tabular", "trips": 1},
    "fit_learning": {"free": "learning_rate", "compare": "none"},
    "discover": {"model": "tabular"},
    "reproduce": {"model": "tabular", "experiments": "fig2b", "quick": True},
}
NEVER_RIGHT = [object(), float("nan"), pd.DataFrame(), [object()], {1.5: None}, -1, b"x"]


def parameters_of(call):
    return inspect.signature(call, annotation_format=Format.STRING).parameters


def bad_values(name, parameter):
    values = list(NEVER_RIGHT)
    if parameter.default is not None:
        values.append(None)
    if parameter.default is parameter.empty:
        values += [[], {}]
    # Any text names a folder to write or a scheduler's address, so only others are given some.
    if name not in ("folder", "checkpoint", "scheduler"):
        values += ["missing.csv", Path("empty"), "x" * 5000]
    return values


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_bad_value_of_any_parameter_is_an_input_error(function, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("empty").mkdir()
    call = getattr(striosome, function)
    parameters = {
        name: parameter
        for name, parameter in parameters_of(call).items()
        if parameter.kind is not parameter.VAR_KEYWORD
    }
    good = {name: REQUIRED[name] for name, p in parameters.items() if p.default is p.empty}
    good |= BRIEF.get(function, {})
    call(**good)  # or every call below would fail for the same, wrong reason
    trials = [("no_such_option", 1)]
    for name, parameter in parameters.items():
        trials += [(name, value) for value in bad_values(name, parameter)]
    wrong = []
    for name, value in trials:
        try:
            call(**good | {name: value})
        except InputError:
            continue
        except Exception as error:
            wrong.append(f"{name}={value!r:.20}: {error!r:.70}")
        else:
            wrong.append(f"{name}={value!r:.20} is accepted")
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: striosome.load_world(3), "world must be a World, text, a path, .* not 3"),
        (lambda: striosome.fit("a.csv", columns="subject=id"), "columns must be a dict"),
        (lambda: striosome.World("rooms:2x2"), "missing a required argument: 'states'"),
        (lambda: striosome.World("a", ("x", "y"), None), "moves must be"),
        (lambda: striosome.World.from_edges("a", [1, 2]), "pairs of states"),
        (lambda: striosome.World.from_grid("a", [True]), "shape"),
        (lambda: striosome.Hierarchy("ring:4"), "world must be a World"),
        (lambda: striosome.Hierarchy(striosome.load_world("ring:4"), (np.arange(3),)), "4 nodes"),
        (lambda: striosome.load_hierarchy(ROOMS, "ring:4").save(3), "path must be"),
        (lambda: striosome.copy_models(__file__), "cannot be written"),
        (lambda: striosome.copy_models("x" * 5000), "cannot be written"),
        (lambda: striosome.score("ring:4", PATHS, hierarchy=ROOMS, clusters=2), "Give one"),
    ],
)
def test_a_message_says_what_is_needed(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_numpy_values_and_iterators_are_good_input():
    found = striosome.discover(
        "ring:6", clusters=np.array([2]), rewards=iter("0"), seed=np.int8(1), model="tabular"
    )
    assert (found.settings["clusters"], found.settings["rewards"]) == ([2], ["0"])
    assert pickle.loads(pickle.dumps(striosome.fit)) is striosome.fit


def test_a_result_shows_itself_and_is_not_saved_onto_a_file(tmp_path):
    result = striosome.score("corridor:4", PATHS.assign(goal=["<b>", *"33333"]))
    page = result._repr_html_()
    assert "model-based" in page
    assert "&lt;b&gt;" in page
    assert result.plot()._repr_png_()[0].startswith(b"\x89PNG")
    (tmp_path / "file").write_text("mine")
    for folder in (tmp_path / "file", tmp_path / "file" / "below", 3, None):
        with pytest.raises(InputError):
            result.save(folder)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_docstring_has_each_parameter_and_an_example(function):
    text = inspect.getdoc(getattr(striosome, function))
    section = re.search(r"^Parameters\n-+\n(.*?)^Returns\n-+\n", text, re.S | re.M)[1]
    headings = re.findall(r"^[*\w][*\w, ]*", section, re.M)
    documented = set(re.findall(r"\w+", " ".join(headings)))
    assert set(parameters_of(getattr(striosome, function))) <= documented
    assert re.search(r"^Examples\n-+\n.*^>>> ", text, re.S | re.M)
