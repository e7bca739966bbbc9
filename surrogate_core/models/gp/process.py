"""A Gaussian process with a constant trend, at fixed hyperparameters."""

from functools import cached_property

import numpy as np
from scipy.linalg import LinAlgError

from surrogate_core.core.arrays import Array
from surrogate_core.models.fast_kernel import FastKernel
from surrogate_core.models.gp import warps
from surrogate_core.models.gp.correlation import cross_correlation, upper_correlation
from surrogate_core.models.gp.specification import Spec
from surrogate_core.models.gp.warps import JITTER, SKEW, undo_std, undo_transform
from surrogate_core.models.linear_algebra import factorise, invert, solve
from surrogate_core.models.portable.processes import Process


def factorised(features: Array, mix: Array, kernel: int, noise: Array) -> Array:
    """Return the upper Cholesky factor of the correlation matrix, with the noise added."""
    return _with_least_jitter(features, mix, kernel, noise)[0]


def _with_least_jitter(
    features: Array, mix: Array, kernel: int, noise: Array
) -> tuple[Array, Array]:
    """Return that factor, and all that was added to the matrix's diagonal."""
    # More rows than the search saw, or another machine's rounding, can need more jitter.
    for jitter in JITTER * 100.0 ** np.arange(5):
        if factorise(factor := upper_correlation(features, mix, kernel, noise + jitter)):
            return factor, noise + jitter
    raise LinAlgError("The correlation matrix is singular. Raise the setting 'noise'.")


class GaussianProcess:
    """A process, given inputs `X` (n, d) in the unit cube and outputs `v` (n,) in [0, 1]."""

    def __init__(self, spec: Spec, hyper: Array, X: Array, v: Array) -> None:
        self.spec, self.hyper = spec, hyper
        self._features = self._features_of(X)
        self._mix = warps.make_mix(hyper, len(self._features) if spec.anova else 0)
        self._outputs, log_slopes, noise = warps.transform_outputs(hyper, np.array(v))
        self._factor, self._nuggets = _with_least_jitter(
            self._features, self._mix, spec.kernel, noise
        )
        self._trend_weights = solve(self._factor, np.ones(len(v)))
        self._trend = float(self._trend_weights @ self._outputs / self._trend_weights.sum())
        self._weights = solve(self._factor, self._outputs - self._trend)
        self.variance = max(float(self._weights @ (self._outputs - self._trend)) / len(v), 0.0)
        self._v, self._noises = v, self.variance * noise * np.exp(-2 * log_slopes)
        self.noise_std = float(self._noises.sum() / len(v)) ** 0.5

    @cached_property
    def portable(self) -> Process:
        """The process as plain arrays, which predict for the finished model."""
        at = self.spec.slices(d := len(self._features) - self.spec.ridges)
        order = np.argsort(self._v)
        return Process(
            FastKernel(self.spec.kernel, self._mix, self._features),
            self._weights,
            self._trend,
            scales=np.exp(self.hyper[at.theta] / 2),
            warps=np.array([a and warps.off_zero(a) for a in self.hyper[at.warp]]),
            ridges=self.hyper[at.ridge].reshape(-1, d),
            skew=self.hyper[SKEW] and warps.off_zero(self.hyper[SKEW]),
            variance=self.variance,
            nuggets=self._nuggets,
            noise_curve=np.array([self._v[order], np.sqrt(self._noises[order])]),
        )

    def mean(self, X: Array) -> Array:
        """Return the predictions with the likelihood's own code, which is quickest for a few."""
        cross = cross_correlation(self._features_of(X), self._features, self._mix, self.spec.kernel)
        return undo_transform(self.hyper[SKEW], self._trend + cross @ self._weights)

    def loo_predictions(self) -> tuple[Array, Array]:
        """Return each row's prediction from the others, and its deviation including the noise."""
        diagonal = self._inverse()[1]
        predicted = self._outputs - self._weights / diagonal
        stds = undo_std(self.hyper[SKEW], predicted, self.variance / diagonal)
        return undo_transform(self.hyper[SKEW], predicted), stds

    def loo_errors(self, shifts: Array | None = None) -> Array:
        """Return the leave-one-out errors of the transformed outputs.

        If `shifts` (n, n) is given, leaving out row i also adds its column i to the outputs.
        """
        upper, diagonal = self._inverse()
        if shifts is None:
            return self._weights / diagonal
        trend = self._trend_weights
        projected = upper + upper.T - np.outer(trend, trend / trend.sum())
        np.fill_diagonal(projected, diagonal)
        return (self._weights + (projected * shifts).sum(axis=0)) / diagonal

    def _inverse(self) -> tuple[Array, Array]:
        """Return the upper triangle of R⁻¹, and its diagonal with the trend projected out.

        That gives the errors in closed form, with the trend estimated again (Dubrule, 1983).
        """
        invert(upper := self._factor.copy())
        diagonal = upper.diagonal() - self._trend_weights**2 / self._trend_weights.sum()
        return upper, np.maximum(diagonal, 1e-100)  # for a single row

    def _features_of(self, X: Array) -> Array:
        columns = np.array(X.T, order="C")
        return warps.make_features(self.hyper, warps.warp_inputs(self.hyper, columns))
