"""Reads choices between a sooner and a later amount: as hBayesDM has them, by side, or Kirby's."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from striosome.errors import InputError
from striosome.io.table import BLANKS, Table, as_number, plain, value_of
from striosome.io.table_files import read_table
from striosome.io.table_sources import TableLike
from striosome.worlds import Floats, Ints

from . import kirby_files

OFFER = ("delay_later", "amount_later", "delay_sooner", "amount_sooner")
NEEDED = ("delay_later", "amount_later", "amount_sooner", "choice")
BY_SIDE = ("left_delay", "left_amount", "right_delay", "right_amount")
# Each word for a choice, and whether it means later; or whether it means left.
TIMES = dict.fromkeys(["later", "delayed", "ll", "larger_later", "ldr"], True) | dict.fromkeys(
    ["sooner", "immediate", "ss", "smaller_sooner", "sir", "now", "today"], False
)
SIDES = {
    "left": True,
    "l": True,
    "arrowleft": True,
    "right": False,
    "r": False,
    "arrowright": False,
}
CURRENCIES = "$€£¥ \N{NO-BREAK SPACE}"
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
    left: object = None,
    unit: str = "days",
) -> Choices:
    """Read the choices. `later` or `left` is the value of `choice` that means that offer.

    `unit` is that in which the caller takes the delays to be.
    """
    return _choices(_table(source, mapping, where, unit), later, left)


def read_conditions(
    source: TableLike,
    by: str,
    mapping: Mapping[str, str] | None = None,
    where: Mapping[str, object] | None = None,
    later: object = None,
    left: object = None,
    unit: str = "days",
) -> dict[str, Choices]:
    """Return the choices for each value of the column `by`, such as the later amount."""
    table = _table(source, mapping, where, unit)
    conditions = table.labels(by)
    names = list(dict.fromkeys(conditions))
    if len(names) > MOST_CONDITIONS:
        raise InputError(
            f"{table.source} has {len(names):,} values of {by}, and the limit for separate fits is "
            f"{MOST_CONDITIONS}. Add a column that sorts them into bands, and give that to --by."
        )
    if np.isfinite([as_number(name) for name in names]).all():
        names.sort(key=as_number)
    whole = _choices(table, later, left)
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
    source: TableLike,
    mapping: Mapping[str, str] | None,
    where: Mapping[str, object] | None,
    unit: str,
) -> Table:
    """Return a row for each choice, with the columns of either OFFER or BY_SIDE."""
    mapped = {plain(ours): theirs for ours, theirs in (mapping or {}).items()}
    item_of = kirby_files.item_names(mapped.pop("mcq", None))
    table = read_table(
        source,
        ["subject", *NEEDED],
        ["subject", *BY_SIDE, "choice"],
        kirby_files.ITEMS,
        optional=["subjid", "group", "delay_sooner"],
        mapping=mapped,
        where=where,
        alias=lambda heading: item_of(_usual_name(heading)),
    )
    for name in list(table.columns):
        usual = _usual_name(name)
        if usual not in table or (name == "subjid" and "subject" not in mapped):
            table.columns[usual] = table.column(name)
    for name in ("amount_later", "amount_sooner", "left_amount", "right_amount"):
        if name in table:
            table.columns[name] = [cell.strip(CURRENCIES) for cell in table.column(name)]
    if "subject" not in table or not (_has(table, NEEDED) or _has(table, [*BY_SIDE, "choice"])):
        return kirby_files.choice_rows(table, item_of, unit)
    if _has(table, NEEDED) and "delay_sooner" not in table:
        _check_no_sooner_delay(table)
        table.columns["delay_sooner"] = ["0"] * len(table.lines)
    return table


def _usual_name(heading: str) -> str:
    if re.fullmatch(r"subj(ect)?_?id", heading):
        return "subject"
    return re.sub(r"^(amount|delay)_?(left|right)$", r"\2_\1", heading)


def _has(table: Table, columns: Sequence[str]) -> bool:
    return all(name in table for name in columns)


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


def _choices(table: Table, later_value: object, left_value: object) -> Choices:
    people, person = _people(table)
    if later_value is not None and left_value is not None:
        raise InputError("choice holds either a time or a side. Give later or left, not both.")
    if left_value is not None and not _has(table, BY_SIDE):
        raise InputError(f"left is for offers in {', '.join(BY_SIDE)}, which {table.source} lacks.")
    if left_value is None and _has(table, NEEDED):
        offers = np.column_stack([table.numbers(name, blanks=True) for name in OFFER])
        later = _chosen(table, later_value, TIMES, "later")
    else:
        offers, later = _from_sides(table, later_value, left_value)
    _check_offers(table, offers, later)
    return Choices(people, person, offers, later, np.array(table.lines))


def _from_sides(table: Table, later_value: object, left_value: object) -> tuple[Floats, Floats]:
    """Return the offers in the order of OFFER, and whether the later one was chosen."""
    sides = np.column_stack([table.numbers(name, blanks=True) for name in BY_SIDE])
    left_is_later = sides[:, 0] > sides[:, 2]
    offers = np.where(left_is_later[:, None], sides, sides[:, [2, 3, 0, 1]])
    names_times = any(plain(cell) in TIMES for cell in set(table.columns["choice"]))
    if later_value is not None or (names_times and left_value is None):
        return offers, _chosen(table, later_value, TIMES, "later")
    left = _chosen(table, left_value, SIDES, "left")
    return offers, np.where(left_is_later, left, 1 - left)


def _people(table: Table) -> tuple[list[tuple[str, str]], Ints]:
    """Return each (subject, group), and the number of each row's person."""
    subjects = table.names("subject")
    groups = table.labels("group") if "group" in table else ["all"] * len(subjects)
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


def _chosen(table: Table, named: object, words: Mapping[str, bool], offer: str) -> Floats:
    """Return 1 where `offer`, later or left, was chosen, 0 for the other, and NaN for a blank.

    `named` is the value that means it. Without one, `words` will do, and so will 1 for later.
    """
    cells = table.columns["choice"]
    values = {cell: value_of(cell) for cell in dict.fromkeys(cells) if cell.lower() not in BLANKS}
    if not values:
        raise InputError(f"{table.source} has no choice: that column is empty.")
    if named is None and all(plain(cell) in words for cell in values):
        meanings = {cell: float(words[plain(cell)]) for cell in values}
        return np.array([meanings.get(cell, np.nan) for cell in cells])
    found = ", ".join(list(values)[:6])
    kinds = Counter(values[cell] for cell in cells if cell in values)
    if len(kinds) > 2:
        commonest = dict(kinds.most_common(2))
        stranger = next(cell for cell, value in values.items() if value not in commonest)
        raise table.error(
            cells.index(stranger),
            f"choice needs one value for each of the two offers, but the column has {found}. "
            "Leave a missed choice blank, and delete rows that hold no choice.",
        )
    if named is not None and value_of(named) not in kinds:
        raise InputError(f"{table.source} has no choice '{named}'. It has {found}.")
    if named is None and offer == "left":
        raise InputError(
            f"{table.source} has offers by side, and the choices {found}. Name the value that means "
            "left, with --left VALUE, or the one that means later, with --later VALUE."
        )
    if named is None and not set(kinds) <= {0, 1}:
        stranger = next(cell for cell, value in values.items() if value not in (0, 1))
        raise table.error(
            cells.index(stranger),
            f"choice must be 1 for later or 0 for sooner, but the column has {found}. "
            "If it is coded otherwise, name the value that means later: --later VALUE.",
        )
    meant = value_of(1 if named is None else named)
    return np.array([float(values[cell] == meant) if cell in values else np.nan for cell in cells])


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
            delay_later < delay_sooner
        ),
        "both offers have the same delay, so neither is later. Leave such rows out with "
        "--where COLUMN=VALUE.": delay_later == delay_sooner,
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
            f"amount_later ({amount_later[row]:g}) is below amount_sooner "
            f"({amount_sooner[row]:g}), as in {smaller.sum():,} of "
            f"{answered.sum():,} choices. Are the columns swapped, or in different units, "
            "or does a dot mark thousands?",
        )
