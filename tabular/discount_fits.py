"""Each person's discount rate from their choices, pooled across people by empirical Bayes.

P(later) = logistic(β (V later − V sooner) / larger amount),    ln k ~ N(μ, σ),    ln β ~ N(μ', σ')

Values are relative to the larger amount of their own offer, so a choice about 10 counts as much as
one about a million. Every person's likelihood is computed on one grid of (ln k, ln β), laid around
the data's own delays, so a change of unit shifts ln k and changes nothing else.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit

from striosome.worlds import Floats, Ints

# What is left of an amount, as a function of k·delay.
MODELS: dict[str, Callable[[Floats], Floats]] = {
    "exponential": lambda x: np.exp(-x),
    "hyperbolic": lambda x: 1 / (1 + x),
}
LN_K = np.arange(-120, 101) / 10  # for the typical delay
LN_BETA = np.linspace(-1, 6, 15)
OFFERS_AT_ONCE = 1000
# A faint prior on each population's (mean, SD) keeps them finite when there are few people.
EXPECTED, PRIOR_PEOPLE = np.array([[-0.5, 2.5], [2.0, 1.0]]), 1.0


@dataclass(frozen=True)
class Design:
    """The distinct `offers`, with delays over `delay` and amounts over each offer's larger one,
    and `which` of them each choice was about.
    """

    offers: Floats
    which: Ints
    person: Ints
    people: int
    delay: float

    @classmethod
    def of(cls, offers: Floats, person: Ints, people: int) -> Design:
        delay = float(np.exp(np.log(offers[:, 0]).mean()))
        larger = offers[:, [1, 3]].max(axis=1, keepdims=True)
        relative = offers / delay
        relative[:, [1, 3]] = offers[:, [1, 3]] / np.where(larger > 0, larger, 1)
        distinct, which = np.unique(relative, axis=0, return_inverse=True)
        return cls(distinct, which.ravel(), person, people, delay)

    def among(self, people: Ints) -> Design:
        """Return the offers put to these people, whatever the order of the rows that held them."""
        position = np.full(self.people, -1)
        position[people] = np.arange(len(people))
        rows = np.lexsort((self.which, position[self.person]))
        rows = rows[position[self.person[rows]] >= 0]
        return Design(
            self.offers, self.which[rows], position[self.person[rows]], len(people), self.delay
        )


@dataclass(frozen=True)
class Population:
    """`posterior` is over LN_K, shape (person, grid). `moments` has (mean, SD) of ln k and ln β.

    `log_likelihood` is that of each person's choices at their mean ln k, and the likeliest β there.
    """

    posterior: Floats
    log_likelihood: Floats
    log_evidence: Floats
    moments: Floats

    @property
    def mean(self) -> Floats:
        return self.posterior @ LN_K

    def quantile(self, share: float) -> Floats:
        edges = np.append(LN_K - 0.05, LN_K[-1] + 0.05)
        return np.array(
            [np.interp(share, np.append(0, np.cumsum(own)), edges) for own in self.posterior]
        )


def advantage(model: str, offers: Floats, k: Floats) -> Floats:
    """Return V later − V sooner. The last axis of `offers` has the delays and amounts."""
    delay_later, later, delay_sooner, sooner = np.moveaxis(offers, -1, 0)
    return later * MODELS[model](k * delay_later) - sooner * MODELS[model](k * delay_sooner)


def log_likelihoods(model: str, design: Design, later: Floats) -> Floats:
    """Return each person's log-likelihood, shape (person, ln k, ln β)."""
    ends, shape = (design.person, design.which), (design.people, len(design.offers))
    asked, taken = (
        sparse.csc_array((counts, ends), shape) for counts in (np.ones(len(later)), later)
    )
    total, beta = np.zeros((design.people, len(LN_K), len(LN_BETA))), np.exp(LN_BETA)
    for first in range(0, len(design.offers), OFFERS_AT_ONCE):
        part = slice(first, first + OFFERS_AT_ONCE)
        gap = advantage(model, design.offers[part, None], np.exp(LN_K))
        rows = np.unique(asked[:, part].indices)
        # ln P = choice·x − ln(1 + eˣ), and ln(1 + eˣ) = max(x, 0) + ln(1 + exp(−|x|)).
        rest = np.log1p(np.exp(np.maximum(-np.abs(gap)[..., None] * beta, -40).astype(np.float32)))
        linear = taken[:, part][rows] @ gap - asked[:, part][rows] @ np.maximum(gap, 0)
        total[rows] += linear[..., None] * beta - (
            asked[:, part][rows] @ rest.reshape(len(gap), -1)
        ).reshape(-1, *total.shape[1:])
    return total


def best_if_reversed(model: str, design: Design, later: Floats, log_likelihood: Floats) -> Floats:
    """Return each person's highest log-likelihood, had all their choices gone the other way.

    ln P(1 − choice) = ln P(choice) − (2·choice − 1)·β·(V later − V sooner)
    """
    ends, shape = (design.person, design.which), (design.people, len(design.offers))
    signs = sparse.csc_array((2 * later - 1, ends), shape)
    agreement = np.zeros((design.people, len(LN_K)))
    for first in range(0, len(design.offers), OFFERS_AT_ONCE):
        part = slice(first, first + OFFERS_AT_ONCE)
        agreement += signs[:, part] @ advantage(model, design.offers[part, None], np.exp(LN_K))
    peaks = [
        (log_likelihood[..., n] - beta * agreement).max(axis=1)
        for n, beta in enumerate(np.exp(LN_BETA))
    ]
    return np.max(peaks, axis=0)


def _normal(grid: Floats, mean: Floats | float, sd: float) -> Floats:
    density = np.exp(-(((grid - np.asarray(mean)[..., None]) / sd) ** 2) / 2) + 1e-200
    return density / density.sum(axis=-1, keepdims=True)


def _relative(log_likelihood: Floats) -> tuple[Floats, Floats]:
    peak = log_likelihood.max(axis=(1, 2))
    return np.exp(np.maximum(log_likelihood - peak[:, None, None], -200)), peak


def pool(log_likelihood: Floats) -> Population:
    """Fit the population by expectation-maximisation, and return each person's posterior in it."""
    (likelihood, peak), moments = _relative(log_likelihood), EXPECTED.copy()
    for _ in range(300):
        prior_k, prior_beta = _normal(LN_K, *moments[0]), _normal(LN_BETA, *moments[1])
        over_k, over_beta = likelihood @ prior_beta * prior_k, prior_k @ likelihood * prior_beta
        evidence, before = over_k.sum(axis=1), moments.copy()
        for row, (grid, joint) in enumerate([(LN_K, over_k), (LN_BETA, over_beta)]):
            mass, (centre, spread) = (joint / evidence[:, None]).sum(axis=0), EXPECTED[row]
            weight = mass.sum() + PRIOR_PEOPLE
            mean = (mass @ grid + PRIOR_PEOPLE * centre) / weight
            moments[row] = (
                mean,
                np.sqrt((mass @ (grid - mean) ** 2 + PRIOR_PEOPLE * spread**2) / weight),
            )
        if np.abs(moments - before).max() < 1e-4:
            break
    posterior, everyone = over_k / evidence[:, None], np.arange(len(evidence))
    nearest = np.abs((posterior @ LN_K)[:, None] - LN_K).argmin(axis=1)
    at_mean = log_likelihood[everyone, nearest]
    fitted = at_mean[everyone, (at_mean + np.log(prior_beta)).argmax(axis=1)]
    return Population(posterior, fitted, np.log(evidence) + peak, moments)


def group_means(
    log_likelihood: Floats, population: Population, group: Ints
) -> tuple[Floats, Floats, float]:
    """Return each group's mean ln k, its standard error, and the SD within groups.

    They come from the likelihoods, so the shrinking of people toward one mean does not dilute them.
    """
    over_k = _relative(log_likelihood)[0] @ _normal(LN_BETA, *population.moments[1])
    member, sd = np.arange(group.max() + 1)[:, None] == group, float(population.moments[0, 1])
    candidates = np.linspace(LN_K[0], LN_K[-1], 2201)
    for _ in range(8):
        fits = member @ np.log(over_k @ _normal(LN_K, candidates, sd).T)
        weights = np.exp(fits - fits.max(axis=1, keepdims=True)) * _normal(
            candidates, EXPECTED[0, 0], 10
        )
        weights /= weights.sum(axis=1, keepdims=True)
        means = weights @ candidates
        errors = np.sqrt((weights * (candidates - means[:, None]) ** 2).sum(axis=1))
        own = over_k * _normal(LN_K, means, sd)[group]
        squares = (own / own.sum(axis=1, keepdims=True) * (LN_K - means[group, None]) ** 2).sum()
        sd = np.sqrt(
            (squares + PRIOR_PEOPLE * EXPECTED[0, 1] ** 2)
            / (len(group) - len(member) + PRIOR_PEOPLE)
        )
    return means, errors, float(sd)


def simulate(
    model: str, design: Design, moments: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Draw people from a population, and return their ln k and their choices of the same offers."""
    ln_k, ln_beta = rng.normal(moments[:, 0], moments[:, 1], (design.people, 2)).T
    gap = advantage(model, design.offers[design.which], np.exp(ln_k)[design.person])
    return ln_k, 1.0 * (rng.random(len(gap)) < expit(np.exp(ln_beta)[design.person] * gap))
