"""The loops and their spiral as pools of spiking cells, with the control that has no drug bias."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from striosome.agents.learners import learners_for
from striosome.agents.recording import Recorded
from striosome.circuits import SpiralAgents
from striosome.figures.style import MODEL_COLOURS, grouped_bars, panels
from striosome.tasks import Conditions, Experience, conditions_of, load_task, tabulate
from striosome.worlds import Floats

from .checks import Check, Control, Finding, Setup, Tables, at_least, at_most, near
from .rasters import MODELS, draw_raster, spikes
from .spiral_protocol import legend_below

TITLE = "Spiking loops"
CLAIM = "With spikes, the drug still gains its bias at each level, and without the bias it gains nothing."
NOTE = (
    "In small pools a bias builds up down the spiral and looks like the drug's, so the control at "
    "D = 0 stands beside it. Values are averaged over time. For brevity α is 0.3, at γ = 1. "
    "The cue has a response only while it is being learned, since a trial has no baseline before it."
)
TASK = load_task("food-drug").changed(gamma=1, learning_rate=0.3)
BIASES, BIN, WINDOW = (3, 0), 0.04, (-0.12, 0.28)


def mean_start_values(agents: SpiralAgents, conditions: list[Conditions], blocks: int) -> Floats:
    """Return the start values over `blocks` of ten episodes, shape (agent, level, channel)."""
    start, seen = tabulate(TASK).unit[:, tabulate(TASK).start], []
    for _ in range(blocks):
        faults = [
            bool(e.fault) for e in agents.train([replace(c, episodes=10) for c in conditions])
        ]
        seen.append(np.where(np.reshape(faults, (-1, 1, 1)), np.nan, agents.values[:, start]))
    return np.mean(seen, axis=0)


def histogram(
    agents: SpiralAgents, experiences: list[Experience], state: int, event: str
) -> pd.DataFrame:
    """Return the top level's dopamine rate around the teaching of each step toward food in `state`."""
    circuit, edges = agents.circuit, np.arange(WINDOW[0], WINDOW[1] + BIN / 2, BIN) - 1e-6
    lead = float(circuit.models["world.teach_time"] + circuit.namespace["tail_time"] - circuit.dt)
    cells, counts = circuit.models["spiking.pool_size"], []
    for record, experience in zip(
        agents.ensemble.recording("dopamine_cells_spikes"), experiences, strict=True
    ):
        steps = experience.steps
        assert steps is not None and steps.time is not None
        times = record["t"][record["i"] >= (agents.tables.levels - 1) * cells]
        onsets = steps.time[(steps.state == state) & (steps.channel == 0)] - lead
        counts += [np.histogram(times - onset, edges)[0] for onset in onsets]
    return pd.DataFrame(
        {
            "event": event,
            "time": (edges[:-1] + BIN / 2).round(3),
            "rate": np.mean(counts, axis=0) / cells / BIN,
        }
    )


def gain_checks(values: pd.DataFrame) -> list[Check]:
    """Check the drug's gain down the levels at each bias. The other bias is its control."""

    def worst_gain(model: str, bias: int, expected: int) -> float:
        rows = values[(values.model == model) & (values.drug_bias == bias)]
        gains = -np.diff(rows.groupby("level").value.mean(skipna=False))
        return gains[np.abs(gains - expected).argmax()]

    return [
        near(
            f"D = {bias}: the drug's gain from one level to the next, at worst",
            model,
            bias,
            worst_gain(model, bias, expected=bias),
            0.75 if bias else 0.5,
            Control(f"D = {other}", worst_gain(model, other, expected=bias)),
        )
        for model in MODELS
        for bias, other in (BIASES, BIASES[::-1])
    ]


def dopamine_checks(responses: pd.DataFrame, tonic: float) -> list[Check]:
    change = responses[responses.time.between(0, 0.2)].groupby("event").rate.mean() - tonic
    unlearned = Control("learning off", change["unlearned cue"])
    omitted = Control("the reward omitted", change["omission"])
    delivered = Control("an unexpected reward", change["reward"])
    return [
        at_least("Dopamine's rise at the cue, Hz", "spiking", 1, change["cue"], unlearned),
        at_least("Dopamine's rise at the reward, Hz", "spiking", 1, change["reward"], omitted),
        at_most(
            "Dopamine's change at an omission, Hz", "spiking", -1, change["omission"], delivered
        ),
    ]


def run(setup: Setup) -> Finding:
    tables, spiking = tabulate(TASK), setup.backend("spiking")
    assert spiking.models is not None
    seeds = [*range(setup.seed, setup.seed + (2 if setup.quick else 4))] * 2
    conditions = [
        replace(conditions_of(TASK), drug_bias=d) for d in np.repeat(BIASES, len(seeds) // 2)
    ]
    rows, histograms = [], []
    for model in MODELS:
        if model == "spiking":
            agents = SpiralAgents(
                tables, seeds, spiking.models, **spiking.options,
                extend=lambda circuit: circuit.record_spikes("dopamine_cells", "d1_cells"),
            )  # fmt: skip
            agents.ensemble.mute(["d1_cells_spikes"])
            naive = agents.train([replace(c, episodes=8, learning_rate=0) for c in conditions])
            histograms.append(histogram(agents, naive, 0, "reward"))
            histograms.append(histogram(agents, naive, tables.start, "unlearned cue"))
            learning = agents.train([replace(c, episodes=8) for c in conditions])
            histograms.append(histogram(agents, learning, tables.start, "cue"))
            agents.ensemble.mute(["d1_cells_spikes", "dopamine_cells_spikes"])
        else:
            reference: Any = learners_for(
                setup.backend(model), tables, seeds, conditions, Recorded()
            )
            agents = reference
        agents.train([replace(c, episodes=55) for c in conditions])
        values = mean_start_values(agents, conditions, 3 if setup.quick else 6)
        rows += [
            (model, c.drug_bias, n, own[n, 1])
            for c, own in zip(conditions, values, strict=True)
            for n in (2, 1, 0)
        ]

    agents.ensemble.mute([])
    began = agents.ensemble.time[0]
    omitted = agents.train(
        [replace(c, episodes=8, learning_rate=0, rewards=(0, 15)) for c in conditions]
    )
    histograms.append(histogram(agents, omitted, 0, "omission"))
    rasters = pd.concat(
        [spikes(agents.ensemble, name, began, began + 2) for name in ("d1_cells", "dopamine_cells")]
    )

    table, responses = (
        pd.DataFrame(rows, columns=["model", "drug_bias", "level", "value"]),
        pd.concat(histograms),
    )
    checks = [
        *gain_checks(table),
        *dopamine_checks(responses, float(spiking.models["dopamine.tonic"])),
    ]
    return Finding({"values": table, "dopamine": responses, "spikes": rasters}, checks)


def draw(tables: Tables) -> Figure:
    figure, axes = panels("aaabbb;ccddee;fffggg", 6.4)
    draw_raster(
        axes["a"], tables["spikes"], "d1_cells", "D1: two options at each level, 0 at the bottom"
    )
    draw_raster(axes["b"], tables["spikes"], "dopamine_cells", "Dopamine: three levels")
    titles = {
        "cue": "Cue, while learning",
        "reward": "Unexpected reward",
        "omission": "Omitted reward",
    }
    for name, (event, title) in zip("cde", titles.items(), strict=True):
        own = tables["dopamine"][tables["dopamine"].event == event]
        axes[name].bar(own.time, own.rate, BIN * 0.92, color=MODEL_COLOURS["spiking"])
        axes[name].set(
            title=title,
            xlabel="time from teaching (s)",
            ylim=(0, 1.1 * tables["dopamine"].rate.max()),
        )
    axes["c"].set_ylabel("top-level dopamine (Hz)")
    for name, bias in zip("fg", BIASES, strict=True):
        grouped_bars(
            axes[name], tables["values"][tables["values"].drug_bias == bias], "level", "value"
        )
        axes[name].set(
            title=f"D = {bias}", xlabel="level", ylabel="start value of the drug", ylim=(0, 20)
        )
    legend_below(axes["f"])
    return figure
