"""One subject's posterior: its mode, draws from it, and a Gaussian summary of the likelihood.

Parameters are on unbounded scales here, where the priors are normal.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import optimize
from scipy.special import softmax

from striosome.worlds import Floats, Ints

DIFFERENCE = 1e-5  # the step of a numerical derivative
LEAST_CHANCE = 1e-100
MOST_ITERATIONS = 25
FLAT_ENOUGH = 0.3  # a gradient at which the search for a mode ends, in nats for one prior SD
TRIAL_DRAWS = 16
EVEN_ENOUGH = 0.85  # their effective share, above which short chains would only add noise
AVERAGED = 3  # about so many summaries are averaged, which lowers their noise
ACCEPTANCE = 0.35  # the share of proposals that the step's size aims at


@dataclass(frozen=True)
class Gaussian:
    """exp(shift · θ − θ · precision · θ / 2). Leading axes, if any, count subjects."""

    precision: Floats
    shift: Floats

    @classmethod
    def stacked(cls, parts: Sequence[Gaussian]) -> Gaussian:
        precisions, shifts = [part.precision for part in parts], [part.shift for part in parts]
        return cls(np.array(precisions), np.array(shifts))

    def __mul__(self, other: Gaussian) -> Gaussian:
        return Gaussian(self.precision + other.precision, self.shift + other.shift)

    def __pow__(self, power: float) -> Gaussian:
        return Gaussian(self.precision * power, self.shift * power)

    def __getitem__(self, number: int) -> Gaussian:
        return Gaussian(self.precision[number], self.shift[number])

    @cached_property
    def covariance(self) -> Floats:
        return np.asarray(np.linalg.inv(self.precision), float)

    @cached_property
    def mean(self) -> Floats:
        return np.asarray(np.matvec(self.covariance, self.shift))

    @cached_property
    def root(self) -> Floats:
        """The matrix that turns standard normal draws into this Gaussian's."""
        return np.asarray(np.linalg.cholesky(self.covariance), float)

    def at(self, standard: Floats) -> Floats:
        return self.mean + standard @ self.root.T

    def standardised(self, points: Floats) -> Floats:
        return np.asarray((points - self.mean) @ self.precision @ self.root)

    def concave(self, prior: Gaussian, centre: Floats) -> Gaussian:
        """Return this with no upward curvature, in the `prior`'s units, and its slope at `centre`."""
        curvatures, axes = np.linalg.eigh(prior.root.T @ self.precision @ prior.root)
        axes = prior.precision @ prior.root @ axes
        added = axes * np.maximum(-curvatures, 0) @ axes.T
        return self * Gaussian(added, added @ centre)

    def log_density(self, points: Floats) -> Floats:
        """Return it for each of `points`, up to a constant."""
        offsets = points - self.mean
        return np.asarray(-np.vecdot(offsets @ self.precision, offsets) / 2)


@dataclass(frozen=True)
class Likelihood:
    """`chances` turns points, shape (point, parameter), into (point, decision, option)."""

    chances: Callable[[Floats], Floats]
    rows: Ints  # the decisions that count
    options: Ints  # what was chosen at each of them

    def __call__(self, points: Floats) -> Floats:
        """Return each point's log likelihood."""
        return np.asarray(np.log(self.chosen(self.chances(points))).sum(axis=1))

    def chosen(self, chances: Floats) -> Floats:
        flat = chances.reshape(len(chances), -1)
        return np.fmax(flat.take(self.rows * chances.shape[2] + self.options, axis=1), LEAST_CHANCE)

    def around(self, points: Floats) -> Gaussian:
        """Return a Gaussian with the likelihood's mean slope at `points`, and Fisher's information.

        information = Σ_decisions Σ_options ∇p ∇pᵀ / p = 4 Σ Σ ∇√p ∇√pᵀ

        With several points, the two factors come from different ones. That estimates the information
        of the mean ∇√p, where the mean of their informations would take a curved ridge for a peak.
        It need not be positive definite.
        """
        count = points.shape[1]
        steps = DIFFERENCE * np.eye(count + 1, count, -1)
        gradients, own = [], np.zeros((count, count))
        total: Floats = np.zeros(1)
        for point in points:
            chances = self.chances(point + steps)
            logs = np.log(self.chosen(chances)).sum(axis=1)
            gradients.append((logs[1:] - logs[0]) / DIFFERENCE)
            roots = np.sqrt(np.fmax(chances.take(self.rows, axis=1), 0)).reshape(count + 1, -1)
            slopes = (roots[1:] - roots[0]) * (2 / DIFFERENCE)
            total = total + slopes
            own += slopes @ slopes.T
        pairs = len(points) * (len(points) - 1)
        information = (total @ total.T - own) / pairs if pairs else own
        # What is left over is the variance of the slope among the points. With no curvature to
        # match it, a noisy slope would pass for a difference between subjects.
        information = information + (own / len(points) - information) / (len(points) * AVERAGED)
        return Gaussian(information, np.mean(gradients, axis=0) + information @ points.mean(axis=0))


def mode(likelihood: Likelihood, prior: Gaussian, start: Floats) -> Floats:
    """Return the posterior's nearest peak, by Fisher scoring in a trust region.

    The search runs in units of the prior's SD.
    """
    expansions: dict[bytes, tuple[Floats, Floats]] = {}

    def cost(standard: Floats) -> float:
        return float(standard @ standard / 2 - likelihood(prior.at(standard[None]))[0])

    def derivatives(standard: Floats) -> tuple[Floats, Floats]:
        key = standard.tobytes()
        if key not in expansions:
            point = prior.at(standard)
            local = likelihood.around(point[None])
            slope = standard - (local.shift - local.precision @ point) @ prior.root
            curvature = np.eye(len(point)) + prior.root.T @ local.precision @ prior.root
            expansions[key] = slope, curvature
        return expansions[key]

    found = optimize.minimize(
        cost,
        prior.standardised(start),
        method="dogleg",
        jac=lambda standard: derivatives(standard)[0],
        hess=lambda standard: derivatives(standard)[1],
        options={"maxiter": MOST_ITERATIONS, "gtol": FLAT_ENOUGH},
    )
    return prior.at(found.x)


def nearly_exact(
    likelihood: Likelihood, prior: Gaussian, guess: Gaussian, rng: np.random.Generator
) -> bool:
    """Return whether draws from the `guess` at the posterior have nearly even importance weights."""
    points = guess.at(rng.standard_normal((TRIAL_DRAWS, len(guess.shift))))
    weights = softmax(likelihood(points) + prior.log_density(points) - guess.log_density(points))
    return bool(1 / (weights @ weights) >= EVEN_ENOUGH * TRIAL_DRAWS)


def wander(
    likelihood: Likelihood,
    prior: Gaussian,
    guess: Gaussian,
    starts: Floats,
    stride: float,
    steps: int,
    rng: np.random.Generator,
) -> tuple[Floats, float]:
    """Return Metropolis chains, shape (step, chain, parameter), and the stride that suits them.

    In units of the `guess` at the posterior, the proposal is z' = √(1 − stride²) z + stride · noise
    (Cotter et al. 2013). If the guess is exact that is always accepted, and with a stride of 1 the
    draws are then independent.
    """

    def excess(standard: Floats) -> Floats:
        points = guess.at(standard)
        exact = likelihood(points) + prior.log_density(points)
        return np.asarray(exact + np.vecdot(standard, standard) / 2)

    standard = guess.standardised(starts)
    chains, height = np.empty((steps, *standard.shape)), excess(standard)
    for step in range(steps):
        proposal = np.sqrt(1 - stride**2) * standard + stride * rng.standard_normal(standard.shape)
        proposed = excess(proposal)
        accepted = proposed - height > -rng.exponential(size=len(height))
        chains[step] = standard = np.where(accepted[:, None], proposal, standard)
        height = np.where(accepted, proposed, height)
        stride = min(stride * float(np.exp((accepted.mean() - ACCEPTANCE) / np.sqrt(step + 1))), 1)
    return guess.at(chains), stride
