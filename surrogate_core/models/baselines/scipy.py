"""SciPy's radial basis interpolation, as a scikit-learn regressor."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import RBFInterpolator
from sklearn.base import BaseEstimator, RegressorMixin

from surrogate_core.core.arrays import Array
from surrogate_core.core.errors import require_choice, require_number


class RadialBasis(RegressorMixin, BaseEstimator):
    """SciPy's RBFInterpolator, whose default thin-plate spline has no width to choose."""

    def __init__(self, kernel: str = "thin_plate_spline", smoothing: float = 0.0) -> None:
        self.kernel = kernel
        self.smoothing = smoothing

    def check_settings(self) -> None:
        require_choice("kernel", self.kernel, ["linear", "thin_plate_spline", "cubic", "quintic"])
        require_number("smoothing", self.smoothing, zero=True)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.check_settings()
        # It cannot interpolate two values at one point.
        points, group = np.unique(np.asarray(X, float), axis=0, return_inverse=True)
        means = np.bincount(group, np.asarray(y, float)) / np.bincount(group)
        self.interpolator_ = RBFInterpolator(
            points, means, kernel=self.kernel, smoothing=self.smoothing
        )
        return self

    def predict(self, X: ArrayLike) -> Array:
        return self.interpolator_(X)
