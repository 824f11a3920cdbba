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
from genesieve.genotypes.carriers import last_word
from genesieve.genotypes.lanes import GROUP, WORD, Lanes, aligned_zeros, group_lanes, ungroup_lanes
from genesieve.genotypes.packing import Bytes
from genesieve.genotypes.vectors import add, load, load_word, multiply, prefetch, spread, store

_TILE = 16  # words taken from each variant at a time
_STRIDE = (256 + 5) * GROUP  # the gap keeps the tables' common rows in different cache sets
_AHEAD = 16  # variants fetched ahead; the processor does not foresee so long a stride


def weighted_sums(packed: Bytes, variants: Ints, lanes: Lanes) -> Floats:
    """The chosen variants x lanes; a missing call adds nothing."""
    sums = aligned_zeros(len(lanes.grouped), len(variants), GROUP)
    tables, halves = aligned_zeros(8 * _STRIDE), aligned_zeros(40 * GROUP)
    for first, words in _tiles(packed, variants):
        _look_up(words, first, lanes.grouped, lanes.code_values, tables, halves, sums)
    return ungroup_lanes(sums, len(lanes))


def combination(packed: Bytes, weights: Floats) -> Floats:
    """Samples (padded to whole words) x k: the variants added up with `weights`, variants x k."""
    grouped = group_lanes(weights, len(weights))
    totals = aligned_zeros(len(grouped), -(-packed.shape[1] // 8) * WORD, GROUP)
    tables = aligned_zeros(8 * _STRIDE)
    for first, words in _tiles(packed, np.arange(len(packed))):
        _deal_out(words, first, grouped, tables, totals)
    return ungroup_lanes(totals, weights.shape[1])


def _tiles(packed: Bytes, variants: Ints) -> Iterator[tuple[int, Ints]]:
    """The first word's position and a words x variants copy, for each tile of samples."""
    n_words = -(-packed.shape[1] // 8)
    words = np.empty((_TILE, len(variants) + 8), np.int64)  # 8 spare, again for the cache sets
    for first in range(0, n_words, _TILE):
        tile = words[: n_words - first]
        _transpose(packed, variants, first, tile)
        yield first, tile


@kernel
def _transpose(packed: Bytes, variants: Ints, first: int, words: Ints) -> None:
    width = packed.shape[1]
    whole = min(len(words), width // 8 - first)
    for column, variant in enumerate(variants):
        ahead = variants[min(column + _AHEAD, len(variants) - 1)]
        for line in range(3):
            prefetch(packed, ahead * width + 8 * first + 64 * line)
        for word in range(whole):
            words[word, column] = load_word(packed, variant * width + 8 * (first + word))
        if whole < len(words):
            words[whole, column] = last_word(packed, variant)


@kernel
def _fill_table(
    weights: Floats, start: int, values: Floats, group: int, halves: Floats, table: Floats
) -> None:
    """The table of the four samples whose weights begin at `start`, built from its two half bytes."""
    twice = load(values, 4 * group * GROUP)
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
    words: Ints, first: int, weights: Floats, values: Floats, tables: Floats, halves: Floats, sums: Floats
) -> None:
    n_groups, n_variants, _ = sums.shape
    for group in range(n_groups):
        for word in range(len(words)):
            for byte in range(8):
                sample = group * weights.shape[1] + (first + word) * WORD + 4 * byte
                _fill_table(weights, sample * GROUP, values, group, halves, tables[byte * _STRIDE :])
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
