"""A dense primal active-set method for the SVR dual, compiled by numba.

Each coefficient is either *free*, with a fixed sign and a size between 0 and the box, or *fixed*
at 0 or at the box. The Cholesky factor of the free block is updated as points come and go.

The parts share this file because numba's cache notices changes to one file only. The explicit
signature on `minimise_dual` makes importing this module compile it, or load it from the cache, so
that the cost never lands inside a fit.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from surrogate_core.core.arrays import Array

Indices = NDArray[np.int64]

EPS = float(np.finfo(np.float64).eps)
# Rounding can make the method cycle; the optimality test then widens, at most by this factor.
WIDEST_SLACK = 1024.0


@njit(fastmath={"reassoc", "contract"})
def _solve_lower(factor: Array, size: int, vector: Array) -> None:
    for i in range(size):
        total = vector[i]
        for j in range(i):
            total -= factor[i, j] * vector[j]
        vector[i] = total / factor[i, i]


@njit
def _solve_upper(factor: Array, size: int, vector: Array) -> None:
    for i in range(size - 1, -1, -1):
        solved = vector[i] / factor[i, i]
        vector[i] = solved
        for j in range(i):
            vector[j] -= factor[i, j] * solved


@njit
def _grow_factor(
    gram: Array, shift: float, smallest_pivot: float, factor: Array, free: Indices, size: int
) -> None:
    """Add the row of point `free[size]` to the Cholesky factor."""
    point, row = free[size], factor[size]
    for k in range(size):
        row[k] = gram[point, free[k]] + shift
    _solve_lower(factor, size, row)
    pivot = gram[point, point] + shift
    for k in range(size):
        pivot -= row[k] * row[k]
    # A dependent point gets a tiny pivot. The next step then runs along the null direction
    # until some coefficient is fixed, which restores the rank.
    row[size] = np.sqrt(max(pivot, smallest_pivot))


@njit
def _shrink_factor(factor: Array, free: Indices, size: int, leaving: int) -> None:
    """Remove row `leaving`, and make the rest triangular again by Givens rotations."""
    cosines, sines = np.empty(size), np.empty(size)
    for i in range(leaving, size - 1):
        free[i] = free[i + 1]
        source, target = factor[i + 1], factor[i]
        for j in range(leaving):
            target[j] = source[j]
        carried = source[leaving]
        for j in range(leaving, i):
            target[j] = cosines[j] * carried + sines[j] * source[j + 1]
            carried = cosines[j] * source[j + 1] - sines[j] * carried
        target[i] = np.hypot(carried, source[i + 1])
        cosines[i], sines[i] = carried / target[i], source[i + 1] / target[i]


@njit
def _recompute_gradient(gram: Array, y: Array, coefficients: Array, gradient: Array) -> None:
    """Set the gradient Ka − y by compensated sums, since at large C its terms nearly cancel."""
    n = len(y)
    lost = np.zeros(n)
    for i in range(n):
        gradient[i] = -y[i]
    for j in range(n):
        if coefficients[j] != 0:
            for i in range(n):
                term = gram[j, i] * coefficients[j]
                total = gradient[i] + term
                absorbed = total - gradient[i]
                lost[i] += (gradient[i] - (total - absorbed)) + (term - absorbed)
                gradient[i] = total
    for i in range(n):
        gradient[i] += lost[i]


@njit
def _newton_step(factor: Array, size: int, step: Array) -> float:
    """Turn the free block's downhill gradient, in `step`, into its Newton step with Σa = 0.

    Returns the multiplier of that constraint, which is the intercept.
    """
    # Near the optimum all entries equal the intercept; removing it first keeps the digits.
    rough_intercept = step[0]
    ones = np.ones(size)
    for k in range(size):
        step[k] -= rough_intercept
    _solve_lower(factor, size, step)
    _solve_lower(factor, size, ones)
    overlap = length = 0.0
    for k in range(size):
        overlap += step[k] * ones[k]
        length += ones[k] * ones[k]
    for k in range(size):
        step[k] -= overlap / length * ones[k]
    _solve_upper(factor, size, step)

    # The largest entry absorbs what rounding left of the sum.
    drift, largest = 0.0, 0
    for k in range(size):
        drift += step[k]
        if abs(step[k]) > abs(step[largest]):
            largest = k
    step[largest] -= drift
    return rough_intercept + overlap / length


@njit
def _advance(
    gram: Array,
    box: float,
    free: Indices,
    size: int,
    signs: Array,
    step: Array,
    coefficients: Array,
    gradient: Array,
) -> int:
    """Move along `step` until a coefficient meets a bound. Return its place in `free`, or -1."""
    share, blocked, bound = 1.0, -1, 0.0
    for k in range(size):
        if step[k] != 0:
            point = free[k]
            limit = signs[point] * box if step[k] * signs[point] > 0 else 0.0
            room = max((limit - coefficients[point]) / step[k], 0.0)
            if room < share:
                share, blocked, bound = room, k, limit
    for k in range(size):
        point, change = free[k], share * step[k]
        coefficients[point] += change
        for i in range(len(gradient)):
            gradient[i] += change * gram[point, i]
    if blocked >= 0:
        coefficients[free[blocked]] = bound
    return blocked


@njit
def _worst_violator(
    coefficients: Array, signs: Array, gradient: Array, intercept: float, epsilon: float
) -> tuple[int, float, float]:
    """Return the least optimal fixed point, its sign when freed, and its violation."""
    worst, worst_sign, worst_violation = -1, 0.0, 0.0
    for i in range(len(gradient)):
        if signs[i] != 0:
            continue
        residual = gradient[i] + intercept
        if coefficients[i] == 0:
            sign = -1.0 if residual > 0 else 1.0
            violation = abs(residual) - epsilon
        else:
            sign = 1.0 if coefficients[i] > 0 else -1.0
            violation = sign * residual + epsilon
        if violation > worst_violation:
            worst, worst_sign, worst_violation = i, sign, violation
    return worst, worst_sign, worst_violation


@njit("UniTuple(f8, 2)(f8[:, ::1], f8[::1], f8, f8, f8, f8, f8[::1])", cache=True)
def minimise_dual(
    gram: Array,
    y: Array,
    epsilon: float,
    box: float,
    shift: float,
    largest_entry: float,
    coefficients: Array,
) -> tuple[float, float]:
    """Move `coefficients`, given as zeros, to the minimum. The largest |y| must be about 1.

    `gram + shift` must be positive semidefinite. Returns the intercept, and the accuracy to which
    the optimality conditions hold, which is infinite if the iterations ran out.
    """
    n = len(y)
    factor, free, size = np.empty((n, n)), np.empty(n, np.int64), 0
    signs = np.zeros(n)  # 0 marks a fixed coefficient
    gradient, step = np.empty(n), np.empty(n)
    _recompute_gradient(gram, y, coefficients, gradient)
    smallest_pivot = 4 * EPS * (largest_entry + shift)
    intercept, refinements = 0.0, 0

    for iteration in range(100 * n + 1000):
        if size > 0:
            for k in range(size):
                step[k] = -gradient[free[k]] - epsilon * signs[free[k]]
            intercept = _newton_step(factor, size, step)
            blocked = _advance(gram, box, free, size, signs, step, coefficients, gradient)
            if blocked >= 0:
                signs[free[blocked]] = 0.0
                _shrink_factor(factor, free, size, blocked)
                size, refinements = size - 1, 0
                continue

        squares = 0.0
        for i in range(n):
            squares += coefficients[i] * coefficients[i]
        slack = min(2.0 ** max(iteration / n - 20, 0.0), WIDEST_SLACK)
        tolerance = slack * EPS * (4 * largest_entry * np.sqrt(squares) + 64)

        point, sign, violation = _worst_violator(coefficients, signs, gradient, intercept, epsilon)
        if violation > tolerance:
            signs[point], free[size] = sign, point
            _grow_factor(gram, shift, smallest_pivot, factor, free, size)
            size, refinements = size + 1, 0
        elif refinements < 2:
            # The running gradient has drifted, so the test must also pass on a fresh one.
            _recompute_gradient(gram, y, coefficients, gradient)
            refinements += 1
        else:
            for k in range(size):
                off_tube = gradient[free[k]] + intercept + epsilon * signs[free[k]]
                tolerance = max(tolerance, abs(off_tube))
            return intercept, tolerance
    return intercept, np.inf
