"""SVR with a Gaussian process on its errors (Zhang, Yao, Chen and van Keulen, 2017)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin

from surrogate_core.core.arrays import Array
from surrogate_core.models.data import (
    Scaling,
    in_blocks,
    merge_repeats,
    query_points,
    training_data,
)
from surrogate_core.models.deviation import Deviation
from surrogate_core.models.kriging import Kriging
from surrogate_core.models.svr import SVR


class SVRGP(RegressorMixin, BaseEstimator):
    """A Gaussian-kernel SVR plus kriging that interpolates its training errors.

    The sum passes through the data, noise included. `width`, `C` and `epsilon` are those of `SVR`.

    Attributes
    ----------
    svr_, kriging_ : the two fitted parts.
    loo_errors_ : (n,), each output less its prediction from the other rows, at these settings and
        with the SVR's other rows staying inside, on or outside its tube.
    """

    def __init__(
        self, width: float | str = "auto", C: float | str = "auto", epsilon: float | str = "auto"
    ) -> None:
        self.width = width
        self.C = C
        self.epsilon = epsilon

    def _new_svr(self) -> SVR:
        return SVR(width=self.width, C=self.C, epsilon=self.epsilon)

    def check_settings(self) -> None:
        self._new_svr().check_settings()

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to X (n, d) and y (n,)."""
        X, y = training_data(self, X, y)
        self.svr_ = self._new_svr().fit(X, y)
        self.kriging_ = Kriging(noise=0).fit(X, y - self.svr_.predict(X))
        self.loo_errors_ = self.kriging_.shifted_loo_errors(self.svr_.left_out_shifts())
        self._inputs, self._outputs = Scaling.to_unit_cube(X), Scaling.to_unit_interval(y)
        scaled = self._inputs.apply(X), self._outputs.apply(y)
        self._deviation = Deviation(*merge_repeats(*scaled, keep_conflicts=True)[:2], None)
        return self

    def predict(self, X: ArrayLike, return_std: bool = False) -> Array | tuple[Array, Array]:
        """Predictions (m,) at X (m, d), and their standard deviations if `return_std`.

        The GP on the errors knows nothing of the SVR's own, so the deviations come from processes
        on the outputs themselves, which the first call for them fits.
        """
        X = query_points(self, X)
        mean = self._mean(X)
        if not return_std:
            return mean
        std = np.hypot(in_blocks(self._std, X), self._inputs.unknown_effect(X))
        return mean, self._outputs.unit * std

    def _mean(self, X: Array) -> Array:
        return self.svr_.predict(X) + self.kriging_.predict(X)

    def _std(self, X: Array) -> Array:
        return self._deviation.of(self._outputs.apply(self._mean(X)), self._inputs.apply(X))
