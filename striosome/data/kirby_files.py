"""Reads the 27-item Monetary Choice Questionnaire, with a row a person and a column an item.

The offers are those of Kirby, Petry and Bickel (1999), J. Exp. Psychol. Gen. 128, 78-87.
"""

import re
from collections.abc import Callable
from dataclasses import replace

from striosome.errors import InputError
from striosome.io.table import NAMES_SOMEONE, Table, plain

# For each item, in order: dollars today, dollars later, and days to wait.
OFFERS = [
    *[(54, 55, 117), (55, 75, 61), (19, 25, 53), (31, 85, 7), (14, 25, 19), (47, 50, 160)],
    *[(15, 35, 13), (25, 60, 14), (78, 80, 162), (40, 55, 62), (11, 30, 7), (67, 75, 119)],
    *[(34, 35, 186), (27, 50, 21), (69, 85, 91), (49, 60, 89), (80, 85, 157), (24, 35, 29)],
    *[(33, 80, 14), (28, 30, 179), (34, 50, 30), (25, 30, 80), (41, 75, 20), (54, 60, 111)],
    *[(54, 80, 30), (22, 25, 136), (20, 55, 7)],
]
ITEMS = [f"mcq{number}" for number in range(1, len(OFFERS) + 1)]
USUAL_PREFIX = r"(?:mcq|kirby)(?:_?27[_.])?[_.]?(?:q|item)?"


def item_names(prefix: str | None) -> Callable[[str], str]:
    """Return a function that gives "mcq1" for "mcq_01", and any other heading as it is.

    `prefix` is what stands before the items' numbers, if that is neither mcq nor kirby.
    """
    start = USUAL_PREFIX if prefix is None else re.escape(plain(str(prefix)))
    item = re.compile(rf"^{start}[_.]?0*(\d{{1,3}})$")
    return lambda heading: item.sub(r"mcq\1", heading)


def choice_rows(table: Table, item_of: Callable[[str], str], unit: str) -> Table:
    """Return a row for each person and item, with its offer, its `magnitude` and the `choice`."""
    if unit != "days":
        raise InputError(f"The questionnaire's delays are in days, not {unit}. Give no delay unit.")
    headings: dict[str, str] = {}
    for heading in table.columns:
        item = item_of(heading)
        if re.fullmatch(r"mcq\d+", item) and (item not in ITEMS or item in headings):
            raise InputError(
                f"{table.source} has the column {heading} beside the questionnaire's 27 items, so "
                "they cannot be told by their numbers. Rename or delete the columns that are no items."
            )
        headings[item] = heading
    answers = [_answers(table, headings[item], number) for number, item in enumerate(ITEMS)]
    kept = {name: table.columns[name] for item, name in headings.items() if item not in ITEMS}
    people = replace(table, columns=kept | {"subject": _subjects(table)})

    count = len(table.lines)
    rows = people.with_rows([row for row in range(count) for _ in ITEMS])
    sooner, later, days = zip(*OFFERS, strict=True)
    rows.columns.update(
        amount_sooner=list(map(str, sooner)) * count,
        amount_later=list(map(str, later)) * count,
        delay_sooner=["0"] * len(ITEMS) * count,
        delay_later=list(map(str, days)) * count,
        magnitude=list(map(_magnitude, later)) * count,
        choice=[cell for person in zip(*answers, strict=True) for cell in person],
    )
    return rows


def _magnitude(amount_later: int) -> str:
    return "small" if amount_later <= 35 else "medium" if amount_later <= 60 else "large"


def _subjects(table: Table) -> list[str]:
    """Return the one column that is named like a subject's. Qualtrics' own code is the last resort."""
    if "subject" in table:
        return table.column("subject")
    likely = [name for name in table.columns if NAMES_SOMEONE.fullmatch(name)]
    if not likely and "responseid" in table:
        likely = ["responseid"]
    if len(likely) != 1:
        raise InputError(
            f"{table.source} has no column subject. Name the one that tells people apart, as in "
            f"--columns subject={[*likely, 'THEIRS'][0]}."
        )
    return table.column(likely[0])


def _answers(table: Table, heading: str, number: int) -> list[str]:
    """Return an item's cells, with "later" for "$55 in 117 days" and "sooner" for "$54 today"."""
    cells = table.column(heading)
    sooner, later, days = OFFERS[number]
    meanings = {}
    for cell in dict.fromkeys(cells):
        if wait := re.search(r"(\d{1,9})\s*days", cell, re.IGNORECASE):
            if int(wait[1]) != days:
                raise table.error(
                    cells.index(cell),
                    f"{heading} is '{cell}', but item {number + 1} offers {sooner} today or {later} "
                    f"in {days} days. Number the columns as the questionnaire does.",
                )
            meanings[cell] = "later"
        elif re.search(r"\d.*\b(today|tonight|now)\b", cell, re.IGNORECASE):
            meanings[cell] = "sooner"
    return [meanings.get(cell, cell) for cell in cells]
