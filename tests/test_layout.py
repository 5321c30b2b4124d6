"""Imports point one way, in every file."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
# A file may import from its own folder and from any row below. Those in one row are strangers.
LAYERS = [
    {"cli"},
    {"experiments"},
    {"api"},
    {"fitting"},
    {"agents"},
    {"circuits", "tabular"},
    {"figures"},
    {"tasks"},
    {"data"},
    {"worlds"},
    {"io"},
    {"model_files"},
    {"models", "engine", "errors", "model_amendments"},
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}
STANDING_ALONE = {"engine", "models"}
WITHOUT_BRIAN2 = {"tabular", "tasks", "data", "worlds", "io"}
ENTRY_POINTS = {"__init__", "__main__"}
# `from striosome import learn` reaches into api/, whatever folder it is written in.
PUBLIC = "api"


def layer_of(path):
    parts = path.relative_to(ROOT).with_suffix("").parts
    return parts[1] if parts[0] == "striosome" else parts[0]


FILES = [
    path
    for folder in ("striosome", "models", "circuits", "tabular")
    for path in sorted((ROOT / folder).rglob("*.py"))
    if layer_of(path) not in ENTRY_POINTS
]


def imported(source, layer):
    """Yield the dotted parts of each name that a file of `layer` imports, anywhere in it."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = [] if layer in ("errors", "model_files") else [layer]
            above = ["striosome", *package][: len(package) + 2 - node.level] if node.level else []
            module = node.module.split(".") if node.module else []
            yield from ([*above, *module, alias.name] for alias in node.names)


def breaches(source, layer):
    found = []
    for parts in imported(source, layer):
        if parts[0] in ("models", "circuits", "tabular"):
            found.append(parts)  # which must be imported through `striosome`
        elif parts[0] == "brian2" and layer in WITHOUT_BRIAN2:
            found.append(parts)
        elif parts[0] == "striosome" and parts[1:] not in ([], ["__version__"]):
            other = parts[1] if parts[1] in DEPTH else PUBLIC
            upward = DEPTH[other] <= DEPTH[layer] or layer in STANDING_ALONE
            simulates = layer == "tabular" and other in ("models", "model_files", "engine")
            if other != layer and (upward or simulates):
                found.append(parts)
    return found


def test_every_import_points_down():
    found = {
        str(path.relative_to(ROOT)): breaches(path.read_text(encoding="utf-8"), layer_of(path))
        for path in FILES
    }
    assert {name: parts for name, parts in found.items() if parts} == {}


@pytest.mark.parametrize(
    ("layer", "source"),
    [
        ("tabular", "from striosome.circuits import Assembly"),
        ("circuits", "def late():\n    from ..tabular import gains"),
        ("tabular", "import brian2"),
        ("tasks", "from striosome import learn"),
        ("engine", "from striosome.errors import InputError"),
        ("api", "import models"),
    ],
)
def test_a_wrong_import_is_caught(layer, source):
    assert breaches(source, layer)


def test_only_errors_the_loader_of_models_and_the_entry_points_lie_loose():
    loose = {path.stem for path in (ROOT / "striosome").glob("*.py")}
    assert loose == {"errors", "model_files", "model_amendments", *ENTRY_POINTS}
