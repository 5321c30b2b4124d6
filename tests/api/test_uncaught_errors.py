"""Brian2 asks for a report of every uncaught error. Bad input is spared that, and nothing else."""

import sys

import pytest
from brian2.utils.logger import BrianLogger, brian_excepthook

from striosome import InputError


@pytest.mark.parametrize(("kind", "asks"), [(InputError, False), (ValueError, True)])
def test_only_bad_input_is_shown_without_brian2s_request(kind, asks, monkeypatch):
    printed, logged = [], []
    monkeypatch.setattr(sys, "__excepthook__", lambda *error: printed.append(error[1]))
    monkeypatch.setattr(BrianLogger.console_handler, "emit", logged.append)
    monkeypatch.setattr(BrianLogger, "exception_occured", False)
    error = kind("no such lever")
    brian_excepthook(kind, error, None)
    assert [record.exc_info[1] for record in logged] == ([error] if asks else [])
    assert printed == ([] if asks else [error])
