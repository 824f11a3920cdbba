"""Ranks and trimmed means by R's conventions, without the second that importing scipy.stats takes."""

import numpy as np

from genesieve.arrays import Floats


def average_ranks(values: Floats) -> Floats:
    """Ranks from 1, where ties share their mean rank."""
    order = np.argsort(values)
    edges = np.flatnonzero(np.diff(values[order], prepend=-np.inf, append=np.inf))
    ranks = np.empty(len(values))
    ranks[order] = np.repeat((edges[:-1] + edges[1:] + 1) / 2, np.diff(edges))
    return ranks


def trimmed_mean(values: Floats, share: float) -> float:
    """The mean without the lowest and the highest `share` of the values."""
    cut = int(len(values) * share)
    return float(np.sort(values)[cut : len(values) - cut].mean())
