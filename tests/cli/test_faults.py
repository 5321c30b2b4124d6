"""Interruptions, full disks, shared and unwritable caches, and Brian2's own settings."""

import errno
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import brian2 as b
import numpy as np
import pytest

import striosome
from striosome.cli import main
from striosome.engine import Ensemble, compiler, without_compiler

COUNT = """
import brian2 as b
from striosome.engine import Ensemble
cells = b.NeuronGroup(1, "dv/dt = 1 / ms : 1", method="euler", name="cells")
ensemble = Ensemble(b.Network(cells), 4)
ensemble.run(2 * b.ms)
print(round(ensemble["cells.v"].sum()))
"""


def test_ctrl_c_stops_a_run_that_would_never_end():
    with without_compiler():
        cells = b.NeuronGroup(
            1000, "dv/dt = -v / ms + xi / sqrt(ms) : 1", method="euler", name="cells"
        )
    ensemble, threads = Ensemble(b.Network(cells), 16), threading.active_count()

    def interrupt_once_under_way():
        if ensemble["cells.v"].any():
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        ensemble.run(1e7 * b.second, report=interrupt_once_under_way)
    assert threading.active_count() == threads
    assert 0 < ensemble.time.max() < 1e4


def test_a_full_disk_is_reported_and_leaves_earlier_results_whole(tmp_path, monkeypatch, capsys):
    line = ["learn", "food-drug", "--model", "tabular", "--episodes", "3", "--out", str(tmp_path)]
    with pytest.raises(SystemExit):
        main(line)
    before, write = {path: path.read_bytes() for path in tmp_path.iterdir()}, Path.write_bytes

    def full(path, content):
        if content.startswith(b"\x89PNG"):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write(path, content)

    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(SystemExit) as ended:
        main([*line, "--seeds", "2"])
    assert ended.value.code == 1
    assert os.strerror(errno.ENOSPC) in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()} == before


@pytest.mark.slow
def test_processes_can_share_a_cold_cache(tmp_path):
    environment = os.environ | {"STRIOSOME_CACHE": str(tmp_path)}
    processes = [
        subprocess.Popen([sys.executable, "-c", COUNT], env=environment, stdout=subprocess.PIPE)
        for _ in range(3)
    ]
    assert [process.communicate()[0].strip() for process in processes] == [b"8"] * 3
    assert len(list(tmp_path.iterdir())) == 1


def test_no_cache_is_needed(tmp_path, monkeypatch, capsys):
    (tmp_path / "file").touch()
    monkeypatch.setenv("STRIOSOME_CACHE", str(tmp_path / "file" / "cache"))
    compiler.load.cache_clear()
    exec(COUNT, {})
    assert capsys.readouterr().out == "8\n"


@pytest.mark.slow
def test_brian2_and_numpy_are_left_as_they_were():
    def settings():
        draws = np.random.get_state()[1].tolist()  # noqa: NPY002
        return (
            dict(b.prefs),
            b.get_device(),
            float(b.defaultclock.dt),
            float(b.defaultclock.t_[:]),
            draws,
            5e-324 * 2,
        )

    before = settings()
    striosome.learn("food-drug", episodes=1, seeds=2)
    striosome.learn("food-drug", episodes=1, seeds=1, simulator="brian2")
    assert settings() == before
