"""What selection asks of a matrix of features, and a dense matrix that offers it."""

from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from genesieve.arrays import Floats, Ints


@runtime_checkable
class Predictors(Protocol):
    """A centred samples x features matrix without gaps, which need not exist in memory."""

    @property
    def shape(self) -> tuple[int, int]: ...

    def columns(self, index: Ints, /) -> Floats: ...

    def crossprod(self, vectors: Floats, /) -> Floats: ...

    def matmul(self, weights: Floats, /) -> Floats: ...

    def sum_squares(self, weights: Floats | None = None) -> Floats: ...

    def subset(self, index: Ints, /) -> "Predictors": ...


class DenseMatrix:
    """`Predictors` held in memory, one centred feature to a row of ``features``."""

    def __init__(self, features: Floats) -> None:
        self._features = features

    @classmethod
    def centred(cls, values: ArrayLike) -> "DenseMatrix":
        """From samples x features. A missing value (NaN) becomes its feature's mean."""
        features = np.array(np.transpose(values), dtype=float, order="C")
        missing = np.isnan(features)
        features[missing] = 0
        features -= (features.sum(axis=1) / np.maximum((~missing).sum(axis=1), 1))[:, None]
        features[missing] = 0
        return cls(features)

    @property
    def shape(self) -> tuple[int, int]:
        return self._features.shape[1], self._features.shape[0]

    def columns(self, index: Ints) -> Floats:
        return self._features[index].T

    def crossprod(self, vectors: Floats) -> Floats:
        return self._features @ vectors

    def matmul(self, weights: Floats) -> Floats:
        return self._features.T @ weights

    def sum_squares(self, weights: Floats | None = None) -> Floats:
        if weights is None:
            weights = np.ones(self.shape[0])
        sums: Floats = np.einsum("ji,ji,i->j", self._features, self._features, weights)
        return sums

    def subset(self, index: Ints) -> "DenseMatrix":
        return DenseMatrix(self._features[index])
