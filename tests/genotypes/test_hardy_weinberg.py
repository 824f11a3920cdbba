from itertools import product
from math import factorial

import numpy as np
from numpy.testing import assert_allclose

from genesieve.genotypes.hardy_weinberg import hardy_weinberg


def enumerated(none, one, two):
    """The exact test in whole numbers."""
    n, alleles = none + one + two, one + 2 * min(none, two)

    def ways(hets):
        homs = (alleles - hets) // 2
        return 2**hets * factorial(n) // (factorial(hets) * factorial(homs) * factorial(n - hets - homs))

    table, observed = [ways(hets) for hets in range(alleles % 2, alleles + 1, 2)], ways(one)
    return sum(count for count in table if count <= observed) / sum(table)


def test_hardy_weinberg__matches_enumeration():
    tables = [*product(range(7), repeat=3), *np.random.default_rng(0).integers(250, size=(30, 3)).tolist()]
    assert_allclose(hardy_weinberg(np.array(tables)), [enumerated(*table) for table in tables], rtol=1e-10)


def test_hardy_weinberg__underflows_to_zero_in_a_large_cohort():
    assert hardy_weinberg(np.array([[250_000, 0, 250_000], [0, 500_000, 0]])).tolist() == [0, 0]
