"""Turns a random word into a standard normal number, by the quantile function.

Its distribution function is within 4e-5 of the normal one everywhere. Each quantile is within
1.2e-4 up to |z| = 4, and within 0.004 up to the largest, 6.3.
"""

import functools
import itertools
from statistics import NormalDist

import numpy as np
from numpy.polynomial import Polynomial

from .expressions import F32, I32, Expr, call, cast, fma, literal, reinterpret

SIGN, FRACTION, ONE = 0x80000000, 0x007FFFFF, 0x3F800000  # bits of a float32
OFFSET = 0.875  # under the root: found by a search for the smallest error
LOG_DEGREE, QUANTILE_DEGREE = 5, 6


def gaussian(word: Expr) -> Expr:
    """Return z in float32, with the sign of `word`, such that P(|Z| > |z|) = p = |word| / 2³¹.

    |z| is nearly linear in √(OFFSET − log₂ p). The bits of a float, read as an integer, are its
    logarithm but for a correction that depends on the fraction alone.
    """
    signed = cast(word, F32)
    bits = reinterpret(call("fabs", signed) + 0.5, I32)
    fraction = reinterpret((bits & FRACTION) | ONE, F32)
    square = fma(cast(bits, F32), -(2.0**-23), _evaluated(_correction(), fraction))
    size = _evaluated(_quantile(), call("sqrt", square))
    return reinterpret(reinterpret(size, I32) ^ (word & SIGN), F32)


def _evaluated(polynomial: Polynomial, x: Expr) -> Expr:
    """Use Estrin's scheme, in which few operations wait for one another."""
    terms = [literal(coefficient, F32) for coefficient in polynomial.coef.tolist()]
    while len(terms) > 1:
        pairs = itertools.batched(terms, 2, strict=False)
        terms = [fma(pair[1], x, pair[0]) if len(pair) == 2 else pair[0] for pair in pairs]
        x = x * x
    return terms[0]


@functools.cache
def _correction() -> Polynomial:
    """Fit m − 1 − log₂ m for m from 1 to 2, exactly at both ends, and add the constant terms."""
    m = 1.5 - 0.5 * np.cos(np.linspace(0, np.pi, LOG_DEGREE + 1))
    fit = Polynomial.fit(m, m - 1 - np.log2(m), LOG_DEGREE).convert()
    return fit + (127 + 31 + OFFSET)


@functools.cache
def _quantile() -> Polynomial:
    """Fit |z| in the root, most closely where the numbers are most common."""
    halvings = np.linspace(0, 32, 1025)
    z = -np.vectorize(NormalDist().inv_cdf)(0.5 ** (halvings + 1))
    fit = Polynomial.fit(np.sqrt(OFFSET + halvings), z, QUANTILE_DEGREE, w=np.exp(-(z**2) / 8))
    return fit.convert()
