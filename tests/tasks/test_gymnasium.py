import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import striosome
from striosome import Outcome, Task, TaskEnv


def lake(**settings):
    return Task(
        world="gym:FrozenLake-v1",
        start=0,
        outcome=[Outcome(name="gift", state=15, reward=1)],
        **settings,
    )


@pytest.mark.parametrize(
    "task", ["food-drug", "maze", "go-no-go", lake(), striosome.load_task("maze").changed(slip=0.3)]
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


def test_a_transition_table_is_a_world():
    cliff = striosome.load_world(gymnasium.make("CliffWalking-v1"))
    task = Task(
        world=cliff,
        start=36,
        clusters=[3],
        outcome=[Outcome(name="end", state=47, reward=1)],
        gamma=0.5,
        gamma_steps=13,
    )
    values = striosome.learn(task, model="tabular", seeds=1).values
    assert values[values.state == "36"].value.tolist() == pytest.approx([0.5] * 3)


@pytest.mark.parametrize("model", ["tabular", "rate"])
def test_on_slippery_ice_the_start_is_worth_the_chance_to_cross(model):
    result = striosome.learn(lake(clusters=[2], gamma=1), model=model, seeds=4, episodes=300)
    # The best policy crosses the 4 × 4 lake with chance 14/17.
    assert result.values[result.values.state == "0"].value.to_numpy() == pytest.approx(
        14 / 17, abs=0.01
    )
    assert result.agents.share_gift.mean() == pytest.approx(14 / 17, abs=4 * 0.38 / np.sqrt(1200))
