"""The sizes of planted effects."""

import numpy as np

from genesieve.arrays import Floats


def draw_effects(shape: int | tuple[int, ...], strength: float, rng: np.random.Generator) -> Floats:
    """Effects in standard errors, of either sign, spread evenly from half of ``strength`` to 1.5 times it."""
    return np.asarray(strength * rng.uniform(0.5, 1.5, shape) * rng.choice([-1.0, 1.0], shape))
