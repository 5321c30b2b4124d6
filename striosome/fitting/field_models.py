"""The field's models, with priors like the agent's, so that one method fits them all."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from striosome.tabular.compiled import records, stream
from striosome.tabular.rivals import HYBRID, ORL, PVL_DECAY, PVL_DELTA, Memory, Numbers, run_rival
from striosome.tasks import SubjectTrials
from striosome.worlds import Floats, Ints

from .agent_model import BIAS, rival_options
from .models import Parameter, Scales, Yoked
from .studies import Study

RATE = Parameter("learning_rate", "logit", -0.5, 1.2)
SECOND_RATE = Parameter("second_rate", "logit", -0.5, 1.2)
SHARPNESS = Parameter("inverse_temperature", "log", 1, 1.2)
STICKINESS = Parameter("stickiness", "linear", 0, 1.5)
DECAY = Parameter("decay", "logit", -0.5, 1.2)
STAGES = (Parameter("trace", "logit", 0, 1.2),)
UTILITY = (Parameter("curvature", "logit", -1, 1.2, 2), Parameter("loss_weight", "log", 0, 1))
# What stands in for a parameter that a model lacks: another, or a number. Else it is zero.
OTHERWISE = {"second_rate": "learning_rate", "second_inverse_temperature": "inverse_temperature"}
FOR_STAGES, FOR_ONE_STAGE = ("daw_hybrid",), ("orl", "pvl_delta", "pvl_decay")


@dataclass(frozen=True)
class FieldModel:
    name: str
    parameters: tuple[Parameter, ...]
    rule: int
    options: list[str]
    choice_at: Ints  # (decision state, channel), or −1
    largest_reward: float
    initial_value: float

    def player(self) -> FieldPlayer:
        return FieldPlayer(self)


def field_models(study: Study) -> list[FieldModel]:
    """Return those that suit the task: the hybrid needs stages, and the others need none."""
    biases = [Parameter(BIAS + name, "linear", 0, 0.7) for name in rival_options(study)]
    second = Parameter("second_inverse_temperature", "log", 1, 1.2)
    planning = Parameter("model_based", "logit", 0, 1.2)
    frequency = Parameter("frequency_weight", "linear", 0, 1.5)
    stages = STAGES if study.has_stages else ()
    models = {
        "q_sticky": (HYBRID, (RATE, SHARPNESS, STICKINESS, *stages, *biases)),
        "daw_hybrid": (
            HYBRID,
            (RATE, SECOND_RATE, SHARPNESS, second, planning, STICKINESS, *stages),
        ),
        "orl": (ORL, (RATE, SECOND_RATE, SHARPNESS, frequency, STICKINESS, DECAY)),
        "pvl_delta": (PVL_DELTA, (RATE, SHARPNESS, *UTILITY)),
        "pvl_decay": (PVL_DECAY, (DECAY, SHARPNESS, *UTILITY)),
    }
    task, trials = study.task, study.trials
    # Where nothing is ever lost, Q-learning starts from what a trial usually pays, as in Daw's task.
    usual = trials.reward[trials.ends].mean() / task.largest_reward * (trials.reward.min() >= 0)
    return [
        FieldModel(
            name=name,
            parameters=parameters,
            rule=rule,
            options=task.options,
            choice_at=study.tables.choices.at[: len(task.states)],
            largest_reward=task.largest_reward,
            initial_value=float(usual) if rule == HYBRID else 0.0,
        )
        for name, (rule, parameters) in models.items()
        if name not in (FOR_ONE_STAGE if study.has_stages else FOR_STAGES)
    ]


class FieldPlayer:
    def __init__(self, model: FieldModel) -> None:
        self.model, self.scales = model, Scales(model.parameters)
        place = {parameter.name: number for number, parameter in enumerate(model.parameters)}
        zero = len(place)
        place["initial_value"] = zero + 1
        self.numbers = [
            place.get(name, place.get(OTHERWISE.get(name, ""), zero))
            for name in Numbers.__annotations__
        ]
        self.biases = [place.get(BIAS + name, zero) for name in model.options]
        self.kind = records(Numbers, 0).dtype
        shape = model.choice_at.shape
        self.memory = Memory(*np.zeros((3, *shape)), np.zeros((*shape, shape[0] + 1)))

    def predictor(self, trials: SubjectTrials) -> Callable[[Floats], Floats]:
        yoked = Yoked(trials, trials, np.zeros((0, 0), np.int64), -1)
        run = self._runner(yoked, len(trials.state), 0)
        return lambda points: run(points)[0]

    def simulate(self, point: Floats, yoked: Yoked, seed: int) -> tuple[Ints, Ints]:
        run = self._runner(yoked, len(yoked.stand_ins) * yoked.most_decisions, seed)
        _, taken, lengths = run(point[None])
        return taken[: lengths.sum()], lengths

    def _runner(
        self, yoked: Yoked, decisions: int, seed: int
    ) -> Callable[[Floats], tuple[Floats, Ints, Ints]]:
        model, pool, begins = self.model, yoked.pool, yoked.original.begins
        unit, channels = model.largest_reward, len(model.options)
        pool = pool._replace(reward=pool.reward / unit, forgone=pool.forgone / unit)
        starts, afresh = yoked.original.state[begins], yoked.original.afresh[begins].astype(int)
        taken, lengths = np.empty(decisions, np.int64), np.empty(len(starts), np.int64)
        random = stream(seed)

        def run(points: Floats) -> tuple[Floats, Ints, Ints]:
            values = np.zeros((len(points), points.shape[1] + 2))
            values[:, :-2], values[:, -1] = self.scales(points), model.initial_value
            chances = np.empty((len(points), decisions, channels))
            run_rival(
                model.rule,
                values.take(self.numbers, axis=1).view(self.kind)[:, 0],
                values.take(self.biases, axis=1),
                model.choice_at,
                pool,
                starts,
                afresh,
                yoked.stand_ins,
                yoked.most_decisions,
                self.memory,
                np.empty(channels),
                random,
                chances,
                taken,
                lengths,
            )
            return chances, taken, lengths

        return run
