"""The loops on discovered levels, with learned gains, controllers, protocols and interventions."""

import numpy as np
import pandas as pd
import pytest
import xarray
from scipy.special import softmax
from twins import replay

import striosome
from striosome import InputError, Intervention, Outcome, Phase, Task, load_task
from striosome.circuits import SpiralAgents
from striosome.model_files import Models
from striosome.tasks import conditions_of, tabulate

BOTH = pytest.mark.parametrize("model", ["tabular", "rate"])
REWARD = 10


def task_in(world, start, goals, **settings):
    outcomes = [
        Outcome(name=f"goal {n}", state=goal, reward=REWARD) for n, goal in enumerate(goals)
    ]
    return Task(
        world=world, start=start, outcome=outcomes, **({"drug_bias": 0, "gamma": 0.7} | settings)
    )


TASKS = {
    "four rooms": task_in("four-rooms", "1,1", ["9,1", "9,9"], clusters=[4]),
    "tree": task_in("tree:4", 15, [18, 22, 30], clusters=[6, 2]),
    "slips": task_in("rooms:2x1", "1,2", ["9,0", "0,0"], clusters=[4], slip=0.2, gamma_steps=14),
}


def true_discounts(task):
    """Γ from the start by plain iteration over a dense matrix, with none of the product's tables."""
    world, moves = task.world, task.world.moves.toarray()
    goals, start = [world.index(o.state) for o in task.outcome], world.index(task.start)
    moves[goals] = 0
    distances = np.where(np.arange(len(world))[:, None] == goals, 0.0, np.inf)
    for _ in moves:
        distances = np.minimum(
            distances, 1 + np.where(moves[..., None] > 0, distances, np.inf).min(axis=1)
        )
    g, found = task.gamma ** (1 / (task.gamma_steps or distances[start].max())), []
    for goal, distance in zip(goals, distances.T, strict=True):
        aimed = np.eye(len(world))[np.where(moves > 0, distance, np.inf).argmin(axis=1)]
        step = (
            (1 - task.slip) * aimed + task.slip * moves / np.maximum(moves.sum(1), 1)[:, None]
        ) * moves
        found.append(
            np.linalg.solve(np.eye(len(world)) - g * step, np.eye(len(world))[goal])[start]
        )
    return np.array(found)


def worst_start_error(task, model):
    result = striosome.learn(task, model=model, seeds=1, episodes=700)
    values = result.values[result.values.state == task.start].pivot_table(
        "value", "level", "option", dropna=False
    )
    assert true_discounts(task).min() >= 0.3
    assert len(values) == task.levels
    return np.abs(values.to_numpy() / REWARD - true_discounts(task)).max()


@pytest.mark.slow
@BOTH
@pytest.mark.parametrize("name", TASKS)
def test_every_level_learns_the_discounted_reward(name, model):
    # Slips reach nodes whose values have not yet converged, which costs up to 1% of the reward.
    assert worst_start_error(TASKS[name], model) < 0.01


@pytest.mark.slow
@BOTH
def test_gains_from_replayed_options_work_and_from_random_walks_do_not(model):
    # Twenty replays from each state give its chance to slip within about 2%.
    assert worst_start_error(TASKS["slips"].changed(gains="ofc"), model) < 0.05
    assert worst_start_error(TASKS["tree"].changed(gains="ofc"), model) < 0.01
    assert worst_start_error(TASKS["tree"].changed(gains="ofc-random-walk"), model) > 0.2


@pytest.mark.slow
@pytest.mark.parametrize(
    "task",
    [
        load_task("maze").changed(episodes=40, control=0, gains="ofc"),
        load_task("maze").changed(episodes=40, control="planner"),
        load_task("two-choice-2023").changed(control=1, temperature=5),
        load_task("go-no-go").changed(episodes=30),
        load_task("near-drug").changed(episodes=60, level_gammas=[0.5, 0.7, 0.9]),
    ],
    ids=["learned gains", "planner", "rule of 2023", "no-go", "a discount for each level"],
)
def test_the_circuit_follows_the_reference_on_its_own_choices(task):
    labels = striosome.discover(task.world, clusters=4, model="tabular").hierarchy.labels
    tables, conditions = tabulate(task, labels), conditions_of(task)
    agents = SpiralAgents(tables, [0], Models.load(), [conditions])
    (experience,) = agents.train([conditions])
    twin, values = replay(tables, conditions, experience)
    np.testing.assert_array_equal(twin.steps.state, experience.steps.state)
    # The tail of each dopamine response leaks 0.4% into the next step, as in the corridor.
    np.testing.assert_allclose(agents.values[0], values, atol=0.06)


def test_with_a_discount_for_each_level_values_disagree_and_the_result_says_so():
    result = striosome.learn(
        load_task("food-delay").changed(level_gammas=[0.5, 0.7, 0.9]), model="tabular", seeds=1
    )
    assert result.values.query(
        "state == '8' and option == 'delayed'"
    ).value.tolist() == pytest.approx([2.5, 4.9, 8.1])
    assert "no longer agree" in result.notes()[0]


@BOTH
def test_the_planner_samples_outcomes_by_their_worth_without_the_bias(model):
    result = striosome.learn(
        "near-drug", model=model, control="planner", gamma=0.8, drug_bias=9, episodes=500, seeds=8
    )
    expected = softmax(np.array([15 * 0.8**2, (15 - 10 * 0.8) * 0.8]) / 10)[1]
    assert result.agents.drug_share.mean() == pytest.approx(expected, abs=4 * 0.5 / np.sqrt(4000))


def test_soft_allocation_follows_the_reference():
    shares = {}
    for selectivity in (-1, 1):
        task = load_task("food-drug").changed(
            control="soft", selectivity=selectivity, episodes=400, drug_bias=6
        )
        rate, tabular = (
            striosome.learn(task, model=m, seeds=n).agents.drug_share
            for m, n in [("rate", 8), ("tabular", 200)]
        )
        assert rate.mean() == pytest.approx(tabular.mean(), abs=4 * tabular.std() / np.sqrt(8))
        shares[selectivity] = rate.mean()
    assert shares[1] > shares[-1] + 0.15


@BOTH
def test_a_habit_outlasts_abstinence_and_relapses(model):
    phases = [
        Phase(name="acquisition", punishments={"drug": 0}),
        Phase(name="abstinence", unavailable="drug"),
        Phase(name="relapse", control=0),
        Phase(name="devalued", rewards={"drug": -40}, drug_bias=0),
    ]
    result = striosome.learn(
        load_task("food-drug").changed(phase=phases, episodes=150), model=model, seeds=3
    )
    shares = result.phases.groupby("phase").drug_share.mean()
    assert shares["abstinence"] == 0
    assert shares["relapse"] > 0.5 > shares["devalued"]
    assert result.agents.episodes.tolist() == [600] * 3


def start_values(result, option):
    own = result.values[
        (result.values.state == result.task.start) & (result.values.option == option)
    ]
    return own.groupby("level").value.mean().tolist()[::-1]


@BOTH
def test_a_dopamine_pulse_at_the_food_is_learned_as_extra_reward(model):
    pulse = Intervention(
        target="dopamine",
        levels=2,
        stimulation=8,
        event="outcome",
        option="food",
        probability=0.5,
        first_episode=51,
    )
    result = striosome.learn(
        "food-drug", model=model, gamma=1, interventions=[pulse], episodes=600, seeds=16
    )
    # Half of the pulses come, so a value has an SD of 0.9 about 15 + 4; 16 agents, of 0.23.
    assert start_values(result, "food") == pytest.approx([19] * 3, abs=0.9)
    assert start_values(result, "drug") == pytest.approx([11, 14, 17], abs=0.05)


def test_stimulating_a_population_during_decisions_biases_choice_and_only_in_its_episodes():
    silence = Intervention(target="gpi", scale=0, event="choice", duration=0.3, first_episode=201)
    task = load_task("food-drug").changed(
        temperature=2, gamma=1, phase=[Phase(episodes=200), Phase(episodes=200)]
    )
    shares = (
        striosome.learn(task, drug_bias=-3, interventions=[silence], seeds=4)
        .phases.groupby("phase")
        .drug_share.mean()
    )
    assert shares["1"] < 0.15
    assert shares["2"] == pytest.approx(0.5, abs=4 * 0.5 / np.sqrt(800))


@BOTH
def test_an_intervention_of_zero_strength_changes_nothing(model):
    nothing = [
        Intervention(target="dopamine", stimulation=0, event="step", last_episode=7),
        Intervention(target="relay", scale=1),
    ]
    plain, treated = (
        striosome.learn("food-drug", model=model, episodes=30, seeds=2, interventions=i)
        for i in ([], nothing)
    )
    pd.testing.assert_frame_equal(plain.values, treated.values, check_exact=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lesion": "d3"}, "populations are cortex, d1, d2"),
        ({"lesion": "d3=1"}, "populations are cortex, d1, d2"),
        ({"lesion": "d1", "model": "tabular"}, "Use one of relay"),
        ({"lesion": "d1:7"}, "levels must be from 0 to 2"),
        ({"record": "dopamine.rate"}, r"dopamine\.r"),
        ({"record": "cortex_to_d1.w", "seeds": 999}, "GB"),
        ({"resume": "nowhere"}, "cannot be read"),
    ],
)
def test_a_wrong_name_lists_the_right_ones(options, message):
    with pytest.raises(InputError, match=message):
        striosome.learn("food-drug", **options)


def test_only_the_episodes_asked_for_are_recorded(tmp_path):
    options = {"episodes": 40, "seeds": 2, "record_episodes": (3, 4)}
    striosome.learn(
        "food-drug", record=["dopamine.r", "world.state"], record_step=0.01, **options
    ).save(tmp_path)
    with xarray.open_dataset(tmp_path / "recordings.nc", engine="h5netcdf") as data:
        assert set(data.episode.values[np.isfinite(data.episode.values)]) == {3, 4}
        assert data["dopamine.r"].sizes["dopamine_unit"] == 3
        assert data["dopamine.r"].max() > 26
        np.testing.assert_allclose(np.diff(data.time[0, :50]), 0.01)
    steps = striosome.learn(
        "food-drug", model="tabular", record="dopamine.error", **options
    ).recordings
    assert steps.sizes["sample"] in (10, 11, 12)
