"""Runs Brian2's own test suite with a pytest plugin from this folder."""

import gc
import os
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import brian2
import pytest
from brian2.tests import PreferencePlugin

BRIAN2 = Path(brian2.__file__).parent
LEFT_OUT_BY_MARK = {
    "standalone_only": "it tests the C++ standalone device",
    "cpp_standalone": "it tests the C++ standalone device",
    "gsl": "it needs GSL and a C compiler",
    "long": "Brian2 itself runs it only on request, as it takes minutes",
}


@dataclass
class Test:
    outcome: str = "passed"
    reason: str = ""  # for a test that was left out
    properties: dict = field(default_factory=dict)


class Results:
    """Gathers what the workers report."""

    def __init__(self):
        self.tests = {}

    def pytest_runtest_logreport(self, report):
        test = self.tests.setdefault(report.nodeid.rpartition("/")[2], Test())
        test.properties |= dict(report.user_properties)
        if not report.passed:
            test.outcome = report.outcome
        if report.skipped:
            test.reason = report.longrepr[2].removeprefix("Skipped: ")


def pytest_collection_modifyitems(items):
    for item in items:
        for mark, reason in LEFT_OUT_BY_MARK.items():
            if item.get_closest_marker(mark):
                item.add_marker(pytest.mark.skip(reason))
    gc.freeze()  # Brian2 collects garbage around each run, which need not search the libraries


def run_suite(plugin, device, options):
    """Return each test's result by name, with Brian2's own code on NumPy."""
    here = Path(__file__).resolve().parent
    folders = [str(here), str(here.parent)]
    sys.path[:0] = folders
    os.environ["PYTHONPATH"] = os.pathsep.join(folders)  # for the workers
    brian2.prefs.codegen.target = "numpy"
    preferences, results = PreferencePlugin(brian2.prefs), Results()
    preferences.device, preferences.device_options = device, {}
    arguments = [str(BRIAN2 / "tests"), "-c", str(BRIAN2 / "tests" / "pytest.ini")]
    arguments += ["--confcutdir", str(BRIAN2), "-p", "no:cacheprovider"]
    arguments += [
        "-p",
        "brian2_tests",
        "-p",
        plugin,
        "--quiet",
        "--tb=short",
        "--show-capture=no",
        "--disable-warnings",
    ]
    arguments += ["--numprocesses=auto", "--maxprocesses=4", "--dist=worksteal", *options]
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("STRIOSOME_CACHE", folder)
        status = pytest.main(arguments, plugins=[preferences, results])
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
        sys.exit(status)
    return results.tests
