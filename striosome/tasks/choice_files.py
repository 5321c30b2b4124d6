"""Reads choices between a sooner and a later amount, in hBayesDM's format."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from striosome.errors import InputError, choices

from .table_files import plain, read_table
from .world import Floats, Ints

OFFER = ("delay_later", "amount_later", "delay_sooner", "amount_sooner")
COLUMNS = ("subject", "subjid", "group", *OFFER, "choice")
MOST_PEOPLE = 20_000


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


def read_choices(path: Path, mapping: Mapping[str, str] | None = None) -> Choices:
    for name in mapping or {}:
        if plain(name) not in COLUMNS:
            raise InputError(f"'{name}' cannot be mapped. Use {choices(name, COLUMNS)}.")
    table = read_table(
        path, *([who, *OFFER, "choice"] for who in ("subjid", "subject")), mapping=mapping
    )
    who = "subject" if "subjid" not in table or "subject" in map(plain, mapping or {}) else "subjid"
    subjects = table.text(who)
    groups = table.text("group") if "group" in table else ["all"] * len(subjects)
    kinds = {
        group: unicodedata.normalize("NFKC", group).casefold() for group in dict.fromkeys(groups)
    }
    spelled = {kind: group for group, kind in reversed(kinds.items())}
    numbers: dict[str, int] = {}
    person = np.array([numbers.setdefault(subject, len(numbers)) for subject in subjects])
    people: dict[str, str] = {}
    for row, (subject, group) in enumerate(zip(subjects, groups, strict=True)):
        if people.setdefault(subject, spelled[kinds[group]]) != spelled[kinds[group]]:
            problem = f"'{subject}' is in the groups '{people[subject]}' and '{group}'."
            raise table.error(
                row, f"{problem} Give each person one group, and a name of their own."
            )
    if len(numbers) > MOST_PEOPLE:
        raise InputError(f"{path} has {len(numbers):,} people; the limit is {MOST_PEOPLE:,}.")

    later = table.numbers("choice", blanks=True)
    offers = np.column_stack([table.numbers(name, blanks=True) for name in OFFER])
    answered = ~np.isnan(later)
    problems = {
        "choice must be 1 for later or 0 for sooner": (later != 0) & (later != 1),
        "a choice needs both its delays and both its amounts": np.isnan(offers).any(axis=1),
        "delays and amounts cannot be negative": (offers < 0).any(axis=1),
        "delay_later must be above delay_sooner. Are the columns swapped": offers[:, 0]
        <= offers[:, 2],
    }
    for problem, wrong in problems.items():
        for row in np.flatnonzero(wrong & answered):
            raise table.error(row, problem + ("?" if "Are" in problem else "."))
    if not offers[answered][:, [1, 3]].any():
        raise InputError(f"{path} has no choice between amounts to fit.")
    return Choices(list(people.items()), person, offers, later, np.array(table.lines))
