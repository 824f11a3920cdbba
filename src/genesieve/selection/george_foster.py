"""Criteria that learn their penalty from the data (George and Foster 2000, Biometrika 87:731).

Both need the residual variance, which a sparse model supplies, since there may be more features than samples.
"""

import math
from collections.abc import Callable
from typing import cast

import numpy as np
from scipy.special import xlogy

from genesieve.arrays import Floats
from genesieve.mixtures.normal import fit_eb
from genesieve.mixtures.scores import Scores
from genesieve.selection.criteria import Criterion
from genesieve.selection.problem import Model, Problem

_NORMAL_MEDIAN = 0.6745  # of |z|


def fixed_penalty(scale: float, share: float) -> float:
    """The price of a feature under a g-prior of this ``scale``, if a ``share`` of features has an effect."""
    return (1 + 1 / scale) * (math.log1p(scale) + 2 * math.log((1 - share) / share))


def cml(problem: Problem, sparse: Model, max_size: int) -> Criterion:
    """Conditional maximum likelihood: the scale and the share are maximised out for each model."""
    explained, p, sizes = _explained(problem, sparse), problem.n_features, np.arange(max_size + 1)

    def misfit(deviance: float, size: int) -> float:
        signal = explained(deviance)
        return size * (1 + math.log(max(signal / size, 1))) - signal if size else 0.0

    return Criterion(-2 * (xlogy(sizes, sizes / p) + xlogy(p - sizes, 1 - sizes / p)), misfit)


def mml(problem: Problem, sparse: Model, max_size: int) -> Criterion:
    """Marginal maximum likelihood: one scale and share, fitted to the z-scores of all features.

    The method assumes uncorrelated features. Marginal scores would count a signal once for each of its
    proxies, so each score is taken given the sparse model, and the share cannot exceed the largest model's.
    """
    scores = _conditional_scores(problem, sparse)
    mixture = fit_eb(Scores(scores), seed=0)
    share = min(1 - mixture.pi0, max_size / problem.n_features, 0.5)
    price = fixed_penalty(cast(float, mixture.parameters["effect_variance"]), share)
    explained = _explained(problem, sparse)
    return Criterion(price * np.arange(max_size + 1.0), lambda deviance, _: -explained(deviance))


def _explained(problem: Problem, sparse: Model) -> Callable[[float], float]:
    """From a deviance to the regression sum of squares over the residual variance."""
    if problem.binary:
        return lambda deviance: problem.null_deviance - deviance
    total = problem.system.total / problem.residual_variance(sparse)
    return lambda deviance: -total * math.expm1((deviance - problem.null_deviance) / problem.n_samples)


def _conditional_scores(problem: Problem, sparse: Model) -> Floats:
    fit = problem.fit(sparse)
    gram = fit.system.gram(problem.predictors, np.arange(problem.n_columns))
    fitted = fit.system.pull(problem.columns(sparse) @ fit.effects[:, None])
    lengths = np.where(gram.diagonal > gram.floor, gram.diagonal, np.inf)
    scores: Floats = gram.score - problem.predictors.crossprod(fitted)[:, 0]
    scores /= np.sqrt(lengths * (1.0 if problem.binary else problem.residual_variance(sparse)))
    scores /= max(float(np.median(np.abs(scores))) / _NORMAL_MEDIAN, 1.0)  # correlation widens the bulk
    deviances = problem.deviances([sparse[:slot] + sparse[slot + 1 :] for slot in range(len(sparse))])
    scores[list(sparse)] = np.sqrt(np.maximum(deviances - fit.deviance, 0))  # Wald fails near separation
    return scores


LEARNED = {"cml": cml, "mml": mml}
