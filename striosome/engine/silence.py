"""Works out when an element's result does not depend on the signals that it reads.

A synapse whose source is silent learns nothing, whatever dopamine does. The conditions here say
so from the element's own values. They are exact: they count the sign of a zero, and hold for all
signals that are `tame`, since an infinity times zero is not zero.
"""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

from .elementary import BITS
from .expressions import (
    BOOL,
    F32,
    F64,
    Array,
    Expr,
    call,
    cast,
    compare,
    evaluate,
    literal,
    reinterpret,
)

LARGEST_SIGNAL = {F32: 2.0**32, F64: 2.0**128}
YES, NO = literal(True, BOOL), literal(False, BOOL)


def both(*conditions: Expr) -> Expr:
    result = YES
    for condition in dict.fromkeys(conditions):
        if condition is NO:
            return NO
        if condition is not YES:
            result = condition if result is YES else result & condition
    return result


def either(*conditions: Expr) -> Expr:
    result = NO
    for condition in dict.fromkeys(conditions):
        if condition is YES:
            return YES
        if condition is not NO:
            result = condition if result is NO else result | condition
    return result


def differs(a: Expr, b: Expr) -> Expr:
    """Return whether any bit differs. So NaN equals itself, and 0 differs from −0."""
    if a.dtype.kind == "f":
        a, b = reinterpret(a, BITS[a.dtype]), reinterpret(b, BITS[b.dtype])
    return compare("ne", a, b)


def tame(signal: Expr, divides: bool) -> Expr:
    """Return whether `signal` has a value for which `Silence` holds."""
    if signal.dtype.kind != "f":
        return YES
    moderate = compare("le", call("fabs", signal), LARGEST_SIGNAL[signal.dtype])
    return both(moderate, compare("ne", signal, 0) if divides else YES)


class Facts(NamedTuple):
    """What holds for a value, whatever the signals are."""

    same: Expr  # the condition on which it keeps every bit
    zero: Expr  # the condition on which it is 0 or −0
    bound: Expr | None  # on its size, if it is a float and one is known

    @property
    def steady(self) -> Expr:
        """The condition on which it stays the same number, if perhaps with another sign of zero."""
        return either(self.same, self.zero)


class Silence:
    """The `Facts` of expressions, in which each load from `signals` can take any tame value."""

    def __init__(self, signals: Collection[Array]) -> None:
        self.signals = frozenset(signals)
        self.divisors: set[Array] = set()  # the signals that are tame only if they are not 0
        self.known: dict[Expr, Facts] = {}

    def __call__(self, root: Expr) -> Facts:
        return evaluate(root, self.known, self.operands, self.facts)

    def is_signal(self, node: Expr) -> bool:
        return node.op == "load" and node.detail in self.signals

    def operands(self, node: Expr) -> Sequence[Expr]:
        is_leaf = node.reads.isdisjoint(self.signals) or self.is_signal(node) or node.op == "sum"
        return () if is_leaf else node.args

    def facts(self, node: Expr, operands: list[Facts]) -> Facts:
        real = node.dtype.kind == "f"
        if node.reads.isdisjoint(self.signals):
            return Facts(YES, _is_zero(node), call("fabs", node) if real else None)
        if self.is_signal(node):
            return Facts(NO, NO, literal(LARGEST_SIGNAL[node.dtype], node.dtype) if real else None)
        if node.op == "sum":
            return Facts(NO, NO, None)
        same, zero = self.by_operation(node, operands)
        same = either(same, both(*(operand.same for operand in operands)), NO if real else zero)
        zero = either(zero, both(same, _is_zero(node)))
        return Facts(same, zero, _bound(node, operands) if real else None)

    def by_operation(self, node: Expr, operands: list[Facts]) -> tuple[Expr, Expr]:
        """Return conditions for (same, zero) that need only some operands to stay the same."""
        match node.detail if node.op == "call" else node.op, operands:
            case "mul" | "and", [a, b]:
                return NO, self.zero_product(node, a, b)
            case "div", [a, b] if node.dtype.kind == "f":
                return NO, both(a.zero, self.divides_zero(node.args[1], b))
            case "add" | "sub", [a, b]:
                first = both(_absorbs(node.args[0], a), b.zero)
                if node.op == "sub":
                    return first, both(a.zero, b.zero)
                return either(first, both(_absorbs(node.args[1], b), a.zero)), both(a.zero, b.zero)
            case "fmuladd", [a, b, c]:
                nothing = self.zero_product(node, a, b)
                return both(nothing, _absorbs(node.args[2], c)), both(nothing, c.zero)
            case "neg" | "cast" | "fabs", [a]:
                return NO, a.zero
            case "compare", [a, b]:
                return both(a.steady, b.steady), NO
            case "select", [condition, a, b]:
                chooses = node.args[0]
                same = either(both(chooses, a.same), both(~chooses, b.same))
                zero = either(both(chooses, a.zero), both(~chooses, b.zero))
                zero = either(both(condition.same, zero), both(a.zero, b.zero))
                return both(condition.same, same), zero
        return NO, NO

    def zero_product(self, node: Expr, a: Facts, b: Facts) -> Expr:
        if node.dtype.kind != "f":
            return either(a.zero, b.zero)
        left, right = node.args[:2]
        return either(both(a.zero, _is_finite(right, b)), both(b.zero, _is_finite(left, a)))

    def divides_zero(self, divisor: Expr, facts: Facts) -> Expr:
        """Return the condition on which 0 / `divisor` is zero."""
        if self.is_signal(divisor):
            self.divisors.add(divisor.detail)
            return YES
        return both(facts.same, compare("gt", call("fabs", divisor), 0))


def _is_zero(node: Expr) -> Expr:
    if node.op == "const":
        return YES if node.detail == 0 else NO
    return ~node if node.dtype == BOOL else compare("eq", node, 0)


def _is_finite(number: Expr, facts: Facts) -> Expr:
    if facts.bound is None:
        return both(facts.steady, compare("lt", call("fabs", number), math.inf))
    if facts.bound.op == "const":
        return YES if facts.bound.detail < math.inf else NO
    return compare("lt", facts.bound, math.inf)


def _absorbs(term: Expr, facts: Facts) -> Expr:
    """Return the condition on which `term` plus a zero is the same for either sign of that zero."""
    if term.dtype.kind != "f":
        return facts.same
    not_minus_zero = compare("ne", term, 0) | ~differs(term, literal(0, term.dtype))
    return both(facts.same, not_minus_zero)


def _bound(node: Expr, operands: list[Facts]) -> Expr | None:
    """Return a bound on a float's size. Rounding keeps order, so the same operations give one."""
    if node.op == "cast" and node.args[0].dtype.kind != "f":
        return literal(1 if node.args[0].dtype == BOOL else 2.0**63, node.dtype)
    numbers = operands[1:] if node.op == "select" else operands
    bounds = [number.bound for number in numbers if number.bound is not None]
    if len(bounds) < len(numbers):
        return None
    match node.detail if node.op == "call" else node.op, bounds:
        case "add" | "sub" | "select", [a, b]:
            return a + b
        case "mul" | "fmuladd", _:
            return node.with_args(*bounds)
        case "neg" | "cast" | "fabs", [a]:
            return cast(a, node.dtype)
        case "div", [a, b] if operands[1].same is YES:
            return a / b
    return None
