"""A subject's decisions in a task of options, which take the place of a learner's choices and luck."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from striosome.worlds import Bools, Floats, Ints


class SubjectTrials(NamedTuple):
    """A row for each decision, in the order of time. States and channels are those of `Tables`."""

    state: Ints
    channel: Ints
    offered: Bools  # (decision, channel) as a phase offers them; the state may have fewer
    forced: Bools  # learned from, and not scored
    reward: Floats  # all that the option paid at its end, before utility, discount and cost
    forgone: Floats  # (decision, channel) what the others were shown to pay, or NaN
    wait: Floats  # the steps from the decision to the reward, over which it is discounted
    outcomes: NDArray[np.uint64]  # a bit for each of the task's outcomes that came
    following: Ints  # the state that the option led to, or −1 for none
    ends: Bools  # whether the episode is over, which a missed choice can bring about in any state
    afresh: Bools  # whether a session begins here

    @property
    def begins(self) -> Bools:
        """Whether each decision is the first of its episode."""
        return np.append(True, self.ends[:-1])[: len(self.ends)]

    def rows(self, which: Ints | slice) -> SubjectTrials:
        return SubjectTrials._make(column[which] for column in self)
