"""Rewrites that make a program faster and leave every result as it was, bit for bit."""

import functools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .expressions import Array, Expr, Role, counter, zeros
from .indexing import OUTER, Indices
from .program import (
    Assign,
    Loop,
    Program,
    Statement,
    Step,
    assign,
    loop,
    map_values,
    touched,
    written,
)

Counters = dict[str, Indices]


def optimise(program: Program, per_agent: set[Array]) -> Program:
    """Apply every pass. `per_agent` holds the constants in which agents differ."""
    return fuse_loops(hoist_constants(drop_unread_scratch(program), per_agent))


def drop_unread_scratch(program: Program) -> Program:
    """Remove work whose only result is a noise key that no code draws from."""
    first, *rest = program.steps
    if any(written([first.statement]) & touched(step.statement) for step in rest):
        return program
    return replace(program, steps=rest)


def hoist_constants(program: Program, per_agent: set[Array]) -> Program:
    """Compute once, before the run, whatever depends on constants alone."""
    setup = list(program.setup)

    @functools.cache
    def hoist(node: Expr, count: int | None) -> Expr:
        constant = all(array.fixed for array in node.reads)
        by_element = node.counters == {OUTER} and count is not None and _is_costly(node)
        if not (constant and node.dtype.kind == "f" and (by_element or not node.counters)):
            return node.with_args(*(hoist(arg, count) for arg in node.args))
        if node.op in ("const", "load"):
            return node
        role = Role.SCRATCH if node.reads & per_agent else Role.CONTROL
        size = count if node.counters and count else 1
        place = zeros("hoisted", size, node.dtype, role)[counter(OUTER) if node.counters else 0]
        setup.append(loop(OUTER, size, assign((place, node))))
        return place

    steps = []
    for step in program.steps:
        rewrite = functools.partial(hoist, count=_trip_count(step.statement))
        steps.append(Step(step.period, map_values(step.statement, rewrite)))
    return replace(program, setup=setup, steps=steps)


def _is_costly(node: Expr) -> bool:
    """Return whether computing `node` costs more than loading it."""
    operations = [
        n.op for n in node.walk() if n.dtype.kind == "f" and n.op not in ("const", "load")
    ]
    return len(operations) > 1 or bool({"div", "call", "sum"} & set(operations))


def fuse_loops(program: Program) -> Program:
    """Merge loops of one length wherever the order of reads and writes allows it.

    A loop moves up past the steps with which it shares no changing array. The emitter then
    keeps in registers what the merged bodies have in common.
    """
    steps: list[Step] = []
    for step in program.steps:
        later, count = step.statement, _trip_count(step.statement)
        for position in reversed(range(len(steps) if count is not None else 0)):
            earlier = steps[position].statement
            alike = steps[position].period == step.period and _trip_count(earlier) == count
            if alike and _keeps_order(earlier, later):
                assert isinstance(earlier, Loop) and isinstance(later, Loop)
                steps[position] = Step(
                    step.period, replace(earlier, body=earlier.body + later.body)
                )
                break
            if _contested(earlier, later):
                steps.append(step)
                break
        else:
            steps.append(step)
    return replace(program, steps=steps)


def _trip_count(statement: Statement) -> int | None:
    if isinstance(statement, Loop) and statement.counter == OUTER:
        return int(statement.stop.detail)
    return None


def _contested(a: Statement, b: Statement) -> set[Array]:
    return (written([a]) & touched(b)) | (written([b]) & touched(a))


class _ComputedIndex(Exception):
    """An index is known only during the run."""


def _keeps_order(earlier: Statement, later: Statement) -> bool:
    """Return whether, once merged, `earlier` still reaches each contested row first."""
    for array in _contested(earlier, later):
        last_read, last_write = np.full((2, len(array.values)), -1)
        try:
            for writes, rows, iteration in _accesses(earlier, array, {}):
                np.maximum.at(last_write if writes else last_read, rows, iteration)
            for writes, rows, iteration in _accesses(later, array, {}):
                too_early = last_write[rows] > iteration
                if too_early.any() or (writes and (last_read[rows] > iteration).any()):
                    return False
        except _ComputedIndex:
            return False
    return True


def _accesses(
    item: Statement | Expr, array: Array, counters: Counters
) -> Iterator[tuple[bool, Indices, Indices]]:
    """Yield (is a write, rows, outer iteration of each row) for each use of `array`."""

    def rows(place: Expr) -> Indices:
        return np.broadcast_to(_evaluate(place.args[0], counters), counters[OUTER].shape)

    if isinstance(item, Loop):
        if array in touched(item):
            inside = _enter(item.counter, item.start, item.stop, counters)
            for statement in item.body:
                yield from _accesses(statement, array, inside)
    elif isinstance(item, Assign):
        for place, value in item.stores:
            yield from _accesses(value, array, counters)
            if place.detail is array:
                yield True, rows(place), counters[OUTER]
    elif not isinstance(item, Expr):
        raise _ComputedIndex
    elif array in item.reads:
        for node in item.walk():
            if node.op == "sum" and array in node.reads:
                inside = _enter(node.detail, node.args[0], node.args[1], counters)
                yield from _accesses(node.args[2], array, inside)
            elif node.op == "load" and node.detail is array and node.counters <= counters.keys():
                yield False, rows(node), counters[OUTER]


def _enter(name: str, start: Expr, stop: Expr, counters: Counters) -> Counters:
    """Return every counter's value in each iteration of an inner loop."""
    shape = counters[OUTER].shape if counters else (1,)
    first, last = (np.broadcast_to(_evaluate(bound, counters), shape) for bound in (start, stop))
    lengths = last - first
    inside = {known: np.repeat(values, lengths) for known, values in counters.items()}
    inside[name] = np.arange(lengths.sum()) + np.repeat(last - np.cumsum(lengths), lengths)
    return inside


def _evaluate(index: Expr, counters: Counters) -> Indices:
    operands = [_evaluate(arg, counters) for arg in index.args]
    match index.op:
        case "const":
            return np.array(index.detail)
        case "counter":
            return counters[index.detail]
        case "add":
            return operands[0] + operands[1]
        case "mul":
            return operands[0] * operands[1]
        case "cast":
            return operands[0]
        case "load" if index.detail.role is Role.TABLE:
            return np.take(index.detail.values, operands[0]).astype(np.int64)
    raise _ComputedIndex
