"""The closed form of a task of options. It reads the task itself, and none of its tables."""

from striosome.errors import InputError
from striosome.tasks import Option, Phase, Task, conditions_of
from striosome.tasks.option_checks import offered_options

PRECISION = 1e-12  # as a share of the largest value


def natural_values(task: Task, phase: Phase | None = None) -> dict[tuple[str, str], float]:
    """Return the value of each (state, option) without the drug's bias, at which all levels agree.

    Q = −cost · Σ f(i) + Σ probability · reward · f(steps + delay) + f(steps) · Σ next · max Q(next)

    f is the discount over so many steps, and the first sum runs over the option's steps. Schedules
    count as they stand at first, and a deck counts as its mean. What the `phase` does not offer, or
    cannot get to, is left out.

    >>> press = Option(name="press", state="light", steps=2, cost=1, pays="food")
    >>> task = Task(start="light", option=press, outcome={"name": "food", "reward": 10}, gamma=0.25)
    >>> natural_values(task)
    {('light', 'press'): 1.0}
    """
    if not task.option:
        raise InputError("This closed form is for a task of options. Use fixed_point in a world.")
    phase = phase or task.phases[0]
    conditions, offered = conditions_of(task, phase), offered_options(task.during(phase), phase)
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

    choices = [(state, option) for state, options in offered.items() for option in options]
    terms = [(state, option, at_once(option), f(option.steps)) for state, option in choices]
    best = dict.fromkeys(offered, 0.0)
    while True:
        values = {}
        for state, option, now, discount in terms:
            later = sum(chance * best.get(name, 0) for name, chance in option.next.items())
            values[state, option.name] = now + discount * later
        before = best
        best = {
            state: max(values[state, option.name] for option in offered[state]) for state in best
        }
        change = max(abs(best[state] - before[state]) for state in best)
        if change <= PRECISION * max(map(abs, best.values())):
            return values
