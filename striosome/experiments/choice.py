"""The circuit's choices against the softmax, with learning switched off."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.optimize import brentq
from scipy.special import expit, softmax

from striosome.circuits import SpiralAgents
from striosome.figures.style import MODEL_COLOURS, MODEL_NAMES, panels
from striosome.figures.worlds import draw_task
from striosome.tabular import Learner
from striosome.tasks import Outcome, Task, conditions_of, tabulate
from striosome.worlds import Floats, World

from .checks import Control, Finding, Setup, Tables, at_most, near

TITLE = "Choice from noise and competition"
CLAIM = "The premotor competition picks each option as often as the softmax at temperature 10 does."
NOTE = (
    "The paper only states the softmax. The competition is ours, and its noise has the "
    "distribution for which the two agree. The two values are set by hand, and learning is off."
)
TEMPERATURE, HOTTER = 10, 15
GAPS = np.array([-30, -15, -5, 0, 5, 15, 30])
COPIES = 8  # agents for each set of values


def fork(options: int, reward: float = 15) -> Task:
    """Return a task with one decision among `options`, in which nothing is learned."""
    names = [f"option {k + 1}" for k in range(options)]
    angles = 2 * np.pi * np.arange(options) / options
    world = World.from_edges("fork", [("0", name) for name in names])
    places = np.vstack([[0, 0], np.column_stack([-np.cos(angles), np.sin(angles)]).round(9)])
    return Task(
        world=replace(world, positions=places), start="0", option_steps=(1,), learning_rate=0,
        outcome=tuple(Outcome(name=n, state=n, reward=reward * (-1) ** k) for k, n in enumerate(names)),
        temperature=TEMPERATURE,
    )  # fmt: skip


def choice_shares(setup: Setup, model: str, task: Task, values: Floats, choices: int) -> Floats:
    """Return how often each option is chosen, for each row of `values`; NaN after a fault."""
    tables = tabulate(task.changed(episodes=choices // COPIES))
    conditions = conditions_of(tables.task)
    frozen = np.zeros((len(values) * COPIES, *tables.entries.shape))
    frozen[:, tables.unit[0, tables.start]] = np.repeat(values, COPIES, axis=0)
    seeds = range(setup.seed, setup.seed + len(frozen))
    if (models := setup.backend(model).models) is None:
        experiences = []
        for seed, own in zip(seeds, frozen, strict=True):
            learner = Learner(tables, seed)
            learner.values = own
            experiences.append(learner.train(conditions))
    else:
        agents = SpiralAgents(tables, seeds, models, **setup.circuit.options)
        agents.prepare([conditions] * len(seeds))
        agents.values = frozen
        experiences = agents.train([conditions] * len(seeds))
    options = np.arange(tables.channels)
    shares = [
        options * np.nan if e.fault else (e.outcomes[:, None] == options).mean(axis=0)
        for e in experiences
    ]
    return np.reshape(shares, (len(values), COPIES, -1)).mean(axis=1)


def fitted_temperature(gaps: Floats, shares: Floats) -> float:
    """Return the temperature of the most likely softmax."""
    try:
        return 1 / brentq(lambda slope: gaps @ (shares - expit(slope * gaps)), 1e-6, 1e3)
    except ValueError:
        return np.nan


def run(setup: Setup) -> Finding:
    choices = (10_000 if setup.quick else 40_000) // (10 if setup.model == "spiking" else 1)
    scatter = np.sqrt(40_000 / choices)  # the tolerances are 4 standard errors at 40,000
    values = np.column_stack([-GAPS, GAPS]) / 2
    expected = softmax(values / TEMPERATURE, axis=1)[:, 1]
    hotter = choice_shares(setup, "tabular", fork(2).changed(temperature=HOTTER), values, choices)[
        :, 1
    ]
    control = f"temperature {HOTTER}"
    rows, checks = [], []
    for model in setup.compared:
        shares = choice_shares(setup, model, fork(2), values, choices)[:, 1]
        rows.append(
            pd.DataFrame(
                {
                    "model": model,
                    "gap": GAPS,
                    "share": shares,
                    "softmax": expected,
                    "choices": choices,
                }
            )
        )
        checks += [
            at_most(
                "Largest departure from the softmax",
                model,
                0.01 * scatter,
                abs(shares - expected).max(),
                Control(control, abs(hotter - expected).max()),
            ),
            near(
                "Fitted temperature",
                model,
                TEMPERATURE,
                fitted_temperature(GAPS, shares),
                0.3 * scatter,
                Control(control, fitted_temperature(GAPS, hotter)),
            ),
        ]
    return Finding({"curve": pd.concat(rows)}, checks)


def draw(tables: Tables) -> Figure:
    figure, axes = panels("tt;ab", 3.1, height_ratios=[0.2, 1])
    draw_task(axes["t"], fork(2))
    gaps = np.linspace(GAPS[0], GAPS[-1])
    axes["a"].plot(gaps, expit(gaps / TEMPERATURE), color="black", linewidth=0.8, label="softmax")
    axes["b"].axhline(0, color="black", linewidth=0.8)
    for number, (model, own) in enumerate(tables["curve"].groupby("model", sort=False)):
        style: dict[str, Any] = {
            "color": MODEL_COLOURS[str(model)],
            "fmt": "os"[number],
            "markersize": 6 - 3 * number,
        }
        half = 1.96 * np.sqrt(own.softmax * (1 - own.softmax) / own.choices)
        axes["a"].errorbar(own.gap, own.share, label=MODEL_NAMES[str(model)], **style)
        axes["b"].errorbar(own.gap + number - 0.5, own.share - own.softmax, half, **style)
    axes["a"].set(
        xlabel="value of option 2 less that of option 1", ylabel="share choosing option 2"
    )
    axes["b"].set(xlabel="value of option 2 less that of option 1", ylabel="share less the softmax")
    axes["a"].legend()
    return figure
