"""What every model that can be fitted has: parameters, and choices to predict or to make."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
from scipy.special import expit

from striosome.tasks import SubjectTrials
from striosome.worlds import Floats, Ints

type Scale = Literal["logit", "log", "linear"]
WIDEST = 30.0  # on a log scale, beyond which nothing more is told apart


@dataclass(frozen=True)
class Parameter:
    """It is fitted on an unbounded `scale`, where the population's mean has a normal prior."""

    name: str
    scale: Scale
    centre: float
    width: float  # the prior's SD
    unit: float = 1  # what 1 stands for, once the scale is undone
    shared: bool = False


class Scales:
    """Turns points, whose last axis has the parameters on their scales, into their own values."""

    def __init__(self, parameters: Sequence[Parameter]) -> None:
        self.logit = np.array([parameter.scale == "logit" for parameter in parameters])
        self.log = np.array([parameter.scale == "log" for parameter in parameters])
        self.units = np.array([parameter.unit for parameter in parameters], float)

    def __call__(self, points: Floats) -> Floats:
        values = np.where(self.log, np.exp(np.minimum(points, WIDEST)), points)
        return np.asarray(np.where(self.logit, expit(points), values) * self.units)


@dataclass(frozen=True)
class Yoked:
    """A subject's trials, with what each option would have led to in each of them."""

    original: SubjectTrials
    pool: SubjectTrials
    stand_ins: Ints  # (episode, choice) a row of the pool
    most_decisions: int  # in an episode


class Player(Protocol):
    """A model that is ready to run, in one process."""

    def predictor(self, trials: SubjectTrials) -> Callable[[Floats], Floats]:
        """Return a function from points to chances, shape (point, decision, channel)."""

    def simulate(self, point: Floats, yoked: Yoked, seed: int) -> tuple[Ints, Ints]:
        """Return the pool's row for each of its own decisions, and their number in each episode."""


class Model(Protocol):
    """It holds only plain data, so that it can be sent to a worker."""

    @property
    def name(self) -> str: ...

    @property
    def parameters(self) -> tuple[Parameter, ...]: ...

    def player(self) -> Player: ...
