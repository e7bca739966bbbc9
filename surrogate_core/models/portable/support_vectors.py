"""The predictions of support vector regression."""

from dataclasses import dataclass

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.models.portable.blocks import in_cache


@dataclass(frozen=True, eq=False)
class SupportVectors:
    """A constant plus a weighted sum of kernels, each of which lacks its own constant."""

    kernel: str  # "gaussian", "linear" or "quadratic"
    width: float
    points: Array  # (n, d)
    coefficients: Array
    intercept: float

    def mean(self, X: Array) -> Array:
        def sums(some: Array) -> Array:
            return (self._kernel(some) * self.coefficients).sum(axis=1)

        return in_cache(sums, X, len(self.points)) + self.intercept

    def gradient(self, X: Array) -> Array:
        def slopes(some: Array) -> Array:
            if self.kernel == "gaussian":
                pulls = (1 + self._kernel(some)) * self.coefficients / self.width**2
                return pulls @ self.points - pulls.sum(axis=1)[:, None] * some
            products = some @ self.points.T
            by_product = np.ones_like(products) if self.kernel == "linear" else 2 + 2 * products
            return (by_product * self.coefficients) @ self.points

        return in_cache(slopes, X, len(self.points))

    def _kernel(self, X: Array) -> Array:
        pairs = zip(X.T[:, :, None], self.points.T, strict=True)
        if self.kernel == "gaussian":
            return np.expm1(sum((x - z) ** 2 for x, z in pairs) / (-2 * self.width**2))
        products = np.asarray(sum(x * z for x, z in pairs))
        return products if self.kernel == "linear" else products * (2 + products)
