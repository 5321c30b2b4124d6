"""Legal tasks of options, drawn from a seed, over every feature and setting."""

import numpy as np
from generated_tasks import pick
from striosome.tabular.interventions import TARGETS

from striosome import Intervention, Option, Outcome, Payment, Phase, Task

STATES = ("light", "dark", "tone", "odour")
NAMES = ("press", "poke", "rest")
TERMINAL = "home"


def _chances(rng, states, total):
    """Return chances that add up to `total`. None is so small that its state is hardly met."""
    weights = rng.uniform(1, 2, len(states))
    return dict(zip(states, (total * weights / weights.sum()).tolist(), strict=True))


def _next(rng, states, here, needed):
    """Return chances that include the `needed` states. Only a way forward can be certain."""
    following = [state for state in states if state in needed or rng.random() < 0.25]
    forward = all(states.index(state) > max(map(states.index, here)) for state in following)
    if rng.random() < 0.2:
        following.append(TERMINAL)
    return _chances(rng, following, pick(rng, 1, 1, 0.7) if forward else pick(rng, 0.4, 0.6))


def _payment(rng, outcomes, following, schedules):
    outcome = pick(rng, *outcomes)
    keys = {"probability": pick(rng, 1, 1, 0.7, 0.3), "delay": pick(rng, 0, 0, 2, 7.5)}
    if following and rng.random() < 0.2:
        keys["arriving"] = pick(rng, *following)
    if rng.random() < 0.15:
        keys["amount"] = outcome.reward * pick(rng, 0.5, -0.25)
    if schedules:
        blocks = {"probability": pick(rng, (0.8, 0.2), (1, 0, 0.5))}
        drift = {"probability": 0.5, "drift": pick(rng, 0.025, 0.3), "bounds": (0.25, 0.75)}
        deck = {"amount": (outcome.reward * rng.choice([1, 0.5, 0, -1], 4)).tolist()}
        keys |= pick(rng, {}, {}, blocks, drift, deck, {"adjust": pick(rng, 0.5, 2)})
    return Payment(outcome=outcome.name, **keys)


def _numbers(rng, states, here, needed, outcomes, schedules):
    following = _next(rng, states, here, needed)
    count = pick(rng, 0, 1, 1, 1, 2)
    return {
        "steps": pick(rng, 1, 1, 2, 3, 5),
        "cost": outcomes[0].reward * pick(rng, 0, 0, 0.02, 0.1),
        "pays": [_payment(rng, outcomes, following, schedules) for _ in range(count)],
        "next": following,
    }


def _options(rng, states, outcomes, schedules):
    """Every state has the first name, whose option leads on to the state after it."""
    places = [(NAMES[0], [state]) for state in states]
    for name in NAMES[1 : pick(rng, 1, 2, 2, 3)]:
        having = [state for state in states if rng.random() < 0.75]
        shared = having and rng.random() < 0.3
        places += [(name, having)] if shared else [(name, [state]) for state in having]
    options = []
    for number, (name, here) in enumerate(places):
        needed = states[number + 1 : number + 2]
        numbers = _numbers(rng, states, here, needed, outcomes, schedules)
        options.append(Option(name=name, state=here, **numbers))
    return options


def _discounting(rng, levels, natural):
    kinds = [{"gamma": 1}, {"gamma": 0.9}, {"gamma": 0.6}, {"hyperbolic_k": pick(rng, 0.05, 0.5)}]
    if not natural:  # under these the levels are not meant to agree
        level_gammas = {"level_gammas": rng.uniform(0.6, 1, levels).tolist()}
        kinds.append(pick(rng, level_gammas, {"rule": "naive"}))
    return pick(rng, *kinds) | {"gamma_steps": pick(rng, None, None, 1, 5)}


def _control(rng, levels):
    level = int(rng.integers(levels))
    return pick(rng, None, level, level, "soft", "soft", "planner", f"planner:0.4+{level}:0.6")


def _later_phase(rng, task, schedules):
    outcome, option = pick(rng, *task.outcome), pick(rng, *task.option)
    numbers = _numbers(rng, task.states, option.state, (), task.outcome, schedules)
    changed = pick(rng, ["steps"], ["cost"], ["pays", "next"], list(numbers))
    change = {"name": option.name, "state": option.state} | {key: numbers[key] for key in changed}
    return Phase(
        rewards=pick(rng, {}, {outcome.name: outcome.reward * pick(rng, 0, 2)}),
        worth=pick(rng, {}, {}, {outcome.name: outcome.reward * pick(rng, 0, 0.5)}),
        unavailable=pick(rng, (), (), task.options[1:2]),
        priming=rng.random() < 0.3,
        start=pick(rng, None, None, task.states[-1]),
        option=pick(rng, (), change, change),
        control=_control(rng, task.levels),
        control_cost=pick(rng, None, None, None, abs(outcome.reward)),
        drug_bias=pick(rng, None, None, 0),
    )


def _intervention(rng, task):
    where = {
        "levels": pick(rng, None, [int(rng.integers(task.levels))]),
        "first_episode": pick(rng, 1, 6),
    }
    if rng.random() < 0.6:
        return Intervention(target=pick(rng, *TARGETS), scale=pick(rng, 0, 0.5, 1.5), **where)
    return Intervention(
        target="dopamine",
        stimulation=task.outcome[0].reward * pick(rng, -0.3, 0.5),
        event=pick(rng, "start", "step", "outcome"),
        option=pick(rng, None, NAMES[0]),
        **where,
    )


def natural_option_task(seed):
    """Return a task whose values have a closed form, with 1 to 4 levels, in turn by `seed`.

    It has one phase, and no drug, schedule, slow plasticity or intervention. Its first outcome
    has the largest reward, and its temperature is high enough for every option to be tried.
    """
    return _task(np.random.default_rng(seed), levels=seed % 4 + 1, natural=True)


def random_option_task(seed):
    """Return a task with any feature and setting, and 1 to 4 levels, in turn by `seed`."""
    rng = np.random.default_rng(seed)
    task = _task(rng, levels=seed % 4 + 1, natural=False)
    unit = task.outcome[0].reward
    return task.changed(
        temperature=pick(rng, None, 0.1 * unit, 5 * unit),
        drug_bias=pick(rng, None, None, 0.5 * unit, -0.1 * unit),
        learning_rate=pick(rng, 0.02, 0.1, 0.1, 0.5, 1),
        negative_learning_rate=pick(rng, None, None, 0.05, 0.3),
        trace=pick(rng, 0, 0, 0.6, 1),
        forgetting=pick(rng, 0, 0, 0.1),
        transition_learning_rate=pick(rng, 0.02, 0.3),
        selectivity=pick(rng, None, None, 3 / unit, -3 / unit),
        cap=pick(rng, None, None, 6),
        phase=pick(rng, (), (Phase(), _later_phase(rng, task, schedules=True))),
        intervention=[_intervention(rng, task) for _ in range(pick(rng, 0, 0, 0, 1, 2))],
    )


def random_temperament(seed, task):
    """Return settings of a temperament for any task. Each is at its default now and then."""
    rng, unit = np.random.default_rng(seed), task.largest_reward
    return {
        "lower_learning_rate": pick(rng, None, 0.05, 0.9),
        "habit_bias": unit * pick(rng, 0, 0.1, 0.3, -0.2),
        "forgone_learning": pick(rng, 0, 0.4, 1),
        "planner_forgetting": pick(rng, 0, 0.2, 1),
        "planner_optimism": unit * pick(rng, 0, 0.5, -2),
        "curvature": pick(rng, 1, 0, 0.5, 2),
        "loss_weight": pick(rng, 1, 0, 2.5),
        "option_bias": pick(rng, None, {task.options[-1]: pick(rng, 0.5, -2)}),
        "perseveration": pick(rng, 0, 1, -3),
        "perseveration_rate": pick(rng, 0.1, 1),
        "chaining": pick(rng, 0, 2, -1),
        "chaining_rate": pick(rng, 0.1, 1),
        "repetition": pick(rng, 0, 0.5, -1),
        "win_stay": pick(rng, 0, 1, -0.5),
    }


def _task(rng, levels, natural):
    unit = pick(rng, 1, 15, 400)  # the size of a reward
    outcomes = [
        Outcome(name="food", reward=unit),
        Outcome(name="dose", reward=0.7 * unit, drug=not natural),
        Outcome(name="shock", reward=-0.5 * unit),
    ][: pick(rng, 1, 2, 3, 3)]
    states = list(STATES[: pick(rng, 1, 2, 3, 4)])
    return Task(
        start=pick(rng, states[0], _chances(rng, states[:2], 1)),
        outcome=outcomes,
        option=_options(rng, states, outcomes, schedules=not natural),
        terminal=TERMINAL,
        loops=levels,
        control=_control(rng, levels),
        control_cost=pick(rng, None, None, 0.1 * unit),
        temperature=2 * unit if natural else None,
        block_length=None if natural else pick(rng, 5, (3, 8)),
        episodes=30,
        **_discounting(rng, levels, natural),
    )
