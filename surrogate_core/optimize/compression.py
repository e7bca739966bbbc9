"""Taming the values beside a steep wall, such as a penalty, which would otherwise rule a fit."""

import numpy as np

from surrogate_core.core.arrays import Array

LOW, HIGH = 0.3, 0.85  # the quantiles of nearby rises that are compared
HEAVY_TAIL = 25.0  # their ratio, at and above which compression starts at the low one
NEARBY = 4  # samples for each input


def choose_knee(rises: Array, distances: Array, dimension: int) -> float:
    """The rise above which to compress. It is high, and so idle, unless a few rises dwarf most."""
    nearby = np.abs(rises[np.argsort(distances)[1 : NEARBY * dimension]])
    low, high = np.quantile(nearby, [LOW, HIGH]) if len(nearby) else (0.0, 0.0)
    return float(low * max(1.0, HEAVY_TAIL * low / high) ** 2) if low else np.inf


def compress(rises: Array, knee: float) -> Array:
    """Rises that grow like their logarithm above `knee`. Their order and any falls are kept."""
    if knee == np.inf:
        return rises
    return np.where(rises > 0, knee * np.arcsinh(rises / knee), rises)
