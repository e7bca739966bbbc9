"""The predictions of a Gaussian process, for inputs in the unit cube and outputs in [0, 1]."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.models.portable.blocks import in_blocks
from surrogate_core.models.portable.kernels import Kernel
from surrogate_core.models.portable.transforms import (
    exponential,
    exponential_slope,
    exponential_std,
    logarithmic,
    logarithmic_slope,
)

PANEL_ROWS = 48  # so few that LAPACK uses one thread, and rounds alike however many there are
WHITENED_ROWS = 512


@dataclass(frozen=True, eq=False)
class KernelSum:
    """A constant plus a weighted sum of correlations, between warps of the inputs and output."""

    kernel: Kernel
    weights: Array
    trend: float
    scales: Array  # a warped input times its scale is a feature
    warps: Array  # each input's `log_span`
    ridges: Array  # (r, d); each row combines the warped inputs into one more feature
    skew: float  # the output's `log_span`

    def mean(self, X: Array) -> Array:
        return exponential(self.transformed(self.features(X)), self.skew)

    def gradient(self, X: Array) -> Array:
        features, d = self.features(X), X.shape[1]
        by_feature = self.kernel.gradient(features, self.weights)
        by_warped = by_feature[:, :d] * self.scales + by_feature[:, d:] @ self.ridges
        by_input = by_warped * np.transpose(list(map(logarithmic_slope, X.T, self.warps)))
        return exponential_slope(self.transformed(features), self.skew)[:, None] * by_input

    def features(self, X: Array) -> Array:
        warped = list(map(logarithmic, X.T, self.warps))
        combined = (sum(map(np.multiply, ridge, warped)) for ridge in self.ridges)
        return np.array([*map(np.multiply, self.scales, warped), *combined]).T

    def transformed(self, features: Array) -> Array:
        return self.trend + self.kernel.weighted_sum(features, self.weights)


@dataclass(frozen=True, eq=False)
class Process(KernelSum):
    """A Gaussian process with a constant trend. With a skew, its predictions are medians."""

    variance: float
    nuggets: Array  # each training row's noise, as a share of the variance
    noise_curve: Array  # two rows: rising outputs, and the noise's standard deviation at each

    def std(self, X: Array) -> Array:
        """Return the standard deviation, with the trend's uncertainty."""
        whitener = self._whitener
        ones = whitener.sum(axis=1)

        def share_left(features: Array) -> Array:
            whitened = self.kernel.correlations(features) @ whitener.T
            from_trend = (1 - (whitened * ones).sum(axis=1)) ** 2 / (ones**2).sum()
            return np.maximum(1 - (whitened**2).sum(axis=1) + from_trend, 0)

        features = self.features(X)
        std = np.sqrt(self.variance * in_blocks(share_left, features, WHITENED_ROWS))
        return exponential_std(self.transformed(features), std, self.skew)

    def noise(self, X: Array) -> Array:
        return np.interp(self.mean(X), self.noise_curve[0], self.noise_curve[1])

    @cached_property
    def _whitener(self) -> Array:
        """The inverse Cholesky factor of the correlations, which is too large to store."""
        # Other rounding than the fit's can need more jitter.
        for jitter in (0.0, 1e-13, 1e-11, 1e-9, 1e-7, 1e-5):
            matrix = self.kernel.correlations(self.kernel.centres.T)
            matrix[np.diag_indices_from(matrix)] += self.nuggets + jitter
            with suppress(np.linalg.LinAlgError):
                return inverse_factor(matrix)
        raise np.linalg.LinAlgError("The correlation matrix is singular.")


def inverse_factor(matrix: Array) -> Array:
    """Overwrite a matrix L @ L.T with the inverse of L, by elimination on a few rows at a time.

    The finished rows hold that inverse to the left of the next panel, and L.T to its right.
    """
    for first in range(0, len(matrix), PANEL_ROWS):
        rows = slice(first, first + PANEL_ROWS)
        matrix[rows, :first] = 0
        matrix[rows] -= matrix[:first, rows].T @ matrix[:first]
        factor = np.linalg.cholesky(matrix[rows, rows])
        matrix[:first, rows], matrix[rows, rows] = 0, np.eye(len(factor))
        for k, row in enumerate(panel := matrix[rows]):
            row[:] = (row - np.einsum("i,ij", factor[k, :k], panel[:k])) / factor[k, k]
    return matrix
