"""Where `Silence` says that signals do not matter, no tame signals change a bit."""

import operator

import numpy as np

from striosome.engine.elementary import clip
from striosome.engine.expressions import (
    F64,
    Role,
    call,
    cast,
    compare,
    evaluate,
    fma,
    select,
    zeros,
)
from striosome.engine.silence import Silence, both, tame

VALUES = [0.0, 0.0, 0.0, -0.0, -0.0, 1.0, -1.0, 0.3, 1e30, -1e300, 1e-300, np.inf, np.nan]
OWN = [zeros("own", 1, F64, Role.STATE) for _ in range(3)]
SIGNALS = [zeros("signal", 1, F64, Role.SCRATCH) for _ in range(2)]
OPERATIONS = {
    "div": operator.truediv,
    "and": operator.and_,
    "or": operator.or_,
    "select": np.where,
    "fabs": np.abs,
    "fmuladd": lambda a, b, c: a * b + c,
}


def formula(rng, depth):
    if depth == 0:
        return rng.choice(OWN + SIGNALS)[0]
    a, b, c = (formula(rng, rng.integers(depth)) for _ in range(3))
    forms = [
        *(a + b, a - b, a * b, a * b, a / b, -a, fma(a, b, c), fma(a, b, c)),
        *(call("fabs", a), clip(a, b, c), select(compare("gt", a, b), b, c)),
        cast(compare("ne", a, 0) & compare("lt", b, c), F64),
    ]
    return forms[rng.integers(len(forms))]


def value(root, arrays):
    def compute(node, operands):
        match node.op:
            case "const":
                return node.dtype.type(node.detail)
            case "load":
                return arrays[node.detail]
            case "cast":
                return operands[0].astype(node.dtype)
            case "bitcast":
                return operands[0].view(node.dtype)
        name = node.detail if node.op in ("call", "compare") else node.op
        return (OPERATIONS.get(name) or getattr(operator, name))(*operands)

    with np.errstate(all="ignore"):
        return evaluate(root, {}, lambda node: node.args, compute)


def test_other_signals_leave_a_result_the_same_or_zero_where_it_is_said_to_be():
    rng, trials, claims = np.random.default_rng(0), 3000, 0
    for _ in range(300):
        result, silence = formula(rng, 3), Silence(SIGNALS)
        facts = silence(result)
        are_tame = both(*(tame(signal[0], signal in silence.divisors) for signal in SIGNALS))
        now = {array: rng.choice(VALUES, trials) for array in OWN + SIGNALS}
        later = now | {array: rng.choice(VALUES, trials) for array in SIGNALS}
        valid = value(are_tame, now) & value(are_tame, later)
        before, after = value(result, now), value(result, later)

        same = valid & value(facts.same, now)
        equal_bits = before.view(np.int64) == after.view(np.int64)
        assert (equal_bits | np.isnan(before) & np.isnan(after))[same].all()
        assert (after[valid & value(facts.zero, now)] == 0).all()
        if not result.reads.isdisjoint(SIGNALS):
            claims += same.any()
    assert claims > 50
