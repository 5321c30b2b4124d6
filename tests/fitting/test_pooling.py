"""The inference, where it has a closed form."""

import numpy as np
import pytest
from scipy import special, stats

from striosome.fitting.pooling import USUAL_EFFECT, Design, population
from striosome.fitting.posteriors import Gaussian, Likelihood, mode, wander

RNG = np.random.default_rng(0)
SUBJECT = np.array([0, 0, 1, 2, 2])
COLUMNS = np.column_stack([np.ones(5), [-0.5, 0.5, 0.5, -0.5, 0.5]])
DESIGN = Design(COLUMNS, SUBJECT, np.array([1.0, -1]), np.array([1.0, 2]), np.zeros(2, bool))
SPREADS = np.array([[0.5, 0.8], [0.3, 0.2]])
ROOTS, SEEN = RNG.normal(size=(5, 2, 2)), RNG.normal(size=(5, 2))
SUMMARIES = Gaussian(ROOTS @ ROOTS.mT, np.matvec(ROOTS @ ROOTS.mT, SEEN))


def joint(spreads):
    """Return the prior's mean and covariance over all units' parameters, and the noise's."""
    shares = np.diag([1, USUAL_EFFECT**2])
    covariance = np.kron(COLUMNS @ shares @ COLUMNS.T, np.diag(DESIGN.width**2))
    covariance += np.kron(SUBJECT[:, None] == SUBJECT, np.diag(spreads[0] ** 2))
    covariance += np.kron(np.eye(5), np.diag(spreads[1] ** 2))
    noise = np.einsum("uv,upq->upvq", np.eye(5), SUMMARIES.covariance).reshape(10, 10)
    return np.tile(DESIGN.centre, 5), covariance, noise


def test_each_units_prior_is_what_the_others_imply_in_the_joint_gaussian():
    mean, covariance, noise = joint(SPREADS)
    gain = covariance[:2, 2:] @ np.linalg.inv((covariance + noise)[2:, 2:])
    prior = population(DESIGN, SUMMARIES, SPREADS).priors[0]
    assert prior.mean == pytest.approx(mean[:2] + gain @ (SEEN.ravel() - mean)[2:])
    assert prior.covariance == pytest.approx(covariance[:2, :2] - gain @ covariance[2:, :2])


def test_the_evidence_and_its_slopes_are_those_of_the_joint_gaussian():
    def exact(spreads):
        mean, covariance, noise = joint(spreads)
        return stats.multivariate_normal(mean, covariance + noise).logpdf(SEEN.ravel())

    found = population(DESIGN, SUMMARIES, SPREADS)
    wider = population(DESIGN, SUMMARIES, 2 * SPREADS)
    assert wider.log_evidence - found.log_evidence == pytest.approx(
        exact(2 * SPREADS) - exact(SPREADS)
    )
    for place in np.ndindex(2, 2):
        nudged = SPREADS.copy()
        nudged[place] *= np.exp(1e-6)
        assert found.slopes[place] == pytest.approx(
            (exact(nudged) - exact(SPREADS)) / 1e-6, abs=1e-4
        )


def test_chains_find_a_skewed_posterior_that_the_guess_at_its_mode_misses():
    def chances(points):
        heads = special.expit(points[:, :1, None]) * np.ones((1, 8, 1))
        return np.concatenate([heads, 1 - heads], axis=2)

    likelihood = Likelihood(chances, np.arange(8), np.zeros(8, int))  # eight heads
    prior = Gaussian(np.array([[1 / 4]]), np.zeros(1))
    grid = np.linspace(-5, 12, 2000)[:, None]
    density = np.exp(likelihood(grid) + prior.log_density(grid))
    peak = mode(likelihood, prior, prior.mean)
    assert peak == pytest.approx(grid[density.argmax()], abs=0.15)

    guess = prior * likelihood.around(peak[None])
    starts = np.tile(peak, (200, 1))
    chains, _ = wander(likelihood, prior, guess, starts, 1, 200, np.random.default_rng(0))
    mean = np.average(grid[:, 0], weights=density)
    assert chains[50:].mean() == pytest.approx(mean, abs=0.05)  # about 3 standard errors
    assert mean - peak[0] > 0.2
