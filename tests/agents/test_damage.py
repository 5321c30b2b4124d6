"""A damaged file is refused or made again. It is never used."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import striosome
from striosome.io import archives

OPTIONS = {"model": "tabular", "episodes": 3}
ARRAYS = {"values": np.arange(6.0).reshape(2, 3), "state/name": np.array(["a"]), "last": np.ones(1)}


def flipped(content, position, mask):
    return content[:position] + bytes([content[position] ^ mask]) + content[position + 1 :]


def damaged(content):
    """Cut short, with a flipped byte, or with a stretch that is zeroed or missing."""
    position, length = st.integers(0, len(content) - 1), st.integers(1, 64)
    return st.one_of(
        position.map(lambda n: content[:n]),
        st.builds(flipped, st.just(content), position, st.integers(1, 255)),
        st.builds(lambda n, k: content[:n] + bytes(k) + content[n + k :], position, length),
        st.builds(lambda n, k: content[:n] + content[n + k :], position, length),
    )


def test_no_flip_or_cut_at_any_byte_of_an_archive_changes_what_is_read(tmp_path):
    content, path = archives.pack(ARRAYS), tmp_path / "arrays.npz"
    for position in range(len(content)):
        flips = [flipped(content, position, mask) for mask in (0x01, 0x80, 0xFF)]
        for version in [content[:position], *flips]:
            path.write_bytes(version)
            try:
                arrays = archives.unpack(path)
            except ValueError:
                continue
            assert archives.pack(arrays) == content


def test_a_smaller_shape_in_a_large_arrays_header_is_noticed(tmp_path):
    content = archives.pack({"values": np.zeros(9000)})
    (tmp_path / "arrays.npz").write_bytes(content.replace(b"(9000,)", b"(1000,)"))
    with pytest.raises(ValueError, match="checksum"):
        archives.unpack(tmp_path / "arrays.npz")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Return a result, the one that resumes it, and the bytes of its agents and of its chunk."""
    folder = tmp_path_factory.mktemp("trained")
    result = striosome.learn("food-drug", seeds=2, checkpoint=folder, **OPTIONS)
    (chunk,) = folder.iterdir()
    resumed = striosome.learn("food-drug", resume=result, **OPTIONS)
    return result, resumed, result.files()["agents.npz"], chunk, chunk.read_bytes()


@settings(max_examples=100)
@given(st.data())
def test_damaged_agents_are_refused_or_resume_unchanged(trained, data):
    _, expected, content, chunk, _ = trained
    path = chunk.with_name("agents.npz")
    path.write_bytes(data.draw(damaged(content)))
    try:
        resumed = striosome.learn("food-drug", resume=path, **OPTIONS)
    except striosome.InputError as error:
        assert f"{path} is damaged" in str(error)
    else:
        assert resumed.values.equals(expected.values)


@settings(max_examples=30)
@given(st.data())
def test_a_damaged_chunk_is_run_again(trained, data):
    expected, _, _, chunk, content = trained
    chunk.write_bytes(data.draw(damaged(content)))
    again = striosome.learn("food-drug", seeds=2, checkpoint=chunk.parent, **OPTIONS)
    assert again.values.equals(expected.values)
    assert archives.pack(archives.unpack(chunk)) == content


SCRIPT = """
from striosome.tabular.compiled import compiled
def plus(x):
    return x + 1234.5
def call():
    function = compiled(plus)
    print(function(1.0), sum(function.stats.cache_hits.values()))
call()
call()
import pathlib, struct
right, wrong = struct.pack("d", 1234.5), struct.pack("d", 999.0)
for damage in (lambda c: c[: len(c) // 2], lambda c: b"", lambda c: c.replace(right, wrong)):
    for path in pathlib.Path("cache").rglob("script.plus*"):
        path.write_bytes(damage(path.read_bytes()))
    call()
    call()
"""


@pytest.mark.slow
def test_numbas_cache_is_rebuilt_if_it_is_truncated_corrupt_or_stale(tmp_path):
    environment = os.environ | {
        "NUMBA_CACHE_DIR": str(tmp_path / "cache"),
        "PYTHONPATH": str(Path(striosome.__file__).parent.parent),
    }

    def answers_and_hits(script):
        (tmp_path / "script.py").write_text(script)
        line = [sys.executable, "script.py"]
        return subprocess.check_output(line, cwd=tmp_path, env=environment, text=True).splitlines()

    assert answers_and_hits(SCRIPT) == ["1235.5 0", "1235.5 1"] * 4
    assert answers_and_hits(SCRIPT.replace("x + 1234.5", "x + 2.5"))[0] == "3.5 0"
