"""A model's third-order term, which lets steps follow a curved valley."""

from typing import NamedTuple, Self

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.optimize.local_model import LocalModel


class Cubic(NamedTuple):
    """u ↦ T[u, u, u] / 6, for a symmetric T (k, k, k)."""

    tensor: Array

    @classmethod
    def zero(cls, k: int) -> Self:
        return cls(np.zeros((k, k, k)))

    def at(self, u: Array) -> float:
        return float(self.tensor @ u @ u @ u) / 6

    def at_each(self, points: Array) -> Array:
        flat = self.tensor.reshape(points.shape[1], -1)
        return np.einsum("ij,ij->i", points @ flat, _squares(points)) / 6

    def plus(self, points: Array, weights: Array, kept: float) -> "Cubic":
        """`kept` times this, plus Σ weightᵢ (pointᵢ·u)³."""
        added = 6 * (points.T * weights) @ _squares(points)
        return Cubic(kept * self.tensor + added.reshape(self.tensor.shape))

    def mapped(self, matrix: Array) -> "Cubic":
        """As a function of v, where u = matrix @ v."""
        turned = matrix.T @ self.tensor @ matrix
        return Cubic((matrix.T @ turned.reshape(len(matrix), -1)).reshape(turned.shape))

    def added_to(self, model: LocalModel, u: Array) -> LocalModel:
        """The quadratic that has the slope and curvature of their sum at u."""
        bend = self.tensor @ u
        return LocalModel(model.gradient - bend @ u / 2, model.hessian + bend)


def _squares(points: Array) -> Array:
    return (points[:, :, None] * points[:, None, :]).reshape(len(points), -1)
