import numpy as np
from striosome.tabular.compiled import compiled

from striosome.tabular import numba_cache


def halve(number):
    return number / 2


def test_a_change_to_any_file_of_the_references_compiles_a_function_again(tmp_path, monkeypatch):
    monkeypatch.setattr(numba_cache.numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(numba_cache, "__file__", str(tmp_path / "numba_cache.py"))
    monkeypatch.setattr(numba_cache, "_sources", numba_cache._sources.__wrapped__)

    def comes_from_the_cache(source):
        (tmp_path / "teaching.py").write_text(source)
        function = compiled(halve)
        assert function(np.float64(3)) == 1.5
        return bool(function.stats.cache_hits)

    assert [comes_from_the_cache(source) for source in ("a", "a", "b")] == [False, True, False]
