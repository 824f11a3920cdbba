"""The basis of a natural cubic spline."""

import numpy as np

from genesieve.arrays import Floats


def natural_spline(x: Floats, knots: Floats) -> Floats:
    """One column per knot, the intercept first. It is linear beyond the first and last knot."""
    x, knots = ((values - knots[0]) / (knots[-1] - knots[0]) for values in (x, knots))
    cubes = np.maximum(x[:, None] - knots, 0) ** 3
    slopes = (cubes[:, :-1] - cubes[:, -1:]) / (1 - knots[:-1])
    return np.column_stack([np.ones(len(x)), x, slopes[:, :-1] - slopes[:, -1:]])
