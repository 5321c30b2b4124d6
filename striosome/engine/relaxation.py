"""Trades the last bit of rounding for speed, where no decision hangs on it.

In a relaxed expression a·b + c is rounded once, factors are regrouped, and a division by a
constant becomes a multiplication. Whatever feeds a comparison, a rounding, an index or a function
is left as it is, since there one bit can change the result by any amount.
"""

import functools

from .expressions import Expr, fma
from .indexing import INNER, OUTER
from .program import Statement, expressions, map_values

CONTINUOUS = {"add", "sub", "mul", "div", "neg", "select", "sum"}


def relax(statement: Statement) -> Statement:
    nodes = {node for root in expressions(statement) for node in root.walk()}
    # A comparison that only picks the larger of its two sides decides nothing.
    picking = {
        n.args[0] for n in nodes if n.op == "select" and set(n.args[0].args) == set(n.args[1:])
    }
    picking -= {
        arg for n in nodes for arg in n.args if n.op != "select" or set(arg.args) != set(n.args[1:])
    }
    strict = (n for n in nodes - picking if n.op not in CONTINUOUS and not _keeps_real(n))
    exact = {below for node in strict for below in node.walk()}

    @functools.cache
    def relaxed(node: Expr) -> Expr:
        if node in exact:
            return node
        args = [relaxed(arg) for arg in node.args]
        match node.op if node.dtype.kind == "f" else None, args:
            case "add", [a, b]:
                return _add(a, b)
            case "sub", [a, b] if b.op == "mul":
                return fma(-b.args[0], b.args[1], a)
            case "sub", [a, b] if a.op == "mul":
                return _add(a, -b)
            case "mul", [a, b]:
                return _multiply(a, b)
            case "div", [a, b] if _is_fixed(b) and not _is_fixed(a):
                return _multiply(a, 1 / b)
        return node.with_args(*args)

    return map_values(statement, relaxed)


def _keeps_real(node: Expr) -> bool:
    return node.op == "cast" and node.dtype.kind == node.args[0].dtype.kind == "f"


def _is_fixed(node: Expr) -> bool:
    return all(array.fixed for array in node.reads)


def _add(a: Expr, b: Expr) -> Expr:
    for product, rest in ((b, a), (a, b)):
        if product.op == "mul" and rest.op != "const":
            return fma(product.args[0], product.args[1], rest)
    return a + b


def _multiply(a: Expr, b: Expr) -> Expr:
    """Put the factors that change least often together, where they can be hoisted."""

    def factors(node: Expr) -> list[Expr]:
        return [f for arg in node.args for f in factors(arg)] if node.op == "mul" else [node]

    def rank(node: Expr) -> tuple[bool, bool, bool]:
        return not _is_fixed(node), INNER in node.counters, OUTER in node.counters

    return functools.reduce(Expr.__mul__, sorted(factors(a) + factors(b), key=rank))
