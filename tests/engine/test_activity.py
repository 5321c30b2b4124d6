"""The kernel that follows activity does less than the plain one, and gives the same bits."""

import brian2 as b
import numpy as np
import pytest
from brian2.devices.device import reset_device

from striosome.engine import Ensemble
from striosome.engine.kernel_choice import KernelChoice

DT = 2.0**-10 * b.second  # so that most arithmetic is exact, and units come to rest soon
TICKS = 120
OWN = ["x", "r", "drive", "int(shown == unit)", "int(shown == unit)"]
SHARED = ["gain", "bias", "(1 - gain)", "int(t > 40 * dt)", "int(shown != unit)", "-0.5"]


def expression(rng, own, shared, depth=3):
    """Return a random formula. Most are zero for an element whose own values are."""
    if depth == 0:
        return rng.choice(own)
    a, c = (expression(rng, own, shared, rng.integers(depth)) for _ in range(2))
    s = rng.choice(shared)
    forms = [
        f"({a} * {s})",
        f"({a} * ({c} + {s}))",
        f"({a} + {c} * {s})",
        f"({a} - {c})",
        f"(-{a} * {s} * {c})",
        f"({a} / (4 + {s}))",
        f"abs({a} * {s})",
        f"clip({a} * {s}, -1, {rng.choice(shared)} + 4)",
        f"int({rng.choice(own[:2])} * {rng.choice(shared[:2])} > 0.3)",
    ]
    return rng.choice(forms)


def generated(seed, size=100, odd_values=()):
    """Return a network with few active units, and its agents' variables.

    A hub shows labels and sends signals, which take `odd_values` now and then.
    """
    rng, clock = np.random.default_rng(seed), b.Clock(DT)
    values = [0, 0, 1, 1, -1, 0.5, *odd_values]
    script = {
        "gains": b.TimedArray(rng.choice(values, (99, 3)), dt=7 * DT),
        "biases": b.TimedArray(rng.choice(values, (99, 3)), dt=11 * DT),
        "labels": b.TimedArray(rng.integers(-1, size, (99, 3)), dt=5 * DT),
    }
    hub = b.NeuronGroup(
        3,
        """gain = gains(t + lead, i) : 1 (constant over dt)
        bias = biases(t + lead, i) : 1 (constant over dt)
        shown = int(labels(t + lead, i)) : integer (constant over dt)
        heard : 1
        lead : second (constant)""",
        namespace=script,
        clock=clock,
        name="hub",
    )
    cells = b.NeuronGroup(
        size,
        f"""dr/dt = (int(shown == unit) + clip({expression(rng, OWN, SHARED)}, -1, 1) / 2 - r) / tau : 1
        x = clip({expression(rng, ["r", "drive", *OWN[3:]], SHARED)}, -2, 2) : 1 (constant over dt)
        drive : 1
        hits : 1
        unit : integer (constant)
        gain : 1 (linked)
        bias : 1 (linked)
        shown : integer (linked)""",
        threshold="r * gain > 0.7",
        reset="r = 0",
        method="euler",
        clock=clock,
        namespace={"tau": DT},
        name="cells",
    )
    cells.unit = rng.permutation(size) // rng.integers(1, 3)
    classes = rng.integers(3, size=size)
    for name in ("gain", "bias", "shown"):
        setattr(cells, name, b.linked_var(hub, name, index=classes))
    cells.run_regularly("r *= int(abs(r) > 0.01)\nx = 0", dt=3 * DT, when="end")

    def plastic(shared):
        rule = expression(rng, ["r_pre", "x_pre"], shared, depth=2)
        return f"dw/dt = {rule} / (64 * dt) : 1 (clock-driven)\n"

    lateral = b.Synapses(
        cells,
        cells,
        plastic(["sin(t / dt)", "int(t > 30 * dt)", "r_post"])
        + "drive_post = w * r_pre : 1 (summed)",
        on_pre="hits_post += 1\nw /= 2",
        delay=rng.integers(3) * DT,
        method="euler",
        clock=clock,
        name="lateral",
    )
    lateral.connect(i=rng.integers(size, size=2 * size), j=rng.integers(size, size=2 * size))
    lateral.w = rng.choice([0.25, -0.25, 0.0, -0.0], 2 * size)
    shared = ["gain_post", "bias_post", "(1 - bias_post)"]
    term = expression(rng, ["r_pre", "(w * x_pre)"], shared, depth=2)
    readout = b.Synapses(
        cells,
        hub,
        plastic(shared) + f"heard_post = {term} : 1 (summed)",
        method="euler",
        clock=clock,
        name="readout",
    )
    readout.connect(i=rng.integers(size, size=size), j=rng.integers(3, size=size))
    readout.w = rng.choice([1, -1, 0.0, -0.0], size)
    monitors = [
        b.SpikeMonitor(cells, name="spikes"),
        b.StateMonitor(hub, "heard", True, clock=clock, name="trace"),
    ]
    leads = rng.integers(300, size=5) * float(DT)
    return [hub, cells, lateral, readout, *monitors], {"hub.lead": leads}


def follow(choice, ticks):
    if choice.following is None:
        choice.build_following()
    return choice.following


def everything(ensemble):
    """Return the bits of all variables and recordings, by agent. Each NaN counts as the same."""
    agents = []
    for agent in range(ensemble.agents):
        arrays = {name: ensemble[name][agent] for name in ensemble.variables}
        for monitor in ("spikes", "trace"):
            records = ensemble.recording(monitor)[agent]
            arrays |= {f"{monitor}.{name}": values for name, values in records.items()}
        agents.append({n: np.where(a != a, np.nan, a).tobytes() for n, a in arrays.items()})
    return agents


def outcome(objects, variables, agents=slice(None), **options):
    """Run in three parts, between which a label and a rate are set."""
    leads = variables["hub.lead"][agents]
    ensemble = Ensemble(b.Network(objects), len(leads), **options)
    ensemble["hub.lead"] = leads
    for _ in range(3):
        ensemble.run(TICKS // 3 * DT)
        ensemble["cells.unit"] = np.roll(ensemble["cells.unit"], 1, axis=1)
        ensemble["cells.r"] = np.roll(ensemble["cells.r"], 1, axis=1)
    assert ensemble.simulator == "fused"
    return everything(ensemble)


def check_against_plain(monkeypatch, seed, size, odd_values, dtype):
    objects, variables = generated(seed, size, odd_values)
    monkeypatch.setattr(KernelChoice, "for_run", lambda choice, ticks: choice.plain)
    plain = outcome(objects, variables, dtype=dtype)
    monkeypatch.setattr(KernelChoice, "for_run", follow)
    for agents in (slice(None), slice(3, 4)):
        following = outcome(objects, variables, agents, dtype=dtype)
        for ours, theirs in zip(following, plain[agents], strict=True):
            assert [name for name in ours if ours[name] != theirs[name]] == []


@pytest.mark.parametrize(
    ("seed", "size", "odd_values", "dtype"),
    [(0, 6000, (-0.0,), "float64"), (1, 100, (np.inf, 3e38, -4), "float32")],
)
def test_every_bit_is_as_without_the_pass_in_a_batch_and_alone(
    monkeypatch, seed, size, odd_values, dtype
):
    check_against_plain(monkeypatch, seed, size, odd_values, dtype)


def test_a_generated_network_is_as_on_stock_brian2(monkeypatch, same_as_stock):
    monkeypatch.setattr(KernelChoice, "for_run", follow)
    objects, variables = generated(2)
    per_agent = {name: values[:2] for name, values in variables.items()}
    ensemble = same_as_stock(*objects, duration=60 * DT, per_agent=per_agent)
    assert len(ensemble.recording("spikes")[0]["t"]) > 0


def learning_line(size, drive):
    """Return a network whose units teach a readout, under a signal that never rests."""
    clock = b.Clock(DT)
    world = b.NeuronGroup(
        1,
        """shown = t_in_timesteps // 4 : integer (constant over dt)
        error = sin(t / dt) : 1 (constant over dt)
        heard : 1""",
        clock=clock,
        name="world",
    )
    cells = b.NeuronGroup(
        size,
        f"dr/dt = ({drive} - r) / tau : 1\nshown : integer (linked)\nerror : 1 (linked)",
        method="euler",
        clock=clock,
        namespace={"tau": DT},
        name="cells",
    )
    cells.shown, cells.error = b.linked_var(world, "shown"), b.linked_var(world, "error")
    rule = "dw/dt = r_pre * error_post / dt : 1 (clock-driven)\nheard_post = w * r_pre : 1 (summed)"
    readout = b.Synapses(cells, world, rule, method="euler", clock=clock, name="readout")
    readout.connect(i=np.arange(size), j=0)
    return b.Network(world, cells, readout)


def test_only_the_active_units_and_their_synapses_are_due(monkeypatch):
    monkeypatch.setattr(KernelChoice, "for_run", follow)
    ensemble = Ensemble(learning_line(1000, "int(shown == i) * (2 + error)"))
    ensemble.run(50 * DT)
    simulator = ensemble._simulator
    block = simulator.block_of([0], simulator.compile(None).following)
    (due,) = (view for array, view in block.views.items() if array.name == "due")
    assert np.bitwise_count(due.view("u8")).sum() == 3000
    block.advance(20)
    listening = [view for array, view in block.views.items() if array.name == "listening"]
    # Two units at most, each with a synapse that learns and a term of the sum.
    assert 0 < np.bitwise_count(due.view("u8")).sum() <= 6
    assert 0 < np.bitwise_count(np.array(listening).view("u8")).sum() <= 4


@pytest.mark.parametrize(("drive", "built"), [("int(shown == i)", True), ("error", False)])
def test_the_second_kernel_is_built_only_for_a_network_that_is_mostly_at_rest(drive, built):
    ensemble = Ensemble(learning_line(1000, drive))
    ensemble.run(20 * DT)
    choice = ensemble._simulator.compile(None)
    choice.next_trial = 0
    ensemble.run(20 * DT)
    assert (choice.following is not None) == built
    assert ensemble.time == 40 * float(DT)


def test_the_device_can_try_and_change_kernels_on_any_tick(monkeypatch):
    drive = "int(shown == i) * (2 + error)"
    expected = Ensemble(learning_line(1000, drive))
    expected.run(60 * DT)
    used = []

    def in_turn(choice, ticks):
        used.append(follow(choice, ticks) if len(used) % 3 else choice.plain)
        return used[-1]

    monkeypatch.setattr(KernelChoice, "for_run", in_turn)
    monkeypatch.setattr(KernelChoice, "trial_is_due", lambda choice: True)
    monkeypatch.setattr("striosome.engine.binding.next_stride", lambda ticks, seconds: 3)
    b.set_device("striosome")
    try:
        network = learning_line(1000, drive)
        for _ in range(4):
            network.run(15 * DT, namespace={})
    finally:
        reset_device()
    assert len(set(used)) == 2
    assert np.count_nonzero(network["readout"].w) == 15
    np.testing.assert_array_equal(network["readout"].w, expected["readout.w"][0])
