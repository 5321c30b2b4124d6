"""Reads choices between a sooner and a later amount, in hBayesDM's format."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from striosome.errors import InputError
from striosome.io.table import BLANKS, Table, as_number, plain, value_of
from striosome.io.table_files import read_table
from striosome.io.table_sources import TableLike
from striosome.worlds import Floats, Ints

OFFER = ("delay_later", "amount_later", "delay_sooner", "amount_sooner")
NEEDED = ("delay_later", "amount_later", "amount_sooner", "choice")
MOST_PEOPLE = 20_000
MOST_CONDITIONS = 20


@dataclass(frozen=True)
class Choices:
    """`people` has each (subject, group). Row n of `offers`, in the order of OFFER, was put to
    `person[n]`, and `later[n]` is 1 for the later amount, 0 for the sooner, and NaN if blank.
    """

    people: list[tuple[str, str]]
    person: Ints
    offers: Floats
    later: Floats
    lines: Ints


def read_choices(
    source: TableLike,
    mapping: Mapping[str, str] | None = None,
    where: Mapping[str, object] | None = None,
    later: object = None,
) -> Choices:
    """Read a choice a row. `later` is the value of `choice` that means later; by default 1, of 0 and 1."""
    return _choices(_table(source, mapping, where), later)


def read_conditions(
    source: TableLike,
    by: str,
    mapping: Mapping[str, str] | None = None,
    where: Mapping[str, object] | None = None,
    later: object = None,
) -> dict[str, Choices]:
    """Return the choices for each value of the column `by`, such as the later amount."""
    table = _table(source, mapping, where)
    conditions = _one_spelling(table.text(by))
    names = list(dict.fromkeys(conditions))
    if len(names) > MOST_CONDITIONS:
        raise InputError(
            f"{table.source} has {len(names):,} values of {by}, and the limit for separate fits is "
            f"{MOST_CONDITIONS}. Add a column that sorts them into bands, and give that to --by."
        )
    if np.isfinite([as_number(name) for name in names]).all():
        names.sort(key=as_number)
    whole = _choices(table, later)
    found = {}
    for name in names:
        rows = np.array(conditions) == name
        present, person = np.unique(whole.person[rows], return_inverse=True)
        if np.isnan(whole.later[rows]).all():
            raise InputError(f"{table.source} has no choice with {by} = {name}. Delete those rows.")
        people = [whole.people[number] for number in present]
        found[name] = Choices(
            people, person, whole.offers[rows], whole.later[rows], whole.lines[rows]
        )
    return found


def _table(
    source: TableLike, mapping: Mapping[str, str] | None, where: Mapping[str, object] | None
) -> Table:
    table = read_table(
        source,
        ["subject", *NEEDED],
        ["subjid", *NEEDED],
        optional=["group", "delay_sooner"],
        mapping=mapping or {},
        where=where,
    )
    if "subjid" in table and "subject" not in map(plain, mapping or {}):
        table.columns["subject"] = table.columns["subjid"]
    if "delay_sooner" not in table:
        _check_no_sooner_delay(table)
        table.columns["delay_sooner"] = ["0"] * len(table.lines)
    return table


def _check_no_sooner_delay(table: Table) -> None:
    """Refuse to take the sooner amount as immediate if its delay stands under another name."""
    delay_later = table.numbers("delay_later", blanks=True)
    used = [table.columns[name] for name in NEEDED]
    for name, cells in table.columns.items():
        if re.search(r"delay|wait|soon|(^|_)ss($|_)", name) and cells not in used:
            delays = np.array([as_number(cell) for cell in cells])
            if (delays > 0).any() and not (delays >= delay_later).any():
                raise InputError(
                    f"{table.source} has no column delay_sooner, but '{name}' may be it. If so, "
                    f"give --columns delay_sooner={name}. If not, add a delay_sooner of 0."
                )


def _choices(table: Table, later_value: object) -> Choices:
    people, person = _people(table)
    later = _later(table, later_value)
    offers = np.column_stack([table.numbers(name, blanks=True) for name in OFFER])
    _check_offers(table, offers, later)
    return Choices(people, person, offers, later, np.array(table.lines))


def _one_spelling(cells: list[str]) -> list[str]:
    """Return the cells with each value spelled as it first was, whatever its letter case."""
    first: dict[str | float, str] = {}
    spelled = {
        cell: first.setdefault(value_of(unicodedata.normalize("NFKC", cell)), cell)
        for cell in dict.fromkeys(cells)
    }
    return [spelled[cell] for cell in cells]


def _people(table: Table) -> tuple[list[tuple[str, str]], Ints]:
    """Return each (subject, group), and the number of each row's person."""
    subjects = table.names("subject")
    groups = _one_spelling(table.text("group")) if "group" in table else ["all"] * len(subjects)
    group_of: dict[str, str] = {}
    for row, (subject, group) in enumerate(zip(subjects, groups, strict=True)):
        if group_of.setdefault(subject, group) != group:
            raise table.error(
                row,
                f"'{subject}' is in the groups '{group_of[subject]}' and '{group}'. Give each "
                "person one group and a name of their own, as in --columns subject=group+subjID.",
            )
    if len(group_of) > MOST_PEOPLE:
        raise InputError(
            f"{table.source} has {len(group_of):,} people; the limit is {MOST_PEOPLE:,}."
        )
    numbers = {subject: number for number, subject in enumerate(group_of)}
    return list(group_of.items()), np.array([numbers[subject] for subject in subjects])


def _later(table: Table, later_value: object) -> Floats:
    """Return 1 where the later amount was chosen, 0 for the sooner, and NaN for a blank."""
    cells = table.columns["choice"]
    values = {cell: value_of(cell) for cell in dict.fromkeys(cells) if cell.lower() not in BLANKS}
    found = ", ".join(list(values)[:6])
    kinds = Counter(values[cell] for cell in cells if cell in values)
    if len(kinds) > 2:
        commonest = dict(kinds.most_common(2))
        stranger = next(cell for cell, value in values.items() if value not in commonest)
        raise table.error(
            cells.index(stranger),
            f"choice needs one value for later and one for sooner, but the column has {found}. "
            "Leave a missed choice blank, and delete rows that hold no choice.",
        )
    if later_value is not None and value_of(later_value) not in kinds:
        raise InputError(f"{table.source} has no choice '{later_value}'. It has {found}.")
    if later_value is None and not set(kinds) <= {0, 1}:
        stranger = next(cell for cell, value in values.items() if value not in (0, 1))
        raise table.error(
            cells.index(stranger),
            f"choice must be 1 for later or 0 for sooner, but the column has {found}. "
            "If it is coded otherwise, name the value that means later: --later VALUE.",
        )
    later = value_of(1 if later_value is None else later_value)
    return np.array([float(values[cell] == later) if cell in values else np.nan for cell in cells])


def _check_offers(table: Table, offers: Floats, later: Floats) -> None:
    delay_later, amount_later, delay_sooner, amount_sooner = offers.T
    answered = ~np.isnan(later)
    problems = {
        "a choice needs both its delays and both its amounts. "
        "Leave out practice rows with --where COLUMN=VALUE.": np.isnan(offers).any(axis=1),
        "delays and amounts cannot be negative. Only gains are fitted, not losses.": (
            offers < 0
        ).any(axis=1),
        "delay_later must be above delay_sooner. Are the columns swapped?": (
            delay_later <= delay_sooner
        ),
    }
    for problem, wrong in problems.items():
        if (wrong & answered).any():
            raise table.error(int(np.argmax(wrong & answered)), problem)
    if not (amount_later + amount_sooner)[answered].any():
        raise InputError(f"{table.source} has no choice between amounts to fit.")
    # A few offers with nothing to wait for are checks of attention. Many are a mistake.
    smaller = answered & (amount_later < amount_sooner)
    if smaller.sum() > (answered & (amount_later > amount_sooner)).sum() / 2:
        row = int(np.argmax(smaller))
        raise table.error(
            row,
            f"amount_later ({table.columns['amount_later'][row]}) is below amount_sooner "
            f"({table.columns['amount_sooner'][row]}), as in {smaller.sum():,} of "
            f"{answered.sum():,} choices. Are the columns swapped, or in different units, "
            "or does a dot mark thousands?",
        )
