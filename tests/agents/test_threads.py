"""Any thread may call Striosome, at any time."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import brian2
import matplotlib as mpl
import pytest

import striosome

CALLS = [
    "striosome.learn('food-drug', seeds=2, episodes=2).values",
    "striosome.plan('corridor:8', clusters=2, trips=2).trips",
    "striosome.discover('schapiro', clusters=3).clusters",
]
FRESH = """
import signal, sys
from concurrent.futures import ThreadPoolExecutor
import striosome
set_handler = signal.signal
assert "brian2" not in sys.modules
with ThreadPoolExecutor(3) as pool:
    for table in pool.map(lambda call: eval(call), sys.argv[1:]):
        print(table.to_json())
assert signal.signal is set_handler
assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
"""


@pytest.mark.slow
def test_first_calls_from_three_threads_at_once_give_the_usual_tables():
    root = Path(striosome.__file__).parent.parent
    printed = subprocess.check_output([sys.executable, "-c", FRESH, *CALLS], cwd=root, text=True)
    assert printed.splitlines() == [eval(call).to_json() for call in CALLS]


@pytest.mark.slow
def test_threads_share_neither_brian2s_random_numbers_nor_its_settings(tmp_path):
    def values(seed):
        result = striosome.learn("food-drug", seeds=1, seed=seed, episodes=1, simulator="brian2")
        return (result.save(tmp_path / str(seed)) / "values.csv").read_bytes()

    def settings():
        return dict(brian2.prefs), mpl.rcParams["font.size"]

    before = settings()
    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(values, [0, 1]))
    assert settings() == before
    assert together == [values(0), values(1)]


@pytest.mark.parametrize("name", ["learn", "plan", "discover", "reproduce"])
def test_a_command_can_be_sent_to_another_process(name):
    command = getattr(striosome, name)
    assert pickle.loads(pickle.dumps(command)) is command
