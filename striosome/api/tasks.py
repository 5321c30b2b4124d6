"""`tasks`: list the built-in tasks, draw any task, and copy one out to edit."""

import io
import tomllib
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from striosome.agents.threads import TURN
from striosome.errors import InputError
from striosome.io.arguments import PathLike
from striosome.io.output import write_new_file
from striosome.io.table import plain
from striosome.io.text_files import read_text
from striosome.tasks import BUILT_IN_TASKS, TaskLike, load_task
from striosome.tasks.task import LARGEST_TASK_FILE

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SIGNATURE = "Striosome's drawing of a task"  # in a PNG that may be drawn again


def list_tasks() -> pd.DataFrame:
    """Return the built-in tasks.

    Parameters
    ----------
    None

    Returns
    -------
    DataFrame
        Each `task`'s name, and its `description`.

    Examples
    --------
    >>> "two-step" in list_tasks().task.tolist()
    True
    """
    first_lines = [path.read_text("utf-8").splitlines()[0] for path in BUILT_IN_TASKS.values()]
    descriptions = [line.removeprefix("# ") for line in first_lines]
    return pd.DataFrame({"task": list(BUILT_IN_TASKS), "description": descriptions})


def draw_task(task: TaskLike) -> Figure:
    """Draw a task: its world and outcomes, or its decision states, options and phases.

    Parameters
    ----------
    task : str, path or Task
        A built-in task's name, a task file or a `Task`.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> len(draw_task("two-step").axes)
    1
    """
    from striosome.figures.worlds import task_figure

    try:
        task = load_task(task)
    except OSError as error:
        raise InputError(f"The task cannot be read: {error.strerror}.") from None
    with TURN:  # Matplotlib's settings belong to the whole process
        return task_figure(task)


def copy_task(task: PathLike, folder: PathLike | None = None) -> Path:
    """Write a task's file and its drawing, as NAME.toml and NAME.png. An edited file is refused.

    Parameters
    ----------
    task : str or path
        A built-in task's name, or a task file.
    folder : path
        By default the working folder, or the file's own: so an edited file is just drawn again.

    Returns
    -------
    Path
        Of the task's file.

    Examples
    --------
    >>> copy_task("two-step", "my-tasks")  # doctest: +SKIP
    PosixPath('my-tasks/two-step.toml')
    """
    figure = draw_task(task)  # which checks it
    source = BUILT_IN_TASKS.get(str(task), Path(task))
    if folder is None:
        folder = Path() if str(task) in BUILT_IN_TASKS else source.parent
    copy = Path(folder, source.name)
    drawing = copy.with_suffix(".png")
    if drawing.is_file() and SIGNATURE.encode() not in drawing.read_bytes():
        raise InputError(f"{drawing} exists, and would be replaced. Use another folder.")
    if copy.is_file() and copy.read_bytes() != source.read_bytes():
        raise InputError(
            f"{copy} exists and differs from the original. Use another folder, "
            "or give that file as the task, to draw it."
        )
    if not copy.is_file():
        _check_world_is_there(source, copy)
        write_new_file(copy, source.read_bytes())
    with TURN, io.BytesIO() as image:
        figure.savefig(image, format="png", dpi=200, metadata={"Software": SIGNATURE})
        drawing.write_bytes(image.getvalue())
    return copy


def _check_world_is_there(source: Path, copy: Path) -> None:
    """A task file names its world's file from its own folder, so the copy must find it too."""
    for key, name in tomllib.loads(read_text(source, LARGEST_TASK_FILE)).items():
        if plain(key) != "world":
            continue
        if not (source.parent / name).is_file():
            name = name.rpartition("#")[0]  # as in maze.png#20x10, or book.xlsx#sheet
        if (source.parent / name).is_file():
            needed = copy.parent / name
            if not needed.is_file():
                raise InputError(f"The copy would lack its world. First copy {name} to {needed}.")
