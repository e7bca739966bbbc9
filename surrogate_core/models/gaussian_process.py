"""A Gaussian process with a constant trend, at fixed hyperparameters."""

import numpy as np
from scipy.linalg import LinAlgError, solve_triangular

from surrogate_core.core.arrays import Array
from surrogate_core.models.correlation import cross_correlation, upper_correlation
from surrogate_core.models.form import Form
from surrogate_core.models.linear_algebra import factorise, invert, solve
from surrogate_core.models.warps import (
    JITTER,
    SKEW,
    make_features,
    make_mix,
    transform_outputs,
    undo_spread,
    undo_transform,
    warp_inputs,
)


class GaussianProcess:
    """Conditioned on `X` (n, d), in the unit cube, and `v` (n,), in [0, 1]."""

    def __init__(self, form: Form, hyper: Array, X: Array, v: Array) -> None:
        self.form, self.hyper = form, hyper
        self._features = self._featured(X)
        self._mix = make_mix(hyper, len(self._features) if form.mixed else 0)
        self._outputs, log_slopes, noise = transform_outputs(hyper, np.array(v))
        # More rows than the search saw, or another machine's rounding, can need more jitter.
        for jitter in JITTER * 100.0 ** np.arange(5):
            self._factor = upper_correlation(self._features, self._mix, form.shape, noise + jitter)
            if factorise(self._factor):
                break
        else:
            raise LinAlgError("The correlation matrix is singular. Raise the setting 'noise'.")
        self._trend_weights = solve(self._factor, np.ones(len(v)))
        self._trend = float(self._trend_weights @ self._outputs / self._trend_weights.sum())
        self._weights = solve(self._factor, self._outputs - self._trend)
        self.variance = max(float(self._weights @ (self._outputs - self._trend)) / len(v), 0.0)
        self._v, self._noises = v, self.variance * noise * np.exp(-2 * log_slopes)
        self.noise_std = float(self._noises.sum() / len(v)) ** 0.5

    def mean(self, X: Array) -> Array:
        """After a transform of the outputs, this is the median."""
        return undo_transform(self.hyper[SKEW], self._trend + self._correlation(X) @ self._weights)

    def std(self, X: Array) -> Array:
        """The standard deviation of the noise-free function, counting the trend's uncertainty."""
        cross = self._correlation(X)
        whitened = solve_triangular(self._factor, cross.T, trans="T", check_finite=False)
        from_trend = (1 - cross @ self._trend_weights) ** 2 / self._trend_weights.sum()
        variance = self.variance * np.maximum(1 - (whitened**2).sum(axis=0) + from_trend, 0)
        return undo_spread(self.hyper[SKEW], self._trend + cross @ self._weights, variance)

    def noise(self, X: Array) -> Array:
        """The noise's standard deviation, which after a transform follows the output."""
        order = np.argsort(self._v)
        return np.interp(self.mean(X), self._v[order], np.sqrt(self._noises[order]))

    def left_out(self) -> tuple[Array, Array]:
        """Each row as the others predict it, with the standard deviation, noise included."""
        sharpness = self._inverse()[1]
        predicted = self._outputs - self._weights / sharpness
        spread = undo_spread(self.hyper[SKEW], predicted, self.variance / sharpness)
        return undo_transform(self.hyper[SKEW], predicted), spread

    def left_out_errors(self, shifts: Array | None = None) -> Array:
        """Of the transformed outputs, to which leaving out row i adds `shifts[:, i]`."""
        upper, sharpness = self._inverse()
        if shifts is None:
            return self._weights / sharpness
        trend = self._trend_weights
        projected = upper + upper.T - np.outer(trend, trend / trend.sum())
        np.fill_diagonal(projected, sharpness)
        return (self._weights + (projected * shifts).sum(axis=0)) / sharpness

    def _inverse(self) -> tuple[Array, Array]:
        """The upper triangle of R⁻¹, and its diagonal with the trend projected out.

        That gives the errors in closed form, with the trend estimated again (Dubrule, 1983).
        """
        invert(upper := self._factor.copy())
        sharpness = upper.diagonal() - self._trend_weights**2 / self._trend_weights.sum()
        return upper, np.maximum(sharpness, 1e-100)  # for a single row

    # Compiled code gets copies, since it refuses the read-only arrays of a memory-mapped model.
    def _featured(self, X: Array) -> Array:
        hyper = np.array(self.hyper)
        return make_features(hyper, warp_inputs(hyper, np.array(X.T, order="C")))

    def _correlation(self, X: Array) -> Array:
        features, mix = np.array(self._features), np.array(self._mix)
        return cross_correlation(self._featured(X), features, mix, self.form.shape)
