"""The SVR+GP hybrid with a width for each input, as one of AutoSurrogate's candidates."""

from contextlib import suppress
from typing import Self

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.models.gaussian_process import GaussianProcess
from surrogate_core.models.kernels import kernel_matrix
from surrogate_core.models.svr_dual import ConvergenceError, solve_dual
from surrogate_core.models.svr_left_out import residual_shifts

BOXES = (0.3, 30.0)  # C/n, for outputs in [0, 1]
NARROWING = 0.5  # the SVR takes the broad shape, with θ this share of the GP's


class Hybrid:
    """Its widths, its tube and the GP on its errors all follow from `guide`, a plain process."""

    def __init__(self, guide: GaussianProcess, X: Array, v: Array, box: float) -> None:
        self._stretch = np.sqrt(2 * NARROWING * np.exp(guide.hyper[: X.shape[1]]))
        self._points, self._guide, self.noise_std = X * self._stretch, guide, guide.noise_std
        gram = self._kernel(X)
        self._dual = solve_dual(gram, v, max(0.6 * guide.noise_std, 1e-5), box)
        residuals = v - gram @ self._dual.coefficients - self._dual.intercept
        self._process = GaussianProcess(guide.form, guide.hyper, X, residuals)
        shifts = residual_shifts(gram, self._dual.coefficients, box)
        self.left_out_errors = self._process.left_out_errors(shifts)

    @classmethod
    def best(cls, guide: GaussianProcess, X: Array, v: Array) -> Self | None:
        solved = []
        for box in BOXES:
            with suppress(ConvergenceError):
                solved.append(cls(guide, X, v, box))
        return min(solved, key=lambda each: np.linalg.norm(each.left_out_errors), default=None)

    def mean(self, X: Array) -> Array:
        coefficients, intercept = self._dual
        return self._kernel(X) @ coefficients + intercept + self._process.mean(X)

    def std(self, X: Array) -> Array:
        return self._guide.std(X)

    def noise(self, X: Array) -> Array:
        return self._guide.noise(X)

    def _kernel(self, X: Array) -> Array:
        return kernel_matrix("gaussian", X * self._stretch, self._points, 1.0)
