"""The tabular references. They share nothing with the circuits but the task."""

from . import clustering, discount_fits, navigators, paths, successor
from .animal import Animals
from .discounting import fixed_point, gains, level_discounts, outcome_probabilities
from .following import Agents, Follower, Signals
from .interventions import check_targets
from .learners import Learners
from .natural_values import natural_values
from .planner import Planner
from .spiral import Learner

__all__ = [
    "Agents",
    "Animals",
    "Follower",
    "Learner",
    "Learners",
    "Planner",
    "Signals",
    "check_targets",
    "clustering",
    "discount_fits",
    "fixed_point",
    "gains",
    "level_discounts",
    "natural_values",
    "navigators",
    "outcome_probabilities",
    "paths",
    "successor",
]
