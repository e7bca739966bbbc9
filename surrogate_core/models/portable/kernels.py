"""Correlations between points, and sums of them.

A smooth fit has weights of 1e9 that nearly cancel, so the last bit of a correlation shows in the
seventh digit of a prediction. These functions therefore use only operations that every machine
rounds alike, in a fixed order. `models/fast_kernel.py` compiles them, and gets the same bits.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.models.portable.blocks import in_cache

GAUSSIAN, MATERN52, MATERN32 = range(3)
RATES = 1.0, math.sqrt(5), math.sqrt(3)  # a Matern kernel decays as exp(-rate * distance)
LN2 = 0.6931471805599453
# Adding this leaves the nearest integer, plus the bias of an exponent, in a number's last bits.
ROUNDER = 1.5 * 2.0**52 + 1023
FARTHEST = 80.0  # decays stop at exp(-80), since subnormal numbers are slow
LARGEST_EXPONENT = 350.0  # two such exponentials can still be multiplied


def split_exp(x: Any) -> tuple[Any, Any]:
    """Return a power of 2, and the small rest for which exp(x) = power * exp(rest)."""
    shifted = x * (1 / LN2) + ROUNDER
    power = np.int64(np.float64(shifted).view(np.int64) << 52).view(np.float64)
    return power, x - (shifted - ROUNDER) * LN2


def small_exp(x: Any) -> Any:
    """Return exp(x) for |x| < 0.35, where this Pade approximant is exact to rounding."""
    square = x * x
    even = ((square + 840) * square + 75600) * square + 665280
    odd = ((42 * square + 10080) * square + 332640) * x
    return 1 + (odd + odd) / (even - odd)


def exp(x: Any) -> Any:
    """Return exp(x). NumPy's own rounds differently from one processor to another."""
    power, rest = split_exp(np.minimum(np.maximum(x, -LARGEST_EXPONENT), LARGEST_EXPONENT))
    return power * small_exp(rest)


def exponent(kind: int, square: Any) -> Any:
    """Return the r, for a squared distance, at which a correlation is prefactor(r) * exp(-r)."""
    return np.minimum(square if kind == GAUSSIAN else RATES[kind] * np.sqrt(square), FARTHEST)


def prefactor(kind: int, r: Any) -> Any:
    if kind == GAUSSIAN:
        return 1.0
    return 1 + r + r * r * (1 / 3) if kind == MATERN52 else 1 + r


def at_square(kind: int, square: Array) -> Array:
    """Return the correlation of two points, from the square of their distance."""
    r = exponent(kind, square)
    power, rest = split_exp(-r)
    return power * prefactor(kind, r) * small_exp(rest)


def on_a_line(kind: int, a: Any, b: Any) -> Any:
    """Return a Matern correlation in one feature, which needs no exponential for each pair.

    Each point comes as (x, exp(x), exp(-x)), where x is its feature times the kernel's rate.
    """
    return prefactor(kind, np.abs(a[0] - b[0])) * np.minimum(a[1] * b[2], a[2] * b[1])


def with_exponentials(kind: int, feature: Any) -> tuple[Any, Any, Any]:
    """Return a feature as `on_a_line` takes it."""
    x = RATES[kind] * feature
    return x, exp(x), exp(-x)


def slope_at_square(kind: int, square: Array) -> Array:
    """Return the derivative of `at_square`."""
    r = exponent(kind, square)
    return -exp(-r) * (1.0 if kind == GAUSSIAN else 5 / 6 * (1 + r) if kind == MATERN52 else 1.5)


@dataclass(frozen=True, eq=False)
class Kernel:
    """The correlation c of any point with each training point, in the space of features.

    Without `mix`, it is c of the distance. Otherwise it is the product, over the features, of
    1 - mix + mix * c(the distance in that feature).
    """

    kind: int  # GAUSSIAN, MATERN52 or MATERN32
    mix: Array
    centres: Array  # (features, n), the training points

    def correlations(self, points: Array) -> Array:
        """Return an array (m, n), for points of shape (m, features)."""
        return in_cache(self._correlations, points, self.centres.shape[1])

    def weighted_sum(self, points: Array, weights: Array) -> Array:
        """Return correlations(points) @ weights, added up from the first term to the last."""

        def sums(some: Array) -> Array:
            return np.cumsum(self._correlations(some) * weights, axis=1)[:, -1]

        return in_cache(sums, points, len(weights))

    def gradient(self, points: Array, weights: Array) -> Array:
        """Return the derivatives (m, features) of `weighted_sum`."""

        def slopes(some: Array) -> Array:
            gaps = some.T[:, :, None] - self.centres[:, None]
            if not len(self.mix):
                return (2 * gaps * slope_at_square(self.kind, (gaps**2).sum(axis=0)) @ weights).T
            mix = self.mix[:, None, None]
            factors = 1 - mix + mix * at_square(self.kind, gaps**2)
            others = factors.prod(axis=0) / factors
            return (2 * gaps * mix * slope_at_square(self.kind, gaps**2) * others @ weights).T

        return in_cache(slopes, points, self.centres.size)

    @cached_property
    def lines(self) -> Array:
        """The centres as `on_a_line` takes them, (3, features, n), or none if it cannot serve."""
        is_near = RATES[self.kind] * np.abs(self.centres).max() < LARGEST_EXPONENT - FARTHEST
        if self.kind != GAUSSIAN and len(self.mix) and is_near:
            return np.array(with_exponentials(self.kind, self.centres))
        return np.empty((0, *self.centres.shape))

    def _correlations(self, points: Array) -> Array:
        kind, features = self.kind, points.T[:, :, None]
        squares = ((x - z) ** 2 for x, z in zip(features, self.centres, strict=True))
        if not len(self.mix):
            return at_square(kind, np.asarray(sum(squares)))
        if len(self.lines):
            lines = np.array(with_exponentials(kind, features))
            each = (on_a_line(kind, lines[:, k], self.lines[:, k]) for k in range(len(self.mix)))
        else:
            each = (at_square(kind, square) for square in squares)
        return np.asarray(math.prod(1 - m + m * c for m, c in zip(self.mix, each, strict=True)))
