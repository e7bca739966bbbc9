"""SVR with a Gaussian process on its errors (Zhang, Yao, Chen and van Keulen, 2017)."""

from typing import Self

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin

from surrogate_core.arrays import Array
from surrogate_core.models.data import query_points, training_data
from surrogate_core.models.kriging import Kriging
from surrogate_core.models.svr import SVR


class SVRGP(RegressorMixin, BaseEstimator):
    """A Gaussian-kernel SVR plus kriging that interpolates its training errors.

    The sum passes through the data, noise included. `width`, `C` and `epsilon` are those of `SVR`.

    Attributes
    ----------
    svr_, kriging_ : the two fitted parts.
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
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Predictions (m,) at X (m, d)."""
        X = query_points(self, X)
        return self.svr_.predict(X) + self.kriging_.predict(X)
