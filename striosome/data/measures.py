"""What each field measures in a table of trials, whether of agents or of subjects.

A table has a row for each decision, in the order in which each agent made them, with the columns
`agent`, `phase` and `episode`. Each measure is a mean of samples, and each sample says in which
episode it became known. So a long table can be summed in parts, and phases are never pooled.
Trials that a column `forced` marks show no preference: neither a stay, nor indifference.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

KEYS = ["agent", "phase", "measure", "x"]
COLUMNS = [*KEYS, "value", "samples"]
BEFORE_A_SWAP, AFTER_A_SWAP = 20, 100  # episodes
POINTS_IN_A_PHASE = 30


def _samples(
    rows: pd.DataFrame, measure: str, value: Any, x: Any = np.nan, known_at: Any = None
) -> pd.DataFrame:
    """Return a sample for each of `rows`. A headline measure has no x."""
    samples = rows[["agent", "phase"]].assign(
        measure=measure, x=x, value=value, known_at=rows.episode if known_at is None else known_at
    )
    return samples.astype({"x": float, "value": float})


def _first_decisions(trials: pd.DataFrame) -> pd.DataFrame:
    return trials[~trials.duplicated(["agent", "episode"])]


def _free(trials: pd.DataFrame) -> pd.Series[bool]:
    return ~trials.forced if "forced" in trials else pd.Series(True, trials.index)


def stay_samples(trials: pd.DataFrame) -> pd.DataFrame:
    """Whether an episode's first choice repeats that of the episode before, in the same state.

    x is 1 if that episode was rewarded, and else 0. It needs `state`, `option`, `reward`, and
    `common`: whether the decision led where it most often does.
    """
    rewarded = trials.groupby(["agent", "episode"]).reward.transform("sum") > 0
    now = _first_decisions(trials.assign(rewarded=rewarded))
    before = now.groupby("agent").shift()
    follows = (before.episode == now.episode - 1) & (before.phase == now.phase)
    follows &= (before.state == now.state) & _free(now)
    now, before = now[follows], before[follows]
    samples = _samples(now, "", now.option == before.option, before.rewarded)
    return samples.assign(measure=np.where(before.common.astype(bool), "stay_common", "stay_rare"))


def reversal_samples(trials: pd.DataFrame) -> pd.DataFrame:
    """Whether each choice was right, by its distance from a swap: −1 before it, and 1 after it.

    It needs `right`, which is NaN where no option is the right one, and `block`, which changes
    at each swap.
    """
    by_agent = trials.groupby("agent")
    earlier = by_agent.block.shift()
    swaps = trials.episode.where(earlier.notna() & (trials.block != earlier))
    last_swap = swaps.groupby(trials.agent).ffill()
    next_swap = swaps.groupby(trials.agent).shift(-1).groupby(trials.agent).bfill()
    since, until = trials.episode - last_swap + 1, next_swap - trials.episode
    judged = trials.right.notna()

    def within(distance: pd.Series[float], first: int, last: int) -> pd.DataFrame:
        return trials.assign(distance=distance)[judged & distance.between(first, last)]

    before, after = within(until, 1, BEFORE_A_SWAP), within(since, 1, AFTER_A_SWAP)
    headlines = {
        "right_overall": trials[judged],
        "right_1_to_20": within(since, 1, 20),
        "right_51_to_100": within(since, 51, 100),
    }
    return pd.concat(
        [
            _samples(
                before, "right", before.right, -before.distance, before.episode + before.distance
            ),
            _samples(after, "right", after.right, after.distance),
            *(_samples(rows, name, rows.right) for name, rows in headlines.items()),
        ]
    )


def breakpoint_samples(trials: pd.DataFrame) -> pd.DataFrame:
    """The `steps` of each episode's last option that had an `outcome`, or 0 if none had."""
    completed = trials.steps.where(trials.outcome.fillna("") != "")
    last = completed.groupby([trials.agent, trials.episode]).transform("last").fillna(0)
    episodes = _first_decisions(trials.assign(value=last))
    return _course(episodes, "last_ratio", "breakpoint")


def indifference_samples(trials: pd.DataFrame) -> pd.DataFrame:
    """The adjusting `delay` at the start of each episode. Where it settles is indifference."""
    episodes = _first_decisions(trials.assign(value=trials.delay))
    return _course(episodes, "delay", "indifference_point")


def _course(episodes: pd.DataFrame, curve: str, headline: str) -> pd.DataFrame:
    """Sample `value` in even blocks of each phase, and over the phase's second half.

    x is a block's last episode. A part of a table says how far each whole phase goes, in the
    columns `first_episode` and `last_episode`.
    """
    numbers = episodes.groupby(["agent", "phase"]).episode
    first = episodes.get("first_episode", numbers.transform("min"))
    last = episodes.get("last_episode", numbers.transform("max"))
    length, done = last - first + 1, episodes.episode - first
    width = np.ceil(length / POINTS_IN_A_PHASE)
    block_end = np.minimum(first - 1 + (done // width + 1) * width, last)
    settled = episodes[(done >= length // 2) & _free(episodes)]
    return pd.concat(
        [
            _samples(episodes, curve, episodes.value, block_end),
            _samples(settled, headline, settled.value),
        ]
    )


def _stay_effects(means: pd.DataFrame) -> pd.DataFrame:
    """Return the effects on staying, for each agent that met all four kinds of episode.

    reward_effect = the mean, over common and rare, of P(stay | rewarded) − P(stay | unrewarded)
    interaction = that difference after a common transition − the same after a rare one

    With no rare transition at all, as in a bandit, the effect of reward is that after common ones.
    """
    cells = pd.MultiIndex.from_product([["stay_common", "stay_rare"], [1.0, 0.0]])
    stay = means.pivot(index=["agent", "phase"], columns=["measure", "x"], values="value")
    stay = stay.reindex(columns=cells)
    common = stay["stay_common", 1.0] - stay["stay_common", 0.0]
    rare = stay["stay_rare", 1.0] - stay["stay_rare", 0.0]
    reward_effect = common.where(stay["stay_rare"].isna().all(axis="columns"), (common + rare) / 2)
    effects = pd.DataFrame({"reward_effect": reward_effect, "interaction": common - rare})
    effects["samples"] = means.groupby(["agent", "phase"]).samples.sum()
    return effects.reset_index().melt(["agent", "phase", "samples"], var_name="measure").dropna()


@dataclass(frozen=True)
class Measure:
    """One field's measures."""

    samples: Callable[[pd.DataFrame], pd.DataFrame]
    headlines: tuple[str, ...]
    looks_back: int = 0  # the earlier episodes on which a sample can depend
    derived: Callable[[pd.DataFrame], pd.DataFrame] | None = None  # from the means

    def means(self, sums: pd.DataFrame) -> pd.DataFrame:
        """Return the table of measures, from what `summed` gave."""
        means = sums.assign(value=sums.value / sums.samples)
        if self.derived and len(means):
            means = pd.concat([means, self.derived(means)])
        return means.sort_values(["agent", "measure", "x"], ignore_index=True)[COLUMNS]


MEASURES = {
    "stays": Measure(stay_samples, ("reward_effect", "interaction"), 1, _stay_effects),
    "reversals": Measure(
        reversal_samples, ("right_overall", "right_1_to_20", "right_51_to_100"), AFTER_A_SWAP + 1
    ),
    "breakpoints": Measure(breakpoint_samples, ("breakpoint",)),
    "indifference": Measure(indifference_samples, ("indifference_point",)),
}


def summed(samples: pd.DataFrame) -> pd.DataFrame:
    """Add up samples, or sums of them."""
    counted = samples if "samples" in samples else samples.assign(samples=1)
    groups = counted.groupby(KEYS, sort=False, dropna=False)
    return groups[["value", "samples"]].sum().reset_index()


def measured(trials: pd.DataFrame, kind: str) -> pd.DataFrame:
    """Return a row for each agent, phase, measure and x, with the `value` and its `samples`.

    >>> session = {"agent": 0, "phase": "test", "episode": 1, "steps": [1, 2, 4, 1]}
    >>> trials = pd.DataFrame(session | {"outcome": ["food", "food", "food", ""]})
    >>> measured(trials, "breakpoints").query("measure == 'breakpoint'").value.item()
    4.0
    """
    measure = MEASURES[kind]
    return measure.means(summed(measure.samples(trials.reset_index(drop=True))))
