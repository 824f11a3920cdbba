"""Directions of the steps between ordered conditions, with a guarantee (Guo, Sarkar and Peddada 2010)."""

import numpy as np

from genesieve.arrays import Floats, Ints
from genesieve.decisions.rules import decide


def guo_directions(p: Floats, effect: Floats, *, level: float = 0.05) -> Ints:
    """Call each of features x steps up (1), down (-1) or not at all (0); NaN marks a missing step.

    The expected share of called features with any wrong call (the mixed directional FDR) is within
    ``level`` if features are independent. The steps of one feature need not be.
    """
    pooled = p * (~np.isnan(p)).sum(axis=1, keepdims=True)
    by_feature = np.minimum(np.fmin.reduce(pooled, axis=1), 1.0)
    found = decide(by_feature, level=level).discovery
    cut = max(
        found.sum() * level / max(np.count_nonzero(~np.isnan(by_feature)), 1),
        by_feature[found].max(initial=0.0),
    )
    return np.where(found[:, None] & (pooled <= cut), np.sign(effect), 0).astype(np.int64)
