"""Writes docs/settings.md from the declarations in striosome/tasks/settings.py."""

from pathlib import Path

from striosome.tasks.settings import SETTINGS

PAGE = """\
# Settings

Each setting can be given in five ways:

| Where | Example |
|---|---|
| In the [task file](tasks.md) | `learning_rate = 0.2` |
| In one of its phases, unless it is kept for life | the same, under `[[phase]]` |
| As an option, where a comma list is a sweep | `--learning-rate 0.1,0.2` |
| As a keyword of `learn` or `circuit` | `learning_rate=[0.1, 0.2]` |
| For each agent, as a column of [`--agents FILE`](tasks.md#a-row-for-each-agent) | `learning_rate` |

An option or a column replaces the task's value, and a phase's own value replaces both. Where one value is a
list, as for `clusters`, commas separate its entries; in Python, a list of lists is a sweep.

| Setting | Default | Meaning |
|---|---|---|
"""


def page():
    rows = []
    for name, setting in SETTINGS.items():
        default = "" if setting.usual == "none" else setting.usual
        for_life = " Kept for life." if setting.scope == "levels" else ""
        rows.append(f"| `{name}` | {default} | {setting.help}{for_life} |\n")
    return PAGE + "".join(rows) + "\n`python docs/make_settings.py` writes this page.\n"


if __name__ == "__main__":
    Path(__file__).with_name("settings.md").write_text(page(), encoding="utf-8")
