"""Ordinary kriging."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import coo_array
from sklearn.base import BaseEstimator, RegressorMixin

from surrogate_core.core.arrays import Array
from surrogate_core.core.errors import require_choice, require_number
from surrogate_core.models.correlation import GAUSSIAN, MATERN32, MATERN52
from surrogate_core.models.data import (
    Scaling,
    in_blocks,
    merge_repeats,
    query_points,
    training_data,
)
from surrogate_core.models.deviation import Deviation
from surrogate_core.models.form import NO_NOISE, Form
from surrogate_core.models.gaussian_process import GaussianProcess
from surrogate_core.models.polynomial import quadratic_residuals
from surrogate_core.models.search import (
    REFINING_ROWS,
    SEARCH_ROWS,
    Found,
    Rows,
    likely_starts,
    most_probable,
    refined,
)
from surrogate_core.models.warps import NOISE

SHAPES = {"gaussian": GAUSSIAN, "matern52": MATERN52, "matern32": MATERN32}
# Noise is one more parameter, and must raise the log likelihood by this much to be believed:
# half of χ²'s 95% point with one degree of freedom.
EVIDENCE_FOR_NOISE = 1.92
ROWS_PER_INPUT = 3  # with fewer, the likelihood alone cannot tell the inputs apart


class Kriging(RegressorMixin, BaseEstimator):
    """A Gaussian process with a constant trend and one length scale per input.

    Parameters
    ----------
    kernel : "gaussian", "matern52" or "matern32", of the squared distance Σ θ_d (x_d − z_d)².
    noise : the noise variance as a share of the process variance. 0 interpolates, and "auto"
        estimates it.

    Attributes
    ----------
    theta_ : (d,), the most likely θ, for inputs mapped onto the unit cube.
    noise_, noise_std_ : the share of noise used, and its deviation in the output's units.
    loo_errors_ : (n,), each output less its prediction from the other rows, at these settings.
    """

    def __init__(self, kernel: str = "gaussian", noise: float | str = "auto") -> None:
        self.kernel = kernel
        self.noise = noise

    def check_settings(self) -> None:
        require_choice("kernel", self.kernel, SHAPES)
        require_number("noise", self.noise, zero=True, or_else="auto")

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to X (n, d) and y (n,)."""
        self.check_settings()
        X, y = training_data(self, X, y)
        self._inputs, self._outputs = Scaling.to_unit_cube(X), Scaling.to_unit_interval(y)
        points, v, self._row_of = self._inputs.apply(X), self._outputs.apply(y), np.arange(len(y))
        if self.noise in (0, "auto"):
            points, v, self._row_of = merge_repeats(points, v, keep_conflicts=self.noise != 0)

        found = self._most_likely(Rows.sample(points, v, SEARCH_ROWS))
        if len(v) > SEARCH_ROWS:
            found = refined(found, Rows.sample(points, v, REFINING_ROWS))
        self._process = GaussianProcess(found.form, found.hyper, points, v)
        self.theta_ = np.exp(found.hyper[: X.shape[1]])
        self.noise_ = float(np.exp(found.hyper[NOISE])) if found.hyper[NOISE] > NO_NOISE else 0.0
        self.noise_std_ = float(self._outputs.unit) * self._process.noise_std * (self.noise_ > 0)
        self._deviation = Deviation(points, v, None if found.form.noisy else found.hyper[NOISE])
        self._left_out_errors = self._process.left_out_errors()
        predicted = self._outputs.undo(v - self._left_out_errors)
        self.loo_errors_ = y - predicted[self._row_of]
        return self

    def predict(self, X: ArrayLike, return_std: bool = False) -> Array | tuple[Array, Array]:
        """Predictions (m,) at X (m, d) and, if `return_std`, their noise-free deviations.

        The deviations allow for the function being rougher than the kernel. The first call for
        them fits a few more processes to judge that.
        """
        X = query_points(self, X)
        points = self._inputs.apply(X)
        mean = self._outputs.undo(in_blocks(self._process.mean, points))
        if not return_std:
            return mean
        std = np.hypot(in_blocks(self._std, points), self._inputs.unknown_effect(X))
        return mean, self._outputs.unit * std

    def _std(self, points: Array) -> Array:
        return self._deviation.of(self._process.mean(points), points)

    def shifted_loo_errors(self, shifts: Array) -> Array:
        """`loo_errors_`, if leaving out row i also added `shifts[:, i]` (n, n) to the outputs."""
        groups = coo_array((np.ones(len(shifts)), (self._row_of, np.arange(len(shifts)))))
        # Repeated rows are averaged, and left out together.
        merged = (groups @ (groups @ shifts.T).T) / groups.sum(axis=1)[:, None]
        change = self._process.left_out_errors(merged) - self._left_out_errors
        return self.loo_errors_ + change[self._row_of]

    def _most_likely(self, rows: Rows) -> Found:
        pooled = len(rows.v) < ROWS_PER_INPUT * len(rows.columns)
        fixed, free = (
            Form(SHAPES[self.kernel], noisy=noisy, pooled=pooled) for noisy in (False, True)
        )
        if self.noise != "auto":
            log_noise = max(np.log(self.noise), NO_NOISE) if self.noise else NO_NOISE
            return most_probable(fixed, likely_starts(fixed, rows, [log_noise], 3), rows)

        noisy = most_probable(free, likely_starts(free, rows, [-16, -4], 2), rows)
        start = noisy.hyper.copy()
        start[NOISE] = NO_NOISE
        exact = most_probable(fixed, [start], rows)
        is_noisy = noisy.misfit + EVIDENCE_FOR_NOISE < exact.misfit
        return noisy if is_noisy and not _is_curvature(noisy, rows) else exact


def _is_curvature(noisy: Found, rows: Rows) -> bool:
    """Whether what was taken for noise is the curvature at a coarse grid's lone centre."""
    if not rows.grid.is_coarse:
        return False
    X = rows.columns.T
    misses = np.abs(rows.v - GaussianProcess(noisy.form, noisy.hyper, X, rows.v).mean(X))
    # Noise seldom leaves a row four standard deviations off. What a quadratic leaves bounds that
    # deviation, and so does twice the upper quartile of the misses.
    left = np.sqrt(np.mean(quadratic_residuals(X, rows.v) ** 2))
    return bool(misses.max() > 4 * min(left, 2 * np.quantile(misses, 0.75)))
