"""Finds what must stay in float64 when float32 is asked for."""

import ast
import re

import numpy as np

from .description import Access, ClockReading, Description, Variable
from .expressions import F32


def moments_of(description: Description) -> set[Variable]:
    """Return the variables that hold moments, which float32 could not tell apart in a long run.

    Besides Brian2's own, they are those in seconds that share a line with the time or with a moment.
    """
    lines: list[
        tuple[set[object], set[object]]
    ] = []  # what each mentions, and what could be a moment
    moments: set[object] = {"t"}
    for runner in description.runners:
        for line in runner.shared_lines + runner.lines:
            mentioned: set[object] = set()
            candidates: set[object] = set()
            for name in {line.target, *re.findall(r"\w+", line.expression)}:
                match runner.names.get(name):
                    case Access(variable) if variable.in_seconds:
                        candidates.add(variable)
                        if variable.holds_time:
                            moments.add(variable)
                    case ClockReading(_, "t"):
                        mentioned.add("t")
                    case None if name.isidentifier():  # a temporary
                        (candidates if name == line.target else mentioned).add((runner.name, name))
            lines.append((mentioned | candidates, candidates))
    while more := {c for used, candidates in lines if used & moments for c in candidates} - moments:
        moments |= more
    held = {variable for variable in description.variables.values() if variable.holds_time}
    return held | {moment for moment in moments if isinstance(moment, Variable)}


def beyond_float32(description: Description) -> str | None:
    """Name a number in the equations that float32 would turn into 0 or infinity, if there is one."""
    smallest, largest = float(np.finfo(F32).tiny), float(np.finfo(F32).max)
    for runner in description.runners:
        for line in runner.shared_lines + runner.lines:
            for node in ast.walk(ast.parse(line.expression.strip(), mode="eval")):
                match node:
                    case ast.Constant(float(number)) if (
                        number and not smallest <= number <= largest
                    ):
                        return f"the number {number:g} in '{runner.group}'"
    return None
