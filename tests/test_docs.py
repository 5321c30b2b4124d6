"""The manual's commands, its examples and the docstrings' examples all run.

Blocks marked `bash` or `python` are run, page by page and in order. Those marked `console` need
data, a cluster or minutes.
"""

import doctest
import importlib
import json
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

import striosome
from striosome.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
WITH_EXAMPLES = [
    ".".join(["striosome", *path.relative_to(ROOT).with_suffix("").parts]).replace(
        "striosome.striosome", "striosome"
    )
    for folder in ("striosome", "tabular", "circuits")
    for path in sorted((ROOT / folder).rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


@pytest.fixture
def in_a_copy(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_runs_and_its_links_lead_somewhere(page, in_a_copy):
    text, names = page.read_text(encoding="utf-8"), {}
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists()
    for kind, block in re.findall(r"^```(bash|python|toml)\n(.*?)^```", text, re.S | re.M):
        if kind == "toml":
            Path(block.split()[1]).write_text(block, encoding="utf-8")  # its first line names it
        elif kind == "python":
            exec(block, names)
        for line in block.replace("\\\n", "").splitlines() if kind == "bash" else ():
            program, *arguments = shlex.split(line, comments=True)
            with pytest.raises(SystemExit) as ended:
                main(arguments)
            assert (program, ended.value.code) == ("striosome", 0), line


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "made"), [("relapse", "relapse/lesioned/phases.csv"), ("own_data", "hierarchy.png")]
)
def test_an_example_runs(name, made, in_a_copy):
    runpy.run_path(f"examples/{name}.py")
    assert Path("results", made).exists()


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_the_examples_in_docstrings(module):
    failed, tried = doctest.testmod(importlib.import_module(module))
    assert (failed, tried > 0) == (0, True)


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(ROOT.glob("docs/tutorials/*.ipynb")), ids=lambda p: p.stem)
def test_a_tutorial_runs(path, in_a_copy):
    names = {}
    for cell in json.loads(path.read_text(encoding="utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)


def test_the_reference_lists_every_public_name():
    page = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^::: .*\.(\w+)$", page, re.M)) == set(striosome.__all__)
