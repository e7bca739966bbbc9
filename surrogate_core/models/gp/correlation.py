"""Correlations between points, and their derivatives, compiled by numba.

Points come as columns of features, (m, n), already scaled, so that the inner loops run over
adjacent numbers. With c one of the kernels below, two points that differ by Δ correlate as

    c(Σ Δ_k²)                          if `mix` is empty, or else
    Π (1 − mix_k + mix_k · c(Δ_k²)),   an ANOVA kernel, which is nearly additive at a small `mix`.
"""

import math

import numpy as np
from numba import njit

from surrogate_core.core.arrays import Array
from surrogate_core.models.linear_algebra import reordering
from surrogate_core.models.portable import kernels

GAUSSIAN, MATERN52, MATERN32 = kernels.GAUSSIAN, kernels.MATERN52, kernels.MATERN32

_TAYLOR = tuple(1 / math.factorial(power) for power in range(13, -1, -1))
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in a number's last bits
_LN2_HIGH, _LN2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10


@njit(inline="always")
def _decay(x: float) -> float:
    """Return exp(−x) for x ≥ 0, to rounding.

    Unlike the library's exponential it vectorises, which makes it five times faster.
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
def _apply_kernel(kernel: int, values: Array, slopes: Array) -> None:
    """Replace squared distances by their correlations, with minus their derivatives in `slopes`."""
    if kernel == GAUSSIAN:
        for j in range(len(values)):
            values[j] = slopes[j] = _decay(values[j])
    elif kernel == MATERN52:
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
    """Return the end of a block of rows that fits the CPU's cache, and its number of pairs."""
    last = min(first + max(2048 // (n - first), 1), n)
    return last, (last - first) * (2 * n - first - last - 1) // 2


@njit(inline="always")
def _mix_in(mix: float, values: Array, product: Array) -> None:
    for j in range(len(values)):
        product[j] *= 1 - mix + mix * values[j]


@njit("f8[:, ::1](f8[:, ::1], f8[::1], i8, f8[::1])", cache=True, fastmath={"contract"})
def upper_correlation(features: Array, mix: Array, kernel: int, nuggets: Array) -> Array:
    """Return the upper triangle of R + diag(nuggets), with zeros below it."""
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
                _apply_kernel(kernel, values, slopes)
                _mix_in(mix[k], values, result)
            else:
                _pair_squares(features[k], first, last, result)
        if not len(mix):
            _apply_kernel(kernel, result, slopes)
        start = 0
        for i in range(first, last):
            matrix[i, i], row = 1 + nuggets[i], matrix[i, i + 1 :]
            for j in range(len(row)):
                row[j] = result[start + j]
            start += len(row)
        first = last
    return matrix


@njit("f8[:, ::1](f8[:, ::1], f8[:, ::1], f8[::1], i8)", cache=True, fastmath={"contract"})
def cross_correlation(queries: Array, features: Array, mix: Array, kernel: int) -> Array:
    """Return the correlations with the training points, in a row for each column of `queries`."""
    matrix = np.full((queries.shape[1], features.shape[1]), 1.0 if len(mix) else 0.0)
    values, slopes = np.empty(features.shape[1]), np.empty(features.shape[1])
    for i in range(len(matrix)):
        for k in range(len(features)):
            if len(mix):
                values[:] = 0.0
                _add_squares(queries[k, i], features[k], values)
                _apply_kernel(kernel, values, slopes)
                _mix_in(mix[k], values, matrix[i])
            else:
                _add_squares(queries[k, i], features[k], matrix[i])
        if not len(mix):
            _apply_kernel(kernel, matrix[i], slopes)
    return matrix


@reordering("void(f8[::1], i8, i8, f8[::1], f8, f8[::1])")
def _chain(feature: Array, first: int, last: int, pairs: Array, scale: float, out: Array) -> None:
    """Apply the chain rule from the derivatives by `pairs` to those by each point's feature."""
    start = 0
    for i in range(first, last):
        here, others, theirs, total = feature[i], feature[i + 1 :], out[i + 1 :], 0.0
        own = pairs[start : start + len(others)]
        for j in range(len(others)):
            term = scale * own[j] * (here - others[j])
            total += term
            theirs[j] -= term
        out[i] += total
        start += len(others)


@reordering(
    "Tuple((f8[:, ::1], f8[::1]))(f8[:, ::1], f8[::1], i8, f8[:, ::1], f8[:, ::1], f8[::1])"
)
def likelihood_slopes(
    features: Array, mix: Array, kernel: int, correlation: Array, inverse: Array, weights: Array
) -> tuple[Array, Array]:
    """Return ½ tr((R⁻¹ − wwᵀ) ∂R) for each feature of each point, and for each `mix`."""
    n = features.shape[1]
    by_feature, by_mix = np.zeros(features.shape), np.zeros(len(mix))
    space, first = np.empty((3, n + 2048)), 0
    is_product = len(mix) > 0 or kernel == GAUSSIAN
    while first < n:
        last, pairs = _rows_in_block(first, n)
        by_pair, values, slopes = space[0, :pairs], space[1, :pairs], space[2, :pairs]
        start = 0
        for i in range(first, last):
            own, later, row = by_pair[start:], weights[i + 1 :], inverse[i, i + 1 :]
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
            _apply_kernel(kernel, values, slopes)
            for j in range(pairs):
                by_pair[j] *= slopes[j]
        for k in range(len(features)):
            if not len(mix):
                _chain(features[k], first, last, by_pair, -2.0, by_feature[k])
                continue
            values[:] = 0.0
            _pair_squares(features[k], first, last, values)
            _apply_kernel(kernel, values, slopes)
            share, total = mix[k], 0.0
            for j in range(pairs):
                others = by_pair[j] / (1 - share + share * values[j] + 1e-300)
                total += others * (values[j] - 1)
                slopes[j] *= others
            by_mix[k] += total
            _chain(features[k], first, last, slopes, -2 * share, by_feature[k])
        first = last
    return by_feature, by_mix
