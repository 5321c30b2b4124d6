"""Reads walls that change between trials."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from striosome.errors import InputError

from .table_files import plain, read_table
from .world import Bools, World, state_name


def read_walls(
    path: Path, world: World, mapping: Mapping[str, str] | None = None
) -> dict[str, Bools]:
    """Return the blocked states of each layout, from the columns layout, state and blocked.

    Without the column `blocked`, every listed state is. The paths' name for layout also serves.
    """
    theirs = next((plain(v) for k, v in (mapping or {}).items() if plain(k) == "layout"), "layout")
    table = read_table(path, ["layout", "state"], [theirs, "state"])
    flags = table.numbers("blocked") if "blocked" in table else np.ones(len(table.lines))
    layouts: dict[str, Bools] = {}
    rows = zip(
        table.text("layout" if "layout" in table else theirs),
        table.text("state"),
        flags,
        strict=True,
    )
    for row, (layout, state, blocked) in enumerate(rows):
        if blocked not in (0, 1):
            raise table.error(row, "blocked must be 0 or 1.")
        try:
            layouts.setdefault(state_name(layout), np.zeros(len(world), bool))[
                world.index(state)
            ] |= bool(blocked)
        except InputError as error:
            raise table.error(row, str(error)) from None
    return layouts
