"""Reads the cues that states carry."""

import numpy as np

from striosome.errors import InputError
from striosome.io.table_files import read_table
from striosome.io.table_sources import TableLike
from striosome.worlds import Floats, World


def read_cues(source: TableLike, world: World) -> Floats:
    """Read a `state` column and one of strengths for each cue. Other states carry none."""
    table = read_table(source, ["state"])
    names = [name for name in table.columns if name and name != "state"]
    if not names:
        raise InputError(
            f"{table.source} needs a column for each cue, beside the column of states."
        )
    rows: dict[int, int] = {}
    for row, label in enumerate(table.text("state")):
        try:
            state = world.index(label)
        except InputError as error:
            raise table.error(row, str(error)) from None
        if rows.setdefault(state, row) != row:
            raise table.error(row, f"the state '{label}' is listed twice. Keep one row.")
    cues = np.zeros((len(world), len(names)))
    cues[list(rows)] = np.column_stack([table.numbers(name) for name in names])
    return cues
