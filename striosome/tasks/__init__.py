"""Worlds, hierarchies and tasks, and the readers of users' files."""

from .hierarchy import Hierarchy, between, default_counts, merged, repaired, within
from .option_replay import OptionReplays, option_replays
from .protocol import Conditions, Experience, Steps, conditions_of, protocol, triggers
from .replay import Replays
from .sections import TEACHING, Intervention, Outcome, Phase
from .tables import Tables, tabulate, tabulate_flat
from .task import BUILT_IN_TASKS, Task, TaskLike, load_task
from .trips import USUAL_BETA, Journey, Planning, Trip, make_trips, random_pairs
from .world import Bools, Floats, Ints, World
from .world_files import WorldLike, load_world

__all__ = [
    "BUILT_IN_TASKS",
    "TEACHING",
    "USUAL_BETA",
    "Bools",
    "Conditions",
    "Experience",
    "Floats",
    "Hierarchy",
    "Intervention",
    "Ints",
    "Journey",
    "OptionReplays",
    "Outcome",
    "Phase",
    "Planning",
    "Replays",
    "Steps",
    "Tables",
    "Task",
    "TaskLike",
    "Trip",
    "World",
    "WorldLike",
    "between",
    "conditions_of",
    "default_counts",
    "load_task",
    "load_world",
    "make_trips",
    "merged",
    "option_replays",
    "protocol",
    "random_pairs",
    "repaired",
    "tabulate",
    "tabulate_flat",
    "triggers",
    "within",
]
