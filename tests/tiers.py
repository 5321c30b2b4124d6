"""Keeps the first few cases of a costly test in the usual run, and the rest for `pytest -m slow`."""

import pytest


def quickly(count, cases):
    return [
        case if number < count else pytest.param(case, marks=pytest.mark.slow)
        for number, case in enumerate(cases)
    ]
