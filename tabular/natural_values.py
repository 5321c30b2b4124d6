"""The closed form of a task of options. It reads the task itself, and none of its tables."""

from striosome.errors import InputError
from striosome.tasks import Option, Phase, Task, conditions_of

PRECISION = 1e-12  # as a share of the largest value


def natural_values(task: Task, phase: Phase | None = None) -> dict[tuple[str, str], float]:
    """Return the value of each (state, option) without the drug's bias, at which all levels agree.

    Q = −cost · Σ f(i) + Σ probability · reward · f(steps + delay) + f(steps) · Σ next · max Q(next)

    f is the discount over so many steps, and the first sum runs over the option's steps. Schedules
    count as they stand at first, and a deck counts as its mean.

    >>> press = Option(name="press", state="light", steps=2, cost=1, pays="food")
    >>> task = Task(start="light", option=press, outcome={"name": "food", "reward": 10}, gamma=0.25)
    >>> natural_values(task)
    {('light', 'press'): 1.0}
    """
    if not task.option:
        raise InputError("This closed form is for a task of options. Use fixed_point in a world.")
    phase = phase or task.phases[0]
    conditions, options = conditions_of(task, phase), task.during(phase).option
    longest = max(option.steps for each in task.phases for option in task.during(each).option)

    def f(steps: float) -> float:
        if conditions.hyperbolic_k:
            return 1 / (1 + conditions.hyperbolic_k * steps)
        return float(conditions.gamma ** (steps / (conditions.gamma_steps or longest)))

    def at_once(option: Option) -> float:
        value = -option.cost * sum(map(f, range(option.steps)))
        for payment in option.pays:
            k = [outcome.name for outcome in task.outcome].index(payment.outcome)
            reward = conditions.rewards[k] * conditions.satiety[k]
            if payment.amount:
                usual = task.outcome[k].reward
                reward = (
                    (reward / usual if usual else 1) * sum(payment.amount) / len(payment.amount)
                )
            chance = payment.probability[0] * option.next.get(payment.arriving or "", 1)
            value += chance * reward * f(option.steps + payment.delay)
        return value

    immediate = [at_once(option) for option in options]
    best = dict.fromkeys(task.states, 0.0)
    while True:
        values = {
            (state, option.name): now
            + f(option.steps) * sum(p * best.get(name, 0) for name, p in option.next.items())
            for option, now in zip(options, immediate, strict=True)
            for state in option.state
        }
        offered: dict[str, list[float]] = {state: [] for state in best}
        for (state, name), value in values.items():
            if name not in phase.unavailable:
                offered[state].append(value)
        before, best = best, {state: max(each, default=0) for state, each in offered.items()}
        if max(abs(best[s] - before[s]) for s in best) <= PRECISION * max(map(abs, best.values())):
            return values
