"""The agent as a model to fit: which of its settings are parameters, and their priors."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from striosome.errors import InputError, choices
from striosome.io.arguments import positive
from striosome.tabular import Agents, Follower
from striosome.tabular.temperament import Traits, traits_of
from striosome.tasks import (
    SETTINGS,
    Conditions,
    SubjectTrials,
    Task,
    checked_setting,
    conditions_of,
    tabulate,
)
from striosome.worlds import Floats, Ints

from .models import Parameter, Scales, Yoked
from .studies import Study

FULL_AGENT = "striosome"
MOST_BIASES = 12
WEIGHT, BIAS = "weight_", "bias_"
URGES = ("perseveration", "chaining", "repetition", "win_stay")
# A parameter that changes nothing while all of these others are held at zero.
NEEDS = {
    "perseveration_rate": ("perseveration",),
    "chaining_rate": ("chaining",),
    "transition_learning_rate": ("weight_planner",),
    "planner_forgetting": ("weight_planner",),
    "planner_optimism": ("planner_forgetting",),
}


def declared(study: Study) -> dict[str, Parameter]:
    """Return every parameter. The priors are wide, and the same for any task but for its rewards."""
    reward, top = study.task.largest_reward, study.task.levels - 1
    rates = {
        "learning_rate": -0.5,
        "negative_learning_rate": -0.5,
        "lower_learning_rate": -1.5,
        "forgetting": -2,
        "trace": 0,
        "forgone_learning": 1 if np.isfinite(study.trials.forgone).any() else -1,
        "transition_learning_rate": -4,
        "planner_forgetting": -2,
        "perseveration_rate": -1,
        "chaining_rate": -1,
        "curvature": 0,
        "gamma": 1,
    }
    parameters = [
        Parameter("weight_planner", "log", 0.5, 1.2, 1 / reward),
        Parameter(f"{WEIGHT}{top}", "log", 0.5, 1.2, 1 / reward),
        *(Parameter(f"{WEIGHT}{n}", "log", -1, 1.2, 1 / reward) for n in reversed(range(top))),
        *(Parameter(name, "logit", centre, 1.2) for name, centre in rates.items()),
        Parameter("loss_weight", "log", 0, 0.8),
        Parameter("habit_bias", "linear", 0, 0.4, reward),
        Parameter("drug_bias", "linear", 0, 0.4, reward),
        Parameter("planner_optimism", "linear", 0, 0.5, reward),
        Parameter("perseveration", "linear", 0, 1.5),
        *(Parameter(name, "linear", 0, 1) for name in URGES[1:]),
        *(Parameter(BIAS + name, "linear", 0, 0.7) for name in study.task.options),
    ]
    return {parameter.name: parameter for parameter in parameters}


def rival_options(study: Study) -> list[str]:
    """Return the options that get a bias: those that have rivals, and of two only the second."""
    available = study.tables.available[: len(study.task.states)]
    contested = available[available.sum(axis=1) > 1].any(axis=0)
    names = [name for name, on in zip(study.task.options, contested, strict=True) if on]
    return names[1:] if len(names) == 2 else names if len(names) <= MOST_BIASES else []


def beyond_these_data(study: Study) -> dict[str, str]:
    """Return the parameters of which no choices in such trials could tell, each with the reason."""
    trials, task = study.trials, study.task
    amounts = np.append(trials.reward, np.nan_to_num(trials.forgone))
    found: dict[str, str] = {}
    if not study.has_stages:
        found |= dict.fromkeys(("trace", "transition_learning_rate"), "a trial has one decision")
    if len(np.unique(np.abs(amounts[amounts != 0]))) < 2:
        found["curvature"] = "all rewards have one size"
    if not amounts.min() < 0 < amounts.max():
        found["loss_weight"] = "there are not both gains and losses"
    drugs = sum(outcome.drug << bit for bit, outcome in enumerate(task.outcome))
    if not (trials.outcomes & np.uint64(drugs)).any():
        found["drug_bias"] = "no outcome is a drug"
    episode = np.cumsum(trials.begins)
    elapsed = np.bincount(episode, trials.wait)[episode]
    if len(np.unique(elapsed[trials.reward != 0])) < 2:
        found["gamma"] = "all rewards take equally many steps"
    return found


@dataclass(frozen=True)
class AgentModel:
    """What is neither a parameter nor `fixed` is as the task has it; a weight is then zero."""

    name: str
    task: Task
    parameters: tuple[Parameter, ...]
    fixed: dict[str, float]

    def player(self) -> AgentPlayer:
        return AgentPlayer(self)

    def settings(self, values: Floats) -> dict[str, Any]:
        """Return the settings of `learn` that the parameters' own `values` stand for."""
        names = (parameter.name for parameter in self.parameters)
        numbers = self.fixed | dict(zip(names, values.tolist(), strict=True))
        controllers = ("planner", *map(str, reversed(range(self.task.levels))))
        weights = {name: numbers.get(WEIGHT + name, 0) for name in controllers}
        total = sum(weights.values())
        settings: dict[str, Any] = {
            "control": "+".join(
                f"{name}:{weight / total:.12g}" for name, weight in weights.items()
            ),
            "temperature": 1 / total,
            **{name: numbers[name] for name in SETTINGS if name in numbers},
        }
        if biases := [name for name in self.task.options if BIAS + name in numbers]:
            settings["option_bias"] = "+".join(f"{n}:{numbers[BIAS + n]:.12g}" for n in biases)
        return settings

    def conditions(self, values: Floats) -> Conditions:
        settings = self.settings(values)
        return replace(conditions_of(self.task), **settings)

    def without(self, name: str, dropped: Collection[str]) -> AgentModel | None:
        """Return the special case in which these are zero, unless that is no other model."""
        known = {parameter.name for parameter in self.parameters}
        zeros = {each: 0.0 for each in dropped if each in known or self.fixed.get(each)}
        model = _pruned(replace(self, name=name, fixed=self.fixed | zeros))
        return model if zeros and model.parameters and model.weighted else None

    @property
    def weighted(self) -> list[str]:
        """The weights that are not held at zero."""
        names = [parameter.name for parameter in self.parameters]
        names += [name for name, value in self.fixed.items() if value]
        return [name for name in names if name.startswith(WEIGHT)]


def full_agent(
    study: Study, free: Sequence[str] | None, shared: Sequence[str], fixed: Mapping[str, float]
) -> AgentModel:
    """Without a list of the `free`, every parameter is free that these trials could tell of."""
    known, beyond = declared(study), beyond_these_data(study)
    top = f"{WEIGHT}{study.task.levels - 1}"

    def named(names: Sequence[str]) -> list[str]:
        for name in names:
            if name not in known and name not in ("temperature", "option_bias"):
                raise InputError(
                    f"The agent has no parameter '{name}'. Use {choices(name, known)}."
                )
        wide = {"temperature": [top], "option_bias": [BIAS + n for n in rival_options(study)]}
        return [each for name in names for each in wide.get(name, [name])]

    held = {each: _checked(name, value) for name, value in fixed.items() for each in named([name])}
    common, asked = named(shared), named(free or ())
    for name in (*asked, *common):
        if name in held or (name in asked and name in common):
            raise InputError(f"{name} can be only one of free, shared and fixed.")
        if name in beyond:
            raise InputError(f"{name} cannot be fitted to these trials, since {beyond[name]}.")
    if free is None:
        biases = named(["option_bias"])
        asked = [n for n in known if n not in beyond and (n in biases or not n.startswith(BIAS))]
    elif not any(name.startswith(WEIGHT) for name in (*asked, *common, *held)):
        held[top] = 1 / conditions_of(study.task).temperature
    parameters = tuple(
        replace(parameter, shared=name in common)
        for name, parameter in known.items()
        if name in (*asked, *common)
    )
    model = _pruned(AgentModel(FULL_AGENT, study.task, parameters, held))
    kept = [parameter.name for parameter in model.parameters]
    for name in (*named(free or ()), *common):
        if name not in kept:
            raise InputError(f"{name} changes nothing without {_needs(model)[name][-1]}. Add that.")
    if not model.parameters or not model.weighted:
        raise InputError("Leave a parameter to fit, and a weight that is not 0.")
    return model


def special_cases(agent: AgentModel) -> list[AgentModel]:
    cases = {
        "no_lower_levels": [f"{WEIGHT}{level}" for level in range(agent.task.levels - 1)],
        "no_planner": ["weight_planner"],
        "no_urges": URGES,
    }
    return [case for name, zeros in cases.items() if (case := agent.without(name, zeros))]


def _checked(name: str, value: Any) -> float:
    if name == "temperature":
        return 1 / positive(name, value)
    if name.startswith(WEIGHT):
        return positive(name, value, zero=True)
    if name in SETTINGS and name != "option_bias":
        return float(checked_setting(name, value))
    return float(checked_setting("perseveration", value))  # any log odds


def _needs(model: AgentModel) -> dict[str, tuple[str, ...]]:
    lower = tuple(f"{WEIGHT}{level}" for level in range(model.task.levels - 1))
    return NEEDS | {"lower_learning_rate": ("a lower level's weight", *lower)}


def _pruned(model: AgentModel) -> AgentModel:
    """Take out the parameters that are fixed, and those that then change nothing."""
    kept = {each.name: each for each in model.parameters if each.name not in model.fixed}
    for name, others in _needs(model).items():
        given = (model.fixed.get(other, getattr(model.task, other, 0)) for other in others)
        if not any(other in kept for other in others) and not any(given):
            kept.pop(name, None)
    return replace(model, parameters=tuple(kept.values()))


class AgentPlayer:
    """Lays points out as the reference's records, with no Python for each point."""

    def __init__(self, model: AgentModel) -> None:
        self.scales = Scales(model.parameters)
        names = [parameter.name for parameter in model.parameters]
        conditions = model.conditions(self.scales(np.ones(len(names))))  # none at its default
        task, top = model.task, model.task.levels - 1
        weights = [f"{WEIGHT}{name}" for name in (*range(task.levels), "planner")]
        if set(model.weighted) <= set(weights[top:]):  # no lower level has a say, or teaches one
            task, weights = task.model_copy(update={"loops": 1}), weights[top:]
        self.follower = Follower(tabulate(task), conditions, own_gammas="gamma" in names)
        usual = Agents.of(tabulate(model.task), [conditions])
        self.kind = traits_of(conditions).dtype

        biases = [BIAS + name for name in task.options]
        constants = {name: float(usual.traits[name][0]) for name in Traits.__annotations__}
        constants |= dict(zip(biases, usual.option_bias[0], strict=True))
        constants |= {name: model.fixed.get(name, 0) for name in weights}
        constants["gamma"] = conditions.gamma
        self.constants = np.array(list(constants.values()), float)
        place = {name: number for number, name in enumerate(constants, len(names))}
        place |= {name: number for number, name in enumerate(names)}
        given = [name for name in SETTINGS if getattr(conditions, name) is not None]
        # A rate that is not given follows another, as in `Conditions`.
        for trait, setting, otherwise in (
            ("loss_rate", "negative_learning_rate", "learning_rate"),
            ("lower_rate", "lower_learning_rate", "learning_rate"),
            ("lower_loss_rate", "lower_learning_rate", "loss_rate"),
        ):
            place[trait] = (
                place.get(setting, place[trait]) if setting in given else place[otherwise]
            )
        parts = Traits.__annotations__, weights, biases
        self.places = [np.array([place[name] for name in part]) for part in parts]
        self.gamma = place["gamma"]
        self.lowest_gamma = self.follower.lowest_gamma if "gamma" in names else 0

    def agents(self, points: Floats) -> Agents:
        numbers = np.empty((len(points), points.shape[1] + len(self.constants)))
        numbers[:, : points.shape[1]] = self.scales(points)
        numbers[:, points.shape[1] :] = self.constants
        traits, weights, biases = (numbers.take(places, axis=1) for places in self.places)
        gamma = np.maximum(numbers[:, self.gamma], self.lowest_gamma)
        return Agents(traits.view(self.kind)[:, 0], weights, biases, gamma)

    def predictor(self, trials: SubjectTrials) -> Callable[[Floats], Floats]:
        course = self.follower.course(trials)
        return lambda points: self.follower.chances(self.agents(points), course)

    def simulate(self, point: Floats, yoked: Yoked, seed: int) -> tuple[Ints, Ints]:
        course = self.follower.course(yoked.original)
        course = course._replace(trials=yoked.pool, stand_ins=yoked.stand_ins)
        return self.follower.simulate(self.agents(point[None]), course, yoked.most_decisions, seed)
