"""Each variant's sums of squares and products given the covariates, among the samples that have its call.

The covariates are made orthonormal once, so with no missing call their Gram matrix is the identity.
Otherwise the missing samples are subtracted from it and the small system is solved: the exact
complete-case answer, at a cost that follows the number of missing calls.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from genesieve.arrays import Bools, Floats, Ints
from genesieve.compiled import kernel
from genesieve.genotypes import Block, Counts, Samples, missing_offsets
from genesieve.genotypes.lanes import GROUP, aligned_zeros
from genesieve.genotypes.vectors import add, load, load_spread, multiply, spread, store

_LOST = 1e-10  # a sum of squares that falls to this share of what it was is rounding error


@dataclass(frozen=True)
class Adjusted:
    """Variant x and responses y, after regression on the covariates. NaN where nothing of either is left."""

    xx: Floats  # variants
    xy: Floats  # variants x responses
    yy: Floats  # variants x responses
    drift: Floats  # variants x responses: the (weighted) mean of y's residuals among the called samples
    rank: Ints  # of the covariates among the called samples
    slopes: Floats  # variants x covariates: the regression of x on `Adjustment.basis`


class Adjustment:
    """Least squares on `covariates` (n x k, full rank, intercept first), weighted if `weights` are given.

    `lanes` (n x L) and `squared` say which sums over a variant's dosages `adjust` needs. Each response is
    handled by itself, so its results have the same bits whatever the others are.
    """

    def __init__(
        self, samples: Samples, covariates: Floats, responses: Sequence[Floats], weights: Floats | None = None
    ) -> None:
        self.samples = samples
        self._weighted = weights is not None
        root = np.ones(len(samples)) if weights is None else np.sqrt(weights)
        basis, triangle = np.linalg.qr(covariates * root[:, None])
        basis = np.ascontiguousarray((basis * np.sign(np.diag(triangle))).T)
        if (np.abs(np.diag(triangle)) <= _LOST * np.linalg.norm(triangle, axis=0)).any():
            raise ValueError("the covariates are collinear")
        residuals = [_residual(basis, _residual(basis, response * root)) for response in responses]
        self._totals = np.array([residual @ residual for residual in residuals])
        self._totals[
            self._totals <= [_LOST**2 * np.sum((response * root) ** 2) for response in responses]
        ] = np.nan
        columns = np.vstack([basis, *residuals])
        self._rows = aligned_zeros(len(samples), -(-len(columns) // GROUP) * GROUP)
        self._rows[:, : len(columns)] = columns.T
        self.basis: Floats = basis / root
        # Without weights, the sums of the dosages and of their squares are already in the counts.
        self.lanes = (columns[1:] if weights is None else np.vstack([columns * root, weights])).T
        self.squared = np.zeros(self.lanes.shape[1], bool)
        self.squared[-1] = self._weighted

    def adjust(self, block: Block, counts: Counts, sums: Floats, wanted: Bools) -> Adjusted:
        """Given the block's `sums` over `lanes`. Variants that are not `wanted` get NaN."""
        if not self._weighted:
            sums = np.column_stack([counts.total / np.sqrt(len(self.samples)), sums, counts.squares])
        offsets = missing_offsets(counts.missing * wanted)
        n_covariates = len(self.basis)
        slopes, xy = sums[:, :n_covariates].copy(), sums[:, n_covariates:-1].copy()
        xx, yy = sums[:, -1].copy(), np.tile(self._totals, (len(sums), 1))
        drift, rank = np.zeros_like(xy), np.full(len(sums), n_covariates)
        gram = aligned_zeros(n_covariates + GROUP, self._rows.shape[1])
        missing = block.missing(self.samples, offsets)
        _adjust(self._rows, missing, offsets, gram, slopes, xx, xy, yy, drift, rank)
        xx[~wanted | (xx <= _LOST * sums[:, -1])] = np.nan
        yy[yy <= _LOST * self._totals] = np.nan
        return Adjusted(xx, xy, yy, drift * self.basis[0, 0], rank, slopes)


def _residual(basis: Floats, values: Floats) -> Floats:
    return values - basis @ values @ basis


@kernel
def _adjust(
    rows: Floats,
    missing: Ints,
    offsets: Ints,
    gram: Floats,
    slopes: Floats,
    xx: Floats,
    xy: Floats,
    yy: Floats,
    drift: Floats,
    rank: Ints,
) -> None:
    """Gaussian elimination of the covariates, in place. `slopes` comes in as their products with x."""
    (n_variants, n_covariates), n_responses, width = slopes.shape, xy.shape[1], rows.shape[1]
    for variant in range(n_variants):
        if offsets[variant] == offsets[variant + 1]:
            for pivot in range(n_covariates):
                xx[variant] -= slopes[variant, pivot] * slopes[variant, pivot]
            continue
        _minus_gram(rows, missing[offsets[variant] : offsets[variant + 1]], n_covariates, gram)
        for response in range(n_responses):
            yy[variant, response] += gram[-1, n_covariates + response]
            drift[variant, response] = gram[0, n_covariates + response] / (1 + gram[0, 0])
        for pivot in range(n_covariates):
            left = 1 + gram[pivot, pivot]
            rank[variant] -= left <= _LOST  # as when the only sample of a batch has no call
            scale = gram[pivot, pivot] = 1 / left if left > _LOST else 0.0
            slope = slopes[variant, pivot] * scale
            xx[variant] -= slope * slopes[variant, pivot]
            for response in range(n_responses):
                product = gram[pivot, n_covariates + response]
                xy[variant, response] -= slope * product
                yy[variant, response] -= scale * product * product
            for row in range(pivot + 1, n_covariates):
                slopes[variant, row] -= slope * gram[pivot, row]
                factor = spread(-scale * gram[pivot, row])
                for start in range(row // GROUP * GROUP, width, GROUP):
                    change = multiply(factor, load(gram, pivot * width + start))
                    store(gram, row * width + start, add(load(gram, row * width + start), change))
        for pivot in range(n_covariates - 1, -1, -1):
            slope = slopes[variant, pivot]
            for row in range(pivot + 1, n_covariates):
                slope -= gram[pivot, row] * slopes[variant, row]
            slopes[variant, pivot] = slope * gram[pivot, pivot]


@kernel
def _minus_gram(rows: Floats, absent: Ints, n_covariates: int, gram: Floats) -> None:
    """Minus the products of the absent samples: the covariates' upper triangle, and all squares last."""
    width, minus, zero = rows.shape[1], spread(-1.0), spread(0.0)
    for start in range(0, width, GROUP):
        squares = zero
        for sample in absent:
            values = load(rows, sample * width + start)
            squares = add(squares, multiply(values, values))
        store(gram, (len(gram) - 1) * width + start, multiply(minus, squares))
        for row in range(0, min(n_covariates, start + GROUP), 4):  # four sums at once hide the latency
            first = second = third = fourth = zero
            for sample in absent:
                place = sample * width
                values = load(rows, place + start)
                first = add(first, multiply(values, load_spread(rows, place + row)))
                second = add(second, multiply(values, load_spread(rows, place + row + 1)))
                third = add(third, multiply(values, load_spread(rows, place + row + 2)))
                fourth = add(fourth, multiply(values, load_spread(rows, place + row + 3)))
            store(gram, row * width + start, multiply(minus, first))
            store(gram, (row + 1) * width + start, multiply(minus, second))
            store(gram, (row + 2) * width + start, multiply(minus, third))
            store(gram, (row + 3) * width + start, multiply(minus, fourth))
