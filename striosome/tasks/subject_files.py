"""Units of time, and the `subjects.csv` that `fit` writes."""

import logging
import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from striosome.errors import InputError

from .table_files import read_table

DAYS = {
    "seconds": 1 / 86400, "minutes": 1 / 1440, "hours": 1 / 24,
    "days": 1.0, "weeks": 7.0, "months": 365.25 / 12, "years": 365.25,
}  # fmt: skip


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
    path: Path,
    step_duration: str,
    mapping: Mapping[str, str] | None = None,
    where: Mapping[str, str] | None = None,
) -> list[tuple[str, str, float]]:
    """Return each subject, their group, and their exponential discount rate for one step."""
    step = in_days(step_duration)
    table = read_table(
        path,
        ["subject", "model", "ln_k", "delay_unit"],
        optional=["group"],
        mapping=mapping,
        where=where,
    )
    groups = table.columns.get("group", ["all"] * len(table.lines))
    columns = (
        table.text("subject"),
        groups,
        table.text("model"),
        table.text("delay_unit"),
        table.numbers("ln_k", blanks=True),
    )
    people = {}
    for row, (subject, group, model, unit, ln_k) in enumerate(zip(*columns, strict=True)):
        if model.lower() not in ("exponential", "hyperbolic"):
            raise table.error(row, f"the model is {model!r}, not exponential or hyperbolic.")
        if model.lower() == "exponential" and np.isfinite(ln_k):
            if (subject, group) in people:
                raise table.error(row, f"'{subject}' has two exponential fits. Keep one.")
            try:
                days = DAYS[time_unit(unit)]
            except InputError as error:
                raise table.error(row, str(error)) from None
            people[subject, group] = float(np.exp(min(ln_k, 100))) * step / days
    if not people:
        raise InputError(f"{path} has no exponential fit, which is the one that gives γ.")
    if unfitted := [
        s for s, group in dict.fromkeys(zip(*columns[:2], strict=True)) if (s, group) not in people
    ]:
        logging.getLogger("striosome").warning(
            "%s has no exponential ln_k for %s, so they get no prediction.",
            path,
            ", ".join(unfitted),
        )
    return [
        (subject.removeprefix("'"), group.removeprefix("'"), rate)
        for (subject, group), rate in people.items()
    ]
