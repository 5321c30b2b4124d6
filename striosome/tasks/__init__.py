"""Worlds, hierarchies and tasks, and the readers of users' files."""

from .protocol import Conditions, Experience, Steps, conditions_of
from .tables import Tables, tabulate
from .task import BUILT_IN_TASKS, Intervention, Outcome, Task, TaskLike, load_task
from .world import Bools, Floats, Ints, World
from .world_files import WorldLike, load_world

__all__ = [
    "BUILT_IN_TASKS",
    "Bools",
    "Conditions",
    "Experience",
    "Floats",
    "Intervention",
    "Ints",
    "Outcome",
    "Steps",
    "Tables",
    "Task",
    "TaskLike",
    "World",
    "WorldLike",
    "conditions_of",
    "load_task",
    "load_world",
    "tabulate",
]
