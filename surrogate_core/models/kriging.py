"""Ordinary kriging."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin

from surrogate_core.arrays import Array
from surrogate_core.errors import require_choice, require_number
from surrogate_core.models.data import Scaling, in_blocks, query_points, training_data
from surrogate_core.models.likelihood_search import most_likely_process

# Noise is one more parameter, and must raise the log likelihood by this much to be believed:
# half of χ²'s 95% point with one degree of freedom.
EVIDENCE_FOR_NOISE = 1.92


class Kriging(RegressorMixin, BaseEstimator):
    """A Gaussian process with a constant trend and one length scale per input.

    Parameters
    ----------
    kernel : "gaussian", the correlation exp(−Σ θ_d (x_d − z_d)²).
    noise : the noise variance as a share of the process variance. 0 interpolates, and "auto"
        estimates it.

    Attributes
    ----------
    theta_ : (d,), the most likely θ, for inputs mapped onto the unit cube.
    noise_ : the share of noise used.
    """

    def __init__(self, kernel: str = "gaussian", noise: float | str = "auto") -> None:
        self.kernel = kernel
        self.noise = noise

    def check_settings(self) -> None:
        require_choice("kernel", self.kernel, ["gaussian"])
        require_number("noise", self.noise, zero=True, or_else="auto")

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to X (n, d) and y (n,)."""
        self.check_settings()
        X, y = training_data(self, X, y)
        self._inputs, self._outputs = Scaling.to_unit_cube(X), Scaling.standardising(y)
        X, y = self._inputs.apply(X), self._outputs.apply(y)

        if self.noise == 0:
            process = most_likely_process(*_average_repeats(X, y), 0.0)
        elif self.noise == "auto":
            exact, noisy = most_likely_process(X, y, 0.0), most_likely_process(X, y, None)
            process = noisy if noisy.misfit() + EVIDENCE_FOR_NOISE < exact.misfit() else exact
        else:
            process = most_likely_process(X, y, float(self.noise))
        self._process, self.theta_, self.noise_ = process, process.theta, process.noise
        return self

    def predict(self, X: ArrayLike, return_std: bool = False) -> Array | tuple[Array, Array]:
        """Predictions (m,) at X (m, d), and their standard deviations if `return_std`."""
        X = query_points(self, X)
        points = self._inputs.apply(X)
        mean = self._outputs.undo(in_blocks(self._process.mean, points))
        if return_std:
            return mean, self._outputs.unit * in_blocks(self._process.std, points)
        return mean


def _average_repeats(X: Array, y: Array) -> tuple[Array, Array]:
    """One row per distinct point, since no function passes through two values there."""
    points, group = np.unique(X, axis=0, return_inverse=True)
    return points, np.bincount(group, y) / np.bincount(group)
