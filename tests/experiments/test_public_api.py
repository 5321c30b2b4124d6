"""The experiments are examples: they run agents only as a user can."""

import ast
from pathlib import Path

import pytest

import striosome.experiments

SOURCES = sorted(Path(striosome.experiments.__file__).parent.glob("*.py"))
INTERNAL = ("striosome.agents", "striosome.circuits")
# The reference's closed forms are open to experiments, and its agents are not.
AGENTS = {"Learner", "Learners"}
RUNNER = "reproduce.py"  # checks the options of all experiments before any of them starts


def internal_imports(source):
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            package = ["", "striosome.experiments", "striosome"][node.level]
            module = ".".join(filter(None, [package, node.module]))
            names += [f"{module}.{alias.name}" for alias in node.names]
    return [name for name in names if name.startswith(INTERNAL) or name.split(".")[-1] in AGENTS]


@pytest.mark.parametrize("path", [p for p in SOURCES if p.name != RUNNER], ids=lambda p: p.name)
def test_an_experiment_imports_no_agents_or_circuits(path):
    assert internal_imports(path.read_text(encoding="utf-8")) == []


@pytest.mark.parametrize(
    "line",
    [
        "import striosome.circuits",
        "from striosome import circuits",
        "from ..agents.training import train",
        "def run():\n    from striosome.tabular import Learner",
    ],
)
def test_each_way_around_the_public_functions_is_caught(line):
    assert len(internal_imports(line)) == 1
