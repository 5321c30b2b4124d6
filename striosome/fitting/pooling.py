"""The population from which the subjects come, given a Gaussian summary of each one's likelihood.

    θ = design · effects + the subject's own offset + the offset of this one of its conditions

Both offsets are normal, and independent from parameter to parameter. A shared parameter has none.
The effects are integrated out exactly. Each SD has a log-normal prior, which keeps it from
collapsing to zero where the choices say little, and is set to its posterior mode.
"""

from dataclasses import dataclass

import numpy as np
from scipy import optimize

from striosome.worlds import Bools, Floats, Ints

from .posteriors import Gaussian

# All as shares of the SD of the prior on a parameter's mean.
USUAL_SPREAD = 0.45  # between subjects
USUAL_EFFECT = 0.35  # of a group or a condition, so that two differ by about 0.5
NO_SPREAD = 1e-3
SPREAD_DOUBT = 0.45  # the SD of the prior on a spread's logarithm
SPREAD_BOUNDS = (-5, 1.4)  # of that logarithm, relative to the usual spread


@dataclass(frozen=True)
class Design:
    """A unit is one subject in one condition, with one set of parameters."""

    columns: Floats  # (unit, effect); the first is all ones
    subject: Ints  # (unit,)
    centre: Floats  # (parameter,) of the prior on the population's mean
    width: Floats  # its SD
    shared: Bools  # (parameter,)

    @property
    def varies(self) -> Bools:
        """Which spreads are estimated, shape (between subjects or within them, parameter)."""
        repeated = len(self.subject) > self.subject.max() + 1
        return np.array([~self.shared, ~self.shared & repeated])

    @property
    def usual_spreads(self) -> Floats:
        share = USUAL_SPREAD / np.sqrt(max(int(self.varies.any(axis=1).sum()), 1))
        return np.where(self.varies, share, NO_SPREAD) * self.width


@dataclass(frozen=True)
class Population:
    effects: Gaussian  # over (effect · parameter)
    spreads: Floats  # (between subjects or within them, parameter)
    priors: Gaussian  # (unit,) what all other units say about each
    log_evidence: float  # up to a constant that does not depend on the spreads
    slopes: Floats  # of that, in the logarithm of each spread


def pooled(design: Design, summaries: Gaussian, start: Floats) -> Population:
    """Return the population with the likeliest spreads, searching from the spreads `start`."""
    varies, usual = design.varies, design.usual_spreads

    def spreads(logarithms: Floats) -> Floats:
        result = usual.copy()
        result[varies] *= np.exp(logarithms)
        return result

    def cost(logarithms: Floats) -> tuple[float, Floats]:
        found = population(design, summaries, spreads(logarithms))
        pull = logarithms / SPREAD_DOUBT**2
        return float(pull @ logarithms / 2 - found.log_evidence), pull - found.slopes[varies]

    logarithms = np.log(start / usual)[varies]
    if len(logarithms):
        bounds = [SPREAD_BOUNDS] * len(logarithms)
        options = {"maxiter": 30, "gtol": 0.2}
        logarithms = optimize.minimize(
            cost, logarithms, jac=True, method="L-BFGS-B", bounds=bounds, options=options
        ).x
    return population(design, summaries, spreads(logarithms))


def population(design: Design, summaries: Gaussian, spreads: Floats) -> Population:
    """Integrate out the units' offsets, the subjects' and the effects, and then go back down."""
    units, count = summaries.shift.shape
    identity, subject = np.eye(count), design.subject
    between, within = (identity / spread**2 for spread in spreads)
    regressors = np.einsum("ue,pq->upeq", design.columns, identity).reshape(units, count, -1)

    # What each unit says about its expected θ, whatever its own offset.
    unit = Gaussian(summaries.precision + within, summaries.shift)
    kept = within @ unit.covariance
    heard = Gaussian(kept @ summaries.precision, np.matvec(kept, summaries.shift))

    def by_subject(array: Floats) -> Floats:
        total = np.zeros((subject.max() + 1, *array.shape[1:]))
        np.add.at(total, subject, array)
        return total

    # A subject's offset is `own.mean − pull · effects`.
    own = Gaussian(by_subject(heard.precision) + between, by_subject(heard.shift))
    weighted = heard.precision @ regressors
    coupling = by_subject(weighted)
    pull = own.covariance @ coupling

    shares = np.append(1, np.full(design.columns.shape[1] - 1, USUAL_EFFECT))
    widths = np.outer(shares, design.width)
    widths[1:, design.shared] *= NO_SPREAD
    variances = widths.ravel() ** 2
    centres = np.append(design.centre, np.zeros(len(variances) - count))
    both = ([0, 1], [0, 1])
    effects = Gaussian(
        np.diag(1 / variances)
        + np.tensordot(regressors, weighted, both)
        - np.tensordot(coupling, pull, both),
        centres / variances
        + np.tensordot(regressors, heard.shift, both)
        - np.tensordot(coupling, own.mean, both),
    )

    offset = own.mean - pull @ effects.mean
    offset_variance = _diagonal(own.covariance) + np.vecdot(pull @ effects.covariance, pull)
    reach = regressors - pull[subject]
    expected = own.mean[subject] + reach @ effects.mean
    doubt = own.covariance[subject] + reach @ effects.covariance @ reach.mT
    gain = unit.covariance @ summaries.precision
    residual = unit.mean - np.matvec(gain, expected)
    residual_variance = _diagonal(unit.covariance) + np.vecdot(gain @ doubt, gain)
    moments = offset**2 + offset_variance, residual**2 + residual_variance

    # Take each unit's own word out of what is known about it, and allow for its offset.
    precision = np.linalg.inv(doubt)
    others = Gaussian(precision - heard.precision, np.matvec(precision, expected) - heard.shift)
    precision = np.linalg.inv(others.covariance + identity * spreads[1] ** 2)
    precision = (precision + precision.mT) / 2

    volume = units * np.log(spreads[1]).sum() + len(own.shift) * np.log(spreads[0]).sum()
    return Population(
        effects=effects,
        spreads=spreads,
        priors=Gaussian(precision, np.matvec(precision, others.mean)),
        log_evidence=sum(map(_log_integral, (unit, own, effects))) - volume,
        slopes=np.array(
            [
                (moment / spread**2 - 1).sum(axis=0)
                for moment, spread in zip(moments, spreads, strict=True)
            ]
        ),
    )


def _diagonal(matrices: Floats) -> Floats:
    return np.diagonal(matrices, axis1=-2, axis2=-1)


def _log_integral(gaussians: Gaussian) -> float:
    heights = np.vecdot(gaussians.shift, gaussians.mean)
    return float(np.sum(heights - np.linalg.slogdet(gaussians.precision).logabsdet) / 2)
