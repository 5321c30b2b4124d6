"""Makes a world of a NetworkX graph, or of a file that NetworkX reads."""

import io
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from striosome.errors import InputError
from striosome.io.text_files import read_bytes, read_text, unpacked

from .edge_files import ONE_STEP, is_weight
from .world import World, state_name

GRAPH_FORMATS = (".graphml", ".xml", ".gexf", ".gml", ".net", ".adjlist", ".json")
OTHER_FORMATS = (".dot", ".gv", ".mtx")


def graph_world(graph: Any, source: str = "The graph") -> World:
    if len(set(map(state_name, graph.nodes))) < len(graph):
        raise InputError(f"{source} has two nodes with the same name as text. Relabel them.")
    attributes = defaultdict(list)
    for _, _, data in graph.edges(data=True):
        for name, value in data.items():
            attributes[str(name)].append(str(value))
    for name, entries in attributes.items():
        if is_weight(name, entries):
            kind = "DiGraph" if graph.is_directed() else "Graph"
            raise InputError(
                f"{source} has weights in the attribute '{name}', {ONE_STEP}. To ignore them, "
                f"remove that attribute or, in Python, pass networkx.{kind}(graph.edges())."
            )
    return World.from_edges(
        str(graph.name or "the graph"), graph.edges(), directed=graph.is_directed(), states=graph
    )


def read_graph(path: Path, largest: int) -> World:
    """Read the format that the suffix names. States are the nodes' labels or names, or else ids."""
    import networkx as nx

    suffix = unpacked(path).suffix.lower()
    if suffix in OTHER_FORMATS:
        raise InputError(f"{path} is in no format that can be read. Save it as GraphML.")
    try:
        graph = _parse(path, suffix, largest)
    except InputError, MemoryError:
        raise
    except Exception as error:  # NetworkX's parsers raise nearly anything for a wrong file
        raise InputError(
            f"{path} is no {suffix} graph that NetworkX reads ({error!s:.200}). Export it again "
            "as GraphML, or as a list of moves in the columns source and target."
        ) from None
    # Gephi, yEd and igraph number the nodes, and keep the names that a user sees in an attribute.
    for attribute in ("label", "name"):
        labels = nx.get_node_attributes(graph, attribute)
        if len(set(map(state_name, labels.values()))) == len(graph):
            graph = nx.relabel_nodes(graph, {node: state_name(labels[node]) for node in graph})
            break
    graph.name = unpacked(path).stem
    return graph_world(graph, str(path))


def _parse(path: Path, suffix: str, largest: int) -> Any:
    import networkx as nx

    if suffix in (".graphml", ".xml", ".gexf"):  # XML states its own encoding
        read = nx.read_gexf if suffix == ".gexf" else nx.read_graphml
        return read(io.BytesIO(read_bytes(path, largest)))
    text = read_text(path, largest)
    if suffix == ".gml":
        return nx.parse_gml(text, label=None)
    if suffix == ".json":
        data = json.loads(text)
        return nx.node_link_graph(data, edges="links" if "links" in data else "edges")
    lines = [line for line in text.split("\n") if line.strip()]
    return nx.parse_pajek(lines) if suffix == ".net" else nx.parse_adjlist(lines)
