"""Each feature of a rate network gives stock Brian2's result."""

import brian2 as b
import numpy as np
import pytest
from brian2 import ms
from hypothesis import given, settings
from hypothesis import strategies as st

TAU = {"tau": 3 * ms}


def cells(n, equations, name="cells", method="euler", **options):
    namespace = TAU | options.pop("namespace", {})
    return b.NeuronGroup(n, equations, method=method, namespace=namespace, name=name, **options)


@pytest.mark.parametrize(
    "method", ["euler", "rk2", "rk4", "heun", "milstein", "exponential_euler", "exact"]
)
def test_integration_methods(same_as_stock, method):
    group = cells(
        5, "dv/dt = (drive - v + u) / tau : 1\ndu/dt = -u / (2*tau) : 1\ndrive : 1", method=method
    )
    group.u = np.arange(5)
    same_as_stock(group, per_agent={"cells.drive": [0.5, -2, 3]})


def test_subexpressions_follow_the_variables_that_they_read(same_as_stock):
    group = cells(4, """dv/dt = (gain - v) / tau : 1
                        gain = 1 + tanh(v) : 1
                        held = v * 2 : 1 (constant over dt)
                        u : 1""", method="rk4")  # fmt: skip
    group.run_regularly("u = gain\nv += 0.1 * i\nu -= gain - held", when="end")
    same_as_stock(group)


@settings(max_examples=12)
@given(st.integers(0, 2**31), st.sampled_from(["sparse", "dense", "even", "paired"]))
def test_generated_networks(same_as_stock, seed, wiring):
    rng = np.random.default_rng(seed)
    size = int(rng.integers(2, 13))
    names = [f"{letter}_group" for letter in rng.permutation(list("bdf"))]  # names set the order
    groups = [
        cells(rng.choice([size, size, 3]),
              "dr/dt = (tanh(I + J + bias) - r) / tau : 1\nI : 1\nJ : 1\nbias : 1",
              name, order=int(rng.integers(2)))
        for name in names
    ]  # fmt: skip
    links = []
    for target, letter in zip(groups, rng.permutation(list("ace")), strict=True):
        target.r = rng.normal(size=len(target))
        source = groups[rng.integers(3)]
        pre, post = np.indices((len(source), len(target))).reshape(2, -1)
        keep = {
            "sparse": rng.permutation(len(pre))[: len(pre) // 3 + 1],
            "dense": np.arange(len(pre)),
            "even": np.flatnonzero((pre + post) % len(source) < 2),
            "paired": np.flatnonzero(pre == post),
        }[wiring]
        model = (
            "dw/dt = (r_pre * r_post - w) / tau : 1 (clock-driven)\nI_post = w * r_pre : 1 (summed)"
        )
        if all(link.source is not source for link in links):
            model += "\nJ_pre = w * I_post : 1 (summed)"
        link = b.Synapses(
            source, target, model, method="euler", namespace=TAU, name=f"{letter}_link"
        )
        link.connect(i=pre[keep], j=post[keep])
        link.w = rng.normal(size=len(keep))
        links.append(link)
    same_as_stock(*groups, *links, duration=2 * ms, per_agent={"b_group.bias": rng.normal(size=2)})


def test_subgroups_and_synapse_indices(same_as_stock):
    group = cells(9, "dv/dt = (I + i / N - v) / tau : 1\nI : 1")
    group.I = 7
    link = b.Synapses(
        group[1:4],
        group[5:9],
        "w : 1\nI_post = w * v_pre + i - j / N_incoming : 1 (summed)",
        name="link",
    )
    link.connect(i=[2, 0, 1, 0], j=[2, 1, 1, 2])
    group[2:5].run_regularly("v += 0.01 * i")
    monitor = b.StateMonitor(link, ["w", "v_post"], record=[3, 0], name="monitor")
    same_as_stock(group, link, monitor, per_agent={"link.w": np.arange(8).reshape(2, 4)})


def test_a_sum_over_no_synapses_is_zero(same_as_stock):
    group = cells(3, "I : 1")
    group.I = 1
    link = b.Synapses(group, group, "I_post = 2 : 1 (summed)")
    link.connect(False)
    assert not same_as_stock(group, link)["cells.I"].any()


def test_linked_variables_with_fixed_and_changing_indices(same_as_stock):
    source = cells(4, "dv/dt = (i - v) / tau : 1", "source")
    group = cells(3, "du/dt = (a - c) / tau : 1\na : 1 (linked)\nc : 1 (linked)\nk : integer")
    group.a = b.linked_var(source, "v", index=np.array([3, 0, 3]))
    group.c = b.linked_var(source, "v", index="k")
    group.run_regularly("k = (k + i) % 4", dt=1 * ms)
    same_as_stock(source, group, per_agent={"cells.k": [0, 1, 3]})


def test_shared_variables(same_as_stock):
    group = cells(3, "dv/dt = (s - v) / tau : 1\ns : 1 (shared)\nu : 1")
    group.run_regularly("before = 2 * s\ns += 1\nu = before + s * i")
    same_as_stock(group, per_agent={"cells.s": [0, 5]})


@pytest.mark.parametrize("steps", [(0.1, 0.3, 1.0), (0.25, 0.1, 0.7)])
def test_several_clocks_across_pauses(same_as_stock, steps):
    fast = cells(
        2, "dv/dt = (sin(t / ms) - v) / tau : 1\nseen : second\nn : integer", dt=steps[0] * ms
    )
    slow = cells(2, "du/dt = (I - u + t / ms) / tau : 1\nI : 1", "slow", dt=steps[1] * ms)
    link = b.Synapses(fast, slow, "I_post = v_pre : 1 (summed)")
    link.connect()
    fast.run_regularly("seen = t + dt\nn = t_in_timesteps", dt=steps[2] * ms, when="end")
    monitor = b.StateMonitor(slow, "u", record=True, dt=0.5 * ms, name="monitor")
    same_as_stock(fast, slow, link, monitor, duration=13 * ms, pauses=3)


def test_a_changed_schedule_and_inactive_objects(same_as_stock):
    group = cells(2, "dv/dt = (1 - v) / tau : 1")
    group.run_regularly("v *= 0.5", when="start")
    group.run_regularly("v = 9").active = False
    same_as_stock(group, schedule=["end", "groups", "thresholds", "synapses", "resets", "start"])


def test_timed_arrays_at_and_beyond_their_edges(same_as_stock):
    rng = np.random.default_rng(0)
    tables = {
        "line": b.TimedArray(rng.normal(size=7), dt=0.3 * ms),
        "grid": b.TimedArray(rng.normal(size=(9, 3)), dt=0.2 * ms),
    }
    group = cells(
        3,
        "dv/dt = (line(t - lag) + grid(t + lag, i)) / tau : 1\nlag : second",
        method="rk4",
        namespace=tables,
    )
    same_as_stock(group, duration=4 * ms, per_agent={"cells.lag": [0, 5e-4, -3e-4]})


def test_integer_and_real_division_round_down(same_as_stock):
    group = cells(
        8, "a : integer\nc : integer\nq : integer\nr : integer\nx : 1\ny : 1\nz : 1\nodd : boolean"
    )
    group.a, group.c = [7, -7, 7, -7, 0, 6, 5, -9], [2, 2, -2, -2, 3, -1, 1, 3]
    group.run_regularly("""q = a // c + int(a / c)
                           r = a % c + abs(a) * sign(c) + clip(a, -1, 2)
                           x = (a * 0.7) // (c * 0.1) + a / c
                           y = (a * 0.7) % (c * 0.3)
                           z = c ** 3 + 2.0 ** a + floor(a / 4) - ceil(a / 4)
                           odd = not (a % 2 == 0 or (a > 6 and c < 0))""")  # fmt: skip
    same_as_stock(group, duration=0.1 * ms)


def test_integer_division_by_zero_gives_zero_as_in_numpy(same_as_stock):
    group = cells(1, "a : integer\nc : integer")
    group.a = 5
    group.run_regularly("a = a // c + a % c")
    with np.errstate(all="ignore"):
        same_as_stock(group, duration=0.1 * ms)


def test_a_monitor_keeps_more_than_its_buffer_holds(same_as_stock):
    group = cells(3000, "dv/dt = (i - v) / tau : 1\nhigh = v > 9 : boolean")
    monitor = b.StateMonitor(group, ["v", "high"], record=True, when="end", name="monitor")
    assert same_as_stock(group, monitor, duration=3 * ms).recording("monitor")[1]["v"].shape == (
        30,
        3000,
    )


def test_constants_of_every_type_whether_shared_or_not(same_as_stock):
    kinds = {"flag": "boolean", "count": "integer", "size": "1"}
    declared = "\n".join(
        f"{name}_{end} : {kind} (constant)" for name, kind in kinds.items() for end in "ab"
    )
    group = cells(2, f"v : 1\n{declared}", namespace={"on": True, "two": 2})
    group.flag_a, group.count_a, group.size_a = [True, False], [3, 4], [0.5, 2]
    group.run_regularly(
        "v += int(flag_a and on) * count_a / two * size_a + int(flag_b) * count_b * size_b"
    )
    differing = {"cells.flag_b": [True, False], "cells.count_b": [2, 5], "cells.size_b": [1.5, 7]}
    assert same_as_stock(group, per_agent=differing, duration=0.1 * ms)["cells.v"].tolist() == [
        [3.75, 3],
        [0.75, 0],
    ]
