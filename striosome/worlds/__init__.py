"""Graphs, maps and hierarchies."""

from .hierarchy import Hierarchy, between, default_counts, merged, repaired, within
from .hierarchy_files import HierarchyLike, load_hierarchy
from .world import Bools, Floats, Ints, World
from .world_files import WorldLike, load_world

__all__ = [
    "Bools",
    "Floats",
    "Hierarchy",
    "HierarchyLike",
    "Ints",
    "World",
    "WorldLike",
    "between",
    "default_counts",
    "load_hierarchy",
    "load_world",
    "merged",
    "repaired",
    "within",
]
