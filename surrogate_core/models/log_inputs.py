"""Finding the inputs that were swept over decades, from the spacing of their values.

A study hands its models the unit cube, where an input's origin is lost. So the logarithm is written
log(1 + (eᵃ − 1)·u)/a for u in [0, 1], and the *bend* a, the log of the largest value over the
smallest, is estimated.
"""

from typing import NamedTuple, Self

import numpy as np

from surrogate_core.core.arrays import Array

BENDS = np.arange(2.0, 36.0, 0.02)  # from about one decade to fifteen
EVENER = 0.35  # the share of the values' unevenness that a logarithm may leave


def logarithmic(u: Array, bend: float) -> Array:
    """The log scale of u. Below half the smallest value it goes on as a straight line."""
    if not bend:
        return u
    rise = np.expm1(bend) * u
    return (np.log1p(np.maximum(rise, -0.5)) + 2 * np.minimum(rise + 0.5, 0)) / bend


def evening_bend(u: Array) -> float:
    """The bend that spaces the distinct values of u most evenly, or 0 if none does so clearly."""
    u = np.unique(u)
    if len(u) < 3 or np.median(u) > 0.3:
        return 0.0
    even = np.linspace(0, 1, len(u))
    u, even = (each[:: len(u) // 200 + 1] for each in (u, even))
    gaps = np.linalg.norm(np.log1p(np.outer(np.expm1(BENDS), u)) / BENDS[:, None] - even, axis=1)
    return float(BENDS[gaps.argmin()]) if gaps.min() < EVENER * np.linalg.norm(u - even) else 0.0


class LogInputs(NamedTuple):
    """A map that takes the logarithm of some inputs, and leaves the others."""

    columns: dict[int, tuple[float, float, float]]  # each one's lowest value, span and bend

    @classmethod
    def suggested_by(cls, X: Array) -> Self:
        """For every input whose values are spread far more evenly on a log scale."""
        columns = {}
        for k, (low, high) in enumerate(zip(X.min(axis=0), X.max(axis=0), strict=True)):
            if high > low and (bend := evening_bend((X[:, k] - low) / (high - low))):
                # Where the input still has its own origin, that gives the bend exactly.
                if low > 0 and abs(np.log(high / low) - bend) < 0.3 * bend:
                    bend = np.log(high / low)
                columns[k] = (low, high - low, bend)
        return cls(columns)

    def apply(self, X: Array) -> Array:
        X = X.copy()
        for k, (low, span, bend) in self.columns.items():
            X[:, k] = logarithmic((X[:, k] - low) / span, bend)
        return X
