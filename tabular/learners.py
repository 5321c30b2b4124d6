"""Many of the reference's learners, side by side, as a batch of circuits is."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from striosome.tasks import Conditions, Experience, Steps, Tables
from striosome.worlds import Floats

from .interventions import check_targets
from .spiral import Learner, Shared


class Learners:
    """One learner for each seed. With `scripts`, each repeats another agent's steps."""

    def __init__(
        self,
        tables: Tables,
        seeds: Sequence[int],
        *,
        keep_steps: bool = False,
        scripts: Sequence[Steps] = (),
    ) -> None:
        check_targets(tables.task.intervention)
        shared = Shared()
        self.learners = [Learner(tables, seed, shared=shared) for seed in seeds]
        self.keep_steps, self.scripts = keep_steps, scripts
        self.trace = False  # whether steps are being recorded

    @property
    def values(self) -> Floats:
        return np.array([learner.values for learner in self.learners])

    def state(self) -> dict[str, np.ndarray]:
        return {
            "random": np.array([learner.random for learner in self.learners]),
            "known": np.array([learner.known for learner in self.learners]),
        }

    def restore(self, values: Floats, state: Mapping[str, np.ndarray]) -> None:
        for number, learner in enumerate(self.learners):
            learner.values[:] = values[number]
            learner.known[:] = state["known"][number]
            if "random" in state:
                learner.random[:] = state["random"][number]

    def train(
        self, conditions: Sequence[Conditions], report: Callable[[float], None] = lambda done: None
    ) -> list[Experience]:
        experiences = []
        for number, (learner, stretch) in enumerate(zip(self.learners, conditions, strict=True)):
            if self.scripts:
                steps = self.scripts[number].between(stretch.first, stretch.episodes)
                experiences.append(learner.replay(stretch, steps))
            else:
                experiences.append(learner.train(stretch, trace=self.trace or self.keep_steps))
            report(len(experiences) / len(conditions))
        return experiences
