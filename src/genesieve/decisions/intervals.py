"""Confidence intervals that stay valid for effects that were selected for being large."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from genesieve.arrays import Bools, Floats


def fcr_intervals(
    effect: Floats,
    se: Floats,
    selected: Bools,
    *,
    df: ArrayLike = np.inf,
    level: float = 0.05,
    total_tests: int | None = None,
) -> tuple[Floats, Floats]:
    """Intervals with a false coverage rate within ``level`` (Benjamini and Yekutieli 2005).

    With R of m tests selected, each has coverage 1 - R level / m. A missing ``df`` means a normal statistic.
    The others get NaN.
    """
    margin = np.full(effect.size, np.nan)
    if selected.any():
        total = total_tests or int((~np.isnan(effect)).sum())
        freedom, index = np.unique(np.broadcast_to(df, effect.shape)[selected], return_inverse=True)
        tail = selected.sum() * level / (2 * total)
        quantiles = np.where(np.isfinite(freedom), special.stdtrit(freedom, tail), special.ndtri(tail))
        margin[selected] = -quantiles[index] * se[selected]
    return effect - margin, effect + margin
