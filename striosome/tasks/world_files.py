"""Finds a world from what a user gives: a built-in's name, a file or a NetworkX graph."""

import os
import re
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from striosome.errors import InputError

from .built_in_worlds import BUILT_IN, built_in_world
from .gym_worlds import environment_world, named_environment
from .table_files import SEPARATORS, is_blank, plain, read_text, rows_of
from .world import World, state_name

if TYPE_CHECKING:
    import networkx

WorldLike: TypeAlias = "World | str | os.PathLike[str] | networkx.Graph[Any]"

LARGEST_WORLD_FILE = 20 * 2**20  # bytes
FREE, WALLS = ".GS", "@OTW#"
END_NAMES = [("u", "v"), ("source", "target"), ("from", "to"), ("node1", "node2")]


def load_world(world: WorldLike, folder: Path = Path()) -> World:
    """Return `world` as a World. A file's path counts from `folder`."""
    if isinstance(world, World):
        return world
    if hasattr(world, "unwrapped"):
        return environment_world(world)
    if isinstance(world, str) and world.startswith("gym:"):
        return named_environment(world.removeprefix("gym:"))
    if not isinstance(world, str | os.PathLike):
        if not hasattr(world, "edges"):
            raise InputError(
                f"A world is a name, a file, a graph or an environment, not {world!r}."
            )
        if len(set(map(state_name, world.nodes))) < len(world):
            raise InputError("Two nodes of the graph have the same name as text. Relabel them.")
        name = world.name or "the graph"
        return World.from_edges(name, world.edges(), directed=world.is_directed(), states=world)
    if isinstance(world, str) and (built_in := built_in_world(world)):
        return built_in
    path = folder / world
    if not path.exists():
        examples = ", ".join(example for _, example, _ in BUILT_IN.values())
        raise InputError(f"The world '{world}' is neither a file nor a built-in ({examples}).")
    return read_map(path) if path.suffix.lower() == ".map" else read_edges(path)


def read_map(path: Path) -> World:
    """Read a MovingAI map, or its bare rows. Moves go in four directions."""
    lines = enumerate(map(str.strip, read_text(path, LARGEST_WORLD_FILE).upper().split("\n")), 1)
    rows = [(number, line) for number, line in lines if line]
    header_end = next((n + 1 for n, (_, line) in enumerate(rows) if line == "MAP"), 0)
    header, rows = "\n".join(line for _, line in rows[:header_end]), rows[header_end:]
    if not rows:
        raise InputError(f"{path} has no rows of cells.")
    stated = {k: int(v) for k, v in re.findall(r"^(HEIGHT|WIDTH)\s+(\d{1,9})$", header, re.M)}
    width = stated.get("WIDTH", len(rows[0][1]))
    for number, line in rows:
        if unknown := line.strip(FREE + WALLS):
            raise InputError(
                f"{path}, line {number}: {unknown[0]!r} is no kind of cell. "
                f"Free cells are {' '.join(FREE)} and walls are {' '.join(WALLS)}."
            )
        if len(line) != width:
            raise InputError(f"{path}, line {number}: {len(line)} cells, where {width} are needed.")
    if stated.get("HEIGHT", len(rows)) != len(rows):
        raise InputError(f"{path} has {len(rows)} rows, but states a height of {stated['HEIGHT']}.")
    cells = np.frombuffer("".join(line for _, line in rows).encode(), np.uint8)
    return World.from_grid(path.stem, np.isin(cells, list(FREE.encode())).reshape(-1, width))


def read_edges(path: Path) -> World:
    """Read two states a row, with or without a header. Every move can be taken both ways."""
    lines = read_text(path, LARGEST_WORLD_FILE).splitlines(keepends=True)
    lines = ["" if line.lstrip().startswith("#") else line for line in lines]
    sample = [line for line in lines if line.strip()][-20:]

    def fit(separator: str) -> tuple[int, int]:
        widths = [len(cells) - (cells[-1] == "{}") for _, cells in rows_of(path, sample, separator)]
        return sum(width > 1 for width in widths), widths.count(2)

    # Commas and spaces come last, since they may also stand inside a state's name.
    separator = max(sorted(SEPARATORS, key=", ".find), key=fit)
    rows = list(rows_of(path, lines, separator))
    columns, width = (0, 1), 2
    for position, (_, cells) in enumerate(rows):
        names = [plain(cell) for cell in cells]
        if known := next((ends for ends in END_NAMES if set(ends) <= set(names)), None):
            if "weight" in names:
                raise InputError(f"{path} has weights, but every move takes one step. Drop them.")
            columns, width = (names.index(known[0]), names.index(known[1])), len(names)
            rows = [row for row in rows[position:] if row[1] != cells]
            break
    else:  # a title or a header is told by its words, which name no state of another row
        uses = Counter(cell for _, cells in rows for cell in cells)
        while len(rows) > 1 and all(uses[c] == 1 and not c.isdecimal() for c in rows[0][1]):
            rows.pop(0)
    spellings: dict[str, str] = {}
    for number, cells in rows:
        cells[:] = cells[:2] if cells[2:] == ["{}"] else cells  # as NetworkX writes them
        if not max(columns) < len(cells) <= width or any(is_blank(cells[c]) for c in columns):
            raise InputError(
                f"{path}, line {number}: expected the two states of a move, "
                f"but found '{separator.join(cells)[:80]}'."
            )
        for name in (cells[column] for column in columns):
            if (first := spellings.setdefault(name.casefold(), name)) != name:
                raise InputError(
                    f"{path}, line {number}: '{name}' and '{first}' differ only in letter case. "
                    "Spell one state alike everywhere, or give two states different names."
                )
    return World.from_edges(path.stem, ((c[columns[0]], c[columns[1]]) for _, c in rows))
