"""Kriging's loops over pairs of points, compiled on import like those of `active_set`.

Points come as columns, (d, n), so that the inner loops run over adjacent numbers.
"""

import numpy as np
from numba import njit

from surrogate_core.arrays import Array


@njit("f8[:, ::1](f8[:, ::1], f8[::1], f8)", cache=True)
def upper_correlation(columns: Array, theta: Array, nugget: float) -> Array:
    """The upper triangle of R + nugget·I, with zeros below it."""
    inputs, n = columns.shape
    matrix = np.zeros((n, n))
    for i in range(n):
        matrix[i, i] = 1 + nugget
        row = matrix[i, i + 1 :]
        for d in range(inputs):
            here, others = columns[d, i], columns[d, i + 1 :]
            for j in range(len(row)):
                row[j] += theta[d] * (others[j] - here) ** 2
        for j in range(len(row)):
            # Far pairs are cut to 0: subnormal numbers would slow the factorisation.
            row[j] = np.exp(-row[j]) if row[j] < 100 else 0.0
    return matrix


@njit(
    "f8[::1](f8[:, ::1], f8[::1], f8, f8[:, ::1], f8[:, ::1], f8[::1])",
    cache=True,
    fastmath={"reassoc", "contract"},
)
def likelihood_slopes(
    columns: Array, theta: Array, noise: float, correlation: Array, inverse: Array, weights: Array
) -> Array:
    """½ tr((R⁻¹ − wwᵀ) ∂R) for each log θ and, last, log noise. Reads upper triangles only."""
    inputs, n = columns.shape
    slopes, pairs = np.zeros(inputs + 1), np.empty(n)
    for i in range(n):
        slopes[inputs] += noise * (inverse[i, i] - weights[i] ** 2) / 2
        for j in range(i + 1, n):
            pairs[j - i - 1] = (weights[i] * weights[j] - inverse[i, j]) * correlation[i, j]
        for d in range(inputs):
            here, others, total = columns[d, i], columns[d, i + 1 :], 0.0
            for j in range(len(others)):
                total += pairs[j] * (others[j] - here) ** 2
            slopes[d] += theta[d] * total
    return slopes
