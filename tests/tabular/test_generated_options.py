"""What must hold in any task of options."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from generated_options import natural_option_task, random_option_task
from tiers import quickly

import striosome
from striosome import Option, Outcome, Task
from striosome.agents import saved_agents
from striosome.tabular import Learner, natural_values
from striosome.tasks import conditions_of, tabulate


def worst_gap(task, expected):
    """Return how far any level's mean value is from the `expected`, in largest rewards."""
    # Values depend neither on where episodes start nor on what is chosen, so both are left to chance.
    task = task.changed(start=dict.fromkeys(task.states, 1 / len(task.states)))
    tables = tabulate(task)
    learner, conditions = Learner(tables, 0), conditions_of(task)
    conditions = replace(conditions, learning_rate=0.005, temperature=1e15, control=0)
    learner.train(replace(conditions, episodes=50_000))
    samples = []
    for _ in range(100):
        learner.train(replace(conditions, episodes=2000))
        samples.append(learner.values.copy())
    mean = np.mean(samples, axis=0)
    gaps = [
        mean[tables.unit[:, task.states.index(state)], task.options.index(option)] - value
        for (state, option), value in expected.items()
    ]
    return np.abs(gaps).max() / task.outcome[0].reward


@pytest.mark.parametrize("seed", range(50))
def test_each_level_meets_the_closed_form(seed):
    # The mean's standard error is up to 1%, in an undiscounted loop that is worth several rewards.
    task = natural_option_task(seed)
    assert worst_gap(task, natural_values(task)) < 0.03


def test_another_discount_misses_the_closed_form():
    press = Option(name="press", state="s", pays="food")
    task = Task(start="s", option=press, outcome=Outcome(name="food", reward=1), gamma=0.9)
    assert worst_gap(task.changed(gamma=0.85), natural_values(task)) > 0.03


def learn(task, **keys):
    return striosome.learn(task, **({"model": "tabular", "seeds": 2, "trials": True} | keys))


@pytest.mark.parametrize("seed", quickly(6, range(30)))
def test_no_cut_changes_a_run_and_a_replay_repeats_it(seed):
    task = random_option_task(seed)
    tables = tabulate(task)
    conditions = conditions_of(task, task.phases[0])
    whole, pieces, twin = Learner(tables, seed), Learner(tables, seed), Learner(tables, seed + 1)
    steps = whole.train(conditions, trace=True).steps
    for _ in range(conditions.episodes):
        pieces.train(replace(conditions, episodes=1))
    twin.replay(conditions, steps)
    assert np.isfinite(whole.values).all()
    np.testing.assert_array_equal(pieces.values, whole.values)
    np.testing.assert_array_equal(pieces.known, whole.known)
    np.testing.assert_array_equal(twin.values, whole.values)


@pytest.mark.parametrize("seed", range(8))
def test_saved_agents_go_on_exactly(seed, tmp_path):
    task = random_option_task(seed).changed(phase=(), intervention=())
    whole = learn(task, episodes=50)
    (tmp_path / saved_agents.FILE).write_bytes(
        saved_agents.as_bytes(learn(task, episodes=20).cohorts)
    )
    rest = striosome.learn(task, resume=tmp_path, episodes=30, trials=True)
    assert rest.values.value.tolist() == whole.values.value.tolist()
    later = whole.trials[whole.trials.episode > 20].reset_index(drop=True)
    pd.testing.assert_frame_equal(
        rest.trials.drop(columns="episode"), later.drop(columns="episode"), check_dtype=False
    )


@pytest.mark.parametrize("seed", range(6))
def test_saved_agents_keep_everything_in_a_task_that_gained_an_option_and_an_outcome(seed):
    task = random_option_task(seed).changed(phase=(), intervention=(), control="planner")
    first = learn(task)
    gained = task.changed(
        outcome=[Outcome(name="water", reward=0), *task.outcome],
        option=[*task.option, Option(name="drink", state=task.states[0], pays="water")],
        phase={"unavailable": "drink"},
    )
    plain, richer = (striosome.learn(t, resume=first, trials=True) for t in (task, gained))
    pd.testing.assert_frame_equal(richer.trials, plain.trials)
    old_values = richer.values[richer.values.option != "drink"]
    assert old_values.value.tolist() == plain.values.value.tolist()


def scaled(task, factor):
    """Return the task with every amount multiplied, and with the default settings."""
    options = []
    for option in task.option:
        pays = [
            pay.model_copy(update={"amount": pay.amount and tuple(factor * a for a in pay.amount)})
            for pay in option.pays
        ]
        options.append(
            option.model_copy(update={"cost": factor * option.cost, "pays": tuple(pays)})
        )
    outcomes = [o.model_copy(update={"reward": factor * o.reward}) for o in task.outcome]
    cost = task.control_cost and factor * task.control_cost
    unset = dict.fromkeys(["temperature", "drug_bias", "selectivity"])
    keys = {"option": options, "outcome": outcomes, "control_cost": cost}
    return task.changed(**keys, **unset, phase=(), intervention=())


def experience(task, seed=0, episodes=300):
    learner = Learner(tabulate(task), seed)
    steps = learner.train(replace(conditions_of(task), episodes=episodes), trace=True).steps
    return learner, steps


@pytest.mark.parametrize("seed", range(20))
def test_rewards_of_1_give_the_choices_of_rewards_of_15(seed):
    task = random_option_task(seed)
    unit = task.outcome[0].reward
    (small, small_steps), (large, large_steps) = (
        experience(scaled(task, reward / unit)) for reward in (1, 15)
    )
    np.testing.assert_array_equal(small_steps.channel, large_steps.channel)
    np.testing.assert_allclose(15 * small.values, large.values, atol=1e-9)


def renamed_and_reversed(task):
    def new(name):
        return name and name[::-1].upper()

    def chances(old):
        return {new(state): chance for state, chance in reversed(old.items())}

    options = []
    for option in reversed(task.option):
        pays = [
            pay.model_copy(update={"outcome": new(pay.outcome), "arriving": new(pay.arriving)})
            for pay in option.pays
        ]
        names = {"name": new(option.name), "state": tuple(map(new, reversed(option.state)))}
        options.append(
            option.model_copy(update=names | {"pays": tuple(pays), "next": chances(option.next)})
        )
    outcomes = [o.model_copy(update={"name": new(o.name)}) for o in reversed(task.outcome)]
    terminal = [new(state) for state in task.terminal]
    keys = {"option": options, "outcome": outcomes, "terminal": terminal}
    return task.changed(start=chances(task.starts), **keys), new


@pytest.mark.parametrize("seed", range(20))
def test_names_and_order_do_not_matter(seed):
    """Given the same choices and luck, the two learn the same values and make the same plans."""
    task = random_option_task(seed).changed(phase=(), intervention=(), control="planner")
    other, new = renamed_and_reversed(task)
    learner, steps = experience(task, episodes=60)
    tables, twin = learner.tables, Learner(tabulate(other), 0)

    channels = np.array([other.options.index(new(name)) for name in task.options])
    states = np.full(len(tables.state_names) + 1, -1)  # and the end is −1 in both
    for state, channel in zip(tables.choices.state, tables.choices.channel, strict=True):
        choice = tables.choices.at[state, channel]
        twins = twin.tables.choices.at[
            other.states.index(new(task.states[state])), channels[channel]
        ]
        states[np.nonzero(tables.choices.at == choice)[0]] = np.nonzero(
            twin.tables.choices.at == twins
        )[0]
    state, channel = states[steps.state], channels[steps.channel]
    following = states[tables.successors[steps.state, steps.channel, steps.branch]]
    branch = np.argmax(twin.tables.successors[state, channel] == following[:, None], axis=1)
    conditions = replace(conditions_of(other), episodes=60)
    twin.replay(conditions, replace(steps, state=state, channel=channel, branch=branch))

    decisions = np.arange(len(task.states))
    ours = learner.values[tables.unit[:, decisions]]
    theirs = twin.values[twin.tables.unit[:, states[decisions]]][..., channels]
    tolerance = 1e-6 * task.outcome[0].reward
    np.testing.assert_allclose(theirs, ours, atol=tolerance)
    plans = twin.prospects(conditions)[states[decisions]][:, channels]
    np.testing.assert_allclose(plans, learner.prospects(conditions_of(task)), atol=tolerance)
