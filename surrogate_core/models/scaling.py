"""Linear and logarithmic maps of inputs and outputs onto the ranges in which the models work.

A study hands its models the unit cube, where an input's origin is lost. So the logarithm is written
log(1 + (eᵃ − 1)·u)/a for u in [0, 1]. Its *log span* a is the log of the largest value over the
smallest, and can be estimated from the spacing of the values.
"""

from typing import NamedTuple, Self

import numpy as np

from surrogate_core.core.arrays import Array

ROUNDING = 8 * np.finfo(float).eps  # values that differ by less than this share are the same
LOG_SPANS = np.arange(2.0, 36.0, 0.02)  # from about one decade to fifteen
MOST_UNEVENNESS = 0.35  # the share of the values' unevenness that a logarithm may leave


class Scaling(NamedTuple):
    """The map v → (v − offset) / unit. A constant column has an infinite unit, and maps to 0."""

    offset: Array | float = 0.0
    unit: Array | float = 1.0

    @classmethod
    def to_unit_cube(cls, X: Array) -> Self:
        """Return the map of each column's range, widened by half a spacing at each end, to [0, 1].

        Evenly spread points miss that much of their domain. With it, a kernel's width means the
        same for 12 points as for 1,200.
        """
        span = column_spans(X)
        spacing = span / max(len(X) - 1, 1)
        return cls(X.min(axis=0) - spacing / 2, np.where(span > 0, span + spacing, np.inf))

    @classmethod
    def standardising(cls, y: Array) -> Self:
        """Return the map to a mean of 0 and a standard deviation of 1."""
        if column_spans(y) == 0:
            return cls(float(y[0]), 1.0)
        return cls(float(y.mean()), float(np.ptp(y) * (y / np.ptp(y)).std(ddof=1)))

    @classmethod
    def to_unit_interval(cls, y: Array) -> Self:
        return cls(float(y.min()), float(np.ptp(y)) or 1.0)

    def apply(self, values: Array) -> Array:
        return (values - self.offset) / self.unit

    def undo(self, values: Array) -> Array:
        return self.offset + values * self.unit


def column_spans(values: Array) -> Array:
    """Return each column's range, or 0 where that is only rounding."""
    low, high = values.min(axis=0), values.max(axis=0)
    return (high - low) * (high - low > ROUNDING * np.maximum(high, -low))


def estimate_log_span(u: Array) -> float:
    """Return the log span that spaces the values of u most evenly, or 0 if none clearly does."""
    u = np.unique(u)
    if len(u) < 3 or np.median(u) > 0.3:
        return 0.0
    even = np.linspace(0, 1, len(u))
    u, even = (each[:: len(u) // 200 + 1] for each in (u, even))
    logs = np.log1p(np.outer(np.expm1(LOG_SPANS), u)) / LOG_SPANS[:, None]
    gaps = np.linalg.norm(logs - even, axis=1)
    is_clear = gaps.min() < MOST_UNEVENNESS * np.linalg.norm(u - even)
    return float(LOG_SPANS[gaps.argmin()]) if is_clear else 0.0
