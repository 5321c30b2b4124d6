"""A subject's trials drawn from a seed, and how far circuits that follow them are from the reference."""

import numpy as np

from striosome.tasks import SubjectTrials


def random_trials(tables, decisions, seed):
    """Return trials of any luck, with forgone rewards, missed choices, closed options and sessions."""
    rng, choices, unit = np.random.default_rng(seed), tables.choices, tables.task.largest_reward
    rows, begins = [], True
    for number in range(decisions):
        if begins:
            state = rng.choice(len(tables.starts), p=tables.starts)
        channel = rng.choice(np.flatnonzero(tables.available[state]))
        choice = choices.at[state, channel]
        following = rng.choice([-1, *choices.link_state[choices.link_choice == choice]])
        offered = (rng.random(tables.channels) < 0.85) | (np.arange(tables.channels) == channel)
        ends = following < 0 or rng.random() < 0.15 or number == decisions - 1
        row = SubjectTrials(
            state=state,
            channel=channel,
            offered=offered,
            forced=False,
            reward=unit * rng.choice([1, 0.4, 0, -0.6]),
            forgone=unit * rng.choice([np.nan, np.nan, 0.8, -1.2], tables.channels),
            wait=choices.steps[choice] + rng.choice([0.0, 2.0]),
            outcomes=np.uint64(rng.integers(2 ** len(tables.task.outcome))),
            following=following,
            ends=ends,
            afresh=number == 0 or (begins and rng.random() < 0.08),
        )
        rows.append(row)
        state, begins = following, ends
    return SubjectTrials._make(map(np.array, zip(*rows, strict=True)))


def signal_gap(readings, signals):
    """Return the largest difference in any value or error, in units of reward."""
    exists = np.isfinite(signals.values)
    gaps = (readings.values - signals.values)[exists], readings.errors - signals.errors
    return max(np.abs(gap).max() for gap in gaps)


def chance_gaps(copies, chances):
    """Return the copies' share of wins less the reference's `chances`, and its standard error.

    The reference would choose by its log chances plus Gumbel noise. Given each copy's own noise,
    the luck of the draw cancels, and only the copies that choose otherwise leave a sampling error.
    Both results have shape (decision, channel).
    """
    one_hot = np.eye(chances.shape[1])
    with np.errstate(divide="ignore"):
        expected = (np.log(chances) + [copy.noise for copy in copies]).argmax(axis=2)
    gaps = one_hot[np.array([copy.winners for copy in copies])] - one_hot[expected]
    return gaps.mean(axis=0), gaps.std(axis=0) / np.sqrt(len(copies))
