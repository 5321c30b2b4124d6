"""Small tasks of options, and an agent whose choices and values go by name."""

from dataclasses import replace

from striosome import Outcome, Task
from striosome.tabular import Learner
from striosome.tasks import conditions_of, tabulate

FOOD = Outcome(name="food", reward=8)
SHOCK = Outcome(name="shock", reward=-4)
DRUG = Outcome(name="drug", reward=10, drug=True)


def task_of(*options, **keys):
    """By default each step halves a value, and each error is learned in full."""
    usual = {"start": "s", "outcome": [FOOD, SHOCK, DRUG], "learning_rate": 1, "gamma_steps": 1}
    if "hyperbolic_k" not in keys:
        usual["gamma"] = 0.5
    return Task(option=[{"state": "s"} | option for option in options], **(usual | keys))


class Rat:
    def __init__(self, task, seed=0):
        self.task = task
        self.learner = Learner(tabulate(task), seed)
        self.conditions = conditions_of(task, task.phases[0])

    def enter(self, phase):
        """Go on in another phase, with all that was learned."""
        before, phase = self.learner, self.task.phases[phase]
        self.learner = Learner(tabulate(self.task, phase=phase), before.seed)
        self.learner.values, self.learner.known = before.values, before.known
        self.conditions = conditions_of(self.task, phase)

    def run(self, episodes=1, choices=""):
        """Return the steps. `choices` names the options of each episode, or leaves them free."""
        script = [self.task.options.index(name) for name in choices.split()] * episodes
        conditions = replace(self.conditions, episodes=episodes)
        self.conditions = replace(conditions, first=conditions.first + episodes)
        return self.learner.train(conditions, script, trace=True).steps

    def _place(self, option, state):
        return self.learner.tables.state_names.index(state), self.task.options.index(option)

    def values(self, option, state="s"):
        """From the top level down."""
        state, channel = self._place(option, state)
        return self.learner.values[self.learner.tables.unit[::-1, state], channel].tolist()

    def prospect(self, option, state="s"):
        return self.learner.prospects(self.conditions)[self._place(option, state)]
