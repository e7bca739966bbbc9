"""SVR with a Gaussian process on its errors (Zhang, Yao, Chen and van Keulen, 2017)."""

from surrogate_core.core.arrays import Array
from surrogate_core.models.base import ProbabilisticRegressor, scaled
from surrogate_core.models.gp.ensemble import ErrorModel
from surrogate_core.models.gp.kriging import Kriging
from surrogate_core.models.portable.combinations import Assessed, Sum
from surrogate_core.models.repeats import merge_repeats
from surrogate_core.models.scaling import Scaling
from surrogate_core.models.svr.estimator import SVR


class SVRGP(ProbabilisticRegressor):
    """The sum of a Gaussian-kernel SVR and of kriging that interpolates its training errors.

    The sum passes through the data, so it reproduces noise and outliers too.

    Parameters
    ----------
    width, C, epsilon : float or "auto", default "auto"
        The settings of the `SVR`.

    Attributes
    ----------
    svr_ : SVR
        The fitted SVR.
    kriging_ : Kriging
        The kriging model of the SVR's errors.
    loo_errors_ : array of shape (n,)
        Each output less its prediction from the other rows. The settings are held fixed, and so is
        whether each of those rows lies inside, on or outside the SVR's tube.

    Examples
    --------
    The SVR alone is too smooth for this kink, but the sum passes through it.

    >>> import numpy as np
    >>> X = np.linspace(0, 1, 9)[:, None]
    >>> model = SVRGP(width=2, C=1e4, epsilon=0.01).fit(X, 1 + np.abs(X[:, 0] - 0.5))
    >>> model.svr_.predict([[0.5]]).round(1), model.predict([[0.5]]).round(3)
    (array([1.2]), array([1.]))
    """

    def __init__(
        self, width: float | str = "auto", C: float | str = "auto", epsilon: float | str = "auto"
    ) -> None:
        self.width = width
        self.C = C
        self.epsilon = epsilon

    def check_settings(self) -> None:
        SVR("gaussian", self.width, self.C, self.epsilon).check_settings()

    def _fit(self, X: Array, y: Array) -> None:
        self.svr_ = SVR("gaussian", self.width, self.C, self.epsilon).fit(X, y)
        self.kriging_ = Kriging(noise=0).fit(X, y - self.svr_._fitted_values)
        self.loo_errors_ = self.kriging_._shifted_loo_errors(self.svr_._loo_shifts())
        self._inputs, self._outputs = Scaling.to_unit_cube(X), Scaling.to_unit_interval(y)
        # The kriging part knows nothing of the SVR's own error, so the outputs are modelled afresh.
        points, v, _ = merge_repeats(self._inputs.apply(X), self._outputs.apply(y), noisy=True)
        self._error_model = ErrorModel(points, v, log_noise=None)
        self._predictor = Sum([self.svr_._predictor, self.kriging_._predictor])

    def _portable(self) -> Assessed:
        judge = scaled(self._error_model.portable, self._inputs, self._outputs)
        return Assessed(self._predictor.parts, judge, noise_std=0.0)
