"""Reads walls that change between trials."""

from collections.abc import Mapping

import numpy as np

from striosome.errors import InputError
from striosome.io.table import plain
from striosome.io.table_files import read_table
from striosome.io.table_sources import TableLike
from striosome.worlds import Bools, World
from striosome.worlds.world import number_name


def layout_name(label: str) -> str:
    """Return the one spelling of a layout, which the paths and the walls must share."""
    return number_name(label).casefold()


def read_walls(
    source: TableLike, world: World, mapping: Mapping[str, str] | None = None
) -> dict[str, Bools]:
    """Return the blocked states of each layout, from the columns layout, state and blocked.

    Without the column `blocked`, every listed state is. The paths' name for layout also serves.
    """
    mapped = {plain(ours): plain(str(name)) for ours, name in (mapping or {}).items()}
    theirs = mapped.get("layout", "layout")
    table = read_table(source, ["layout", "state"], [theirs, "state"])
    if "blocked" in table:
        as_digits = {"true": "1", "false": "0"}
        cells = table.columns["blocked"]
        table.columns["blocked"] = [as_digits.get(cell.lower(), cell) for cell in cells]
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
            number = world.index(state)
        except InputError as error:
            raise table.error(row, str(error)) from None
        walls = layouts.setdefault(layout_name(layout), np.zeros(len(world), bool))
        walls[number] |= bool(blocked)
    return layouts
