import runpy
from pathlib import Path

import pytest
from brian2 import ms

from striosome.engine import Ensemble, compiler

yardstick = runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "yardstick.py")


def test_the_yardstick_matches_stock_brian2(same_as_stock):
    same_as_stock(
        *yardstick["network"]().objects, duration=300 * ms, per_agent={"dopamine.bias": [0.2, 1.5]}
    )


@pytest.mark.parametrize("processor", [None, "x86-64-v2"])
def test_in_float32_it_ends_with_the_weights_of_every_other_simulator(processor, monkeypatch):
    if processor:  # one with neither AVX nor fused products
        if compiler.Processor.current().architecture != "x86_64":
            pytest.skip("needs an x86 processor")
        monkeypatch.setenv("NUMBA_CPU_NAME", processor)
    ensemble = Ensemble(yardstick["network"](), 20, dtype="float32")
    ensemble.run(4000 * ms)
    assert ensemble["afferents.w"][-1].sum() == pytest.approx(29.4137, abs=3e-4)
