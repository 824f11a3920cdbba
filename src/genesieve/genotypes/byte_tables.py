"""Products with packed genotypes, by table look-up.

For each byte position (four samples) a table holds the sum of dosage times weight for all 256 bytes, in
eight float64 lanes, so four genotypes cost one vector addition. Eight tables, one 64-bit word of samples,
stay in the first-level cache while a whole block of variants runs through them.

A variant's sum is added up in an order that depends on the samples alone, and lanes never mix. So it has
the same bits in any block, and beside any other lanes.
"""

from collections.abc import Iterator

import numpy as np

from genesieve.arrays import Floats, Ints
from genesieve.compiled import kernel
from genesieve.genotypes.lanes import GROUP, WORD, Lanes, aligned_zeros, group_lanes, ungroup_lanes
from genesieve.genotypes.packing import Bytes
from genesieve.genotypes.vectors import add, load, load_word, multiply, prefetch, spread, store

_TILE = 16  # words taken from each variant at a time
_STRIDE = (256 + 5) * GROUP  # the gap keeps the tables' common rows in different cache sets
_AHEAD = 16  # variants fetched ahead; the processor does not foresee so long a stride


def weighted_sums(packed: Bytes, lanes: Lanes) -> Floats:
    """Variants x lanes; a missing call adds nothing."""
    sums = aligned_zeros(len(lanes.grouped), len(packed), GROUP)
    tables, halves = aligned_zeros(8 * _STRIDE), aligned_zeros(40 * GROUP)
    for first, words in _tiles(packed):
        _look_up(words, first, lanes.grouped, lanes.homozygote, tables, halves, sums)
    return ungroup_lanes(sums, len(lanes))


def combination(packed: Bytes, weights: Floats) -> Floats:
    """Samples (padded to whole words) x k: the variants added up with `weights`, variants x k."""
    grouped = group_lanes(weights, len(weights))
    totals = aligned_zeros(len(grouped), -(-packed.shape[1] // 8) * WORD, GROUP)
    tables = aligned_zeros(8 * _STRIDE)
    for first, words in _tiles(packed):
        _deal_out(words, first, grouped, tables, totals)
    return ungroup_lanes(totals, weights.shape[1])


def _tiles(packed: Bytes) -> Iterator[tuple[int, Ints]]:
    """The first word's position and a words x variants copy, for each tile of samples."""
    n_words = -(-packed.shape[1] // 8)
    words = np.empty((_TILE, len(packed) + 8), np.int64)  # 8 spare, again for the cache sets
    for first in range(0, n_words, _TILE):
        tile = words[: n_words - first]
        _transpose(packed, first, tile)
        yield first, tile


@kernel
def last_word(packed: Bytes, variant: int) -> int:
    """The bytes of a variant that follow its last whole word."""
    word = 0
    for byte in range(packed.shape[1] % 8):
        word |= packed[variant, packed.shape[1] // 8 * 8 + byte] << (8 * byte)
    return word


@kernel
def _transpose(packed: Bytes, first: int, words: Ints) -> None:
    n_variants, width = packed.shape
    whole = min(len(words), width // 8 - first)
    for variant in range(n_variants):
        start = variant * width + 8 * first
        for line in range(3):
            prefetch(packed, start + _AHEAD * width + 64 * line)
        for word in range(whole):
            words[word, variant] = load_word(packed, start + 8 * word)
        if whole < len(words):
            words[whole, variant] = last_word(packed, variant)


@kernel
def _fill_table(
    weights: Floats, start: int, homozygote: Floats, group: int, halves: Floats, table: Floats
) -> None:
    """The table of the four samples whose weights begin at `start`, built from its two half bytes."""
    twice = load(homozygote, group * GROUP)
    terms = 32 * GROUP  # scratch after the halves; the places of codes 1 and 3 stay zero
    for half in range(2):
        for sample in range(2):
            weight = load(weights, start + (2 * half + sample) * GROUP)
            store(halves, terms + 4 * sample * GROUP, multiply(twice, weight))
            store(halves, terms + (4 * sample + 2) * GROUP, weight)
        for code in range(16):
            pair = add(
                load(halves, terms + (code & 3) * GROUP), load(halves, terms + (4 + (code >> 2)) * GROUP)
            )
            store(halves, (16 * half + code) * GROUP, pair)
    for high in range(16):
        upper = load(halves, (16 + high) * GROUP)
        for low in range(16):
            store(table, (16 * high + low) * GROUP, add(upper, load(halves, low * GROUP)))


@kernel
def _look_up(
    words: Ints, first: int, weights: Floats, homozygote: Floats, tables: Floats, halves: Floats, sums: Floats
) -> None:
    n_groups, n_variants, _ = sums.shape
    for group in range(n_groups):
        for word in range(len(words)):
            for byte in range(8):
                sample = group * weights.shape[1] + (first + word) * WORD + 4 * byte
                _fill_table(weights, sample * GROUP, homozygote, group, halves, tables[byte * _STRIDE :])
            for variant in range(n_variants):
                codes = words[word, variant]
                total = load(tables, (codes & 255) * GROUP)
                for byte in range(1, 8):
                    total = add(total, load(tables, byte * _STRIDE + (codes >> (8 * byte) & 255) * GROUP))
                place = (group * n_variants + variant) * GROUP
                store(sums, place, add(load(sums, place), total))


@kernel
def _deal_out(words: Ints, first: int, weights: Floats, tables: Floats, totals: Floats) -> None:
    """The look-up in reverse: each variant adds its weight to its byte's row, then the rows are summed."""
    n_groups, n_variants, _ = weights.shape
    for group in range(n_groups):
        for word in range(len(words)):
            for variant in range(n_variants):
                codes = words[word, variant]
                weight = load(weights, (group * n_variants + variant) * GROUP)
                for byte in range(8):
                    place = byte * _STRIDE + (codes >> (8 * byte) & 255) * GROUP
                    store(tables, place, add(load(tables, place), weight))
            for byte in range(8):
                sample = group * totals.shape[1] + (first + word) * WORD + 4 * byte
                _empty_table(tables[byte * _STRIDE :], totals, sample * GROUP)


@kernel
def _empty_table(table: Floats, totals: Floats, start: int) -> None:
    """Read four samples' totals off a table, last sample first, and leave the table zero."""
    zero = spread(0.0)
    for sample in range(3, -1, -1):
        quarter = GROUP << (2 * sample)
        twice = once = zero
        for row in range(0, quarter, GROUP):
            two, one = load(table, row), load(table, row + 2 * quarter)
            twice, once = add(twice, two), add(once, one)
            rest = add(load(table, row + quarter), load(table, row + 3 * quarter))
            store(table, row, add(add(two, one), rest))
            for code in range(1, 4):
                store(table, row + code * quarter, zero)
        store(totals, start + sample * GROUP, add(add(twice, twice), once))
    store(table, 0, zero)
