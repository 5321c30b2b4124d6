"""The engine on networks that are not Striosome's: against its peers, and as work grows.

    python benchmarks/engine.py [peers|lone|device|threads|growth|cycles ...]

Needs Linux, a C++ compiler and the `bench` extra.
"""

import gc
import resource
import sys
import time
import timeit
import tracemalloc

import brian2 as b
import numpy as np
import yardstick
from standalone import compare, race

import striosome
from striosome.engine import Ensemble


def yardstick_agents(agents=yardstick.AGENTS, **options):
    ensemble = Ensemble(yardstick.network(), agents, **options)
    ensemble["dopamine.bias"] = np.resize(yardstick.BIASES, agents)
    return ensemble


def peers():
    for dtype, others in [("float32", [yardstick.in_jax()]), ("float64", [])]:
        ensemble = yardstick_agents(dtype=dtype, threads=1)
        seconds, checks = race(
            lambda: yardstick.network(yardstick.AGENTS),
            ensemble,
            yardstick.TICKS * b.ms,
            "afferents.w",
            dtype,
            others,
        )
        for name, taken in zip(("standalone", "engine", "JAX by hand"), seconds, strict=False):
            each = taken / yardstick.AGENTS / yardstick.TICKS * 1e9
            ratio = taken / seconds[1]
            print(f"yardstick, {dtype}, {name}: {each:.0f} ns, {ratio:.1f} times the engine")
        print(
            f"    mean weights {checks[:2]}; last sums {ensemble['afferents.w'][-1].sum():.4f} {checks[2:]}"
        )


def random_network(size, fan_in, spiking):
    """Return a recurrent network of rate units, or of cells with currents as in CUBA."""
    rng, options = np.random.default_rng(0), {"method": "euler", "namespace": {}, "name": "cells"}
    if spiking:
        equations = (
            "dv/dt = (1.1 + g - v) / (20*ms) : 1 (unless refractory)\ndg/dt = -g / (5*ms) : 1"
        )
        cells = b.NeuronGroup(
            size, equations, threshold="v > 1", reset="v = 0", refractory=5 * b.ms, **options
        )
        synapses = b.Synapses(cells, cells, "w : 1", on_pre="g += w", delay=1 * b.ms, namespace={})
    else:
        cells = b.NeuronGroup(size, "dv/dt = (tanh(g) - v) / (10*ms) : 1\ng : 1", **options)
        synapses = b.Synapses(cells, cells, "w : 1\ng_post = w * v_pre : 1 (summed)", namespace={})
    synapses.connect(i=np.repeat(np.arange(size), fan_in), j=rng.integers(size, size=size * fan_in))
    cells.v, synapses.w = rng.random(size), rng.normal(-0.3, 1, len(synapses)) / np.sqrt(fan_in)
    return b.Network(cells, synapses)


def lone():
    for size, ms in [(100, 20_000), (100_000, 100)]:
        for spiking in (False, True):
            network, duration = random_network(size, 20, spiking), ms * b.ms / (1 if spiking else 4)
            compare(
                f"{size} {'spiking' if spiking else 'rate'} neurons",
                network,
                Ensemble(network),
                duration,
                "cells.v",
            )


def device():
    """Time the same script on stock Brian2's targets and on the device, once it is compiled."""

    def best(network, duration, repeats):
        network.run(1 * b.ms)
        return min(timeit.repeat(lambda: network.run(duration), number=repeats, repeat=3)) / repeats

    for name, target in [("runtime", "numpy"), ("runtime", "cython"), ("striosome", "numpy")]:
        b.set_device(name)
        b.prefs.codegen.target = target
        network = random_network(4000, 80, spiking=True)
        network.add(b.SpikeMonitor(network["cells"]))
        long, short = best(network, 1 * b.second, 1), best(network, 1 * b.ms, 10)
        network.add(b.NetworkOperation(lambda: None))
        paused = best(network, 1 * b.second, 1)
        print(
            f"{name}, {target}: a run of 1 s takes {long * 1e3:.0f} ms, one of 1 ms "
            f"{short * 1e3:.1f} ms, and 1 s with an operation on each step {paused * 1e3:.0f} ms"
        )
    b.set_device("runtime")


def seconds(ensemble, duration):
    ensemble.run(0 * b.ms)
    times = []
    for _ in range(3):
        began = time.perf_counter()
        ensemble.run(duration)
        times.append(time.perf_counter() - began)
    return min(times)


def threads():
    one, two = (seconds(yardstick_agents(threads=n), 40 * b.second) for n in (1, 2))
    print(f"two threads: {one / two:.2f} times one")


def growth():
    def cost(agents=32, ms=200, fan_in=10):
        network = random_network(500, fan_in, spiking=False)
        tracemalloc.start()
        ensemble = Ensemble(network, agents, threads=1)
        ensemble["cells.v"] = np.linspace(0, 1, agents)
        ensemble.run(ms * b.ms)
        memory = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return np.array([seconds(ensemble, ms * b.ms), memory])

    cost()
    usual = cost()
    for name, more in [
        ("agents", {"agents": 320}),
        ("ticks", {"ms": 2000}),
        ("synapses", {"fan_in": 100}),
    ]:
        print(f"ten times the {name}: time and memory grow by {(cost(**more) / usual).round(1)}")


def cycles():
    for cycle in range(1, 201):
        striosome.learn(
            "food-drug", episodes=2, seeds=2, set={"dopamine.tonic": f"{25 + cycle / 100}*Hz"}
        )
        if cycle % 50 == 0:
            gc.collect()
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            print(
                f"{cycle} builds and runs: peak {peak:.0f} MB",
                flush=True,
            )


if __name__ == "__main__":
    b.prefs.codegen.target = "numpy"
    parts = {part.__name__: part for part in (cycles, peers, lone, device, threads, growth)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
