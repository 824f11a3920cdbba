"""Lists of the few samples that stand out in a packed variant: its missing calls, or its rare genotypes."""

import numpy as np

from genesieve.arrays import Bools, Floats, Ints
from genesieve.compiled import kernel
from genesieve.genotypes.lanes import GROUP, LOW_BITS, WORD, Lanes, Samples, aligned_zeros, ungroup_lanes
from genesieve.genotypes.packing import Bytes
from genesieve.genotypes.vectors import add, count_ones, load, load_word, lowest_one, multiply, spread, store

_PROBE = 32  # words from which a variant is judged; a shorter one gains nothing from a list
_FEW = 20  # unusual samples among those 1,024, up to which a list beats the look-up tables


def find_missing(packed: Bytes, samples: Samples, offsets: Ints) -> Ints:
    """As `Block.missing`."""
    found = np.empty(offsets[-1], np.int64)
    if len(found):
        _find_missing(packed, samples.mask, offsets, np.empty_like(samples.mask), found)
    return samples.places.take(found)


def rare_sums(packed: Bytes, lanes: Lanes) -> tuple[Floats, Bools]:
    """Variants x lanes, filled only for those in which about 98% of samples share a homozygous genotype.

    Also tells which these are. That depends on the variant alone, and not on the lanes or their samples.
    """
    sums, rare = aligned_zeros(len(lanes.grouped), len(packed), GROUP), np.zeros(len(packed), bool)
    if packed.shape[1] >= 8 * _PROBE:
        flags, found = np.empty(len(lanes.weights) // WORD, np.int64), np.empty(len(lanes.weights), np.int64)
        _rare_sums(packed, lanes.grouped, lanes.code_values, lanes.totals, flags, found, sums, rare)
    return ungroup_lanes(sums, len(lanes)), rare


@kernel
def last_word(packed: Bytes, variant: int) -> int:
    """The bytes of a variant that follow its last whole word."""
    word = 0
    for byte in range(packed.shape[1] % 8):
        word |= packed[variant, packed.shape[1] // 8 * 8 + byte] << (8 * byte)
    return word


@kernel
def _list_flagged(flags: Ints, found: Ints) -> int:
    """List the samples whose low bit is set in `flags`, which is used up, and return their number.

    Which words hold one cannot be predicted, so they are visited through a bit map, 64 words at a time.
    """
    length = 0
    for start in range(0, len(flags), 64):
        words, occupied = flags[start : start + 64], 0
        for place in range(len(words)):
            occupied |= (words[place] != 0) << place
        while occupied:
            pending, occupied = occupied, 0
            while pending:
                place = lowest_one(pending)
                bits = words[np.uint64(place)]  # unsigned, to spare numba's test for a negative index
                found[np.uint64(length)] = (start + place) * WORD + (lowest_one(bits) >> 1)
                words[np.uint64(place)] = rest = bits & (bits - 1)
                occupied |= (rest != 0) << place
                pending &= pending - 1
                length += 1
    return length


@kernel
def _find_missing(packed: Bytes, mask: Ints, offsets: Ints, flags: Ints, found: Ints) -> None:
    n_variants, width = packed.shape
    for variant in range(n_variants):
        if offsets[variant] < offsets[variant + 1]:
            word = last_word(packed, variant)
            flags[-1] = word & ~(word >> 1) & mask[-1]
            for place in range(width // 8):
                word = load_word(packed, variant * width + 8 * place)
                flags[place] = word & ~(word >> 1) & mask[place]
            _list_flagged(flags, found[offsets[variant] :])


@kernel
def _unusual(word: int, twos: bool) -> int:
    """The low bit of each sample that does not count as 2 (if `twos`) or as 0; a missing call counts as 0."""
    return ((word | word >> 1) if twos else ~word) & LOW_BITS


@kernel
def _rare_sums(
    packed: Bytes,
    weights: Floats,
    values: Floats,
    totals: Floats,
    flags: Ints,
    found: Ints,
    sums: Floats,
    rare: Bools,
) -> None:
    """The sums as if every sample had the common genotype, corrected for those that do not."""
    n_variants, width = packed.shape
    for variant in range(n_variants):
        not_two = not_zero = 0
        for place in range(_PROBE):
            word = load_word(packed, variant * width + 8 * place)
            not_two += count_ones(_unusual(word, True))
            not_zero += count_ones(_unusual(word, False))
        twos, rare[variant] = not_two < not_zero, min(not_two, not_zero) <= _FEW
        if not rare[variant]:
            continue
        flags[-1] = _unusual(last_word(packed, variant), twos) & (1 << (8 * (width % 8))) - 1
        for place in range(width // 8):
            flags[place] = _unusual(load_word(packed, variant * width + 8 * place), twos)
        length = _list_flagged(flags, found)
        for group in range(len(weights)):
            common = multiply(spread(-1.0 if twos else 0.0), load(values, 4 * group * GROUP))
            total = spread(0.0)
            for entry in range(length):
                sample = found[entry]
                code = packed[variant, np.uint64(sample >> 2)] >> (2 * (sample & 3)) & 3
                change = add(load(values, (4 * group + code) * GROUP), common)
                total = add(
                    total, multiply(change, load(weights, (group * weights.shape[1] + sample) * GROUP))
                )
            base = multiply(multiply(spread(-1.0), common), load(totals, group * GROUP))
            store(sums, (group * n_variants + variant) * GROUP, add(base, total))
