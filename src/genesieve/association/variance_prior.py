"""The scaled inverse chi-square prior of the features' variances (Smyth 2004, SAGMB 3:3)."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from genesieve.arrays import Floats
from genesieve.splines import natural_spline


@dataclass(frozen=True)
class VariancePrior:
    """The prior of each of m features."""

    variance: Floats
    df: Floats
    """Infinite where the variances differ no more than sampling explains."""


def fit_variance_prior(variance: Floats, df: Floats, *, trend: Floats | None = None) -> VariancePrior:
    """Match the moments of the log variances (m). Features with NaN or no `df` only receive the prior.

    With `trend` (m), the prior variance is a natural cubic spline in it (Law et al. 2014).
    """
    used = np.isfinite(variance) & (df > 0)
    m, count = len(variance), int(used.sum())
    if count < 2:
        return VariancePrior(np.full(m, variance[used][0] if count else np.nan), np.zeros(m))
    floored = np.maximum(variance[used], 1e-5 * (np.median(variance[used]) or 1.0))
    halves, which = np.unique(df[used] / 2, return_inverse=True)
    logs = np.log(floored) - (special.digamma(halves) - np.log(halves))[which]
    basis = np.ones((m, 1)) if trend is None else _trend_basis(trend, trend[used])
    coefficients, _, rank, _ = np.linalg.lstsq(basis[used], logs)
    centre = basis @ coefficients
    excess = ((logs - centre[used]) ** 2).sum() / (count - rank) - special.polygamma(1, halves)[which].mean()
    if excess <= 0:
        return VariancePrior(np.exp(centre) if rank > 1 else np.full(m, floored.mean()), np.full(m, np.inf))
    half = _inverse_trigamma(excess)
    return VariancePrior(np.exp(centre + special.digamma(half) - np.log(half)), np.full(m, 2 * half))


def _trend_basis(x: Floats, fitted_on: Floats) -> Floats:
    """A basis with the intercept: up to four knots at even quantiles, and linear beyond the outer two."""
    count = len(fitted_on)
    size = min(1 + (count >= 3) + (count >= 6) + (count >= 30), len(np.unique(fitted_on)))
    if size < 2:
        return np.ones((len(x), 1))
    return natural_spline(x, np.unique(np.quantile(fitted_on, np.linspace(0, 1, size))))


def _inverse_trigamma(value: float) -> float:
    """Newton's method on 1/trigamma, which is nearly linear and convex, so it converges from above."""
    root = 0.5 + 1 / value
    for _ in range(100):
        trigamma = special.polygamma(1, root)
        step = trigamma * (1 - trigamma / value) / special.polygamma(2, root)
        root += step
        if -step < 1e-12 * root:
            break
    return float(root)
