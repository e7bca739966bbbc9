"""Correlations between points, and their derivatives. Compiled on import.

Points come as columns of features, (m, n), already scaled, so that the inner loops run over
adjacent numbers. With c one of the shapes below, two points that differ by Δ correlate as

    c(Σ Δ_k²)                          if `mix` is empty, or else
    Π (1 − mix_k + mix_k · c(Δ_k²)),   which is nearly additive where `mix` is small.
"""

import math

import numpy as np
from numba import njit

from surrogate_core.core.arrays import Array

GAUSSIAN, MATERN52, MATERN32 = range(3)

_TAYLOR = tuple(1 / math.factorial(power) for power in range(13, -1, -1))
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in a number's last bits
_LN2_HIGH, _LN2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10
_ANY_ORDER = {"reassoc", "contract"}


@njit(inline="always")
def _decay(x: float) -> float:
    """exp(−x) for x ≥ 0, to rounding. Unlike the library's, it vectorises: five times faster.

    It stops at exp(−80), because subnormal numbers would slow the factorisation.
    """
    x = -min(x, 80.0)
    shifted = x * 1.4426950408889634 + _ROUNDER
    twos = shifted - _ROUNDER
    rest = (x - twos * _LN2_HIGH) - twos * _LN2_LOW
    total = 0.0
    for coefficient in _TAYLOR:
        total = total * rest + coefficient
    return total * np.int64((np.float64(shifted).view(np.int64) + 1023) << 52).view(np.float64)


@njit("void(i8, f8[::1], f8[::1])", cache=True, fastmath={"contract"}, error_model="numpy")
def _shape(shape: int, values: Array, slopes: Array) -> None:
    """Replace squared distances by their correlations, with minus their derivatives in `slopes`."""
    if shape == GAUSSIAN:
        for j in range(len(values)):
            values[j] = slopes[j] = _decay(values[j])
    elif shape == MATERN52:
        for j in range(len(values)):
            r = np.sqrt(5 * values[j])
            decay = _decay(r)
            values[j], slopes[j] = (1 + r + r * r * (1 / 3)) * decay, 5 / 6 * (1 + r) * decay
    else:
        for j in range(len(values)):
            r = np.sqrt(3 * values[j])
            decay = _decay(r)
            values[j], slopes[j] = (1 + r) * decay, 1.5 * decay


@njit(inline="always")
def _add_squares(here: float, others: Array, squares: Array) -> None:
    for j in range(len(others)):
        squares[j] += (others[j] - here) ** 2


@njit(inline="always")
def _pair_squares(feature: Array, first: int, last: int, squares: Array) -> None:
    """Add the squared distances of each point from `first` to `last` to all later points."""
    start = 0
    for i in range(first, last):
        others = feature[i + 1 :]
        _add_squares(feature[i], others, squares[start : start + len(others)])
        start += len(others)


@njit(inline="always")
def _rows_in_block(first: int, n: int) -> tuple[int, int]:
    """Where a block of the triangle's rows ends, and its pairs. A block fits the cache."""
    last = min(first + max(2048 // (n - first), 1), n)
    return last, (last - first) * (2 * n - first - last - 1) // 2


@njit(inline="always")
def _mix_in(mix: float, values: Array, product: Array) -> None:
    for j in range(len(values)):
        product[j] *= 1 - mix + mix * values[j]


@njit("f8[:, ::1](f8[:, ::1], f8[::1], i8, f8[::1])", cache=True, fastmath={"contract"})
def upper_correlation(features: Array, mix: Array, shape: int, nuggets: Array) -> Array:
    """The upper triangle of R + diag(nuggets), with zeros below it."""
    n = features.shape[1]
    matrix, space, first = np.zeros((n, n)), np.empty((3, n + 2048)), 0
    while first < n:
        last, pairs = _rows_in_block(first, n)
        result, values, slopes = space[0, :pairs], space[1, :pairs], space[2, :pairs]
        result[:] = 1.0 if len(mix) else 0.0
        for k in range(len(features)):
            if len(mix):
                values[:] = 0.0
                _pair_squares(features[k], first, last, values)
                _shape(shape, values, slopes)
                _mix_in(mix[k], values, result)
            else:
                _pair_squares(features[k], first, last, result)
        if not len(mix):
            _shape(shape, result, slopes)
        start = 0
        for i in range(first, last):
            matrix[i, i], row = 1 + nuggets[i], matrix[i, i + 1 :]
            for j in range(len(row)):
                row[j] = result[start + j]
            start += len(row)
        first = last
    return matrix


@njit("f8[:, ::1](f8[:, ::1], f8[:, ::1], f8[::1], i8)", cache=True, fastmath={"contract"})
def cross_correlation(queries: Array, features: Array, mix: Array, shape: int) -> Array:
    """One row for each column of `queries`."""
    matrix = np.full((queries.shape[1], features.shape[1]), 1.0 if len(mix) else 0.0)
    values, slopes = np.empty(features.shape[1]), np.empty(features.shape[1])
    for i in range(len(matrix)):
        for k in range(len(features)):
            if len(mix):
                values[:] = 0.0
                _add_squares(queries[k, i], features[k], values)
                _shape(shape, values, slopes)
                _mix_in(mix[k], values, matrix[i])
            else:
                _add_squares(queries[k, i], features[k], matrix[i])
        if not len(mix):
            _shape(shape, matrix[i], slopes)
    return matrix


@njit("void(f8[::1], i8, i8, f8[::1], f8, f8[::1])", cache=True, fastmath=_ANY_ORDER)
def _pull(feature: Array, first: int, last: int, pulls: Array, scale: float, slopes: Array) -> None:
    """Add to each point's slope, for each of its pairs, scale · pull · (own − other's feature)."""
    start = 0
    for i in range(first, last):
        here, others, theirs, total = feature[i], feature[i + 1 :], slopes[i + 1 :], 0.0
        own = pulls[start : start + len(others)]
        for j in range(len(others)):
            force = scale * own[j] * (here - others[j])
            total += force
            theirs[j] -= force
        slopes[i] += total
        start += len(others)


@njit(
    "Tuple((f8[:, ::1], f8[::1]))(f8[:, ::1], f8[::1], i8, f8[:, ::1], f8[:, ::1], f8[::1])",
    cache=True,
    fastmath=_ANY_ORDER,
    error_model="numpy",
)
def likelihood_slopes(
    features: Array, mix: Array, shape: int, correlation: Array, inverse: Array, weights: Array
) -> tuple[Array, Array]:
    """½ tr((R⁻¹ − wwᵀ) ∂R) for each feature of each point, and for each `mix`."""
    n = features.shape[1]
    by_feature, by_mix = np.zeros(features.shape), np.zeros(len(mix))
    space, first = np.empty((3, n + 2048)), 0
    is_product = len(mix) > 0 or shape == GAUSSIAN
    while first < n:
        last, pairs = _rows_in_block(first, n)
        stakes, values, pulls = space[0, :pairs], space[1, :pairs], space[2, :pairs]
        start = 0
        for i in range(first, last):
            own, later, row = stakes[start:], weights[i + 1 :], inverse[i, i + 1 :]
            for j in range(len(row)):
                own[j] = row[j] - weights[i] * later[j]
            if is_product:
                row = correlation[i, i + 1 :]
                for j in range(len(row)):
                    own[j] *= row[j]
            start += len(row)
        if not is_product:
            values[:] = 0.0
            for k in range(len(features)):
                _pair_squares(features[k], first, last, values)
            _shape(shape, values, pulls)
            for j in range(pairs):
                stakes[j] *= pulls[j]
        for k in range(len(features)):
            if not len(mix):
                _pull(features[k], first, last, stakes, -2.0, by_feature[k])
                continue
            values[:] = 0.0
            _pair_squares(features[k], first, last, values)
            _shape(shape, values, pulls)
            share, total = mix[k], 0.0
            for j in range(pairs):
                others = stakes[j] / (1 - share + share * values[j] + 1e-300)
                total += others * (values[j] - 1)
                pulls[j] *= others
            by_mix[k] += total
            _pull(features[k], first, last, pulls, -2 * share, by_feature[k])
        first = last
    return by_feature, by_mix
