"""`score`: how well each kind of agent predicts the moves in recorded paths."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from striosome.agents.backends import Backend
from striosome.agents.clusterers import checked_counts, find_hierarchy
from striosome.agents.sweeps import Sweep
from striosome.data.path_files import Recordings, Trial, read_paths
from striosome.data.wall_files import read_walls
from striosome.errors import InputError
from striosome.io.archives import Arrays
from striosome.io.arguments import PathLike, Progress, silent, whole
from striosome.worlds import Bools, Floats, Hierarchy, Ints, World, WorldLike, load_world

from .results import Result, problem_lines

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from striosome.tabular.navigators import Walk

FOLDS = 5
SHARPNESS = np.append(0, np.geomspace(0.05, 20, 14))
LAPSES = np.array([1e-3, 0.1, 0.3, 0.6])  # the share of moves made at random
CLEAR_LEAD = 3.0  # in log-likelihood: odds of 20 to 1
FEW_MOVES = 30  # an agent that prefers some way at fewer moves cannot be told from random
MOST_STATES = 5000
CHUNK_MOVES = 10_000


@dataclass(frozen=True, repr=False)
class Scores(Result):
    """`scores` has each subject's held-out log-likelihood under each model.

    `verdicts` has each subject's `best` model, or "tie" and the models that are `tied`.
    """

    COMMAND = "score"
    TABLES = ("scores", "verdicts", "problems")

    scores: pd.DataFrame
    verdicts: pd.DataFrame
    problems: pd.DataFrame

    def summary(self) -> pd.DataFrame:
        totals = self.scores.groupby("model", sort=False)[["moves", "log_likelihood"]].sum()
        tied = self.verdicts.tied.str.split().explode()
        totals = totals.assign(
            per_move=totals.log_likelihood / totals.moves,
            best_for=self.verdicts.best.value_counts().reindex(totals.index, fill_value=0),
            tied_for=tied.value_counts().reindex(totals.index, fill_value=0),
        )
        return totals.round({"log_likelihood": 0}).astype({"log_likelihood": int}).reset_index()

    def notes(self) -> list[str]:
        notes = problem_lines(self.problems)
        if self.settings["goals_guessed"]:
            notes.append(f"Every trial ends in {self.settings['goal']}, so that is the goal.")
        if ties := (self.verdicts.best == "tie").sum():
            notes.append(
                f"For {ties} of {len(self.verdicts)} subjects no agent leads by {CLEAR_LEAD:g} in "
                "log-likelihood. verdicts.csv names the agents that tie."
            )
        return notes

    def plot(self) -> "Figure":
        from striosome.figures.behaviour import draw_scores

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
    other fifth, in turn. The goal is `goal`, or the paths' column of that name, or the one state
    in which all trials end. `walls` lists the blocked states of each layout that the paths name.
    """
    from striosome.tabular.navigators import MODELS

    world = load_world(world)
    if len(world) > MOST_STATES:
        raise InputError(
            f"{world.name} has {len(world):,} states; the limit for scoring is {MOST_STATES:,}."
        )
    counts = checked_counts(world, clusters, Backend())[:1] or [1]
    recorded = read_paths(Path(paths), world, columns, where, subjects_apart=True)
    layouts = {} if walls is None else read_walls(Path(walls), world, columns)
    inferred = goal is None and not any(trial.goal for trial in recorded.trials)
    if inferred:
        goal = _common_end(world, recorded, paths)
    shared_goal = None if goal is None else world.index(goal, "goal")
    walks, problems = _walks(world, recorded, layouts, shared_goal)
    if not walks:
        example = " On line {}, {}.".format(*problems[0]) if problems else ""
        raise InputError(f"{paths} has no move to score before its goal.{example}")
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
    decided = np.vstack([done[n]["decided"] for n in range(len(chunks))])
    rows = [
        (s, model, moves[s], total)
        for s, own in zip(walks, totals, strict=True)
        for model, total in zip(MODELS, own, strict=True)
    ]
    scores = pd.DataFrame(rows, columns=["subject", "model", "moves", "log_likelihood"])
    return Scores(
        settings={
            "world": world.name,
            "paths": paths,
            "goal": goal,
            "walls": walls,
            "columns": columns,
            "where": where,
            "clusters": counts[0],
            "seed": seed,
            "goals_guessed": inferred,
        },
        equations=None,
        scores=scores,
        verdicts=_verdicts(scores.assign(decided=decided.ravel())),
        problems=pd.DataFrame(sorted(set(problems)), columns=["line", "problem"]),
    )


def _common_end(world: World, recorded: Recordings, paths: PathLike) -> str:
    """Return the state in which all trials end, so that each one's goal follows from the others.

    A trial's own last state would make any walk look as if it had been heading there.
    """
    ends = Counter(world.states[trial.pieces[-1][-1]] for trial in recorded.trials if trial.pieces)
    [(end, count)] = ends.most_common(1)
    if count < max(ends.total(), FOLDS):
        raise InputError(
            f"{paths} does not say where the subjects were heading. Give --goal STATE, or a column "
            f"goal. Of its {ends.total():,} trials, {count:,} end in {end}."
        )
    return end


def _verdicts(scores: pd.DataFrame) -> pd.DataFrame:
    """Name each subject's best model, or those that come within a clear lead of the best.

    Every agent can choose at random, so it must lead the random one clearly to count at all.
    One that was seldom `decided`, such as a model-free agent that was seldom rewarded, walks at
    random too, and so ties with it.
    """
    rows = []
    for subject, fits in scores.groupby("subject", sort=False):
        near_best = fits[fits.log_likelihood > fits.log_likelihood.max() - CLEAR_LEAD]
        if "random" in near_best.model.values:
            near_best = near_best[near_best.decided < FEW_MOVES]
        close = near_best.model.tolist()
        if len(close) == 1:
            rows.append((subject, close[0], ""))
        else:
            rows.append((subject, "tie", " ".join(close)))
    return pd.DataFrame(rows, columns=["subject", "best", "tied"])


def _walks(
    world: World, recorded: Recordings, layouts: dict[str, Bools], shared_goal: int | None
) -> "tuple[dict[str, list[Walk]], list[tuple[int, str]]]":
    """Cut each trial at its goal and wherever it enters a wall. Return the walks and the dirty rows."""
    from striosome.tabular.navigators import Walk

    if layouts and not any(trial.layout in layouts for trial in recorded.trials):
        raise InputError(
            "No trial has a layout that the walls name. The paths need a column `layout`."
        )
    walks, problems = defaultdict(list), list(recorded.problems)
    no_walls = np.zeros(len(world), bool)
    layout_numbers = {name: number for number, name in enumerate(layouts)}
    for number, trial in enumerate(recorded.trials):
        if not trial.pieces:
            continue
        line = int(trial.lines[0][0])
        goal = world.find(trial.goal) if shared_goal is None else shared_goal
        if goal is None:
            problems.append((line, f"the goal '{trial.goal}' is not a state"))
        elif layouts and trial.layout not in layouts:
            problems.append((line, f"the layout '{trial.layout}' has no walls listed"))
        else:
            walls, layout = layouts.get(trial.layout, no_walls), layout_numbers.get(trial.layout, 0)
            parts, dirty = _parts_to_score(world, trial, goal, walls)
            problems += dirty
            for part in parts:
                walks[trial.subject].append(Walk(part, number, goal, layout, walls))
    return dict(walks), problems


def _parts_to_score(
    world: World, trial: Trial, goal: int, walls: Bools
) -> tuple[list[Ints], list[tuple[int, str]]]:
    """Return a trial's stretches outside the walls and up to its goal, and its dirty rows."""
    parts, problems = [], []
    for states, lines in zip(trial.pieces, trial.lines, strict=True):
        arrivals = np.flatnonzero(states[1:] == goal) + 1
        kept = states[: arrivals[0] + 1] if len(arrivals) else states
        inside = np.flatnonzero(walls[kept])
        problems += [(int(lines[n]), f"'{world.states[kept[n]]}' is inside a wall") for n in inside]
        parts += [part[~walls[part]] for part in np.split(kept, inside)]
        if len(kept) < len(states):
            problem = "the path goes on after its goal, and that part is not scored"
            problems.append((int(lines[len(kept)]), problem))
        if len(arrivals):
            break
    return [part for part in parts if len(part) > 1], problems


def _score_subjects(subjects: Subjects, progress: Progress) -> Arrays:
    results = []
    for walks in subjects.walks:
        results.append(_held_out(subjects.hierarchy, walks))
        progress(len(results) / len(subjects.walks))
    totals, decided = zip(*results, strict=True)
    return {"totals": np.array(totals), "decided": np.array(decided)}


def _held_out(hierarchy: Hierarchy, walks: "Sequence[Walk]") -> tuple[list[float], list[int]]:
    """Return one subject's held-out log-likelihood under each model, and the number of moves at
    which that model, as it starts out, preferred some way to another.
    """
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

    # With moves along the last axis, sums over the few ways run at the speed of whole rows.
    is_open, way_taken = np.ascontiguousarray(allowed.T), taken.argmax(axis=1)

    def by_fold(worth: Floats) -> Floats:
        """Return the log-likelihood of each (sharpness and lapse, fold)."""
        gaps = np.where(is_open, np.ascontiguousarray(worth.T), -np.inf)
        gaps = np.maximum(gaps - gaps.max(axis=0), -30)
        weights = np.exp(SHARPNESS[:, None, None] * gaps) * is_open
        chosen = weights[:, way_taken, np.arange(len(way_taken))] / weights.sum(axis=1)
        return (
            np.log((1 - LAPSES[:, None, None]) * chosen + LAPSES[:, None, None] * chance) @ in_fold
        ).reshape(-1, FOLDS)

    totals, decided, folds = [], [], np.arange(FOLDS)
    at_random = np.log(chance) @ in_fold
    for model in MODELS:
        settings = preferences(model, hierarchy, walks)
        untrained = next(settings)
        spread = np.ma.masked_array(untrained, ~allowed).ptp(axis=1)
        decided.append(int((spread > 1e-9).sum()))
        fits = np.vstack([by_fold(untrained), *map(by_fold, settings)])
        gains = fits - at_random
        elsewhere = gains.sum(axis=1, keepdims=True) - gains
        # Parameters that do not clearly beat chance on the other folds were picked by luck.
        is_clear = elsewhere.max(axis=0) > CLEAR_LEAD
        held_out = np.where(is_clear, fits[elsewhere.argmax(axis=0), folds], at_random)
        totals.append(float(held_out.sum()))
    return totals, decided
