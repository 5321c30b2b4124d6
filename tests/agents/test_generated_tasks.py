"""Properties that hold for any task: the circuit follows the reference, and nuisances do not matter."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from generated_options import random_temperament
from generated_tasks import random_maze, random_task
from hypothesis import given, settings
from hypothesis import strategies as st
from striosome.tabular.interventions import TARGETS
from tiers import quickly

import striosome
from striosome import Intervention, Outcome, Task, load_task
from striosome.circuits import SpiralAgents
from striosome.model_files import Models
from striosome.tabular import Learner, fixed_point, outcome_probabilities
from striosome.tasks import conditions_of, protocol, tabulate, tabulate_flat

BOTH = pytest.mark.parametrize("model", ["tabular", "rate"])


def tables_of(task):
    if not task.cluster_counts:
        return tabulate_flat(task)
    found = striosome.discover(
        task.world, clusters=task.cluster_counts, seed=task.discovery_seed, model="tabular"
    )
    return tabulate(task, found.hierarchy.labels)


def replay_gap(task, models, seeds=(0,)):
    """Return the circuits' mean values less the reference's, given the same choices and luck."""
    tables, stretches = tables_of(task), protocol(task)
    circuits = SpiralAgents(tables, seeds, models, stretches)
    twins = [Learner(tables, seed) for seed in seeds]
    for conditions in stretches:
        experiences = circuits.train([conditions] * len(seeds))
        for experience, twin in zip(experiences, twins, strict=True):
            assert (experience.fault, experience.saturated) == ("", "")
            replayed = twin.replay(conditions, experience.steps)
            np.testing.assert_array_equal(replayed.steps.chosen, experience.steps.chosen)
            np.testing.assert_array_equal(replayed.outcomes, experience.outcomes)
            np.testing.assert_array_equal(replayed.updates, experience.updates)
    reference = np.array([twin.values for twin in twins])
    largest = max(np.abs(reference).max(), *(c.largest_payment(tables) for c in stretches))
    return np.abs((circuits.values - reference).mean(axis=0)).max(), largest or 1


def tolerance(task):
    """As a share of the largest value. `world.leak` hands 0.4% of an error to the next step, and
    an error can be twice that value. In the last of four ticks of teaching, dopamine already hears
    the new weights, which changes a step by up to 5% of α, at its own level and at the one below.
    Where moves slip, each model's OFC learns its gains from twenty replays of its own.
    """
    sampled = 0.05 if task.slip and task.gains != "task" else 0
    return 0.008 + 0.1 * task.learning_rate**2 + sampled


@pytest.mark.parametrize("seed", quickly(2, range(10)))
def test_the_circuit_follows_the_reference_in_any_task(seed):
    task = random_task(seed)
    if seed % 3 == 1:
        task = task.changed(**random_temperament(seed, task))
    gap, largest = replay_gap(task, Models.load())
    assert gap < tolerance(task) * largest


def test_a_circuit_with_a_weak_relay_does_not():
    models = Models.load()
    edited = models.sources["dopamine"].replace("(reward - relay", "(reward - 0.9 * relay")
    broken = Models(models.sources | {"dopamine": edited}, models.paths)
    task = load_task("maze").changed(episodes=60)
    gap, largest = replay_gap(task, broken)
    assert gap > 3 * tolerance(task) * largest


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["undiscount", "2023"])
def test_every_intervention_means_the_same_in_the_circuit_and_the_reference(rule):
    changes = [
        Intervention(target=target, scale=scale, first_episode=first, last_episode=first + 9)
        for number, target in enumerate(TARGETS)
        for scale, first in [(0.5, 20 * number + 11), (1.5, 20 * number + 21)]
    ]
    task = load_task("food-drug").changed(rule=rule, punishment_timing="summed", control="soft")
    tables = tabulate(task)
    for_each = [
        conditions_of(task.changed(episodes=40, intervention=[change])) for change in changes
    ]
    circuits = SpiralAgents(tables, range(len(changes)), Models.load(), for_each)
    experiences = circuits.train(for_each)
    for conditions, experience, values in zip(for_each, experiences, circuits.values, strict=True):
        twin = Learner(tables, 0)
        twin.replay(conditions, experience.steps)
        assert experience.saturated == ""
        allowed = tolerance(task) * max(np.abs(twin.values).max(), 15)
        assert np.abs(values - twin.values).max() < allowed, conditions.interventions


@pytest.mark.parametrize("model", quickly(2, ["tabular", "rate", "spiking"]))
def test_a_pulse_of_dopamine_teaches_as_much_in_every_model(model):
    pulses = [
        Intervention(target="dopamine", levels=0, stimulation=5, event="outcome", option="a"),
        Intervention(
            target="dopamine", stimulation=-3, event="outcome", option="b", duration=0.033
        ),
    ]
    outcomes = [Outcome(name="a", state=0, reward=10), Outcome(name="b", state=2, reward=10)]
    task = Task(world="corridor:3", start=1, option_steps=[1], outcome=outcomes, temperature=20)
    result = striosome.learn(task, model=model, interventions=pulses, episodes=160, seeds=4)
    at_outcomes = result.values[result.values.state != "1"].groupby("option").value.mean()
    # A spiking value wanders with an SD of 0.5, and four are averaged; a pulse's is 5.
    allowed = 1 if model == "spiking" else 0.05
    assert at_outcomes.tolist() == pytest.approx([15, 10 - 3 * 0.033 / 0.02], abs=allowed)


def food_and_drug(seed):
    """Return a random maze whose two outcomes are equally far, with 2 to 16 clusters."""
    rng = np.random.default_rng(seed)
    world = random_maze(rng, 9)
    start = rng.integers(len(world))
    distance = world.distances_to(start)
    far = max(d for d in distance if (distance == d).sum() > 1)
    food, drug = (world.states[s] for s in rng.choice(np.flatnonzero(distance == far), 2, False))
    outcomes = [
        Outcome(name="food", state=food, reward=15),
        Outcome(name="drug", state=drug, reward=15, drug=True, punishment=-10),
    ]
    return Task(
        world=world,
        start=world.states[start],
        outcome=outcomes,
        clusters=[2 + seed * 14 // 9],
        discovery_seed=seed,
        gamma=1,
    )


def start_values(result):
    at_start = result.values[result.values.state == result.task.start]
    return at_start.pivot_table("value", "level", "option")


@pytest.mark.parametrize(
    ("model", "seed"),
    [
        *(("tabular", seed) for seed in range(10)),
        pytest.param("rate", 0, marks=pytest.mark.slow),
        pytest.param("rate", 9, marks=pytest.mark.slow),
    ],
)
def test_any_maze_with_any_clusters_gives_the_values_and_the_share_of_the_corridor(model, seed):
    result = striosome.learn(food_and_drug(seed), model=model, seeds=8, seed=8 * seed)
    # The rate circuit's transients leave 0.02, as in the corridor.
    assert start_values(result).drug.tolist() == pytest.approx([17, 14, 11], abs=0.02)
    # 0.4108 is the mean of 200 seeds in the corridor, where one seed has an SD of 0.0139.
    assert result.agents.drug_share.mean() == pytest.approx(0.4108, abs=4 * 0.0139 / np.sqrt(8))


@pytest.mark.parametrize("control", [0, 1, "soft"])
@pytest.mark.parametrize("clusters", [2, 7])
def test_equal_outcomes_are_taken_equally_whatever_the_clusters(control, clusters):
    outcomes = [Outcome(name="a", state=6, reward=15), Outcome(name="b", state=14, reward=15)]
    task = Task(world="ring:20", start=0, outcome=outcomes, clusters=[clusters], episodes=300)
    shares = striosome.learn(task, model="tabular", control=control, seeds=400).agents.share_a
    assert shares.mean() == pytest.approx(0.5, abs=4 * shares.sem())


@settings(max_examples=25)
@given(seed=st.integers(0, 10**6), slip=st.sampled_from([0, 0.3]))
def test_the_names_and_order_of_states_and_outcomes_do_not_matter(seed, slip):
    task = food_and_drug(seed % 10).changed(clusters=[], gamma=0.7, slip=slip, control=0)
    names = dict(zip(task.world.states, np.random.default_rng(seed).permutation(99), strict=False))
    edges = zip(*task.world.moves.nonzero(), strict=True)
    graph = nx.Graph([[names[task.world.states[end]] for end in edge] for edge in edges])
    renamed = task.changed(
        world=graph,
        start=names[task.start],
        outcome=[
            Outcome(**(dict(outcome) | {"name": str(number), "state": names[outcome.state]}))
            for number, outcome in enumerate(reversed(task.outcome))
        ],
    )

    def exact_shares(task):
        """Level 0 chooses on every step, so every route from every state counts."""
        tables, conditions = tabulate_flat(task), conditions_of(task)
        return outcome_probabilities(tables, conditions, fixed_point(tables, conditions))

    np.testing.assert_allclose(exact_shares(task), exact_shares(renamed)[::-1], atol=1e-6)


@pytest.mark.slow
@BOTH
def test_the_scale_of_rewards_does_not_matter_if_temperature_and_bias_scale_too(model):
    def learned(unit):
        task = load_task("food-drug")
        outcomes = [
            outcome.model_copy(
                update={"reward": unit * 15, "punishment": unit * outcome.punishment}
            )
            for outcome in task.outcome
        ]
        scaled = task.changed(outcome=outcomes, temperature=10 * unit, drug_bias=3 * unit)
        return striosome.learn(scaled, model=model, control=[2, 0], episodes=100, seeds=2)

    usual = learned(1)
    for unit in (1 / 15, 1e6):
        scaled = learned(unit)
        assert scaled.agents.drug_share.tolist() == usual.agents.drug_share.tolist()
        np.testing.assert_allclose(scaled.values.value / unit, usual.values.value, atol=1e-8)


@pytest.mark.slow
@BOTH
def test_an_agent_does_not_depend_on_the_rest_of_the_sweep(model):
    task = load_task("maze").changed(episodes=20, gamma=0.8)
    alone = striosome.learn(task, model=model, control=0, seeds=[3])
    swept = striosome.learn(
        task, model=["tabular", "rate"], control=["soft", 0], gamma=[0.8, 1], seeds=4
    )
    assert swept.agents.agent.tolist() == list(range(32))
    same = swept.agents.query("model == @model and control == 0 and gamma == 0.8 and seed == 3")
    values = swept.values[swept.values.agent == same.agent.item()].reset_index(drop=True)
    pd.testing.assert_frame_equal(values.assign(agent=0), alone.values, check_exact=True)
