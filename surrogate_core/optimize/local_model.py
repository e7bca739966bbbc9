"""A quadratic model of the change in value around a point."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg.blas import dnrm2

from surrogate_core.core.arrays import Array


@dataclass(frozen=True)
class LocalModel:
    """m(x + d) − m(x) = g·d + ½ d·Hd."""

    gradient: Array
    hessian: Array

    @classmethod
    def linear(cls, gradient: Array) -> Self:
        return cls(gradient, np.zeros((len(gradient), len(gradient))))

    def change(self, step: Array) -> float:
        return float(step @ (self.gradient + self.hessian @ step / 2))

    def moved(self, step: Array) -> "LocalModel":
        """The same function, around x + step."""
        return LocalModel(self.gradient + self.hessian @ step, self.hessian)

    def mapped(self, matrix: Array) -> "LocalModel":
        """As a function of u, where d = matrix @ u."""
        return LocalModel(self.gradient @ matrix, matrix.T @ self.hessian @ matrix)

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
