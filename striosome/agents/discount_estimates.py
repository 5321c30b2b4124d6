"""Estimates from one set of choices, for the people whom discounting explains."""

import itertools
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from striosome.data.choice_files import Choices
from striosome.errors import InputError
from striosome.io.arguments import Progress
from striosome.worlds import Bools, Floats, Ints

if TYPE_CHECKING:
    from striosome.tabular.discount_fits import Design, Population

FEW_CHOICES = 10
MOST_GROUPS = 20  # among which contrasts are drawn
Z_90 = 1.6449
CLEAR_LEAD = 3.0  # in log-likelihood: odds of 20 to 1
MOST_SLIPS = 0.15  # as a share of a person's choices
# Offers that adapt to a person make any model's evidence that of coin flips, but leave each
# person's best fit far above them. Guessing leaves it below this share of the way to certainty.
LEAST_EXPLAINED = 0.25
LIKE_COIN_FLIPS = (
    "discounting explains these choices no better than coin flips. Does choice hold the amount "
    "that was chosen, and not a side or a key? Are the amounts and delays in the right columns?"
)


@dataclass(frozen=True)
class Estimates:
    """The tables of a `Fit`, with k per the file's unit of delay."""

    subjects: pd.DataFrame
    comparison: pd.DataFrame
    contrasts: pd.DataFrame
    recovery: pd.DataFrame
    blanks: pd.DataFrame


def estimate(data: Choices, rng: np.random.Generator, progress: Progress) -> Estimates:
    """Fit both models. Whoever chose in reverse, or is fitted worse than chance, is left out."""
    from striosome.tabular import discount_fits

    answered = ~np.isnan(data.later)
    later = data.later[answered]
    responders, person = np.unique(data.person[answered], return_inverse=True)
    design = discount_fits.Design.of(data.offers[answered], person, len(responders))
    likelihoods = {
        model: discount_fits.log_likelihoods(model, design, later) for model in discount_fits.MODELS
    }
    progress(0.4)
    is_reversed = _reversed(design, later, likelihoods)
    kept, populations = _pooled(design, likelihoods, np.flatnonzero(~is_reversed))
    progress(0.6)

    left_out = np.setdiff1d(responders[~is_reversed], responders[kept])
    people = _people(data, {"reversed": responders[is_reversed], "worse_than_chance": left_out})
    groups = people.group[responders[kept]]
    subjects, contrasts, recovery = [], [], []
    for model, population in populations.items():
        fitted = _rates(population, design).assign(
            log_evidence=population.log_evidence, log_likelihood=population.log_likelihood
        )
        subjects.append(people.assign(model=model).join(fitted.set_axis(responders[kept])))
        contrasts += _contrasts(model, likelihoods.pop(model)[kept], population, groups)
        # Simulated people are drawn in the order of the estimates, and not in that of the file.
        order = np.argsort(population.mean.round(9), kind="stable")
        recovery.append(_recovery(model, design.among(kept[order]), population, rng))
        progress(0.6 + 0.4 * len(recovery) / len(populations))

    table = pd.concat(subjects).sort_index(kind="stable")
    first = ["subject", "group", "model", "ln_k", "ln_k_low", "ln_k_high", "flags"]
    recovered = pd.concat(recovery, ignore_index=True)
    return Estimates(
        subjects=table[[*first, *table.columns.drop(first)]],
        comparison=_comparison(table, recovered),
        contrasts=pd.DataFrame(
            contrasts, columns=["model", "group", "versus", "difference", "low", "high", "cohens_d"]
        ),
        recovery=recovered,
        blanks=pd.DataFrame(
            {
                "line": data.lines[~answered],
                "subject": people.subject.to_numpy()[data.person[~answered]],
            }
        ),
    )


def _reversed(design: Design, later: Floats, likelihoods: dict[str, Floats]) -> Bools:
    """Return who is clearly better fitted with later and sooner swapped. Refuse a file of them."""
    from striosome.tabular.discount_fits import best_if_reversed

    as_given = np.max([grid.max(axis=(1, 2)) for grid in likelihoods.values()], axis=0)
    swapped = np.max(
        [best_if_reversed(model, design, later, grid) for model, grid in likelihoods.items()],
        axis=0,
    )
    # One side throughout, but for a few slips, fits either coding.
    share_later = np.bincount(design.person, later) / np.bincount(design.person)
    lead = np.where(np.minimum(share_later, 1 - share_later) > MOST_SLIPS, swapped - as_given, 0)
    # Among people who guess, leads scatter by about 1 each way.
    if lead.sum() > CLEAR_LEAD * np.sqrt(design.people):
        raise InputError(
            "the choices look reversed, since people take the later amount more as it gets worse. "
            "Name the value of choice that means later, such as --later 0 if 1 means sooner."
        )
    return lead > CLEAR_LEAD


def _pooled(
    design: Design, likelihoods: dict[str, Floats], kept: Ints
) -> tuple[Ints, dict[str, Population]]:
    """Pool people until none is fitted worse than chance. Return who is left, and each model's fit."""
    from striosome.tabular.discount_fits import pool

    chance = -np.log(2) * np.bincount(design.person)
    best = np.max([grid.max(axis=(1, 2)) for grid in likelihoods.values()], axis=0)
    first_round = True
    while len(kept):
        populations = {model: pool(grid[kept]) for model, grid in likelihoods.items()}
        if first_round:  # later rounds have only the people who were lucky
            evidence = max(population.log_evidence.sum() for population in populations.values())
            explained = 1 - best[kept].sum() / chance[kept].sum()
            if evidence < chance[kept].sum() + CLEAR_LEAD and explained < LEAST_EXPLAINED:
                break
            first_round = False
        fits = np.min([population.log_likelihood for population in populations.values()], axis=0)
        if (fits >= chance[kept]).all():
            return kept, populations
        kept = kept[fits >= chance[kept]]
    raise InputError(LIKE_COIN_FLIPS)


def _rates(population: Population, design: Design) -> pd.DataFrame:
    found = {
        "ln_k": population.mean,
        "ln_k_low": population.quantile(0.05),
        "ln_k_high": population.quantile(0.95),
    }
    return pd.DataFrame(found) - np.log(design.delay)


def _people(data: Choices, flagged: dict[str, Ints]) -> pd.DataFrame:
    """Return each person's flags and counts. `flagged` has the people who get further flags."""
    people = pd.DataFrame(data.people, columns=["subject", "group"])
    later = np.bincount(data.person, data.later == 1)
    sooner = np.bincount(data.person, data.later == 0)
    blank = np.bincount(data.person, np.isnan(data.later))
    flags = {
        "always_later": (later > 0) & (sooner == 0),
        "always_sooner": (sooner > 0) & (later == 0),
        "few_choices": later + sooner < FEW_CHOICES,
        "blank_choices": blank > 0,
    }
    flags |= {name: people.index.isin(numbers) for name, numbers in flagged.items()}
    named = [" ".join(name for name, flag in flags.items() if flag[n]) for n in people.index]
    return people.assign(flags=named, choices=(later + sooner).astype(int), blank=blank.astype(int))


def _contrasts(
    model: str, likelihoods: Floats, population: Population, groups: pd.Series[str]
) -> list[tuple[object, ...]]:
    from striosome.tabular.discount_fits import group_means

    group, names = pd.factorize(groups)
    if not 1 < len(names) <= MOST_GROUPS:
        return []
    means, errors, sd = group_means(likelihoods, population, group)
    rows: list[tuple[object, ...]] = []
    for a, b in itertools.combinations(range(len(names)), 2):
        gap = means[a] - means[b]
        half = Z_90 * np.hypot(errors[a], errors[b])
        rows.append((model, names[a], names[b], gap, gap - half, gap + half, gap / sd))
    return rows


def _recovery(
    model: str, design: Design, population: Population, rng: np.random.Generator
) -> pd.DataFrame:
    from striosome.tabular.discount_fits import log_likelihoods, pool, simulate

    truth, later = simulate(model, design, population.moments, rng)
    again = _rates(pool(log_likelihoods(model, design, later)), design)
    return pd.DataFrame({"model": model, "true_ln_k": truth - np.log(design.delay)}).join(again)


def _comparison(subjects: pd.DataFrame, recovery: pd.DataFrame) -> pd.DataFrame:
    evidence = subjects.pivot(columns="model", values="log_evidence").dropna()
    rows = []
    for model, simulated in recovery.groupby("model"):
        truth = simulated.true_ln_k
        rows.append(
            {
                "model": model,
                "log_evidence": evidence[model].sum(),
                "people_best_fitted": (evidence.idxmax(axis=1) == model).sum(),
                "recovery_correlation": truth.corr(simulated.ln_k) if len(truth) > 2 else np.nan,
                "recovery_coverage": truth.between(simulated.ln_k_low, simulated.ln_k_high).mean(),
            }
        )
    return pd.DataFrame(rows)
