"""The exact test of Hardy-Weinberg equilibrium (Wigginton, Cutler and Abecasis 2005, AJHG 76:887)."""

import numpy as np

from genesieve.arrays import Floats, Ints
from genesieve.compiled import kernel


def hardy_weinberg(genotypes: Ints) -> Floats:
    """Two-sided p-values, not mid-p, from variants x 3 numbers of samples with 0, 1 and 2 copies."""
    p = np.empty(len(genotypes))
    _exact(np.ascontiguousarray(genotypes, np.int64), p)
    return p


@kernel
def _ratio(hets: int, rare: int, common: int, step: int) -> float:
    """The probability of `hets + step` heterozygotes over that of `hets`, given both alleles' counts."""
    if step > 0:
        return float(rare - hets) * (common - hets) / ((hets + 2.0) * (hets + 1.0))
    return hets * (hets - 1.0) / ((rare - hets + 2.0) * (common - hets + 2.0))


@kernel
def _exact(genotypes: Ints, p: Floats) -> None:
    """Walk out from the expected count, in probabilities relative to it, until they no longer matter."""
    for variant in range(len(p)):
        none, seen, two = genotypes[variant, 0], genotypes[variant, 1], genotypes[variant, 2]
        rare, common = seen + 2 * min(none, two), seen + 2 * max(none, two)
        centre = rare * common // max(rare + common, 1)
        centre += (rare - centre) % 2
        observed, hets = 1.0, centre
        while hets != seen and observed > 1e-305:
            step = 2 if seen > hets else -2
            observed *= _ratio(hets, rare, common, step)
            hets += step
        limit = observed * (1 + 1e-9)  # ties count, despite rounding
        total, extreme = 1.0, 1.0 if limit >= 1 else 0.0
        for step in range(-2, 3, 4):
            term, hets = _ratio(centre, rare, common, step), centre + step
            while term > max(1e-14 * observed, 1e-305):
                total += term
                extreme += term if term <= limit else 0.0
                term *= _ratio(hets, rare, common, step)
                hets += step
        p[variant] = extreme / total
