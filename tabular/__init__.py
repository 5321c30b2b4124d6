"""The tabular references. They share nothing with the circuits but the task."""

from .discounting import fixed_point, gains, level_discounts, outcome_probabilities
from .spiral import Learner

__all__ = ["Learner", "fixed_point", "gains", "level_discounts", "outcome_probabilities"]
