"""A MkDocs hook, which makes pages of the README, the changelog and the tutorials."""

import tempfile
from pathlib import Path

import nbconvert
from mkdocs.structure.files import File

ROOT = Path(__file__).parent.parent
PAGES = {"README.md": "index.md", "CHANGELOG.md": "changelog.md"}


def on_files(files, config):
    for source, page in PAGES.items():
        text = (ROOT / source).read_text(encoding="utf-8")
        text = text.replace("](docs/", "](").replace("](CHANGELOG.md", "](changelog.md")
        files.append(File.generated(config, page, content=text.replace(".ipynb)", ".md)")))
    for notebook in sorted(ROOT.glob("docs/tutorials/*.ipynb")):
        for name, content in executed(notebook).items():
            files.append(File.generated(config, f"tutorials/{name}", content=content))
    return files


def executed(notebook):
    """Run a notebook, and return its page and its figures by name."""
    exporter = nbconvert.MarkdownExporter(
        preprocessors=["nbconvert.preprocessors.ExecutePreprocessor"]
    )
    with tempfile.TemporaryDirectory() as folder, notebook.open(encoding="utf-8") as file:
        resources = {"metadata": {"path": folder}, "unique_key": notebook.stem}
        page, resources = exporter.from_file(file, resources)
    return {f"{notebook.stem}.md": page, **resources["outputs"]}
