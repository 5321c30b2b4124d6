"""Prints a program as indented text, in the manner of Python."""

import itertools
from collections import Counter
from collections.abc import Iterator

from .expressions import Array, Expr, evaluate, walk
from .program import Assign, Loop, Program, Statement

SIGNS = {
    **{"add": "+", "sub": "-", "mul": "*", "div": "/", "rem": "%"},
    **{"and": "&", "or": "|", "xor": "^", "shl": "<<", "lshr": ">>"},
    **{"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="},
}
LONGEST_TERM = 60  # characters. A longer one gets a name and a line of its own
INDENT = "    "


def listing(program: Program) -> str:
    printer = _Printer()
    lines = ["setup:"]
    for statement in program.setup:
        lines += printer.lines(statement, INDENT)
    for period, steps in itertools.groupby(program.steps, lambda step: step.period):
        lines.append("every tick:" if period == 1 else f"every {period} ticks:")
        for step in steps:
            lines += printer.lines(step.statement, INDENT)
    return "\n".join(lines)


class _Printer:
    def __init__(self) -> None:
        self.names: dict[Array, str] = {}
        self.namesakes: Counter[str] = Counter()
        self.numbers = itertools.count(1)

    def name(self, array: Array) -> str:
        if array not in self.names:
            self.namesakes[array.name] += 1
            number = self.namesakes[array.name]
            self.names[array] = array.name.replace(" ", "_") + (f"_{number}" if number > 1 else "")
        return self.names[array]

    def lines(self, statement: Statement, indent: str) -> Iterator[str]:
        if isinstance(statement, Assign):
            roots = [root for store in statement.stores for root in store]
        elif isinstance(statement, Loop):
            roots = [statement.start, statement.stop]
        else:
            roots = [statement.condition]
        definitions, texts = self.terms(roots)
        yield from (indent + definition for definition in definitions)
        if isinstance(statement, Assign):
            if texts:
                yield f"{indent}{', '.join(texts[::2])} = {', '.join(texts[1::2])}"
            return
        if isinstance(statement, Loop):
            yield f"{indent}for {statement.counter} in {statement.kind.value}({', '.join(texts)}):"
        else:
            yield f"{indent}if {texts[0]}:"
        for inner in statement.body:
            yield from self.lines(inner, indent + INDENT)

    def terms(self, roots: list[Expr]) -> tuple[list[str], list[str]]:
        """Return the lines that name long and repeated terms, and the text of each root."""
        uses = Counter(arg for node in walk(roots) for arg in node.args)
        summed_over = {node.detail for node in walk(roots) if node.op == "sum"}
        definitions: list[str] = []
        known: dict[Expr, str] = {}

        def spell(node: Expr, operands: list[str]) -> str:
            text = self.term(node, operands)
            repeated = uses[node] > 1 and node.op not in ("const", "counter", "load")
            if not repeated and len(text) <= LONGEST_TERM:
                return text
            if node in roots and node.op == "load":
                return text
            name = f"x{next(self.numbers)}"
            if free := sorted(node.counters & summed_over):
                name += f"({', '.join(free)})"
            definitions.append(f"{name} = {text}")
            return name

        return definitions, [evaluate(root, known, lambda node: node.args, spell) for root in roots]

    def term(self, node: Expr, operands: list[str]) -> str:
        match node.op:
            case "const" | "counter":
                return str(node.detail)
            case "load":
                return f"{self.name(node.detail)}[{operands[0]}]"
            case "neg":
                return f"-{operands[0]}"
            case "select":
                return f"({operands[1]} if {operands[0]} else {operands[2]})"
            case "sum":
                return (
                    f"sum({operands[2]} for {node.detail} in serial({operands[0]}, {operands[1]}))"
                )
            case "compare":
                return f"({operands[0]} {SIGNS[node.detail]} {operands[1]})"
            case op if op in SIGNS:
                return f"({operands[0]} {SIGNS[op]} {operands[1]})"
        functions = {"cast": node.dtype.name, "bitcast": f"as_{node.dtype}", "call": node.detail}
        return f"{functions.get(node.op, node.op)}({', '.join(operands)})"
