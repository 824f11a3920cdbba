"""Robust locally weighted regression (Cleveland 1979, JASA 74:829)."""

import numpy as np

from genesieve.arrays import Floats

_ROBUST_PASSES = 3
_SPACING = 0.01  # of the range of x, between the points at which a line is fitted


def lowess(x: Floats, y: Floats, *, span: float) -> tuple[Floats, Floats]:
    """The knots and heights of the smooth, which is linear between them. It equals R's `lowess`."""
    order = np.argsort(x, kind="stable")
    x, y = x[order], y[order]
    anchors = _anchors(x)
    knots = x[anchors]
    windows = _windows(x, knots, min(len(x), max(2, int(span * len(x) + 1e-7))))
    centre = x.mean()
    centred = x - centre
    moments = np.stack([np.ones(len(x)), centred, centred**2, y, centred * y])
    trust = np.ones(len(x))
    for _ in range(_ROBUST_PASSES + 1):
        trusted = moments * trust
        sums = np.column_stack([trusted[:, rows] @ kernel for rows, kernel in windows])
        heights = np.where(sums[0] > 0, _local_lines(sums, knots - centre, x[-1] - x[0]), y[anchors])
        misses = np.abs(y - np.interp(x, knots, heights))
        reach = 6 * np.median(misses)
        if reach <= 1e-7 * misses.mean():
            break
        trust = _taper(misses / reach, 2)
    return knots, heights


def _anchors(x: Floats) -> list[int]:
    """From each anchor, the next is the farthest point within the spacing, or else the nearest beyond it."""
    anchors = [0]
    while x[anchors[-1]] < x[-1]:
        here = x[anchors[-1]]
        beyond, distinct = np.searchsorted(x, [here + _SPACING * (x[-1] - x[0]), here], side="right")
        anchors.append(int(max(beyond - 1, distinct)))
    return anchors


def _windows(x: Floats, knots: Floats, size: int) -> list[tuple[slice, Floats]]:
    """For each knot, its `size` nearest points and their tricube weights."""
    starts = np.searchsorted((x[: len(x) - size] + x[size:]) / 2, knots)
    windows = []
    for knot, start in zip(knots, starts, strict=True):
        rows = slice(start, max(start + size, np.searchsorted(x, knot, side="right")))
        distances = np.abs(x[rows] - knot)
        windows.append((rows, _taper(distances / (max(distances[0], distances[-1]) or 1.0), 3)))
    return windows


def _taper(distances: Floats, power: int) -> Floats:
    """The bisquare (power 2) or tricube (power 3) weight, exactly 1 and 0 within a thousandth of its ends."""
    base = 1 - distances * distances * (distances if power == 3 else 1)
    weights = base * base * (base if power == 3 else 1)
    weights[distances <= 0.001] = 1
    weights[distances > 0.999] = 0
    return np.asarray(weights)


def _local_lines(sums: Floats, knots: Floats, extent: float) -> Floats:
    """Each weighted line at its knot. Points too close together to show a slope give their mean."""
    with np.errstate(invalid="ignore", divide="ignore"):
        mean_x, mean_xx, mean_y, mean_xy = sums[1:] / sums[0]
        spread = mean_xx - mean_x**2
        slopes = np.where(spread > (0.001 * extent) ** 2, (mean_xy - mean_x * mean_y) / spread, 0)
    return np.asarray(mean_y + slopes * (knots - mean_x))
