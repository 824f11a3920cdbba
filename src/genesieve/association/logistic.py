"""Logistic regression by maximum likelihood, or with Firth's penalty (Firth 1993, Biometrika 80:27)."""

from dataclasses import dataclass

import numpy as np

from genesieve.arrays import Floats

_ITERATIONS = 25
_FIRTH_ITERATIONS = 200  # its steps converge linearly
_LONGEST_STEP = 5.0  # on the log odds of any sample
_HALVINGS = 20


@dataclass(frozen=True)
class LogisticFit:
    """`log_likelihood` never includes the penalty. A plain fit that has not `converged` met separation."""

    coefficients: Floats
    covariance: Floats
    fitted: Floats
    log_likelihood: float
    converged: bool
    firth: bool

    @property
    def se(self) -> Floats:
        """Wald standard errors."""
        return np.sqrt(np.abs(np.diag(self.covariance)))


@dataclass(frozen=True)
class _Point:
    """The likelihood and its curvature at one linear predictor."""

    fitted: Floats
    weights: Floats
    information: Floats
    log_likelihood: float
    objective: float


def fit_logistic(
    design: Floats,
    response: Floats,
    *,
    offset: Floats | None = None,
    start: Floats | None = None,
    firth: bool = False,
    tolerance: float = 1e-8,
) -> LogisticFit:
    """Regress a 0/1 `response` on `design`, n x k of full rank with its own intercept, by Newton's method.

    It stops when a step would move no sample's log odds by more than `tolerance`. Under separation the
    steps never shrink, and the plain fit comes back with `converged` false.
    """
    columns = np.ascontiguousarray(design.T)
    coefficients = np.zeros(len(columns)) if start is None else np.array(start, dtype=np.float64)
    predictor = coefficients @ columns + (0.0 if offset is None else offset)
    point = _evaluate(columns, response, predictor, firth)
    converged = False
    for _ in range(_FIRTH_ITERATIONS if firth else _ITERATIONS):
        step = _newton_step(columns, response, point, firth)
        change = step @ columns
        longest = float(np.abs(change).max())
        converged = longest < tolerance
        if converged:
            coefficients += step
        if converged or not np.isfinite(longest):
            break
        share = min(1.0, _LONGEST_STEP / longest)
        for _ in range(_HALVINGS):
            trial = _evaluate(columns, response, predictor + share * change, firth)
            if trial.objective >= point.objective - 1e-12 * abs(point.objective):
                break
            share /= 2
        else:
            break
        coefficients, predictor, point = coefficients + share * step, predictor + share * change, trial
    covariance = _inverse(point.information)
    return LogisticFit(coefficients, covariance, point.fitted, point.log_likelihood, converged, firth)


def fit_logistic_or_firth(
    design: Floats,
    response: Floats,
    *,
    offset: Floats | None = None,
    start: Floats | None = None,
    tolerance: float = 1e-8,
) -> LogisticFit:
    """The maximum likelihood fit, or Firth's where separation leaves none."""
    fit = fit_logistic(design, response, offset=offset, start=start, tolerance=tolerance)
    if fit.converged:
        return fit
    return fit_logistic(design, response, offset=offset, start=start, firth=True, tolerance=tolerance)


def _evaluate(columns: Floats, response: Floats, predictor: Floats, firth: bool) -> _Point:
    odds = np.exp(-np.abs(predictor))  # of the less likely outcome, so that nothing overflows
    likelier = 1 / (1 + odds)
    fitted = np.where(predictor > 0, likelier, odds * likelier)
    weights = odds * likelier * likelier
    log_likelihood = float(np.sum(response * predictor - np.maximum(predictor, 0) - np.log1p(odds)))
    information = (columns * weights) @ columns.T
    penalty = float(np.linalg.slogdet(information)[1]) / 2 if firth else 0.0
    return _Point(fitted, weights, information, log_likelihood, log_likelihood + penalty)


def _newton_step(columns: Floats, response: Floats, point: _Point, firth: bool) -> Floats:
    residuals, inverse = response - point.fitted, _inverse(point.information)
    if firth:
        # The penalty acts as half a leverage of extra cases and of extra controls at each sample.
        leverages = np.einsum("ij,ij->j", inverse @ columns, columns) * point.weights
        residuals = residuals + leverages * (0.5 - point.fitted)
        inverse = _inverse((columns * (point.weights * (1 + leverages))) @ columns.T)
    return inverse @ (columns @ residuals)


def _inverse(information: Floats) -> Floats:
    try:
        return np.linalg.inv(information).astype(np.float64)
    except np.linalg.LinAlgError:
        return np.full_like(information, np.nan)
