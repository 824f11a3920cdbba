"""An empirical Bayes rule for the directions of steps between ordered conditions.

A feature has a pattern of signs (down, flat or up at each step) and one typical size of step. How common
each is, is learnt from the other features. The calls are as many as keep the posterior expected share of
called features with any wrong call within the level. There is no frequentist guarantee.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import ArrayLike, NDArray

from genesieve.arrays import Floats, Ints
from genesieve.parallel import blocks

Singles = NDArray[np.float32]

_SPREAD = 0.4
_BASE = 2.0
_RATIO = 2.0
_WINDOW = 5
_FOLDS = 5
_STRATA = 4
_ROUNDS = 60
_BATCH = 30_000
_PRIOR = 50


@dataclass(frozen=True)
class PatternCalls:
    direction: Ints  # features x steps: 1 up, -1 down, 0 no call
    lfsr: Floats  # the chance that a step lacks its likelier sign; NaN for a feature with a missing step


def pattern_directions(
    t: Floats, df: ArrayLike, covariance: Floats, *, scale: Floats | None = None, level: float = 0.05
) -> PatternCalls:
    steps = t.shape[1]
    spread = np.sqrt(np.diag(covariance))
    correlation = covariance / np.outer(spread, spread)
    freedom = np.minimum(np.broadcast_to(np.asarray(df, dtype=float), len(t)), 1e4)
    complete = np.flatnonzero(np.isfinite(t).all(axis=1))
    if scale is not None:
        complete = complete[np.argsort(scale[complete], kind="stable")]
    sign, lfsr, added = np.zeros(t.shape, np.int64), np.full(t.shape, np.nan), np.zeros(t.shape)
    batches = -(-complete.size // _BATCH)
    for rows in (complete[start::batches] for start in range(batches)):
        for window, core in _windows(steps):
            patterns = np.array(list(product((0, 1, -1), repeat=window.size)))
            likelihood = _likelihood(
                t[np.ix_(rows, window)], freedom[rows], correlation[np.ix_(window, window)], patterns
            )
            posterior = _posterior(likelihood, patterns, 1 if scale is None else _STRATA)
            cells = np.ix_(rows, window[core])
            sign[cells], lfsr[cells], added[cells] = _errors(posterior, patterns[:, core])
    return PatternCalls(np.where(lfsr <= _threshold(lfsr, added, level), sign, 0), lfsr)


def _windows(steps: int) -> list[tuple[Ints, Ints]]:
    if steps <= _WINDOW:
        return [(np.arange(steps), np.arange(steps))]
    cores = np.array_split(np.arange(steps), -(-steps // (_WINDOW - 1)))
    starts = [min(max(core[0] - 1, 0), steps - _WINDOW) for core in cores]
    return [(start + np.arange(_WINDOW), core - start) for start, core in zip(starts, cores, strict=True)]


def _likelihood(t: Floats, df: Floats, correlation: Floats, patterns: Ints) -> Singles:
    steps = t.shape[1]
    rungs = int(np.clip(np.ceil(np.log(max(np.abs(t).max() / 2, _BASE) / _BASE) / np.log(_RATIO)), 1, 6)) + 1
    means = (_BASE * _RATIO ** np.arange(rungs)[:, None, None] * patterns).reshape(-1, steps)
    covariances = correlation + (_SPREAD * means[:, :, None]) ** 2 * np.eye(steps)
    precisions = np.linalg.inv(covariances)
    pulls = np.einsum("cij,cj->ci", precisions, means)
    constants = -(np.linalg.slogdet(covariances)[1] + (pulls * means).sum(axis=1)) / 2
    likelihood = np.empty((len(t), len(means)), np.float32)
    for block in blocks(len(t), 1 + 16_384 // len(means)):
        x, freedom = t[block], df[block, None]
        total = freedom + steps
        stretch = (
            freedom + (x[:, :, None] * x[:, None]).reshape(len(x), -1) @ precisions.reshape(len(means), -1).T
        )
        tilt = x @ pulls.T / np.sqrt(stretch)
        root = np.sqrt(tilt**2 + 4 * total)
        mode = (tilt + root) / 2
        log = constants + total / 2 * np.log(mode**2 / stretch) + (tilt * mode - np.log(mode * root)) / 2
        likelihood[block] = np.exp(np.maximum(log - log.max(axis=1, keepdims=True), -40.0))
    return likelihood


def _posterior(likelihood: Singles, patterns: Ints, strata: int) -> Floats:
    count, kinds = len(likelihood), len(patterns)
    rungs = likelihood.shape[1] // kinds
    strata = max(min(strata, count // 500), 1)
    parts = blocks(count, -(-count // strata))
    training = (np.arange(count)[:, None] % _FOLDS != np.arange(_FOLDS)).astype(np.float32)
    base = 0.5 ** np.count_nonzero(patterns[1:], axis=1)
    base *= _PRIOR / base.sum()
    by_pattern = np.tile(base[:, None] / _PRIOR, _FOLDS)
    by_size = np.full((len(parts), rungs, _FOLDS), 0.1 / rungs)
    weights = np.zeros((len(parts), rungs, kinds, _FOLDS))
    for _ in range(_ROUNDS):
        weights[:, :, 1:] = by_size[:, :, None] * by_pattern
        weights[:, 0, 0] = 1 - by_size.sum(axis=1)
        flat = weights.reshape(len(parts), -1, _FOLDS).astype(np.float32)
        expected = np.array(
            [
                w * (likelihood[part].T @ (training[part] / (likelihood[part] @ w)))
                for part, w in zip(parts, flat, strict=True)
            ],
            dtype=float,
        ).reshape(weights.shape)
        by_pattern = expected[:, :, 1:].sum(axis=(0, 1)) + base[:, None]
        by_pattern /= by_pattern.sum(axis=0)
        by_size = expected[:, :, 1:].sum(axis=2) + 1 / len(parts)
        by_size /= (by_size.sum(axis=1) + expected[:, 0, 0] + 9)[:, None]
    posterior = np.empty((count, kinds))
    for part, w in zip(parts, flat, strict=True):
        own = w.T[np.arange(part.start, part.stop) % _FOLDS]
        posterior[part] = (likelihood[part] * own).reshape(-1, rungs, kinds).sum(axis=1)
    return posterior / posterior.sum(axis=1, keepdims=True)


def _errors(posterior: Floats, patterns: Ints) -> tuple[Ints, Floats, Floats]:
    up, down = posterior @ (patterns > 0), posterior @ (patterns < 0)
    sign, lfsr = np.where(up >= down, 1, -1), np.maximum(1 - np.maximum(up, down), 0.0)
    added, right = np.zeros(lfsr.shape), np.ones(len(lfsr))
    rows = np.arange(len(lfsr))
    for step in np.argsort(lfsr, axis=1, kind="stable").T:
        posterior = posterior * (patterns.T[step] == sign[rows, step, None])
        added[rows, step] = right - posterior.sum(axis=1)
        right -= added[rows, step]
    return sign, lfsr, added


def _threshold(lfsr: Floats, added: Floats, level: float) -> float:
    first = np.zeros(lfsr.shape)
    first[np.arange(len(lfsr)), np.nan_to_num(lfsr, nan=1.0).argmin(axis=1)] = 1
    callable_ = lfsr < 0.5
    order = np.argsort(lfsr[callable_], kind="stable")
    ascending = lfsr[callable_][order]
    within = np.cumsum(added[callable_][order]) <= level * np.cumsum(first[callable_][order])
    last_of_tie = np.diff(ascending, append=1.0) > 0
    return float(ascending[within & last_of_tie].max(initial=-1.0))
