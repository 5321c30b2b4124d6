"""What an agent is set to do: a task and its tables, replays, and trips."""

from .option_replay import OptionReplays, option_replays
from .protocol import Conditions, Experience, Steps, conditions_of, protocol, triggers
from .replay import Replays
from .sections import TEACHING, Intervention, Outcome, Phase
from .tables import Tables, tabulate, tabulate_flat
from .task import BUILT_IN_TASKS, Task, TaskLike, load_task
from .trips import USUAL_BETA, Journey, Planning, Trip, make_trips, random_pairs

__all__ = [
    "BUILT_IN_TASKS",
    "TEACHING",
    "USUAL_BETA",
    "Conditions",
    "Experience",
    "Intervention",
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
    "conditions_of",
    "load_task",
    "make_trips",
    "option_replays",
    "protocol",
    "random_pairs",
    "tabulate",
    "tabulate_flat",
    "triggers",
]
