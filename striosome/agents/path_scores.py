"""How well each kind of agent predicts a subject's moves, on trials that it was not fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from striosome.io.arguments import Progress
from striosome.tabular.navigators import MODELS, Walk, neighbour_table, preferences
from striosome.worlds import Bools, Floats, Hierarchy, Ints, World

from .backends import Backend
from .sweeps import Sweep

FOLDS = 5
SHARPNESS = np.append(0, np.geomspace(0.05, 20, 14))
LAPSES = np.array([1e-3, 0.1, 0.3, 0.6])  # the share of moves made at random
CLEAR_LEAD = 3.0  # in log-likelihood: odds of 20 to 1
CHUNK_MOVES = 10_000


@dataclass(frozen=True)
class Score:
    """One subject under one model. At `decided` moves the untrained model preferred some way."""

    subject: str
    model: str
    moves: int
    log_likelihood: float
    decided: int


@dataclass(frozen=True)
class Subjects:
    """The walks of some subjects: the unit of work of a sweep."""

    hierarchy: Hierarchy
    walks: dict[str, list[Walk]]
    backend: Backend = field(default_factory=Backend)


@dataclass(frozen=True)
class Moves:
    """A subject's moves. Moves lie along the last axis, where sums over the few ways are fast."""

    is_open: Bools  # (way, move)
    way_taken: Ints  # (move,)
    in_fold: Floats  # (move, fold): 1 for the fold in which a move is held out

    @classmethod
    def of(cls, world: World, walks: Sequence[Walk]) -> Moves:
        neighbours = neighbour_table(world)
        is_open, way_taken, trials = [], [], []
        for walk in walks:
            ways = neighbours[walk.states[:-1]]
            is_open.append((ways >= 0) & ~walk.walls[ways])
            way_taken.append((ways == walk.states[1:, None]).argmax(axis=1))
            trials += [walk.trial] * len(ways)
        _, trial = np.unique(trials, return_inverse=True)
        fold = trial % FOLDS
        if trial.max() + 1 < FOLDS:  # too few trials to deal out are cut into stretches of moves
            fold = np.arange(len(trial)) * FOLDS // len(trial)
        return cls(
            np.ascontiguousarray(np.vstack(is_open).T),
            np.concatenate(way_taken),
            np.eye(FOLDS)[fold],
        )

    def at_random(self) -> Floats:
        """Return each fold's log-likelihood if every open way is alike."""
        return np.log(1 / self.is_open.sum(axis=0)) @ self.in_fold

    def log_likelihoods(self, values: Floats) -> Floats:
        """Return the log-likelihood of each (lapse and sharpness, fold), for values (move, way).

        P(way) = (1 − lapse) · softmax(sharpness · value) + lapse / open ways
        """
        gaps = np.where(self.is_open, np.ascontiguousarray(values.T), -np.inf)
        gaps = np.maximum(gaps - gaps.max(axis=0), -30)
        weights = np.exp(SHARPNESS[:, None, None] * gaps) * self.is_open
        softmax = weights[:, self.way_taken, np.arange(len(self.way_taken))] / weights.sum(axis=1)
        lapse = LAPSES[:, None, None]
        probability = (1 - lapse) * softmax + lapse * (1 / self.is_open.sum(axis=0))
        return (np.log(probability) @ self.in_fold).reshape(-1, FOLDS)


def score_subjects(
    hierarchy: Hierarchy, walks: dict[str, list[Walk]], sweep: Sweep, progress: Progress
) -> list[Score]:
    """Return a score for each subject and model, in that order."""
    groups: dict[int, dict[str, list[Walk]]] = {}
    moves_so_far = 0
    for subject, subject_walks in walks.items():
        groups.setdefault(moves_so_far // CHUNK_MOVES, {})[subject] = subject_walks
        moves_so_far += sum(len(walk.states) - 1 for walk in subject_walks)
    chunks = [Subjects(hierarchy, group) for group in groups.values()]
    finished = dict(sweep.run(_score_chunk, chunks, progress))
    return [score for number in sorted(finished) for score in finished[number]]


def _score_chunk(subjects: Subjects, progress: Progress) -> list[Score]:
    scores = []
    for number, (subject, walks) in enumerate(subjects.walks.items(), 1):
        moves = Moves.of(subjects.hierarchy.world, walks)
        for model in MODELS:
            candidates = preferences(model, subjects.hierarchy, walks)
            untrained = next(candidates)
            spread = np.ma.masked_array(untrained, ~moves.is_open.T).ptp(axis=1)
            fits = [moves.log_likelihoods(untrained), *map(moves.log_likelihoods, candidates)]
            held_out = _held_out(np.vstack(fits), moves.at_random())
            decided = int((spread > 1e-9).sum())
            scores.append(Score(subject, model, len(moves.way_taken), held_out, decided))
        progress(number / len(subjects.walks))
    return scores


def _held_out(fits: Floats, at_random: Floats) -> float:
    """Score each fold with the parameters that fit the others best. `fits` is (parameters, fold)."""
    gains = fits - at_random
    elsewhere = gains.sum(axis=1, keepdims=True) - gains
    chosen = fits[elsewhere.argmax(axis=0), np.arange(FOLDS)]
    # Parameters that do not clearly beat chance on the other folds were picked by luck.
    is_clear = elsewhere.max(axis=0) > CLEAR_LEAD
    return float(np.where(is_clear, chosen, at_random).sum())
