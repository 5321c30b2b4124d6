"""The tabular references. They share nothing with the circuits but the task."""

from . import clustering, paths, successor
from .discounting import fixed_point, gains, level_discounts, outcome_probabilities
from .interventions import check_targets
from .planner import Planner
from .spiral import Learner

__all__ = [
    "Learner",
    "Planner",
    "check_targets",
    "clustering",
    "fixed_point",
    "gains",
    "level_discounts",
    "outcome_probabilities",
    "paths",
    "successor",
]
