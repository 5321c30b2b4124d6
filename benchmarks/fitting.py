"""Every figure about `fit-learning` in docs/public-data.md and docs/fitting.md.

    python benchmarks/fitting.py FOLDER [scores|calibration|race|full ...] [iowa|people|rats|reversal ...]

FOLDER has a folder for each data set, with its choices.csv and perhaps its baselines.csv: each
unit's held-out nats under other models. None is part of Striosome. `race` needs cpm-toolbox, and
`full` needs Linux.
"""

import dataclasses
import functools
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import striosome
from striosome.agents.sweeps import Sweep
from striosome.fitting import checks, reports
from striosome.fitting.estimation import estimate
from striosome.io.arguments import silent

REPLICATES = 3  # simulated studies, for the calibration


def iowa(table):
    columns = {"option": table.deck, "reward": table.gain + table.loss}
    return table[["subject", "group", "trial"]].assign(**columns)


def in_two_rows(first, second):
    return pd.concat([first, second]).sort_index(kind="stable").reset_index(drop=True)


def people(table):
    first = table[["subject", "trial"]].assign(state="first", option=table.choice1, reward=0)
    return in_two_rows(
        first, first.assign(state=table.state2, option=table.choice2, reward=table.reward)
    )


def rats(table):
    first = table[["subject", "session", "trial", "forced"]]
    first = first.assign(state="first", option=table.choice, reward=0)
    return in_two_rows(first, first.assign(state=table.port, option="enter", reward=table.reward))


def reversal(table):
    worth = 20 * table.win - 10
    return table[["subject", "session", "trial"]].assign(
        condition=table.drug.replace("none", "baseline"),
        state=table.stimulus,
        option=table.gamble.map({0: "avoid", 1: "gamble"}),
        reward=worth.where(table.gamble == 1, 0),
        forgone=worth.where(table.gamble == 0, 0),
    )


DATA = {
    "iowa": ("igt_ahn2014", iowa),
    "people": ("twostep_feher2020", people),
    "rats": ("twostep_rats_miller", rats),
    "reversal": ("reversal_kirschner2025", reversal),
}


def trials_of(folder, name):
    place, converted = DATA[name]
    return converted(pd.read_csv(folder / place / "choices.csv"))


def scores(folder, names):
    for name in names:
        fit = striosome.fit_learning(trials_of(folder, name))
        print(f"\n{name}", fit.comparison.round(4).to_string(), *fit.notes(), sep="\n")
        if len(fit.contrasts):
            print(fit.contrasts.nsmallest(8, "p").round(4).to_string())
            print(fit.contrasts.query("parameter == 'habit_bias'").round(3).to_string())
        if (path := folder / DATA[name][0] / "baselines.csv").exists():
            against_baselines(fit, pd.read_csv(path, dtype={"unit": str}))


def against_baselines(fit, baselines):
    theirs = baselines.drop(columns=["unit", "group", "fit_rows"])
    theirs = theirs.groupby(baselines.unit.str.split("/").str[0]).sum()
    ours = fit.scores.query("model == 'striosome'").groupby("subject")[["choices", "nats"]].sum()
    choices = theirs.pop("test_choices")
    print(f"held-out choices: {ours.choices.sum()}, and {choices.sum()} in the baselines")
    for model, nats in theirs.items():
        behind, error = reports.paired_difference(
            nats - ours.nats * choices / ours.choices, choices
        )
        print(f"  {model}: {nats.sum() / choices.sum():.4f}, behind by {behind:.4f} ± {error:.4f}")


def calibration(folder, names):
    """Simulate subjects from the fitted population, in two groups that do not differ."""
    for name in names:
        fit = striosome.fit_learning(trials_of(folder, name), compare="none").estimate
        recovered, contrasts = [], []
        for seed in range(REPLICATES):
            truth, study = checks.new_subjects(fit, np.random.default_rng(seed))
            if study.labels.shape[1] == 1:
                groups = np.resize(["a", "b"], len(study.units))
                study = dataclasses.replace(study, labels=study.labels.assign(group=groups))
            (refit,) = estimate([(fit.model, study)], Sweep(), seed, silent)
            recovered.append(checks.recovered(refit, truth))
            contrasts.append(reports.contrast_table(refit))
        means = pd.concat(recovered).groupby("parameter")[["correlation", "coverage"]].mean()
        every = pd.concat(contrasts)
        print(f"\n{name}", means.round(2).T.to_string(), sep="\n")
        print(
            f"90% intervals cover {means.coverage.mean():.1%}. Of {len(every)} contrasts, "
            f"{(every.p < 0.1).mean():.1%} exclude zero, and {every.differs.sum()} are said to differ"
        )


def race(folder, names):
    """Two parameters for each placebo session, on one core. Each side's second run is timed."""
    from cpm.applications.reinforcement_learning import RLRW
    from cpm.optimisation import FminBound, minimise
    from threadpoolctl import threadpool_limits

    trials = trials_of(folder, "reversal").query("condition == 'placebo'").dropna()
    trials = trials[["subject", "trial", "state", "option", "reward"]]
    gambles = (trials.option == "gamble").astype(int)
    theirs = pd.DataFrame(
        {
            "ppt": trials.subject,
            "arm_left": 2 * trials.state - 1,
            "arm_right": 2 * trials.state,
            "reward_left": 0.0,
            "reward_right": trials.reward / 10,
            "response": gambles,
            "observed": gambles,
        }
    )

    def with_cpm(subjects, starts):
        table = theirs[theirs.ppt.isin(subjects)]
        model = RLRW(data=table[table.ppt == subjects[0]], dimensions=6)
        loss = minimise.LogLikelihood.bernoulli
        fit = FminBound(
            model,
            table.groupby("ppt"),
            number_of_starts=starts,
            minimisation=loss,
            approx_grad=True,
        )
        fit.optimise(display=False)
        return fit.export().fun.sum()

    def with_striosome(subjects):
        table = trials[trials.subject.isin(subjects)]
        fit = striosome.fit_learning(
            table, free=["learning_rate", "temperature"], hold_out=0, threads=1
        )
        return fit.scores.fitted_nats.sum()

    subjects = trials.subject.unique()
    runs = {
        "Striosome": with_striosome,
        "cpm-toolbox, one start": functools.partial(with_cpm, starts=1),
        "cpm-toolbox, five starts": functools.partial(with_cpm, starts=5),
    }
    for name, run in runs.items():
        with threadpool_limits(1):
            run(subjects[:2])
            began = time.process_time()
            nats = run(subjects)
        print(
            f"{name}: {len(subjects)} sessions in {time.process_time() - began:.2f} s, "
            f"at {nats / len(trials):.4f} nats a choice"
        )


def full(folder, names):
    """The whole command for the full agent alone, on all cores."""
    from commands import cold_and_warm

    with tempfile.TemporaryDirectory() as scratch:
        for name in names:
            path = Path(scratch, f"{name}.csv")
            trials_of(folder, name).to_csv(path, index=False)
            cold_and_warm(f"fit-learning {path} --compare none")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (scores, calibration, race, full)}
    words = sys.argv[2:]
    for chosen in [word for word in words if word not in DATA] or parts:
        parts[chosen](Path(sys.argv[1]), [word for word in words if word in DATA] or list(DATA))
