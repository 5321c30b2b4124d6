"""Finds a world from what a user gives: a built-in's name, a file or a NetworkX graph."""

import os
import re
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from striosome.errors import InputError
from striosome.io.table_files import read_lines, read_text

from .built_in_worlds import BUILT_IN, built_in_world
from .edge_files import ONE_STEP, edge_world, is_weight
from .gym_worlds import environment_world, named_environment
from .world import World, state_name

if TYPE_CHECKING:
    import networkx

WorldLike: TypeAlias = "World | str | os.PathLike[str] | networkx.Graph[Any]"

LARGEST_WORLD_FILE = 20 * 2**20  # bytes
FREE, WALLS = ".GS", "@OTW#"
GRAPH_FORMATS = (".graphml", ".gml", ".gexf", ".dot", ".gv", ".json", ".xml", ".mtx", ".adjlist")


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
        return _graph_world(world)
    if isinstance(world, str) and (built_in := built_in_world(world)):
        return built_in
    path = folder / world
    if not path.exists():
        examples = ", ".join(example for _, example, _ in BUILT_IN.values())
        raise InputError(f"The world '{world}' is neither a file nor a built-in ({examples}).")
    if path.suffix.lower() == ".map":
        return read_map(path)
    if path.suffix.lower() in GRAPH_FORMATS:
        raise InputError(
            f"{path} is neither an edge list nor a .map. Read it with NetworkX, and pass the graph "
            "or save it with networkx.write_edgelist."
        )
    return edge_world(path, read_lines(path, LARGEST_WORLD_FILE))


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


def _graph_world(graph: "networkx.Graph[Any]") -> World:
    if len(set(map(state_name, graph.nodes))) < len(graph):
        raise InputError("Two nodes of the graph have the same name as text. Relabel them.")
    attributes = defaultdict(list)
    for _, _, data in graph.edges(data=True):
        for name, value in data.items():
            attributes[str(name)].append(str(value))
    for name, entries in attributes.items():
        if is_weight(name, entries):
            kind = "DiGraph" if graph.is_directed() else "Graph"
            raise InputError(
                f"The graph has weights in the attribute '{name}', {ONE_STEP}. "
                f"To ignore them, pass networkx.{kind}(graph.edges())."
            )
    return World.from_edges(
        graph.name or "the graph", graph.edges(), directed=graph.is_directed(), states=graph
    )
