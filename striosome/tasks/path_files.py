"""Reads recorded paths through a world."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from striosome.errors import InputError, choices

from .table_files import Table, plain, read_table
from .world import Ints, World, state_name

COLUMNS = ("subject", "trial", "step", "state", "path", "layout", "goal")


@dataclass(frozen=True)
class Trial:
    """One recorded trial. It falls into several `pieces` where a move cannot be trusted.

    `lines` has, for each piece, the file's line of each state.
    """

    subject: str
    name: str
    pieces: list[Ints]
    lines: list[Ints]
    layout: str
    goal: str


@dataclass(frozen=True)
class Recordings:
    """Trials in the file's order, and (line, problem) for each dirty row."""

    trials: list[Trial]
    problems: list[tuple[int, str]]

    @property
    def paths(self) -> list[Ints]:
        return [piece for trial in self.trials for piece in trial.pieces]


def read_paths(
    path: Path,
    world: World,
    mapping: Mapping[str, str] | None = None,
    where: Mapping[str, str] | None = None,
) -> Recordings:
    """Read a `path` of states a row, or a `step` and `state` a row, for each subject and trial.

    A state that repeats is one visit. An unknown state or an impossible move ends a piece.
    `mapping` may join columns, as in "species+subject". Only rows that match `where` are read.
    """
    for name in mapping or {}:
        if plain(name) not in COLUMNS:
            raise InputError(f"'{name}' cannot be mapped. Use {choices(name, COLUMNS)}.")
    joined = {
        plain(ours): theirs.split("+") for ours, theirs in (mapping or {}).items() if "+" in theirs
    }
    single = {ours: theirs for ours, theirs in (mapping or {}).items() if "+" not in theirs}
    layout = [name for name in ("trial", "step", "state") if name not in joined]
    table = read_table(path, ["path"], layout, mapping=single)
    for ours, parts in joined.items():
        table.columns[ours] = list(map(" ".join, zip(*map(table.column, parts), strict=True)))
    table = table.matching(where or {})
    blank = [""] * len(table.lines)
    subjects = table.text("subject") if "subject" in table else ["all"] * len(blank)
    names, layouts, goals = (table.columns.get(c, blank) for c in ("trial", "layout", "goal"))
    allowed = set(zip(*(ends.tolist() for ends in world.moves.nonzero()), strict=True))
    numbers: dict[str, int] = {}
    trials, problems = [], []
    for visits in _visits(table, list(zip(subjects, layouts, names, strict=True))):
        first = visits[0][0]
        pieces: list[list[tuple[int, int]]] = [[]]
        for row, label in visits:
            if label not in numbers:
                numbers[label] = world.numbers.get(state_name(label), -1)
            state, line = numbers[label], table.lines[row]
            previous = pieces[-1][-1][0] if pieces[-1] else None
            if state < 0:
                problems.append((line, f"'{label}' is not a state" if label else "it is empty"))
                pieces.append([])
            elif previous is None or (previous, state) in allowed:
                pieces[-1].append((state, line))
            elif previous != state:
                problems.append(
                    (line, f"no move leads from '{world.states[previous]}' to '{label}'")
                )
                pieces.append([(state, line)])
        if len(visits) == 1 and pieces[-1]:
            problems.append((table.lines[first], "this trial has one state, and so no move"))
        kept = [np.array(piece).T for piece in pieces if len(piece) > 1]
        states, lines = [piece[0] for piece in kept], [piece[1] for piece in kept]
        trials.append(
            Trial(
                subjects[first],
                names[first],
                states,
                lines,
                state_name(layouts[first]),
                goals[first],
            )
        )
    moves = sum(len(piece) - 1 for trial in trials for piece in trial.pieces)
    if moves <= len(problems):
        example = f" For example, on line {problems[0][0]} {problems[0][1]}." if problems else ""
        raise InputError(f"{path} does not describe moves in {world.name}.{example}")
    return Recordings(trials, problems)


def _visits(table: Table, keys: list[tuple[str, str, str]]) -> list[list[tuple[int, str]]]:
    """Return, for each trial, the (row, state) of each visit in order."""
    if "path" in table:
        cells = enumerate(table.columns["path"])
        return [[(row, label) for label in cell.split() or [""]] for row, cell in cells]
    table.text("trial")
    steps, rows = table.numbers("step").tolist(), defaultdict(list)
    for row, key in enumerate(keys):
        rows[key[0], state_name(key[1]), state_name(key[2])].append(row)
    for own in rows.values():
        own.sort(key=steps.__getitem__)
        for a, b in pairwise(own):
            if steps[a] == steps[b]:
                problem = f"this trial's step is also on line {table.lines[a]}."
                raise table.error(b, f"{problem} Give each trial a subject and number of its own.")
    return [[(row, table.columns["state"][row]) for row in own] for own in rows.values()]
