"""Holds circuits with fitted subjects' parameters beside the reference, on those subjects' trials.

    python benchmarks/followed_subjects.py TRIALS [TRIALS ...]

Each table is one that `fit-learning` reads. All its subjects are fitted and followed once. The
first is also followed by many copies, whose winners give the circuit's chances.
"""

import sys
import time
from pathlib import Path

import numpy as np

import striosome
from striosome.circuits import follow
from striosome.fitting.models import Scales
from striosome.fitting.regressors import reference_signals
from striosome.model_files import Models

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from generated_subjects import chance_gaps, signal_gap

COPIES = 256
DECISIONS = 200  # the first subject's first ones, which the copies go through


def compare(table):
    fit = striosome.fit_learning(table, compare="none", contrast="none").estimate
    tables, trials = fit.study.tables, [unit.trials for unit in fit.study.units]
    conditions = [fit.model.conditions(row) for row in Scales(fit.model.parameters)(fit.means)]
    reference, models = reference_signals(tables, conditions, trials), Models.load()

    began = time.process_time()
    circuits = follow(tables, conditions, trials, range(len(trials)), models)
    seconds = time.process_time() - began
    pairs = list(zip(circuits, reference, strict=True))
    signals = max(signal_gap(*pair) for pair in pairs) / tables.task.largest_reward
    inputs = max(np.abs(circuit.chances - twin.chances).max() for circuit, twin in pairs)
    print(
        f"{table}: {len(trials)} subjects, {len(fit.study.trials.state):,} decisions, {seconds:.0f} s"
    )
    print(f"  worst value or error: {signals:.2%} of the largest reward")
    print(f"  worst chance, from the competition's inputs: {inputs:.4f}")

    first, chances = trials[0].rows(slice(DECISIONS)), reference[0].chances[:DECISIONS]
    copies = follow(tables, conditions[:1] * COPIES, [first] * COPIES, range(COPIES), models)
    gaps, errors = chance_gaps(copies, chances)
    print(f"  worst chance, from the winners: {np.abs(gaps).max():.4f} ± {errors.max():.4f}")
    likeliest = chances.max(axis=1)
    free = likeliest < 1
    won = np.array([copy.winners for copy in copies]) == chances.argmax(axis=1)
    error = np.sqrt((likeliest * (1 - likeliest)).sum() / COPIES) / free.sum()
    print(
        f"  the likeliest option wins {won[:, free].mean():.4f} ± {error:.4f} of all competitions,"
        f" against {likeliest[free].mean():.4f}"
    )


if __name__ == "__main__":
    for table in sys.argv[1:]:
        compare(table)
