"""Reads recorded paths through a world."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from striosome.errors import InputError
from striosome.io.table import Table, as_number, is_blank
from striosome.io.table_files import read_table
from striosome.io.table_sources import TableLike
from striosome.worlds import Ints, World
from striosome.worlds.world import number_name

from .track_files import Binning, Visits, axis_of, binned_visits, visited_cells
from .wall_files import layout_name

type TrialKey = tuple[str, str, str, str]  # subject, layout, trial and file


@dataclass(frozen=True)
class Trial:
    """One recorded trial. It falls into several `pieces` where a move cannot be trusted.

    `lines` has, for each piece, the file's line of each state. `file` is empty unless the table
    was read from several.
    """

    subject: str
    name: str
    pieces: list[Ints]
    lines: list[Ints]
    layout: str
    goal: str
    file: str = ""

    def located(self, problem: str) -> str:
        return f"{problem} (in {self.file})" if self.file else problem


@dataclass(frozen=True)
class RecordedPaths:
    """Each subject's trials in the order of running, and (line, problem) for each dirty row."""

    trials: list[Trial]
    problems: list[tuple[int, str]]

    @property
    def paths(self) -> list[Ints]:
        return [piece for trial in self.trials for piece in trial.pieces]


def read_paths(
    source: TableLike,
    world: World,
    mapping: Mapping[str, str] | None = None,
    where: Mapping[str, object] | None = None,
    *,
    subjects_apart: bool = False,
    subjects_named: bool = False,
    binning: Binning | None = None,
) -> RecordedPaths:
    """Read a `path` of states a row, or a `step` and `state` a row, for each subject and trial.

    `x` and `y` may stand for the state: a cell or, with a `binning`, a tracked point.
    A state that repeats is one visit. An unknown state or an impossible move ends a piece.
    A file with no column `subject` is one subject's. It is refused if `subjects_named`, and if
    the caller keeps `subjects_apart` and the file seems to hold several.
    """
    layouts_of_states = [] if binning else [["path"], ["trial", "step", "state"]]
    table = read_table(
        source,
        *layouts_of_states,
        ["x", "y"],
        optional=["subject", "trial", "step", "layout", "goal", "likelihood"],
        mapping=mapping or {},
        where=where,
        alias=axis_of,
    )
    blank = [""] * len(table.lines)
    if "subject" in table:
        subjects = table.names("subject")
    else:
        if subjects_named or (subjects_apart and table.columns_of_subjects()):
            likely = [*table.columns_of_subjects(), "THEIRS"][0]
            raise InputError(
                f"{table.source} has no column subject, so everyone would be pooled. It has "
                f"{', '.join(table.columns)}. Name it, as in --columns subject={likely}."
            )
        subjects = ["all"] * len(blank)
    names, layouts, goals = (table.columns.get(c, blank) for c in ("trial", "layout", "goal"))
    allowed = set(zip(*(ends.tolist() for ends in world.moves.nonzero()), strict=True))
    numbers: dict[str, int | None] = {}
    trials, problems = [], []
    files = table.files or blank
    keys = list(zip(subjects, layouts, names, files, strict=True))
    if binning:
        recorded = binned_visits(table, _rows_of_trials(table, keys), world, binning, mapping or {})
    else:
        recorded = _visits(table, keys)
    for visits in recorded:
        first = visits[0][0]
        dirty = []
        pieces: list[list[tuple[int, int]]] = [[]]
        for row, label in visits:
            if label not in numbers:
                numbers[label] = world.find(label)
            state, line = numbers[label], table.lines[row]
            previous = pieces[-1][-1][0] if pieces[-1] else None
            if state is None:
                dirty.append((line, f"'{label}' is not a state" if label else "it is empty"))
                pieces.append([])
            elif previous is None or (previous, state) in allowed:
                pieces[-1].append((state, line))
            elif previous != state:
                dirty.append((line, f"no move leads from '{world.states[previous]}' to '{label}'"))
                pieces.append([(state, line)])
        if len(visits) == 1 and pieces[-1]:
            dirty.append((table.lines[first], "this trial has one state, and so no move"))
        kept = [np.array(piece).T for piece in pieces if len(piece) > 1]
        states, lines = [piece[0] for piece in kept], [piece[1] for piece in kept]
        layout = layout_name(layouts[first])
        trial = Trial(
            subjects[first], names[first], states, lines, layout, goals[first], files[first]
        )
        trials.append(trial)
        problems += [(line, trial.located(problem)) for line, problem in dirty]
    moves = sum(len(piece) - 1 for trial in trials for piece in trial.pieces)
    if moves <= len(problems):
        example = (
            f" For example, on {table.row_word} {problems[0][0]} {problems[0][1]}."
            if problems
            else ""
        )
        if "x" in table or binning:
            example += " For a tracked point, check --cell-size and --origin."
        raise InputError(f"{table.source} does not describe moves in {world.name}.{example}")
    return RecordedPaths(_in_order(trials), problems)


def _in_order(trials: list[Trial]) -> list[Trial]:
    """Order a subject's trials by number, if each has its own, and otherwise as the file does."""
    by_subject = defaultdict(list)
    for trial in trials:
        by_subject[trial.subject].append(trial)
    for series in by_subject.values():
        numbers = [as_number(trial.name) for trial in series]
        if np.isfinite(numbers).all() and len(set(numbers)) == len(series):
            series.sort(key=lambda trial: as_number(trial.name))
    return [trial for series in by_subject.values() for trial in series]


def _visits(table: Table, keys: list[TrialKey]) -> list[Visits]:
    """Return, for each trial, the (row, state) of each visit in order."""
    if "path" in table:
        cells = enumerate(table.columns["path"])
        return [[(row, label) for label in cell.split() or [""]] for row, cell in cells]
    if "state" not in table:
        return visited_cells(table, _rows_of_trials(table, keys))
    states = table.columns["state"]
    return [[(row, states[row]) for row in rows] for rows in _rows_of_trials(table, keys)]


def _rows_of_trials(table: Table, keys: list[TrialKey]) -> list[list[int]]:
    """Return each trial's rows in the order of their steps or frames, or else of the file."""
    for name in dict.fromkeys(table.columns.get("trial", [])):
        if is_blank(name):
            row = table.columns["trial"].index(name)
            raise table.error(row, "trial is blank. Fill it in, or delete the row.")
    clocks = [name for name in ("step", "frame", "frame_idx") if name in table]
    steps = table.numbers(clocks[0]).tolist() if clocks else range(len(keys))
    spelled = {key: (key[0], layout_name(key[1]), number_name(key[2]), key[3]) for key in set(keys)}
    trials = defaultdict(list)
    for row, key in enumerate(keys):
        trials[spelled[key]].append(row)
    for rows in trials.values():
        rows.sort(key=steps.__getitem__)
        for a, b in pairwise(rows):
            if steps[a] == steps[b]:
                raise table.error(
                    b,
                    f"this trial's step is also on {table.place(a)}. Give each trial a "
                    "subject and number of its own, as in --columns subject=id,trial=session+trial.",
                )
    return list(trials.values())
