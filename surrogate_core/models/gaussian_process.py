"""Ordinary kriging at fixed hyperparameters."""

import numpy as np
from scipy.linalg import LinAlgError, solve_triangular
from scipy.linalg.lapack import dpotrf, dpotri, dpotrs
from scipy.spatial.distance import cdist

from surrogate_core.arrays import Array

JITTER = 1e-13  # keeps the correlation matrix factorable without visibly smoothing


class GaussianProcess:
    """A constant trend and the correlation exp(−Σ θ_d (x_d − z_d)²), conditioned on data.

    `X` is (n, d), `y` (n,) is standardised, `theta` is (d,), and `noise` is the noise variance as
    a share of the process variance. LAPACK is called directly because the likelihood search
    builds hundreds of these, and SciPy's wrappers cost more than small factorisations.
    """

    def __init__(self, X: Array, y: Array, theta: Array, noise: float) -> None:
        self.theta, self.noise = theta, noise
        self._stretched = X * np.sqrt(theta)
        matrix = self._correlation(X)
        matrix.flat[:: len(y) + 1] += noise + JITTER
        self._factor, failed = dpotrf(matrix.T, lower=True, overwrite_a=True)
        if failed:
            raise LinAlgError("The correlation matrix is singular. Raise the setting 'noise'.")

        self._trend_weights = dpotrs(self._factor, np.ones(len(y)), lower=True)[0]
        self.trend = float(self._trend_weights @ y / self._trend_weights.sum())
        self._weights = dpotrs(self._factor, y - self.trend, lower=True)[0]
        # A constant output leaves no residual; the floor keeps the logarithm finite.
        self.variance = max(float(self._weights @ (y - self.trend)) / len(y), 1e-300)

    def _correlation(self, X: Array) -> Array:
        return np.exp(-cdist(X * np.sqrt(self.theta), self._stretched, "sqeuclidean"))

    def misfit(self) -> float:
        """The negative log likelihood, up to a constant, at the best trend and variance."""
        log_determinant = 2 * np.log(self._factor.diagonal()).sum()
        return float(len(self._weights) * np.log(self.variance) + log_determinant) / 2

    def misfit_gradient(self) -> Array:
        """Derivatives of `misfit` by each log θ and, last, by log noise: shape (d + 1,)."""
        lower_inverse = dpotri(self._factor, lower=True)[0]
        scaled_weights = self._weights / np.sqrt(self.variance)
        by_noise = self.noise * (lower_inverse.trace() - scaled_weights @ scaled_weights) / 2

        # ∂/∂log θ_d = ½ Σᵢⱼ (wwᵀ − R⁻¹)ᵢⱼ Rᵢⱼ (zᵢ_d − zⱼ_d)², expanded into matrix products.
        points = self._stretched - self._stretched.mean(axis=0)
        pairs = np.outer(scaled_weights, scaled_weights) - lower_inverse - lower_inverse.T
        pairs *= np.exp(-cdist(points, points, "sqeuclidean"))
        pairs.flat[:: len(points) + 1] = 0
        by_theta = pairs.sum(axis=0) @ points**2 - (points * (pairs @ points)).sum(axis=0)
        return np.append(by_theta, by_noise)

    def mean(self, X: Array) -> Array:
        return self.trend + self._correlation(X) @ self._weights

    def std(self, X: Array) -> Array:
        """The standard deviation of the noise-free function, counting the trend's uncertainty."""
        cross = self._correlation(X)
        explained = (solve_triangular(self._factor, cross.T, lower=True) ** 2).sum(axis=0)
        from_trend = (1 - cross @ self._trend_weights) ** 2 / self._trend_weights.sum()
        return np.sqrt(self.variance * np.maximum(1 - explained + from_trend, 0))
