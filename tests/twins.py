"""The tabular twin of a circuit that a test runs without `learn`."""

from striosome.tabular import Learner


def replay(tables, conditions, experience):
    """Give the reference a circuit's own choices, and return its experience and values."""
    learner = Learner(tables, seed=0)
    return learner.replay(conditions, experience.steps), learner.values
