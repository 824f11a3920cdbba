"""What every mixture returns, and the pieces that several of them share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy import special

from genesieve.arrays import Floats

# The Beta(1, b) prior on the non-null share has median 0.03 (Bogdan, Ghosh and Tokdar 2008).
SPARSITY_PRIOR = 22.76


class FitError(ArithmeticError):
    """A mixture could not be fitted. The message says why, as a clause."""


class Posterior(NamedTuple):
    """The posterior of an effect at each of some z-scores, and the mixture's density there."""

    lfdr: Floats
    lfsr: Floats
    mean: Floats
    density: Floats


@dataclass(frozen=True)
class Model:
    """A fitted two-groups model for scores whose null is N(0, 1)."""

    pi0: float
    posterior: Callable[[Floats], Posterior]
    parameters: dict[str, float | list[float]] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    smooth: bool = True  # if not, the posterior is evaluated at each score and not interpolated
    median: Callable[[Floats], Floats] | None = None


def normal_density(z: Floats) -> Floats:
    return np.asarray(np.exp(-z * z / 2) / np.sqrt(2 * np.pi))


def flat_posterior(z: Floats, lfdr: Floats, density: Floats) -> Posterior:
    """For mixtures with no model of the effects: given that one is not zero, its prior is flat."""
    return Posterior(lfdr, lfdr + (1 - lfdr) * special.ndtr(-np.abs(z)), (1 - lfdr) * z, density)


def scaled_likelihood(z: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """N(z; 0, 1 + variance) for scores x components, each row over its largest; and the log of that."""
    log_density = -0.5 * (z[:, None] ** 2 / (1 + variances) + np.log(2 * np.pi * (1 + variances)))
    top = log_density.max(axis=1)
    return np.exp(log_density - top[:, None]), top


def shrinkage_posterior(z: Floats, shares: Floats, variances: Floats, density: Floats) -> Posterior:
    """The posterior from the ``shares`` (scores x components) of zero-mean normal priors, null first."""
    shrinkage = variances[..., 1:] / (1 + variances[..., 1:])
    lfdr, others = shares[:, 0], shares[:, 1:]
    wrong_sign = (others * special.ndtr(-np.abs(z)[:, None] * np.sqrt(shrinkage))).sum(axis=1)
    return Posterior(lfdr, np.minimum(lfdr + wrong_sign, 1.0), z * (others * shrinkage).sum(axis=1), density)


def scale_mixture_posterior(z: Floats, weights: Floats, variances: Floats) -> Posterior:
    """The posterior under zero-mean normal priors with these ``variances``, the first of which is 0."""
    likelihood, top = scaled_likelihood(z, variances)
    likelihood *= weights
    total = likelihood.sum(axis=1)
    return shrinkage_posterior(z, likelihood / total[:, None], variances, total * np.exp(top))
