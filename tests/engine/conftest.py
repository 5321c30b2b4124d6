import brian2 as b
import numpy as np
import pytest

from striosome.engine import Ensemble, kernel, without_compiler


@pytest.fixture(autouse=True)
def numpy_target():
    with without_compiler():
        yield


@pytest.fixture(autouse=True)
def vectors_from_two_agents(monkeypatch):
    """Left alone, the engine would run these tests' few agents one at a time."""

    def lanes(agents, threads, itemsize):
        return kernel.choose_lanes(1 if agents == 1 else max(agents, 8), 1, itemsize)

    monkeypatch.setattr("striosome.engine.fused.choose_lanes", lanes)


@pytest.fixture
def same_as_stock():
    """Check every variable and recording of the engine against stock Brian2.

    The two differ only in rounding (fused products, their own exp and log): about 1e-16 an
    operation, which a few thousand ticks of stable dynamics cannot raise to 1e-9.
    """

    def check(*objects, duration=20 * b.ms, per_agent=None, pauses=1, schedule=None, before=None):
        network = b.Network(*objects)
        if schedule:
            network.schedule = schedule
        if before is not None:
            network.run(before, namespace={})
        per_agent = per_agent or {}
        agents = max((len(v) for v in per_agent.values()), default=2)

        def run(simulator, count):
            ensemble = Ensemble(network, count, simulator=simulator)
            assert ensemble.simulator == simulator
            for name, values in per_agent.items():
                ensemble[name] = values[:count]
            for _ in range(pauses):
                ensemble.run(duration / pauses)
            return ensemble

        stock = run("brian2", agents if per_agent else 1)
        monitors = [o.name for o in objects if type(o).__name__.endswith("Monitor")]
        for fused in (run("fused", 1), run("fused", agents)):
            for agent in range(fused.agents):
                twin = min(agent, stock.agents - 1)
                pairs = [(n, fused[n][agent], stock[n][twin]) for n in fused.variables]
                for monitor in monitors:
                    ours, theirs = fused.recording(monitor)[agent], stock.recording(monitor)[twin]
                    assert ours.keys() == theirs.keys()
                    assert all(ours[name].dtype == theirs[name].dtype for name in ours)
                    np.testing.assert_array_equal(ours.get("t"), theirs.get("t"))
                    pairs += [(f"{monitor}.{n}", ours[n], theirs[n]) for n in ours]
                for name, ours, theirs in pairs:
                    floor = 1e-12 * np.abs(theirs[np.isfinite(theirs)], dtype=float).max(initial=0)
                    np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=floor, err_msg=name)
        return fused

    return check
