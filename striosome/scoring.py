"""`score`: how well each kind of agent predicts the moves in recorded paths."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .archives import Arrays
from .errors import InputError
from .options import Backend, PathLike, Progress, silent, whole
from .replay_clustering import checked_counts, find_hierarchy
from .results import Result, problem_lines
from .sweeps import Sweep
from .tasks import Bools, Floats, Hierarchy, World, WorldLike, load_world
from .tasks.path_files import Recordings, read_paths
from .tasks.wall_files import read_walls
from .tasks.world import state_name

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from striosome.tabular.navigators import Walk

FOLDS = 5
SHARPNESS = np.append(0, np.geomspace(0.05, 20, 14))
LAPSES = np.array([1e-3, 0.1, 0.3, 0.6])  # the share of moves made at random
MOST_STATES = 5000
CHUNK_MOVES = 10_000


@dataclass(frozen=True, repr=False)
class Scores(Result):
    """`scores` has each subject's held-out log-likelihood under each model."""

    COMMAND = "score"
    TABLES = ("scores", "problems")

    scores: pd.DataFrame
    problems: pd.DataFrame

    def summary(self) -> pd.DataFrame:
        totals = self.scores.groupby("model", sort=False)[["moves", "log_likelihood"]].sum()
        best = self.scores.model[
            self.scores.groupby("subject").log_likelihood.idxmax()
        ].value_counts()
        totals = totals.assign(
            per_move=totals.log_likelihood / totals.moves,
            best_for=best.reindex(totals.index, fill_value=0),
        )
        return totals.round({"log_likelihood": 0}).astype({"log_likelihood": int}).reset_index()

    def notes(self) -> list[str]:
        guessed = (
            "With no --goal and no goal column, each trial's last state was taken as its goal."
        )
        return problem_lines(self.problems) + [guessed] * self.settings["goals_guessed"]

    def plot(self) -> "Figure":
        from .figures.behaviour import draw_scores

        return draw_scores(self.scores)


@dataclass(frozen=True)
class Subjects:
    """The walks of some subjects: the unit of work of `score`."""

    hierarchy: Hierarchy
    walks: "list[list[Walk]]"
    backend: Backend = field(default_factory=Backend)


def score(
    world: WorldLike,
    paths: PathLike,
    *,
    goal: object = None,
    walls: PathLike | None = None,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, str] | None = None,
    clusters: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = silent,
) -> Scores:
    """Score each move up to a trial's goal under five agents, which learn as the subject goes.

    Their parameters are chosen for each subject on four fifths of the trials, and scored on the
    other fifth, in turn. `walls` lists the blocked states of each layout that the paths name.
    """
    from striosome.tabular.navigators import MODELS

    world = load_world(world)
    if len(world) > MOST_STATES:
        raise InputError(
            f"{world.name} has {len(world):,} states; the limit for scoring is {MOST_STATES:,}."
        )
    counts = checked_counts(world, clusters, Backend())[:1] or [1]
    recorded = read_paths(Path(paths), world, columns, where)
    layouts = {} if walls is None else read_walls(Path(walls), world, columns)
    walks, problems = _walks(
        world, recorded, layouts, None if goal is None else world.index(goal, "goal")
    )
    if not walks:
        raise InputError(f"{paths} has no move to score before its goal.")
    sweep = Sweep(threads=threads if threads is None else whole("threads", threads, 1))
    hierarchy = find_hierarchy(world, counts, whole("seed", seed), Backend())

    moves = {subject: sum(len(walk.states) - 1 for walk in own) for subject, own in walks.items()}
    part = np.cumsum([0, *moves.values()])[:-1] // CHUNK_MOVES
    chunks = [
        Subjects(hierarchy, [own for own, n in zip(walks.values(), part, strict=True) if n == p])
        for p in np.unique(part)
    ]
    done = dict(sweep.run(_score_subjects, chunks, progress))
    totals = np.vstack([done[n]["totals"] for n in range(len(chunks))])
    rows = [
        (s, model, moves[s], total)
        for s, own in zip(walks, totals, strict=True)
        for model, total in zip(MODELS, own, strict=True)
    ]
    return Scores(
        settings={
            "world": world.name, "paths": paths, "goal": goal, "walls": walls, "columns": columns,
            "where": where, "clusters": counts[0], "seed": seed,
            "goals_guessed": goal is None and not any(trial.goal for trial in recorded.trials),
        },
        equations=None,
        scores=pd.DataFrame(rows, columns=["subject", "model", "moves", "log_likelihood"]),
        problems=pd.DataFrame(sorted(set(problems)), columns=["line", "problem"]),
    )  # fmt: skip


def _walks(
    world: World, recorded: Recordings, layouts: dict[str, Bools], goal: int | None
) -> "tuple[dict[str, list[Walk]], list[tuple[int, str]]]":
    """Cut each trial at its goal and wherever it enters a wall. Return the walks and the dirty rows."""
    from striosome.tabular.navigators import Walk

    walks, problems, open_world = (
        defaultdict(list),
        list(recorded.problems),
        np.zeros(len(world), bool),
    )
    numbers, named = (
        {name: n for n, name in enumerate(layouts)},
        any(t.goal for t in recorded.trials),
    )
    if layouts and not any(trial.layout in layouts for trial in recorded.trials):
        raise InputError(
            "No trial has a layout that the walls name. The paths need a column `layout`."
        )
    for number, trial in enumerate(recorded.trials):
        if not trial.pieces:
            continue
        own = (
            goal
            if goal is not None
            else world.numbers.get(state_name(trial.goal))
            if named
            else trial.pieces[-1][-1]
        )
        if own is None or (layouts and trial.layout not in layouts):
            what = (
                f"the goal '{trial.goal}' is not a state"
                if own is None
                else f"the layout '{trial.layout}' has no walls listed"
            )
            problems.append((int(trial.lines[0][0]), what))
            continue
        blocked = layouts.get(trial.layout, open_world)
        for states, lines in zip(trial.pieces, trial.lines, strict=True):
            arrivals = np.flatnonzero(states[1:] == own) + 1
            kept = states[: arrivals[0] + 1] if len(arrivals) else states
            inside = np.flatnonzero(blocked[kept])
            problems += [
                (int(lines[n]), f"'{world.states[kept[n]]}' is inside a wall") for n in inside
            ]
            parts = (part[~blocked[part]] for part in np.split(kept, inside))
            for part in (part for part in parts if len(part) > 1):
                walks[trial.subject].append(
                    Walk(part, number, int(own), numbers.get(trial.layout, 0), blocked)
                )
            if len(arrivals):
                if len(kept) < len(states):
                    problems.append(
                        (
                            int(lines[len(kept)]),
                            "the path goes on after its goal, and that part is not scored",
                        )
                    )
                break
    return dict(walks), problems


def _score_subjects(subjects: Subjects, progress: Progress) -> Arrays:
    totals = []
    for walks in subjects.walks:
        totals.append(_held_out(subjects.hierarchy, walks))
        progress(len(totals) / len(subjects.walks))
    return {"totals": np.array(totals)}


def _held_out(hierarchy: Hierarchy, walks: "Sequence[Walk]") -> list[float]:
    """Return one subject's held-out log-likelihood under each model."""
    from striosome.tabular.navigators import MODELS, neighbour_table, preferences

    table = neighbour_table(hierarchy.world)
    ways = [table[walk.states[:-1]] for walk in walks]
    allowed = np.vstack(
        [(own >= 0) & ~walk.walls[own] for own, walk in zip(ways, walks, strict=True)]
    )
    taken = np.vstack([own == walk.states[1:, None] for own, walk in zip(ways, walks, strict=True)])
    trial = np.unique(
        np.repeat([walk.trial for walk in walks], list(map(len, ways))), return_inverse=True
    )[1]
    # Too few trials to deal out are cut into stretches of moves.
    fold = (
        trial % FOLDS if trial.max() + 1 >= FOLDS else np.arange(len(trial)) * FOLDS // len(trial)
    )
    in_fold, chance = 1.0 * (fold[:, None] == np.arange(FOLDS)), 1 / allowed.sum(axis=1)

    def by_fold(worth: Floats) -> Floats:
        """Return the log-likelihood of each (sharpness and lapse, fold)."""
        gaps = np.where(allowed, worth, -np.inf)
        gaps = np.maximum(gaps - gaps.max(axis=1, keepdims=True), -30).T
        weights = np.exp(SHARPNESS[:, None, None] * gaps) * allowed.T
        chosen = (weights * taken.T).sum(axis=1) / weights.sum(axis=1)
        return (
            np.log((1 - LAPSES[:, None, None]) * chosen + LAPSES[:, None, None] * chance) @ in_fold
        ).reshape(-1, FOLDS)

    totals = []
    for model in MODELS:
        fits = np.vstack([by_fold(worth) for worth in preferences(model, hierarchy, walks)])
        best_elsewhere = (fits.sum(axis=1, keepdims=True) - fits).argmax(axis=0)
        totals.append(float(fits[best_elsewhere, np.arange(FOLDS)].sum()))
    return totals
