"""What the units of each model's main populations stand for."""

import numpy as np

from striosome.worlds import Hierarchy

from .planned_tables import OWN_PLANNING, PlannedTables
from .tables import Tables

Labels = dict[str, np.ndarray]  # such as "level" or "state", each with an entry for every unit


def task_labels(tables: Tables) -> dict[str, Labels]:
    """Return the labels of a learner's parts. A cluster goes by the state that anchors it."""
    levels = np.arange(tables.levels)
    options = np.array(tables.task.options)
    states = np.array(tables.state_names)
    node_level, anchor = tables.units
    return {
        "d1": {"level": np.repeat(levels, len(options)), "option": np.tile(options, len(levels))},
        "dopamine": {"level": levels},
        "levels": {"level": levels},
        "hold": {"level": np.full(len(options), levels[-1]), "option": options},
        "cortex": {"level": node_level, "state": states[anchor]},
        "ofc": {"option": np.repeat(options, len(states)), "state": np.tile(states, len(options))},
    } | _planner_labels(tables)


def _own_map_labels(tables: PlannedTables) -> dict[str, Labels]:
    """Above level 0 the nodes are the outcomes' places, and then numbered clusters."""
    counts, outcomes = tables.node_counts, tables.task.options
    level = np.repeat(np.arange(len(counts)), counts)
    above = [name for n in counts[1:] for name in (*outcomes, *map(str, range(n - len(outcomes))))]
    nodes = _named_nodes(level, np.array([*tables.maze.states, *above]))
    return {
        "planner_ofc": nodes,
        "planner_acc": _in_each_slot(nodes, OWN_PLANNING.horizon),
        "planner_place": {"state": np.array(tables.maze.states)},
    }


def _planner_labels(tables: Tables) -> dict[str, Labels]:
    if isinstance(tables, PlannedTables):
        return _own_map_labels(tables)
    if not tables.has_options:
        return {}
    states, choices = np.array(tables.state_names), tables.choices
    return {
        "plan": {
            "state": states[choices.state],
            "option": np.array(tables.task.options)[choices.channel],
        },
        "outlook": {"state": states[np.unique(choices.state)]},
        "worth": {"outcome": np.array([outcome.name for outcome in tables.task.outcome])},
    }


def node_labels(hierarchy: Hierarchy) -> Labels:
    """Return the level of every node, from level 0 up, and its name as a state or as a cluster."""
    sizes = hierarchy.labels.max(axis=1) + 1
    level = np.repeat(np.arange(hierarchy.levels), sizes)
    clusters = hierarchy.names or [map(str, range(size)) for size in sizes[1:]]
    names = np.array([*hierarchy.world.states, *(name for row in clusters for name in row)])
    return _named_nodes(level, names)


def _named_nodes(level: np.ndarray, names: np.ndarray) -> Labels:
    return {
        "level": level,
        "state": np.where(level == 0, names, ""),
        "cluster": np.where(level > 0, names, ""),
    }


def trip_labels(hierarchy: Hierarchy, horizon: int) -> dict[str, Labels]:
    """Return the labels of a planner's parts. ACC has every node once in each slot."""
    nodes = node_labels(hierarchy)
    columns = _in_each_slot(nodes, horizon)
    return {"ofc": nodes, "acc": columns, "levels": {"level": np.arange(hierarchy.levels)}}


def _in_each_slot(nodes: Labels, horizon: int) -> Labels:
    slots = horizon + 1
    columns = {name: np.tile(values, slots) for name, values in nodes.items()}
    return columns | {"slot": np.repeat(np.arange(slots), len(nodes["level"]))}


def replay_labels(below: Hierarchy, cues: int, clusters: int) -> dict[str, Labels]:
    """Return the labels of a clusterer's parts, as it hears replays of the top level of `below`."""
    nodes = node_labels(below)
    replayed = nodes["level"] == below.levels - 1
    places = {name: values[replayed] for name, values in nodes.items()}
    features = {
        "level": np.append(places["level"], np.zeros(cues, int)),
        "state": np.append(places["state"], np.full(cues, "")),
        "cluster": np.append(places["cluster"], np.full(cues, "")),
        "cue": np.append(np.full(replayed.sum(), -1), np.arange(cues)),
    }
    rivals = {"level": np.full(clusters, below.levels), "winner": np.arange(clusters)}
    return {"soma": rivals, "dendrite": rivals, "place": places, "trace": features}
