"""Spells single operations in LLVM's assembly language, as scalars or as vectors."""

import itertools
import struct
from typing import NamedTuple

import numpy as np

from .expressions import BOOL, F32, F64, I32, I64, Expr, Type, call

NAMES = {BOOL: "i1", I32: "i32", I64: "i64", F32: "float", F64: "double"}
INTRINSICS = {"fmuladd", "fabs", "sqrt", "floor", "ceil", "rint", "trunc"}


class Value(NamedTuple):
    """A register or constant. It is `wide` if it has one value for each lane."""

    text: str
    dtype: Type
    wide: bool = False


def constant(value: float, dtype: Type) -> Value:
    if dtype.kind == "f":
        return Value("0x" + struct.pack(">d", value).hex(), dtype)
    return Value(str(int(value)), dtype)


class Writer:
    """Collects the instructions of one module."""

    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        self.lines: list[str] = []
        self.declarations: dict[str, str] = {}
        self.numbers = itertools.count()
        self.block = "entry"

    def vector(self, name: str, wide: bool = True) -> str:
        return f"<{self.lanes} x {name}>" if wide else name

    def type(self, dtype: Type, wide: bool) -> str:
        return self.vector(NAMES[dtype], wide)

    def typed(self, value: Value) -> str:
        return f"{self.type(value.dtype, value.wide)} {value.text}"

    def fresh(self, prefix: str = "%v") -> str:
        return f"{prefix}{next(self.numbers)}"

    def write(self, line: str) -> None:
        self.lines.append(line)

    def emit(self, instruction: str) -> str:
        register = self.fresh()
        self.write(f"{register} = {instruction}")
        return register

    def label(self, name: str) -> None:
        self.write(f"{name}:")
        self.block = name

    def widen(self, value: Value, wide: bool = True) -> Value:
        if value.wide or not wide:
            return value
        vector = self.type(value.dtype, True)
        if not value.text.startswith("%"):
            return Value(f"splat ({self.typed(value)})", value.dtype, True)
        first = self.emit(f"insertelement {vector} poison, {self.typed(value)}, i32 0")
        zeros = f"{self.vector('i32')} zeroinitializer"
        text = self.emit(f"shufflevector {vector} {first}, {vector} poison, {zeros}")
        return Value(text, value.dtype, True)

    def successive(self, first: Value) -> Value:
        """Return the vector of `first`, `first` + 1, and so on."""
        steps = ", ".join(f"i64 {lane}" for lane in range(self.lanes))
        return Value(self.emit(f"add {self.typed(self.widen(first))}, <{steps}>"), I64, True)

    def lane(self, value: Value, lane: int) -> Value:
        if not value.wide:
            return value
        return Value(self.emit(f"extractelement {self.typed(value)}, i32 {lane}"), value.dtype)

    def join(self, parts: list[Value]) -> Value:
        """Return the vector whose lanes are `parts`."""
        dtype, text = parts[0].dtype, "poison"
        for lane, part in enumerate(parts):
            vector = self.type(dtype, True)
            text = self.emit(f"insertelement {vector} {text}, {self.typed(part)}, i32 {lane}")
        return Value(text, dtype, True)

    def reinterpret(self, value: Value, dtype: Type) -> Value:
        text = self.emit(f"bitcast {self.typed(value)} to {self.type(dtype, value.wide)}")
        return Value(text, dtype, value.wide)

    def opaque_mask(self, truth: Value, real: Type) -> Value:
        """Return all ones or all zeros, as wide as a `real`, in a form that LLVM cannot see through."""
        whole, reals = I32 if real == F32 else I64, self.type(real, truth.wide)
        lanes = f"v{self.lanes}" if truth.wide else ""
        fence = f"@llvm.arithmetic.fence.{lanes}f{8 * real.itemsize}"
        self.declarations[fence] = f"declare {reals} {fence}({reals})"
        ones = self.emit(f"sext {self.typed(truth)} to {self.type(whole, truth.wide)}")
        mask = self.reinterpret(Value(ones, whole, truth.wide), real)
        fenced = self.emit(f"call {reals} {fence}({self.typed(mask)})")
        return self.reinterpret(mask._replace(text=fenced), whole)

    def blend(self, truth: Value, yes: Value, no: Value) -> Value:
        """Choose between two scalar reals by their bits. LLVM would branch, and often wrongly."""
        mask = self.opaque_mask(truth, no.dtype)
        new, old = (self.reinterpret(value, mask.dtype) for value in (yes, no))
        changes = self.emit(
            f"and {self.typed(mask)}, {self.emit(f'xor {self.typed(new)}, {old.text}')}"
        )
        chosen = self.emit(f"xor {self.typed(old)}, {changes}")
        return self.reinterpret(old._replace(text=chosen), no.dtype)

    def operate(self, node: Expr, operands: list[Value]) -> Value:
        """Return the result of `node`'s operation, which touches no memory."""
        wide = any(operand.wide for operand in operands)
        if node.op == "any":
            if not wide:
                return operands[0]
            bits = self.emit(f"bitcast {self.typed(operands[0])} to i{self.lanes}")
            return Value(self.emit(f"icmp ne i{self.lanes} {bits}, 0"), BOOL)
        if node.op == "lane":
            if not operands[0].wide:
                return operands[0]
            picked = self.emit(f"extractelement {', '.join(map(self.typed, operands))}")
            return Value(picked, node.dtype)
        if node.op == "call" and node.detail not in INTRINSICS and wide:
            by_lane = ([self.lane(x, lane) for x in operands] for lane in range(self.lanes))
            return self.join([self.operate(node, scalars) for scalars in by_lane])
        operands = [self.widen(operand, wide) for operand in operands]
        if node.op == "cast" and operands[0].dtype.kind == "f" and node.dtype.kind == "i":
            return self.truncate(node, operands[0])
        return Value(self.emit(self.instruction(node, operands, wide)), node.dtype, wide)

    def truncate(self, node: Expr, real: Value) -> Value:
        """Convert to an integer. LLVM's own result for what does not fit is undefined."""
        lowest = int(np.iinfo(node.dtype).min)
        size = self.operate(call("fabs", node.args[0]), [real])
        limit = self.widen(constant(-float(lowest), real.dtype), real.wide)
        fits = Value(self.emit(f"fcmp olt {self.typed(size)}, {limit.text}"), BOOL, real.wide)
        whole = Value(self.emit(self.instruction(node, [real], real.wide)), node.dtype, real.wide)
        otherwise = self.widen(constant(lowest, node.dtype), real.wide)
        choices = ", ".join(map(self.typed, (fits, whole, otherwise)))
        return whole._replace(text=self.emit(f"select {choices}"))

    def instruction(self, node: Expr, operands: list[Value], wide: bool) -> str:
        first, result = self.typed(operands[0]), self.type(node.dtype, wide)
        everything = ", ".join(map(self.typed, operands))
        real = operands[0].dtype.kind == "f"
        match node.op:
            case "neg":
                return f"fneg {first}"
            case "select":
                return f"select {everything}"
            case "bitcast":
                return f"bitcast {first} to {result}"
            case "ones":
                self.declarations["ctpop"] = "declare i64 @llvm.ctpop.i64(i64)"
                return f"call i64 @llvm.ctpop.i64({first})"
            case "cast":
                return f"{_conversion(operands[0].dtype, node.dtype)} {first} to {result}"
            case "compare":
                relation = node.detail
                if real:
                    name = "fcmp une" if relation == "ne" else f"fcmp o{relation}"
                else:
                    name = f"icmp {relation}" if relation in ("eq", "ne") else f"icmp s{relation}"
            case "call":
                if node.detail in INTRINSICS:
                    lanes = f"v{self.lanes}" if wide else ""
                    name = f"@llvm.{node.detail}.{lanes}f{8 * node.dtype.itemsize}"
                else:
                    name = f"@{node.detail}{'f' if node.dtype == F32 else ''}"
                signature = ", ".join([result] * len(operands))
                self.declarations[name] = f"declare {result} {name}({signature}) memory(none)"
                return f"call {result} {name}({everything}) nobuiltin"
            case op:
                name = f"f{op}" if real else f"s{op}" if op in ("div", "rem") else op
        return f"{name} {first}, {operands[1].text}"


def _conversion(source: Type, target: Type) -> str:
    grows = target.itemsize > source.itemsize
    match source.kind, target.kind:
        case "b", kind:
            return "uitofp" if kind == "f" else "zext"
        case "f", "f":
            return "fpext" if grows else "fptrunc"
        case "f", _:
            return "fptosi"
        case _, "f":
            return "sitofp"
    return "sext" if grows else "trunc"
