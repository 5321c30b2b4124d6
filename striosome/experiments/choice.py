"""The circuit's choices against the softmax, once it has learned two values and stopped learning."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.optimize import brentq
from scipy.special import expit

from striosome import Outcome, Phase, Task, World, learn
from striosome.figures.style import MODEL_COLOURS, MODEL_NAMES, panels
from striosome.figures.worlds import draw_task
from striosome.worlds import Floats

from .checks import Control, Finding, Setup, Tables, at_most, near

TITLE = "Choice from noise and competition"
CLAIM = "The premotor competition picks each option as often as the softmax at temperature 10 does."
NOTE = (
    "The paper only states the softmax. The competition is ours, and its noise has the "
    "distribution for which the two agree. Each pair of values is learned first, and learning is then off."
)
TEMPERATURE, HOTTER = 10, 15
GAPS = np.array([-30, -15, -5, 0, 5, 15, 30])
MEAN_REWARD = 15  # of the two options, whose rewards each phase moves apart by one of the gaps
AGENTS = 8
# Each option is then tried some forty times, which leaves under 1e-4 of an error.
TRAINING = {"episodes": 80, "learning_rate": 0.3, "temperature": 100}
WORLD = World.from_edges("fork", [("0", "option 1"), ("0", "option 2")])
FORK = Task(
    world=replace(WORLD, positions=np.array([[0.0, 0], [-1, 0], [1, 0]])),
    start="0",
    option_steps=(1,),
    gamma=1,
    outcome=(
        Outcome(name="option 1", state="option 1", reward=MEAN_REWARD),
        Outcome(name="option 2", state="option 2", reward=MEAN_REWARD),
    ),
)


def choice_shares(setup: Setup, model: str, temperature: float, choices: int) -> Floats:
    """Return the share of so many `choices` that go to option 2 at each gap; NaN after a fault."""
    trainings, tests = [], []
    for gap in GAPS.tolist():
        rewards = {"option 1": MEAN_REWARD - gap / 2, "option 2": MEAN_REWARD + gap / 2}
        trainings.append(Phase(name=f"learn {gap}", rewards=rewards, **TRAINING))
        tests.append(Phase(name=f"choose {gap}", rewards=rewards, learning_rate=0))
    in_turn = [phase for pair in zip(trainings, tests, strict=True) for phase in pair]
    result = learn(
        FORK.changed(phase=in_turn),
        temperature=temperature,
        episodes=choices // AGENTS,
        seeds=AGENTS,
        seed=setup.seed,
        **setup.options(model),
    )
    if result.failures():
        return np.full(len(GAPS), np.nan)
    shares = result.phases.groupby("phase")["share_option 2"].mean()
    return shares[[test.name for test in tests]].to_numpy()


def fitted_temperature(gaps: Floats, shares: Floats) -> float:
    """Return the temperature of the most likely softmax."""
    try:
        return 1 / brentq(lambda slope: gaps @ (shares - expit(slope * gaps)), 1e-6, 1e3)
    except ValueError:
        return np.nan


def run(setup: Setup) -> Finding:
    choices = (10_000 if setup.quick else 40_000) // (10 if setup.model == "spiking" else 1)
    scatter = np.sqrt(40_000 / choices)  # the tolerances are 4 standard errors at 40,000
    softmax = expit(GAPS / TEMPERATURE)
    hotter = choice_shares(setup, "tabular", HOTTER, choices)
    curves, checks = [], []
    for model in setup.compared:
        shares = choice_shares(setup, model, TEMPERATURE, choices)
        curve = {"model": model, "gap": GAPS, "share": shares, "softmax": softmax}
        curves.append(pd.DataFrame(curve).assign(choices=choices))

        claim = "Largest departure from the softmax"
        control = Control(f"temperature {HOTTER}", abs(hotter - softmax).max())
        checks.append(at_most(claim, model, 0.01 * scatter, abs(shares - softmax).max(), control))

        claim = "Fitted temperature"
        control = Control(f"temperature {HOTTER}", fitted_temperature(GAPS, hotter))
        fitted = fitted_temperature(GAPS, shares)
        checks.append(near(claim, model, TEMPERATURE, fitted, 0.3 * scatter, control))
    return Finding({"curve": pd.concat(curves)}, checks)


def draw(tables: Tables) -> Figure:
    figure, axes = panels("tt;ab", 3.1, height_ratios=[0.2, 1])
    draw_task(axes["t"], FORK)
    gaps = np.linspace(GAPS[0], GAPS[-1])
    axes["a"].plot(gaps, expit(gaps / TEMPERATURE), color="black", linewidth=0.8, label="softmax")
    axes["b"].axhline(0, color="black", linewidth=0.8)
    for number, (model, rows) in enumerate(tables["curve"].groupby("model", sort=False)):
        style: dict[str, Any] = {
            "color": MODEL_COLOURS[str(model)],
            "fmt": "os"[number],
            "markersize": 6 - 3 * number,
        }
        half = 1.96 * np.sqrt(rows.softmax * (1 - rows.softmax) / rows.choices)
        axes["a"].errorbar(rows.gap, rows.share, label=MODEL_NAMES[str(model)], **style)
        axes["b"].errorbar(rows.gap + number - 0.5, rows.share - rows.softmax, half, **style)
    axes["a"].set(xlabel="value of option 2 − value of option 1", ylabel="share choosing option 2")
    axes["b"].set(xlabel="value of option 2 − value of option 1", ylabel="share − softmax")
    axes["a"].legend()
    return figure
