"""A sweep gives the same tables however it is shared out or broken off."""

import os
import signal
import subprocess
import sys
import time

import distributed
import pandas as pd
import pytest

import striosome
from striosome import cohorts, learning

SWEEP = {"gamma": [0.9, 0.6], "control": [0, 2], "seeds": 100, "episodes": 12}


def same(a, b):
    for name in a.tables:
        pd.testing.assert_frame_equal(a.tables[name], b.tables[name], check_exact=True)


def test_threads_processes_and_a_cluster_that_loses_a_worker_agree(tmp_path):
    folder = striosome.copy_models(tmp_path / "models")
    (folder / "dopamine.py").write_text(
        (folder / "dopamine.py").read_text().replace("+ drug)", "+ drug / 2)")
    )
    options = SWEEP | {"models": folder}
    alone = striosome.learn("food-drug", threads=1, **options)
    same(alone, striosome.learn("food-drug", threads=2, **options))
    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, distributed.Client(cluster) as client:
        victims = list(client.run(os.getpid).values())[:1]

        def kill_one(done):
            while victims:
                os.kill(victims.pop(), signal.SIGTERM)

        same(
            alone,
            striosome.learn(
                "food-drug", scheduler=cluster.scheduler_address, progress=kill_one, **options
            ),
        )
    assert not victims


def test_only_chunks_of_the_same_settings_and_equations_are_reused(tmp_path, monkeypatch):
    trained, train = [], learning.train
    monkeypatch.setattr(
        learning, "train", lambda *arguments: trained.append(1) or train(*arguments)
    )

    def chunks_run(**options):
        trained.clear()
        result = striosome.learn(
            "food-drug", **({"seeds": 2, "episodes": 3, "checkpoint": tmp_path} | options)
        )
        return len(trained), result

    (count, first), (again, second) = chunks_run(), chunks_run(threads=1)
    assert (count, again) == (1, 0)
    same(first, second)
    next(tmp_path.iterdir()).write_bytes(b"damaged")
    changes = [
        {},
        {"drug_bias": 2},
        {"seed": 1},
        {"set": {"dopamine.tonic": "30*Hz"}},
        {"lesion": "relay:0"},
        {"model": "tabular"},
    ]
    assert [chunks_run(**change)[0] for change in changes] == [1] * 6


@pytest.mark.skipif(os.name != "posix", reason="needs process groups")
def test_a_killed_run_resumes_to_the_same_tables(tmp_path):
    line = [
        "-m",
        "striosome",
        "learn",
        "food-drug",
        "--model=tabular",
        "--seeds=1500",
        "--threads=1",
        "--out",
    ]
    process = subprocess.Popen([sys.executable, *line, tmp_path], start_new_session=True)
    while not list(tmp_path.glob(".chunks/*.npz")):
        assert process.poll() is None
        time.sleep(0.01)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    assert not (tmp_path / "agents.csv").exists()
    subprocess.run([sys.executable, *line, tmp_path], check=True, capture_output=True)
    straight = striosome.learn("food-drug", model="tabular", seeds=1500, threads=1)
    assert (tmp_path / "values.csv").read_bytes() == straight.files()["values.csv"]
    assert not list(tmp_path.glob(".chunks/*.npz"))


def test_a_sweep_beyond_the_limit_is_refused():
    with pytest.raises(striosome.InputError, match="limit"):
        striosome.learn("food-drug", seeds=cohorts.MOST_AGENTS, gamma=[1, 0.5])
