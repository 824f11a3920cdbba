import numpy as np

from genesieve.association.tails import z_log_p
from genesieve.decisions import Family, decide, find_loci, linkage_reach


def linked(blocks, width, r, samples=2000):
    """Blocks of variants with correlation r, as a function from positions to columns."""
    rng = np.random.default_rng(1)
    values = np.sqrt(r) * rng.normal(size=(samples, blocks)).repeat(width, axis=1)
    values += np.sqrt(1 - r) * rng.normal(size=values.shape)
    return lambda index: values[:, index]


def test_find_loci__by_distance():
    z = np.array([3, 6, -4, 5, 5, 0.1, np.nan, 7, 4.5])
    chrom, pos = np.array([1, 1, 1, 1, 2, 1, 1, 1, 1]), np.array([100, 150, 250, 251, 150, 151, 152, -9, 0])
    loci = find_loci(z, chrom, pos, window=100)
    np.testing.assert_array_equal(loci.leads, [7, 1, 3, 4, 8])
    np.testing.assert_array_equal(loci.locus, [1, 1, 1, 2, 3, -1, -1, 0, 4])


def test_find_loci__by_ld_within_the_window_or_unplaced():
    z, pos = np.array([6.0, 4, 4, 5, 3, 7, 3, 3]), np.array([10, 20, 5000, 0, 30, -9, 9000, 40])
    loci = find_loci(z, np.ones(8, int), pos, window=100, columns=linked(2, 4, 0.8))
    np.testing.assert_array_equal(loci.leads, [5, 0, 2])
    np.testing.assert_array_equal(loci.locus, [1, 1, 2, 1, 0, 0, 0, 0])


def test_find_loci__a_strong_lead_takes_its_shadows_but_not_other_signals():
    z, pos, columns = np.array([25.0, 5.5, -5.5, 14]), np.arange(1, 5), linked(1, 4, 0.2)
    arguments = (z, np.ones(4, int), pos)
    assert find_loci(*arguments, window=10, columns=columns).locus.tolist() == [0, 0, 2, 1]
    assert find_loci(*arguments, window=10, columns=columns, r2=0.5).leads.size == 4


def test_find_loci__leads_hold_the_locus_fdr():
    rng, block, false = np.random.default_rng(3), np.arange(20_000) // 10, []
    for _ in range(60):
        z = 0.9 * (rng.normal(size=2000) + 5 * (np.arange(2000) < 20))[block] + 0.436 * rng.normal(
            size=20_000
        )
        leads = find_loci(z, block, np.ones_like(block), window=1, lead_p=1e-3).leads
        found = leads[decide(Family(np.exp(z_log_p(z[leads])), total_tests=z.size)).discovery]
        false.append((block[found] >= 20).mean())
    assert 0.01 < np.mean(false) < 0.05


def test_linkage_reach__follows_the_length_of_the_blocks():
    chrom, columns = np.ones(2000, int), linked(100, 20, 0.6, samples=300)
    assert linkage_reach(columns, chrom, np.arange(1, 2001) * 10_000) == 1_000_000
    assert linkage_reach(columns, chrom, np.arange(1, 2001) * 400_000) == 16_000_000
