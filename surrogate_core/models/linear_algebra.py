"""LAPACK's Cholesky routines for compiled code, which NumPy's cover only in part.

Matrices are C-ordered and hold their upper triangle, which LAPACK sees as a lower one.
"""

from functools import partial

import numpy as np
from llvmlite.binding import add_symbol
from numba import njit, types
from numba.extending import get_cython_function_address

from surrogate_core.core.arrays import Array

# This compiles a function whose sums may be reordered, so that its loops vectorise.
reordering = partial(njit, cache=True, fastmath={"reassoc", "contract"}, error_model="numpy")

_LOWER = ord("L")
SMALL = 200  # the number of rows up to which a plain loop inverts faster than LAPACK


def _routine(name: str) -> types.ExternalFunction:
    """Return a LAPACK routine by symbol rather than by address, so that callers can be cached."""
    symbol = f"surrogate_core_{name}"
    add_symbol(symbol, get_cython_function_address("scipy.linalg.cython_lapack", name))
    return types.ExternalFunction(symbol, types.void(*[types.voidptr] * 5))


_dpotrf, _dpotri = _routine("dpotrf"), _routine("dpotri")


@njit("b1(f8[:, ::1], b1)", cache=True)
def _call(matrix: Array, inverting: bool) -> bool:
    numbers = np.array([_LOWER, len(matrix), 0], np.int32)  # which triangle, the size, a failure
    part, size, failed = numbers[:1].ctypes, numbers[1:2].ctypes, numbers[2:].ctypes
    if inverting:
        _dpotri(part, size, matrix.ctypes, size, failed)
    else:
        _dpotrf(part, size, matrix.ctypes, size, failed)
    return bool(numbers[2] == 0)


@njit("b1(f8[:, ::1])", cache=True)
def factorise(matrix: Array) -> bool:
    """Replace the matrix UᵀU by U, and return whether it was positive definite."""
    return _call(matrix, False)


@reordering("void(f8[:, ::1])")
def _invert_small(factor: Array) -> None:
    """Invert by Takahashi's recurrence, in which each row follows from the block below it."""
    n = len(factor)
    inverse = np.zeros((n + 3, n))  # spare rows, so that four can always be taken at a time
    weights, row = np.zeros(n + 3), np.zeros(n)
    for i in range(n - 1, -1, -1):
        pivot, later, end = 1 / factor[i, i], np.uint64(i + 1), np.uint64(n)
        for j in range(later, end):  # unsigned, or checks for negative indices stop vectorising
            weights[j] = -pivot * factor[i, j]
        for k in range(i + 1, n, 4):
            a, b, c, d = weights[k], weights[k + 1], weights[k + 2], weights[k + 3]
            for j in range(later, end):
                pair = a * inverse[k, j] + b * inverse[k + 1, j]
                row[j] += pair + c * inverse[k + 2, j] + d * inverse[k + 3, j]
        diagonal = pivot * pivot
        for j in range(later, end):
            diagonal += weights[j] * row[j]
            factor[i, j] = inverse[i, j] = inverse[j, i] = row[j]
            row[j] = 0.0
        factor[i, i] = inverse[i, i] = diagonal


@njit("void(f8[:, ::1])", cache=True)
def invert(factor: Array) -> None:
    """Replace U by the upper triangle of (UᵀU)⁻¹."""
    if len(factor) > SMALL:
        _call(factor, True)
    else:
        _invert_small(factor)


@njit("f8[::1](f8[:, ::1], f8[::1])", cache=True, fastmath={"reassoc", "contract"})
def solve(factor: Array, right: Array) -> Array:
    """Return (UᵀU)⁻¹ times `right`."""
    x = right.copy()
    for i in range(len(x)):
        x[i] /= factor[i, i]
        known, row, rest = x[i], factor[i, i + 1 :], x[i + 1 :]
        for j in range(len(rest)):
            rest[j] -= known * row[j]
    for i in range(len(x) - 1, -1, -1):
        total, row, rest = x[i], factor[i, i + 1 :], x[i + 1 :]
        for j in range(len(rest)):
            total -= row[j] * rest[j]
        x[i] = total / factor[i, i]
    return x
