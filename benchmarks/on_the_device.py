"""Runs Brian2's own test suite under `set_device("striosome")`.

    python benchmarks/on_the_device.py [pytest's options]

It fails if a test does, or if too few reach the kernel. It lists each test that is left out, and
each in which a network went to stock Brian2, with the reason.
"""

import collections
import sys

import brian2
import pytest
from brian2_tests import run_suite

from striosome.engine import device, kernel

FEWEST_ON_THE_KERNEL = 200
LEFT_OUT = {
    "test_set_reset_device_implicit": "it asserts that the active device is Brian2's own",
    "test_ufunc_at_vectorisation": "it expects the NumPy target's advice about its own speed",
}


def pytest_collection_modifyitems(items):
    for item in items:
        if item.name in LEFT_OUT:
            item.add_marker(pytest.mark.skip(LEFT_OUT[item.name]))


@pytest.fixture(autouse=True)
def watch(request, monkeypatch):
    """Count the ticks that machine code runs, and note each reason to go to stock Brian2."""
    ticks, reasons, advance = [], set(), kernel.Block.advance

    def counting(block, most):
        ticks.append(advance(block, most))
        return ticks[-1]

    monkeypatch.setattr(kernel.Block, "advance", counting)
    monkeypatch.setattr(device, "announce_fallback", lambda feature: reasons.add(str(feature)))
    yield
    request.node.user_properties += [("ticks", sum(ticks)), ("stock", sorted(reasons))]


def main():
    tests = run_suite("on_the_device", "striosome", sys.argv[1:])
    counts = collections.Counter()
    for name, test in sorted(tests.items()):
        reasons = test.properties.get("stock")
        if test.outcome == "skipped":
            print(f"left out: {name}: {test.reason}")
            counts["left out"] += 1
        elif test.outcome == "failed":
            counts["failed"] += 1
        elif reasons:
            print(f"on stock Brian2: {name}: {'; '.join(reasons)}")
            counts["passed, with a network on stock Brian2"] += 1
        elif test.properties["ticks"]:
            counts["passed on the kernel"] += 1
        else:
            counts["passed, without simulating a step"] += 1
    print(f"\nBrian2 {brian2.__version__}: {len(tests)} tests")
    for outcome in sorted({*counts, "failed"}):
        print(f"{counts[outcome]:5}  {outcome}")
    if counts["passed on the kernel"] < FEWEST_ON_THE_KERNEL:
        sys.exit(f"Fewer than {FEWEST_ON_THE_KERNEL} tests reached the kernel.")
    sys.exit(1 if counts["failed"] else 0)


if __name__ == "__main__":
    main()
