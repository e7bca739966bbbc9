"""Support vector regression with an exactly solved dual."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin

from surrogate_core.core.arrays import Array
from surrogate_core.core.errors import SettingError, require_choice, require_number
from surrogate_core.models.data import Scaling, in_blocks, query_points, training_data
from surrogate_core.models.kernels import KERNELS, kernel_matrix
from surrogate_core.models.svr_dual import ConvergenceError, solve_dual
from surrogate_core.models.svr_left_out import residual_shifts
from surrogate_core.models.svr_tuning import ranked_settings


class SVR(RegressorMixin, BaseEstimator):
    """Minimises ½‖w‖² + (C/n)·Σ max(0, |yᵢ − f(xᵢ)| − ε).

    Parameters
    ----------
    kernel : "gaussian", "linear" or "quadratic"
    width : σ in the Gaussian kernel exp(−‖x − z‖²/2σ²).
    C : weight of the *mean* loss. scikit-learn's C weights the sum, so it equals this C/n.
    epsilon : half the width of the tube inside which errors cost nothing.
    scale : map the training inputs onto the unit cube and standardise the outputs. The other
        settings then refer to the scaled data.

    A setting left at "auto" is picked by cross-validation on the training data.

    Attributes
    ----------
    width_, C_, epsilon_ : the settings used.
    dual_coef_ : (n,), one coefficient per training row, for the scaled data.
    intercept_ : b, for the scaled data.
    """

    def __init__(
        self,
        kernel: str = "gaussian",
        width: float | str = "auto",
        C: float | str = "auto",
        epsilon: float | str = "auto",
        scale: bool = True,
    ) -> None:
        self.kernel = kernel
        self.width = width
        self.C = C
        self.epsilon = epsilon
        self.scale = scale

    def check_settings(self) -> None:
        require_choice("kernel", self.kernel, KERNELS)
        require_number("width", self.width, or_else="auto")
        require_number("C", self.C, or_else="auto")
        require_number("epsilon", self.epsilon, zero=True, or_else="auto")
        if not isinstance(self.scale, bool | np.bool_):
            raise SettingError("scale", f"must be true or false, not {self.scale!r}.")

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to X (n, d) and y (n,). Raises ConvergenceError rather than keep a wrong answer."""
        self.check_settings()
        X, y = training_data(self, X, y)
        inputs = Scaling.to_unit_cube(X) if self.scale else Scaling()
        outputs = Scaling.standardising(y) if self.scale else Scaling()
        X, y = inputs.apply(X), outputs.apply(y)

        ranked = ranked_settings(self.kernel, X, y, self.width, self.C, self.epsilon)
        for tried, (width, box, epsilon) in enumerate(ranked, start=1):
            gram = kernel_matrix(self.kernel, X, X, width)
            try:
                self.dual_coef_, self.intercept_ = solve_dual(gram, y, epsilon, box)
                break
            except ConvergenceError:  # settings that suit a sample can be too hard on all the rows
                if tried == len(ranked):
                    raise
        self.width_, self.C_, self.epsilon_ = width, box * len(y), epsilon
        self._inputs, self._outputs, self._points = inputs, outputs, X
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "dual_coef_")

    def predict(self, X: ArrayLike) -> Array:
        """Predictions (m,) at X (m, d)."""
        return in_blocks(self._predict_block, query_points(self, X))

    def left_out_shifts(self) -> Array:
        """(n, n): column i is what leaving out training row i adds to each row's residual."""
        gram = kernel_matrix(self.kernel, self._points, self._points, self.width_)
        return self._outputs.unit * residual_shifts(gram, self.dual_coef_, self.C_ / len(gram))

    def _predict_block(self, X: Array) -> Array:
        cross = kernel_matrix(self.kernel, self._inputs.apply(X), self._points, self.width_)
        return self._outputs.undo(cross @ self.dual_coef_ + self.intercept_)
