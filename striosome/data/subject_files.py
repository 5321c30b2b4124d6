"""Units of time, and the `subjects.csv` that `fit` writes."""

import logging
import re
from collections.abc import Mapping

import numpy as np

from striosome.errors import InputError
from striosome.io.table import unescaped
from striosome.io.table_files import read_table
from striosome.io.table_sources import TableLike

DAYS = {
    "seconds": 1 / 86400,
    "minutes": 1 / 1440,
    "hours": 1 / 24,
    "days": 1.0,
    "weeks": 7.0,
    "months": 365.25 / 12,
    "years": 365.25,
}


def time_unit(name: str) -> str:
    unit = name.strip().lower().removesuffix("s") + "s"
    if unit not in DAYS:
        raise InputError(f"'{name}' is not a unit of time. Use {', '.join(DAYS)}.")
    return unit


def in_days(duration: str) -> float:
    """Read a duration such as "2 days".

    >>> in_days("1.5weeks")
    10.5
    """
    match = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*\*?\s*([A-Za-z]+)\s*", duration)
    if not match or not float(match[1]):
        raise InputError(f"A step's duration is written like 1day or '2 hours', not '{duration}'.")
    return float(match[1]) * DAYS[time_unit(match[2])]


def read_discounts(
    source: TableLike,
    step_duration: str,
    mapping: Mapping[str, str] | None = None,
    where: Mapping[str, object] | None = None,
) -> list[tuple[str, str, float]]:
    """Return each subject, their group, and their exponential discount rate for one step.

    After a fit by a column, a subject comes once for each condition, which joins the group's name.
    """
    step = in_days(step_duration)
    table = read_table(
        source,
        ["subject", "model", "ln_k", "delay_unit"],
        optional=["group", "condition"],
        mapping=mapping,
        where=where,
        saved_as="subjects",
    )
    subjects = _unescaped(table.text("subject"))
    groups = _unescaped(table.columns.get("group", ["all"] * len(subjects)))
    if "condition" in table:
        conditions = _unescaped(table.text("condition"))
        groups = [" ".join(names) for names in zip(groups, conditions, strict=True)]
    people = list(zip(subjects, groups, strict=True))
    models, units = table.text("model"), table.text("delay_unit")
    rates = {}
    for row, ln_k in enumerate(table.numbers("ln_k", blanks=True)):
        if models[row].lower() not in ("exponential", "hyperbolic"):
            raise table.error(row, f"the model is {models[row]!r}, not exponential or hyperbolic.")
        if models[row].lower() == "exponential" and np.isfinite(ln_k):
            if people[row] in rates:
                raise table.error(row, f"'{subjects[row]}' has two exponential fits. Keep one.")
            try:
                days = DAYS[time_unit(units[row])]
            except InputError as error:
                raise table.error(row, str(error)) from None
            rates[people[row]] = float(np.exp(min(ln_k, 100))) * step / days
    if not rates:
        raise InputError(f"{table.source} has no exponential fit, which is the one that gives γ.")
    if unfitted := [person[0] for person in dict.fromkeys(people) if person not in rates]:
        logging.getLogger("striosome").warning(
            "%s has no exponential ln_k for %s, so they get no prediction.",
            table.source,
            ", ".join(unfitted),
        )
    return [(subject, group, rate) for (subject, group), rate in rates.items()]


def _unescaped(cells: list[str]) -> list[str]:
    return [unescaped(cell) for cell in cells]
