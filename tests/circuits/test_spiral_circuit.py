"""The rate circuit against the tabular reference."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax
from twins import replay

import striosome
from striosome.circuits import SpiralAgents
from striosome.model_files import Models
from striosome.tabular import fixed_point
from striosome.tasks import Intervention, Outcome, Task, conditions_of, load_task, tabulate
from striosome.worlds import World

# A transient of world.residual (4e-4) of the range outlasts each settling phase, and each of
# three levels hands its error down: 3 × 4e-4 × 15 is 0.018.
CONVERGED = 0.02
# While errors are large, world.leak (4e-3) of each goes to the next step's entry, and that
# adds up over the 1 / α steps that a value remembers: 4e-3 × 15 is 0.06.
LEARNING = 0.06

TABLES = tabulate(load_task("food-drug").changed(gamma=0.8))
USUAL = conditions_of(TABLES.task)


def trained(conditions, tables=TABLES, overrides=None, **options):
    models = Models.load().changed(overrides or {})
    agents = SpiralAgents(tables, range(len(conditions)), models, conditions, **options)
    return agents, agents.train(conditions)


def replay_gaps(conditions, tables=TABLES, **options):
    agents, experiences = trained(conditions, tables, **options)
    gaps = []
    for own, experience, values in zip(conditions, experiences, agents.values, strict=True):
        twin, twin_values = replay(tables, own, experience)
        np.testing.assert_array_equal(twin.outcomes, experience.outcomes)
        np.testing.assert_array_equal(twin.updates, experience.updates)
        gaps.append(np.abs(twin_values - values).max())
    return gaps


def choice_shares(values, temperature, models, choices=40_000, copies=8):
    """Return how often a circuit chooses each option of a fork, whose values are set by hand."""
    names = [f"option {k}" for k in range(len(values))]
    task = Task(
        world=World.from_edges("fork", [("0", name) for name in names]),
        start="0",
        option_steps=[1],
        outcome=[Outcome(name=n, state=n, reward=15 * (-1) ** k) for k, n in enumerate(names)],
        learning_rate=0,
        temperature=temperature,
        episodes=choices // copies,
    )
    tables, conditions = tabulate(task), [conditions_of(task)] * copies
    frozen = np.zeros((copies, *tables.entries.shape))
    frozen[:, tables.unit[0, tables.start]] = values
    agents = SpiralAgents(tables, range(copies), models)
    agents.prepare(conditions)
    agents.values = frozen
    experiences = agents.train(conditions)
    assert not any(experience.fault for experience in experiences)
    outcomes = np.concatenate([experience.outcomes for experience in experiences])
    return np.bincount(outcomes, minlength=len(values)) / choices


def test_every_visited_value_converges_and_the_others_stay_at_zero():
    agents, experiences = trained([replace(USUAL, gamma=gamma) for gamma in (1, 0.8, 0.6)])
    for gamma, values, experience in zip((1, 0.8, 0.6), agents.values, experiences, strict=True):
        closed = fixed_point(TABLES, replace(USUAL, gamma=gamma))
        assert experience.fault == ""
        np.testing.assert_allclose(values, closed * (experience.updates > 0), atol=CONVERGED)
    assert all(agents.ensemble[f"{name}.r"].min() >= 0 for name in agents.circuit.populations)


def test_the_circuit_follows_the_reference_throughout_learning():
    conditions = [replace(USUAL, control=n, episodes=e) for n in range(3) for e in (5, 20, 40, 400)]
    assert max(replay_gaps(conditions)) < LEARNING


def test_capped_episodes_follow_the_reference_too():
    tables = tabulate(TABLES.task.changed(cap=6))
    assert max(replay_gaps([replace(USUAL, control=0, episodes=60)], tables)) < LEARNING


def test_a_circuit_that_does_not_settle_fails_the_comparison():
    assert (
        min(replay_gaps([replace(USUAL, episodes=40)], overrides={"world.residual": 0.3}))
        > 3 * LEARNING
    )


def test_lesions_change_the_values_as_the_theory_says():
    lesions = {
        Intervention(target="relay_to_dopamine", levels=[0, 1], scale=0): [[12, 0, 0], [11, 3, 3]],
        Intervention(target="relay", levels=[0, 1], scale=0.5): [[12, 6, 3], [11, 8.5, 7.25]],
        Intervention(target="look_ahead", scale=0): [[0, 0, 0], [3, 6, 9]],
        Intervention(target="dopamine", levels=[0], scale=0): [[12, 12, 0], [11, 14, 0]],
    }
    conditions = [replace(USUAL, episodes=600, interventions=(lesion,)) for lesion in lesions]
    agents, _ = trained(conditions)
    at_start = agents.values[:, TABLES.unit[::-1, TABLES.start]].swapaxes(1, 2)
    np.testing.assert_allclose(at_start, list(lesions.values()), atol=CONVERGED)


def test_four_levels_and_rewards_in_the_hundreds():
    task = Task(
        world="corridor:31", start=18, option_steps=[1, 3, 6, 12], gamma=0.7, drug_bias=45, temperature=300,
        outcome=[
            Outcome(name="food", state=0, reward=640),
            Outcome(name="drug", state=30, reward=410, drug=True, punishment=-520),
        ],
    )  # fmt: skip
    tables = tabulate(task)
    conditions = conditions_of(task)
    agents, (experience,) = trained([conditions], tables)
    closed = fixed_point(tables, conditions) * (experience.updates > 0)
    np.testing.assert_allclose(agents.values[0], closed, atol=0.002 * 640)


@pytest.mark.parametrize(
    ("dt", "temperature", "values"),
    [
        ("5*ms", 0.05, [10, 10.04]),
        ("1*ms", 10, [-4, 6]),
        ("5*ms", 900, [-15, 15]),
        ("5*ms", 10, [8, -6, 3]),
        ("2*ms", 5, [8, -14, 3, 7]),
    ],
)
def test_choices_follow_the_softmax_at_any_step_and_temperature(dt, temperature, values):
    shares = choice_shares(values, temperature, Models.load().changed({"population.dt": dt}))
    # Four standard errors of a share of 40,000 choices.
    np.testing.assert_allclose(shares, softmax(np.array(values) / temperature), atol=0.01)


@pytest.mark.parametrize(
    ("overrides", "fault"),
    [
        ({"dopamine.tonic": "0*Hz"}, "dopamine saturated"),
        ({"cortex.w_thalamus": 0}, "a decision never came"),
        ({"striatum.gate": "0*Hz"}, "a rate is not finite"),
    ],
)
def test_faults_are_reported_and_never_averaged_in(overrides, fault):
    result = striosome.learn("food-drug", episodes=30, seeds=2, set=overrides)
    assert result.agents.fault.str.contains(fault).all()
    assert result.agents.drug_share.isna().all()
    assert result.values.value.isna().all()


@pytest.mark.slow
def test_stock_brian2_learns_the_same_from_the_same_noise():
    models = Models.load()
    thalamus = models.sources["thalamus"].replace("rand()", "noise(t, j)")
    thalamus += """
import brian2, numpy
draws = numpy.random.default_rng(0).random((20000, 6))
PARAMETERS["noise"] = brian2.TimedArray(draws, dt=5 * brian2.ms)
"""
    models = replace(models, sources=models.sources | {"thalamus": thalamus})
    fused, stock = (
        SpiralAgents(TABLES, [0], models, simulator=name) for name in ("fused", "brian2")
    )
    (ours,), (theirs,) = (
        agents.train([replace(USUAL, episodes=20, control=1)]) for agents in (fused, stock)
    )
    assert fused.ensemble.simulator == "fused"
    assert set(ours.outcomes) == {0, 1}
    np.testing.assert_array_equal(ours.steps.channel, theirs.steps.channel)
    np.testing.assert_array_equal(ours.steps.time, theirs.steps.time)
    np.testing.assert_allclose(fused.values, stock.values, rtol=0, atol=1e-9)


def test_an_agent_is_the_same_in_any_batch_on_any_threads():
    results = set()
    for seeds, threads in [([7], 1), (range(5, 8), 1), (range(21), 2)]:
        agents = SpiralAgents(TABLES, seeds, Models.load(), threads=threads)
        agents.train([replace(USUAL, episodes=30, gamma=1 - seed / 50) for seed in seeds])
        results.add(agents.values[list(seeds).index(7)].tobytes())
    assert len(results) == 1
