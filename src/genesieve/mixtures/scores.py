"""Z-scores counted on a fine grid, so that a fit costs one pass however many tests there are."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from genesieve.arrays import Floats, Ints

_WIDTH = 0.005  # of a bin near zero
_BEND = 5.0  # beyond this, bins widen with |z|, so that one huge score adds few of them
_STAND_INS = 20_000


@dataclass(frozen=True)
class Scores:
    """Finite z-scores whose null is N(0, 1).

    ``omitted`` counts further tests, known only to be weaker than all of these. They stand in as null scores
    cut off at the smallest |z|. ``null_share`` is what the fit of an empirical null found, if there was one.
    """

    z: Floats
    omitted: int = 0
    null_share: float | None = None

    @property
    def total(self) -> int:
        return self.z.size + self.omitted

    @cached_property
    def sample(self) -> tuple[Floats, Floats | None]:
        """The scores followed by stand-ins for the omitted tests, and their weights if those differ."""
        if not self.omitted:
            return self.z, None
        count = min(self.omitted, _STAND_INS)
        tail = special.ndtr(-np.abs(self.z).min())
        stand_ins = special.ndtri(tail + (1 - 2 * tail) * (np.arange(count) + 0.5) / count)
        weights = np.concatenate([np.ones(self.z.size), np.full(count, self.omitted / count)])
        return np.concatenate([self.z, stand_ins]), weights

    @cached_property
    def _binned(self) -> tuple[Floats, Floats, Ints, Floats]:
        """Each score is split between the two nearest nodes, in proportion to its nearness."""
        values, weights = self.sample
        position = np.arcsinh(values / _BEND) * (_BEND / _WIDTH)
        below = np.floor(position).astype(np.int64)
        first = int(below.min())
        below -= first
        grid = _BEND * np.sinh((first + np.arange(below.max() + 2)) * (_WIDTH / _BEND))
        upper = np.clip((values - grid[below]) / np.diff(grid)[below], 0.0, 1.0)
        whole = np.bincount(below, weights, minlength=grid.size)
        moved = np.bincount(below, upper if weights is None else upper * weights, minlength=grid.size)
        used = (whole > 0) | np.roll(whole > 0, 1)
        counts = np.maximum(whole - moved + np.roll(moved, 1), 0.0)
        listed = slice(self.z.size)
        return grid[used], counts[used], (np.cumsum(used) - 1)[below[listed]], upper[listed]

    @property
    def nodes(self) -> Floats:
        """The points of the grid that have a score beside them, ascending."""
        return self._binned[0]

    @property
    def counts(self) -> Floats:
        return self._binned[1]

    def interpolate(self, at_nodes: Floats) -> Floats:
        """Carry a smooth function from the nodes to the scores."""
        _, _, below, upper = self._binned
        values: Floats = np.diff(at_nodes)[below]
        values *= upper
        values += at_nodes[below]
        return values

    def folded(self) -> tuple[Floats, Floats]:
        """Nodes and counts of |z|, which is all that a symmetric model sees."""
        nodes, index = np.unique(np.abs(self.nodes), return_inverse=True)
        return nodes, np.bincount(index, self.counts).astype(float)

    def quantile(self, share: list[float]) -> Floats:
        """Quantiles, good to the width of a bin."""
        return np.asarray(
            np.interp(share, (np.cumsum(self.counts) - self.counts / 2) / self.total, self.nodes)
        )


def alternate_signs(size: Floats) -> Floats:
    """Turn unsigned scores into a sample that is as symmetric as can be, in no particular order."""
    ordered = np.sort(size)
    ordered[::2] *= -1
    return ordered
