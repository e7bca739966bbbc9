"""Sums of squares with 20 to 30 inputs, from Moré, Garbow and Hillstrom (1981)."""

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.problems import residuals
from surrogate_core.sources.formula import Formula


def extended_rosenbrock(x: Array) -> Array:
    return residuals.rosenbrock(x.reshape(-1, 2).T).ravel()


def extended_powell(x: Array) -> Array:
    return residuals.powell_singular(x.reshape(-1, 4).T).ravel()


def variably_dimensioned(x: Array) -> Array:
    total = np.arange(1, len(x) + 1) @ (x - 1)
    return np.append(x - 1, [total, total**2])


def broyden_tridiagonal(x: Array) -> Array:
    padded = np.pad(x, 1)
    return (3 - 2 * x) * x - padded[:-2] - 2 * padded[2:] + 1


def broyden_banded(x: Array) -> Array:
    band = np.tri(len(x), k=1) - np.tri(len(x), k=-6) - np.eye(len(x))
    return x * (2 + 5 * x**2) + 1 - band @ (x * (1 + x))


def integral_equation(x: Array) -> Array:
    t = _grid(len(x))
    green = np.minimum.outer(t, t) * (1 - np.maximum.outer(t, t))
    return x + t[0] / 2 * green @ (x + t + 1) ** 3


def _grid(n: int) -> Array:
    return np.arange(1, n + 1) / (n + 1)


LARGE = {
    f"{vector.__name__}_{len(start)}": Formula.of_squares(vector, minimum, start)
    for vector, minimum, start in [
        (extended_rosenbrock, 0.0, [-1.2, 1] * 10),
        (residuals.brown_almost_linear, 0.0, [0.5] * 20),
        (variably_dimensioned, 0.0, (1 - np.arange(1, 21) / 20).tolist()),
        (extended_powell, 0.0, [3, -1, 0, 1] * 6),
        (broyden_banded, 0.0, [-1] * 25),
        (integral_equation, 0.0, (_grid(25) * (_grid(25) - 1)).tolist()),
        (broyden_tridiagonal, 0.0, [-1] * 30),
        (residuals.linear_full_rank, 15.0, [1] * 30),
    ]
}
