"""A kernel estimate of the mixture's density (Sun and Cai 2007), with Jin and Cai's share of nulls."""

import numpy as np

from genesieve.arrays import Floats
from genesieve.mixtures.model import FitError, Model, Posterior, flat_posterior, normal_density
from genesieve.mixtures.nulls import require_many
from genesieve.mixtures.scores import Scores
from genesieve.parallel import blocks


def fit_kernel(scores: Scores, seed: int) -> Model:
    """A Gaussian kernel with Silverman's bandwidth. It gains where most effects share a sign."""
    require_many(scores.total)
    nodes, shares = scores.nodes, scores.counts / scores.total
    lower, upper = scores.quantile([0.25, 0.75])
    spread = min(np.sqrt(shares @ (nodes - shares @ nodes) ** 2), (upper - lower) / 1.34)
    if spread < 0.1:
        raise FitError("most scores are equal")
    bandwidth = float(0.9 * spread * scores.total**-0.2)
    pi0 = 1 - _non_null_share(nodes, shares, scores.total)
    # A score's own bump would make any stray one look like signal, so it is left out, but for a floor.
    own = 1 / (np.sqrt(2 * np.pi) * bandwidth * scores.total)

    def posterior(z: Floats) -> Posterior:
        density = np.empty(z.size)
        for block in blocks(z.size, 128):
            near = slice(
                *np.searchsorted(nodes, [z[block].min() - 9 * bandwidth, z[block].max() + 9 * bandwidth])
            )
            density[block] = (
                normal_density((z[block, None] - nodes[near]) / bandwidth) @ shares[near] / bandwidth
            )
        null = pi0 * normal_density(z)
        return flat_posterior(z, np.minimum(null / np.maximum(density - own, own / 10), 1.0), density)

    return Model(pi0, posterior, {"bandwidth": bandwidth})


def _non_null_share(nodes: Floats, shares: Floats, count: int) -> float:
    """The estimate of Jin and Cai (2007), from the characteristic function over that of the null."""
    position = np.linspace(0, 1, 101)
    frequencies = np.outer(np.arange(0, np.sqrt(np.log(count)), 0.1), position)
    table = np.linspace(0, frequencies.max() + 0.01, 801)
    ratio = np.exp(table**2 / 2) * (np.cos(np.outer(table, nodes)) @ shares)
    estimates = 1 - np.interp(frequencies, table, ratio) @ (1 - position) / (1 - position).sum()
    return float(np.clip(estimates.max(), 0.0, 1 - 1 / count))
