"""The loops and their spiral as pools of spiking cells, with the control that has no drug bias."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from striosome import Learning, Phase, learn, load_task
from striosome.figures.style import MODEL_COLOURS, grouped_bars, panels

from .checks import Check, Control, Finding, Setup, Tables, at_least, at_most, near
from .rasters import MODELS, draw_raster
from .spiral_panels import legend_below
from .spiral_protocol import hertz_per_reward, recorded

TITLE = "Spiking loops"
CLAIM = "With spikes, the drug still gains its bias at each level, and without the bias it gains nothing."
NOTE = (
    "A bias from noise would build up down the spiral and look like the drug's, so the control at "
    "D = 0 stands beside it. Spiking values are the corticostriatal weights, averaged over time. "
    "For brevity α is 0.3, at γ = 1. "
    "The cue has a response only while it is being learned, since a trial has no baseline before it."
)
TASK = load_task("food-drug").changed(gamma=1, learning_rate=0.3)
BIASES, BIN, WINDOW = (3, 0), 0.04, (-0.12, 0.28)
FOOD = TASK.outcome[0]
BRIEFLY, PRACTICE = 8, 55  # episodes of each recorded phase, and before the values count
AROUND_TEACHING = ["dopamine_cells.spikes", "world.state", "world.action", "world.teach_at"]
WEIGHTS = ["cortex_to_d1.w", "cortex_to_d2.w", "world.reward"]
SAMPLING = 0.1  # seconds, which is less than any step lasts


def drug_values(result: Learning, values: pd.DataFrame) -> pd.DataFrame:
    """Pick each agent's start values of the drug from `values`, with the top level first."""
    rows = values[(values.state == TASK.start) & (values.option == "drug")]
    rows = rows.sort_values(["agent", "level"], ascending=[True, False])
    return rows.merge(result.agents, on="agent")[["model", "drug_bias", "level", "value"]]


def values_over_time(setup: Setup, result: Learning) -> pd.DataFrame:
    """Return the table of values, with each as the mean of its D1 − D2 weight while recorded."""
    cortical_rate = float(setup.parameters("spiking")["cortex.active_rate"])
    means = []
    for agent in result.agents.agent:
        direct = recorded(result, agent, "cortex_to_d1.w").mean(axis=0)
        indirect = recorded(result, agent, "cortex_to_d2.w").mean(axis=0)
        means.append((direct - indirect) * cortical_rate / hertz_per_reward(result, agent))
    sound = result.values.value.notna()
    return result.values.assign(value=np.where(sound, np.concatenate(means), np.nan))


def histogram(setup: Setup, result: Learning, state: str, first_episode: int = 1) -> pd.DataFrame:
    """Return the top level's dopamine rate around the teaching of each step toward food in `state`."""
    assert result.recordings is not None
    pool_size = setup.parameters("spiking")["spiking.pool_size"]
    edges = np.arange(WINDOW[0], WINDOW[1] + BIN / 2, BIN)
    counts = []
    for agent in result.agents.agent:
        time, cell = recorded(result, agent, "dopamine_cells.spikes").T
        top_level = time[cell >= (TASK.levels - 1) * pool_size]
        samples = result.recordings.sel(agent=agent)
        wanted = (
            (samples["world.state"] == TASK.states.index(state))
            & (samples["world.action"] == TASK.options.index(FOOD.name))
            & (samples.episode >= first_episode)
            & (samples.episode < first_episode + BRIEFLY)
        )
        for onset in np.unique(samples["world.teach_at"].to_numpy()[wanted]):
            counts.append(np.histogram(top_level - onset, edges)[0])
    centres = (edges[:-1] + BIN / 2).round(3)
    return pd.DataFrame({"time": centres, "rate": np.mean(counts, axis=0) / pool_size / BIN})


def first_spikes(result: Learning, group: str, seconds: float = 2) -> pd.DataFrame:
    """Return the first agent's spikes in the first `seconds` of the recording."""
    time, cell = recorded(result, 0, f"{group}.spikes").T
    time = (time - time[0]).round(6)
    return pd.DataFrame({"group": group, "time": time, "cell": cell.astype(int)})[time < seconds]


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
    # One agent's gain strays by about 0.35, so even a quick run needs this many.
    seeds = list(range(setup.seed, setup.seed + 4))
    averaged = 60  # episodes
    spiking = setup.options("spiking")

    # A recording covers one span of episodes, so the same agents are resumed for each.
    naive = Phase(name="naive", episodes=BRIEFLY, learning_rate=0)
    learning = Phase(name="learning", episodes=BRIEFLY)
    early = learn(
        TASK.changed(phase=[naive, learning]),
        drug_bias=BIASES,
        seeds=seeds,
        record=AROUND_TEACHING,
        record_step=SAMPLING,
        **spiking,
    )
    trained = learn(
        TASK.changed(episodes=PRACTICE + averaged),
        resume=early,
        record=WEIGHTS,
        record_episodes=(PRACTICE + 1, PRACTICE + averaged),
        record_step=SAMPLING,
        **spiking,
    )
    omission = Phase(name="omission", episodes=BRIEFLY, learning_rate=0, rewards={"food": 0})
    omitted = learn(
        TASK.changed(phase=[omission]),
        resume=trained,
        record=[*AROUND_TEACHING, "d1_cells.spikes"],
        record_step=SAMPLING,
        **spiking,
    )

    values = []
    for model in ("tabular", "rate"):  # whose values do not wander
        task = TASK.changed(episodes=PRACTICE + averaged)
        result = learn(task, drug_bias=BIASES, seeds=seeds, **setup.options(model))
        values.append(drug_values(result, result.values))
    values.append(drug_values(trained, values_over_time(setup, trained)))
    responses = [
        histogram(setup, early, str(FOOD.state)).assign(event="reward"),
        histogram(setup, early, str(TASK.start)).assign(event="unlearned cue"),
        histogram(setup, early, str(TASK.start), first_episode=BRIEFLY + 1).assign(event="cue"),
        histogram(setup, omitted, str(FOOD.state)).assign(event="omission"),
    ]
    tables = {
        "values": pd.concat(values),
        "dopamine": pd.concat(responses)[["event", "time", "rate"]],
        "spikes": pd.concat(first_spikes(omitted, name) for name in ("d1_cells", "dopamine_cells")),
    }
    tonic = float(setup.parameters("spiking")["dopamine.tonic"])
    checks = gain_checks(tables["values"]) + dopamine_checks(tables["dopamine"], tonic)
    return Finding(tables, checks)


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
        rows = tables["dopamine"][tables["dopamine"].event == event]
        axes[name].bar(rows.time, rows.rate, BIN * 0.92, color=MODEL_COLOURS["spiking"])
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
