"""A block of dosages."""

import numpy as np

from genesieve.arrays import Bools, Floats, Ints
from genesieve.compiled import kernel
from genesieve.genotypes.counts import Counts
from genesieve.genotypes.lanes import Lanes, Samples
from genesieve.genotypes.packing import Dosages

_CERTAIN = 0.1  # a dosage this close to a whole number counts as that genotype, as in PLINK 2
_TILE = 1024  # samples whose weights stay in cache


class DosageBlock:
    """A `Block` of variants x samples in float32, NaN where missing."""

    def __init__(self, dosages: Dosages) -> None:
        self._dosages = dosages

    def counts(self, samples: Samples) -> Counts:
        table = np.empty((len(self._dosages), 6))
        _count(self._dosages, samples.places >= 0, table)
        return Counts(len(samples), table)

    def sums(self, lanes: Lanes) -> Floats:
        sums = np.zeros((len(self._dosages), len(lanes)))
        _weighted_sums(self._dosages, lanes.by_lane, lanes.squared, np.empty((2, _TILE)), sums)
        return sums

    def combination(self, weights: Floats) -> Floats:
        totals = np.zeros((self._dosages.shape[1], weights.shape[1]))
        for start in range(0, len(weights), 64):
            part = self._dosages[start : start + 64]
            totals += np.fmax(part, 0, dtype=np.float64).T @ weights[start : start + 64]
        return totals

    def missing(self, samples: Samples, offsets: Ints) -> Ints:
        found = np.empty(offsets[-1], np.int64)
        if offsets[-1]:
            _find_missing(self._dosages, samples.places, offsets, found)
        return found

    def decode(self, samples: Samples, variants: Ints, means: Floats, out: Dosages) -> None:
        for variant, mean, target in zip(variants, means, out, strict=True):
            np.subtract(self._dosages[variant].take(samples.rows), mean, out=target)
            target[np.isnan(target)] = 0

    def missing_by_sample(self) -> Ints:
        totals: Ints = np.isnan(self._dosages).sum(axis=0, dtype=np.uint16).astype(np.int64)
        return totals


@kernel(fastmath={"reassoc", "contract"})
def _count(dosages: Dosages, analysed: Bools, table: Floats) -> None:
    for variant in range(len(dosages)):
        called = none = one = two = 0
        total = squares = 0.0
        for sample in range(dosages.shape[1]):
            dosage: float = np.float64(dosages[variant, sample])
            present = analysed[sample] & (dosage == dosage)
            dosage = dosage if present else 0.0
            called += present
            total += dosage
            squares += dosage * dosage
            none += present & (dosage <= _CERTAIN)
            one += abs(dosage - 1) <= _CERTAIN
            two += dosage >= 2 - _CERTAIN
        row = table[variant]
        row[0], row[1], row[2], row[3], row[4], row[5] = called, total, squares, none, one, two


@kernel(fastmath={"reassoc", "contract"})
def _weighted_sums(dosages: Dosages, weights: Floats, squared: Bools, powers: Floats, sums: Floats) -> None:
    """BLAS would round a variant's sums differently from one block, or one set of lanes, to another."""
    for start in range(0, dosages.shape[1], _TILE):
        for variant in range(len(dosages)):
            part = dosages[variant, start : start + _TILE]
            for sample in range(len(part)):
                dosage = np.float64(part[sample]) if part[sample] == part[sample] else 0.0
                powers[0, sample], powers[1, sample] = dosage, dosage * dosage
            for lane in range(len(weights)):
                power, weight = powers[1 if squared[lane] else 0], weights[lane, start:]
                total = 0.0
                for sample in range(len(part)):
                    total += power[sample] * weight[sample]
                sums[variant, lane] += total


@kernel
def _find_missing(dosages: Dosages, places: Ints, offsets: Ints, found: Ints) -> None:
    for variant in range(len(dosages)):
        n_found, sample = offsets[variant], 0
        while n_found < offsets[variant + 1]:
            if dosages[variant, sample] != dosages[variant, sample] and places[sample] >= 0:
                found[n_found] = places[sample]
                n_found += 1
            sample += 1
