"""What an experiment is given, and what it hands back."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from striosome.options import Backend, Model

Tables = dict[str, pd.DataFrame]


@dataclass(frozen=True)
class Setup:
    """`model` runs beside the reference. `forms` has a backend for each kind of circuit."""

    model: Model
    forms: Mapping[str, Backend]
    seed: int
    quick: bool

    @property
    def seeds(self) -> list[int]:
        return list(range(self.seed, self.seed + (3 if self.quick else 10)))

    def many_seeds(self, count: int) -> list[int]:
        """Return seeds for the reference, which can afford far more."""
        return list(range(self.seed, self.seed + max(count // (4 if self.quick else 1), 20)))

    @property
    def compared(self) -> list[Model]:
        return list(dict.fromkeys(["tabular", self.model]))

    def backend(self, model: str) -> Backend:
        return Backend() if model == "tabular" else self.forms[model]

    @property
    def circuit(self) -> Backend:
        return self.backend(self.model)


@dataclass(frozen=True)
class Check:
    """A measurement against its expected value. NaN fails every kind."""

    claim: str
    model: str
    expected: float
    measured: float
    tolerance: float
    verdict: str


def near(claim: str, model: str, expected: float, measured: float, tolerance: float) -> Check:
    verdict = "pass" if abs(measured - expected) <= tolerance else "fail"
    return Check(claim, model, float(expected), float(measured), float(tolerance), verdict)


def at_least(claim: str, model: str, bound: float, measured: float) -> Check:
    verdict = "pass" if measured >= bound else "fail"
    return Check(f"{claim} (at least)", model, float(bound), float(measured), 0.0, verdict)


def at_most(claim: str, model: str, bound: float, measured: float) -> Check:
    verdict = "pass" if measured <= bound else "fail"
    return Check(f"{claim} (at most)", model, float(bound), float(measured), 0.0, verdict)


@dataclass(frozen=True)
class Finding:
    tables: Tables
    checks: list[Check]
