"""A quadratic model of the change in value around a point, and its minimum in the unit ball."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numba import njit
from scipy.linalg.blas import dnrm2

from surrogate_core.core.arrays import Array


@dataclass(frozen=True)
class Quadratic:
    """The function m(x + d) − m(x) = g·d + ½ d·Hd."""

    gradient: Array
    hessian: Array

    @classmethod
    def linear(cls, gradient: Array) -> Self:
        return cls(gradient, np.zeros((len(gradient), len(gradient))))

    def change(self, step: Array) -> float:
        return float(step @ (self.gradient + self.hessian @ step / 2))

    def moved(self, step: Array) -> "Quadratic":
        """Return the same function, expanded around x + step."""
        return Quadratic(self.gradient + self.hessian @ step, self.hessian)

    def mapped(self, matrix: Array) -> "Quadratic":
        """Return the model as a function of u, where d = matrix @ u."""
        return Quadratic(self.gradient @ matrix, matrix.T @ self.hessian @ matrix)

    @cached_property
    def spectrum(self) -> tuple[Array, Array]:
        """The Hessian's eigenvalues, rising, and its eigenvectors as columns."""
        return np.linalg.eigh(self.hessian)

    @property
    def slope(self) -> float:
        return float(dnrm2(self.gradient))  # safe from overflow

    @property
    def curvature(self) -> float:
        """The typical size of the quadratic term at distance 1."""
        return float(np.abs(self.spectrum[0]).mean()) / 2

    @property
    def variation(self) -> float:
        """The largest coefficient."""
        return float(max(np.abs(self.gradient).max(), np.abs(self.hessian).max()))


def minimise_in_unit_ball(model: Quadratic) -> Array:
    """Return the global minimiser, by the secular equation of Moré and Sorensen (1983)."""
    curvatures, axes = model.spectrum
    return axes @ _along_axes(model.gradient @ axes, curvatures)


@njit("f8[::1](f8[::1], f8[::1])", cache=True, error_model="numpy")
def _along_axes(slopes: Array, curvatures: Array) -> Array:
    """Return the minimiser for a diagonal Hessian, whose entries are in rising order."""
    k, size = len(slopes), 1e-300
    for i in range(k):
        size = max(size, abs(slopes[i]), abs(curvatures[i]))
    lowest, step = min(curvatures[0], 0.0), np.zeros(k)
    damping = 1e-14
    for i in range(k):
        damping = max(damping, (abs(slopes[i]) - curvatures[i] + lowest) / size)

    squared = 0.0
    for _ in range(60):  # from the left, Newton's method on 1/‖step‖ rises to the root
        squared = rate = 0.0
        for i in range(k):
            stiffness = (curvatures[i] - lowest) / size + damping
            step[i] = -slopes[i] / size / stiffness
            squared += step[i] ** 2
            rate += step[i] ** 2 / stiffness
        if squared < 1 + 1e-12:
            break
        damping += (np.sqrt(squared) - 1) * squared / rate
    if squared < 1 - 1e-9 and lowest < -1e-12 * size:
        # The hard case: no slope along the most negative curvature, so follow it to the edge.
        step[0] = np.copysign(np.sqrt(1 - squared + step[0] ** 2), step[0])
    return step
