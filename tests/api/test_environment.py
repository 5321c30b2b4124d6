"""Tasks as Gymnasium environments."""

import numpy as np
import pytest
from by_hand import task_of
from generated_options import natural_option_task, random_option_task
from gymnasium.utils.env_checker import check_env

import striosome
from striosome import InputError, Outcome, Task, TaskEnv
from striosome.tabular import natural_values

LAKE = Task(world="gym:FrozenLake-v1", start=0, outcome=Outcome(name="gift", state=15, reward=1))


@pytest.mark.parametrize(
    "task", ["food-drug", "maze", "go-no-go", LAKE, striosome.load_task("maze").changed(slip=0.3)]
)
def test_any_task_is_a_sound_environment(task):
    check_env(TaskEnv(task), skip_render_check=True)


def test_an_environment_pays_as_the_task_does():
    environment = TaskEnv("food-drug")
    environment.reset(seed=0)
    steps = [environment.step(1)[:3] for _ in range(6)]
    assert steps == [
        (5, 0, False),
        (6, 0, False),
        (7, 0, False),
        (8, 0, False),
        (9, 15, False),
        (9, -10, True),
    ]


@pytest.mark.parametrize("seed", range(12))
def test_any_task_of_options_is_a_sound_environment(seed):
    check_env(TaskEnv(random_option_task(seed)), skip_render_check=True)


def test_what_is_no_task_or_no_action_is_refused():
    with pytest.raises(InputError, match="task must be"):
        TaskEnv(3)
    with pytest.raises(InputError, match="from 0 to 1, not 2"):
        TaskEnv("food-drug").step(2)


def test_an_action_is_a_whole_option():
    shock = {"outcome": "shock", "delay": 1}
    press = {"name": "press", "steps": 2, "cost": 1, "pays": ["food", shock], "next": "t"}
    environment = TaskEnv(task_of(press, {"name": "rest", "state": "t"}))
    state, info = environment.reset(seed=0)
    assert (state, info["state"], info["action_mask"].tolist()) == (0, "s", [1, 0])
    assert environment.step(1)[:4] == (0, 0, False, False)
    *step, info = environment.step(0)
    assert step == [1, 8 - 4 - 2, False, False]
    assert info["outcomes"] == ["food", "shock"]
    assert (info["discounted"], info["discount"]) == (8 / 4 - 4 / 8 - 1.5, 1 / 4)
    assert environment.step(1)[:4] == (2, 0, True, False)


def test_an_episode_of_options_is_cut_off_at_the_cap():
    environment = TaskEnv(task_of({"name": "wait", "steps": 2, "next": "s"}, {"name": "go"}, cap=5))
    environment.reset(seed=0)
    assert [environment.step(0)[3] for _ in range(3)] == [False, False, True]


def episodes(environment, count, key=None):
    """Take the first option once in each episode, and return its rewards or a key of its info."""
    environment.reset(seed=0)
    found = []
    for _ in range(count):
        _, reward, _, _, info = environment.step(0)
        found.append(info[key] if key else reward)
        environment.reset()
    return found


@pytest.mark.parametrize(
    ("payment", "keys", "key", "expected"),
    [
        ({"amount": [1, 2, 3]}, {}, None, [1, 2, 3, 1, 2]),
        ({"probability": [1, 0]}, {"block_length": 2}, None, [8, 8, 0, 0, 8]),
        ({"adjust": 1}, {}, "discounted", [4, 2, 1, 0.5, 0.25]),
        (
            {"amount": [1, 2, 3]},
            {"phase": [{"episodes": 2}, {"episodes": 1, "worth": {"food": 80}}]},
            None,
            [1, 2, 30, 10, 20],
        ),
    ],
)
def test_schedules_and_phases_move_on_until_a_seed_starts_them_over(payment, keys, key, expected):
    environment = TaskEnv(
        task_of({"name": "press", "pays": {"outcome": "food", **payment}}, **keys)
    )
    assert episodes(environment, 5, key) == expected
    assert episodes(environment, 5, key) == expected


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(4))
def test_the_best_options_earn_the_closed_form(seed):
    task = natural_option_task(seed)
    values, environment = natural_values(task), TaskEnv(task)

    def best(state):
        return max((value, name) for (where, name), value in values.items() if where == state)

    environment.reset(seed=seed)
    surprises = []
    for _ in range(400):
        _, info = environment.reset()
        surprise, discount, ended = -best(info["state"])[0], 1, False
        while not ended:
            action = task.options.index(best(info["state"])[1])
            _, _, ended, _, info = environment.step(action)
            surprise += discount * info["discounted"]
            discount *= info["discount"]
        surprises.append(surprise)
    assert np.mean(surprises) == pytest.approx(0, abs=4 * np.std(surprises) / np.sqrt(400) + 1e-9)
