"""Imports point one way."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BASE = {"errors"}
ALLOWED = {
    "models": set(),
    "striosome/engine": set(),
    "striosome/tasks": BASE,
    "tabular": BASE | {"tasks"},
    "circuits": BASE | {"tasks", "engine", "model_files"},
}


def imports(folder):
    for path in (ROOT / folder).glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.level != 1:
                yield from (
                    f"{'striosome.' * node.level}{node.module}.{a.name}" for a in node.names
                )


@pytest.mark.parametrize("folder", ALLOWED)
def test_each_layer_imports_only_those_below_it(folder):
    names = [name.split(".") for name in imports(folder)]
    assert {parts[1] for parts in names if parts[0] == "striosome"} <= ALLOWED[folder]
    assert not {parts[0] for parts in names} & {"models", "circuits", "tabular"}


@pytest.mark.parametrize("folder", ["tabular", "striosome/tasks"])
def test_the_reference_knows_no_brian2(folder):
    assert not [name for name in imports(folder) if name.startswith("brian2")]
