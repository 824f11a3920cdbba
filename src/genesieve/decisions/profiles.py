"""Order-restricted profiles over ordered conditions (Peddada et al. 2003).

A test of the whole shape sees steady trends whose single steps are each too small to call.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from genesieve.arrays import Floats, Ints
from genesieve.association.tails import f_log_p

_DIRECTIONS = 20_000
_SLICES = 60


@dataclass(frozen=True)
class Profiles:
    """Each feature's best profile, and a p-value for its means being equal. The profile has no guarantee."""

    shape: Ints  # position in `profile_names`; -1 where a step is missing
    score: Floats  # the largest gap between fitted means that the profile orders, in standard errors
    p: Floats


def profile_names(levels: list[str]) -> list[str]:
    inner = levels[1:-1]
    return ["increasing", "decreasing", *(f"peak at {x}" for x in inner), *(f"trough at {x}" for x in inner)]


def fit_profiles(
    t: Floats, df: ArrayLike, covariance: Floats, sizes: ArrayLike, *, seed: int = 1
) -> Profiles:
    """Fit features x steps of t statistics, whose unscaled ``covariance`` they share; groups have ``sizes``.

    The null is simulated once for all features. A score grows in proportion to the steps, so only their
    direction is drawn, and their length is integrated exactly as an F tail: small p-values cost nothing more.
    """
    weights, steps = np.asarray(sizes, dtype=float), t.shape[1]
    complete = np.isfinite(t).all(axis=1)
    shape, score, p = np.full(len(t), -1), np.full(len(t), np.nan), np.full(len(t), np.nan)
    shape[complete], score[complete] = best_profiles(t[complete] * np.sqrt(np.diag(covariance)), weights)

    draws = np.random.default_rng(seed).normal(size=(_DIRECTIONS, steps))
    draws /= np.linalg.norm(draws, axis=1, keepdims=True)
    _, unit_scores = best_profiles(draws @ np.linalg.cholesky(covariance).T, weights)
    _, index = np.unique((unit_scores / unit_scores.max() * 200).astype(int), return_inverse=True)
    shares = np.bincount(index) / _DIRECTIONS
    reach = np.bincount(index, unit_scores) / _DIRECTIONS / shares
    freedom = _rounded_down(np.broadcast_to(np.asarray(df, dtype=float), len(t)))
    for value in np.unique(freedom[complete]):
        rows = complete & (freedom == value)
        p[rows] = _tail(score[rows], reach, shares, steps, value)
    return Profiles(shape, score, p)


def best_profiles(differences: Floats, weights: Floats) -> tuple[Ints, Floats]:
    """For features x steps: the profile whose fit has the largest range, and the largest standardised gap.

    A gap runs from the fitted peak or trough to either end. The name goes by its plain size, or a rise that
    ends in a small group would be called a peak.
    """
    means = np.vstack([np.zeros(len(differences)), np.cumsum(differences.T, axis=0)])
    errors = np.sqrt(1 / weights[[0, -1], None, None] + 1 / weights[:, None])
    gaps = np.array([[_rise(x, weights), _rise(x[::-1], weights[::-1])[::-1]] for x in (means, -means)])
    peaks, troughs = gaps.max(axis=1)
    shape = np.vstack([peaks[-1], peaks[0], peaks[1:-1], troughs[1:-1]]).argmax(axis=0)
    return shape, (gaps / errors).max(axis=(0, 1, 2))


def _rise(means: Floats, weights: Floats) -> Floats:
    """For a peak at each group (rows), its height over the first group in the weighted least-squares fit.

    By the max-min formula the peak is the best mean of a run of groups around it, and the first group's fit
    is the worst mean of a run that starts there and stops short of the peak.
    """
    peak = np.full(means.shape, -np.inf)
    for start in reversed(range(weights.size)):
        runs = np.cumsum(means[start:] * weights[start:, None], axis=0) / np.cumsum(
            weights[start:, None], axis=0
        )
        peak[start:] = np.maximum(peak[start:], np.maximum.accumulate(runs[::-1])[::-1])
    first = np.vstack([peak[:1], np.minimum.accumulate(runs[:-1])])
    return np.asarray(np.maximum(peak - first, 0.0))


def _rounded_down(df: Floats) -> Floats:
    """Leave few distinct degrees of freedom, since each needs its own table."""
    if np.unique(df).size <= 4:
        return df
    return np.asarray(1.15 ** np.floor(np.log(np.minimum(df, 1000.0)) / np.log(1.15)))


def _tail(score: Floats, reach: Floats, shares: Floats, steps: int, df: float) -> Floats:
    """P(length x reach > score), averaged over the directions' reaches, through a table of log p."""
    position = np.arcsinh(score / reach.max() / 4)
    table = np.linspace(0, position.max() + 1e-9, _SLICES * int(1 + position.max()))
    lengths = np.linspace(0, np.arcsinh(np.sinh(table[-1]) * reach.max() / reach.min()), 20 * table.size)
    log_tail = f_log_p((4 * np.sinh(lengths)) ** 2 / steps, steps, df)
    tails = np.exp(np.interp(np.arcsinh(np.outer(np.sinh(table), reach.max() / reach)), lengths, log_tail))
    return np.asarray(np.exp(np.interp(position, table, np.log(np.clip(tails @ shares, 1e-320, 1.0)))))
