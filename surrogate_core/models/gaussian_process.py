"""Ordinary kriging at fixed hyperparameters."""

import math

import numpy as np
from scipy.linalg import LinAlgError, solve_triangular
from scipy.linalg.lapack import dpotrf, dpotri, dpotrs
from scipy.spatial.distance import cdist

from surrogate_core.arrays import Array
from surrogate_core.models.correlation import likelihood_slopes, upper_correlation

JITTER = 1e-13  # keeps the correlation matrix factorable without visibly smoothing


class GaussianProcess:
    """A constant trend and the correlation exp(−Σ θ_d (x_d − z_d)²), conditioned on data.

    `X` is (n, d), `y` (n,) is standardised, `theta` is (d,), and `noise` is the noise variance as
    a share of the process variance. LAPACK is called directly because the likelihood search
    builds hundreds of these, and SciPy's wrappers cost more than small factorisations.
    """

    def __init__(self, X: Array, y: Array, theta: Array, noise: float) -> None:
        self.theta, self.noise = theta, noise
        self._columns = X.T.copy()
        self._matrix = upper_correlation(self._columns, theta, noise + JITTER)
        # Transposed, it is the lower triangle in the column order that LAPACK wants.
        self._factor, failed = dpotrf(self._matrix.T, lower=True, clean=False)
        if failed:
            raise LinAlgError("The correlation matrix is singular. Raise the setting 'noise'.")

        self._trend_weights = dpotrs(self._factor, np.ones(len(y)), lower=True)[0]
        self.trend = float(self._trend_weights.dot(y) / self._trend_weights.sum())
        residuals = y - self.trend
        self._weights = dpotrs(self._factor, residuals, lower=True)[0]
        # A constant output leaves no residual; the floor keeps the logarithm finite.
        self.variance = max(float(self._weights.dot(residuals)) / len(y), 1e-300)

    def misfit(self) -> float:
        """The negative log likelihood, up to a constant, at the best trend and variance."""
        half_log_determinant = float(np.log(self._factor.diagonal()).sum())
        return len(self._weights) * math.log(self.variance) / 2 + half_log_determinant

    def misfit_gradient(self) -> Array:
        """Derivatives of `misfit` by each log θ and, last, by log noise: shape (d + 1,)."""
        inverse = dpotri(self._factor, lower=True)[0].T
        weights = self._weights / math.sqrt(self.variance)
        return likelihood_slopes(
            self._columns, self.theta, self.noise, self._matrix, inverse, weights
        )

    def mean(self, X: Array) -> Array:
        return self.trend + self._correlation(X) @ self._weights

    def std(self, X: Array) -> Array:
        """The standard deviation of the noise-free function, counting the trend's uncertainty."""
        cross = self._correlation(X)
        explained = (solve_triangular(self._factor, cross.T, lower=True) ** 2).sum(axis=0)
        from_trend = (1 - cross @ self._trend_weights) ** 2 / self._trend_weights.sum()
        return np.sqrt(self.variance * np.maximum(1 - explained + from_trend, 0))

    def _correlation(self, X: Array) -> Array:
        stretch = np.sqrt(self.theta)
        return np.exp(-cdist(X * stretch, self._columns.T * stretch, "sqeuclidean"))
