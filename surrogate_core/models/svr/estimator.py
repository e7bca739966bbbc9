"""The `SVR` estimator, and the cross-validation that picks its "auto" settings."""

from itertools import product
from typing import NamedTuple

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.core.errors import SettingError, require_choice, require_number
from surrogate_core.models.base import Regressor, scaled
from surrogate_core.models.levels import Grid
from surrogate_core.models.portable.support_vectors import SupportVectors
from surrogate_core.models.repeats import merge_repeats
from surrogate_core.models.scaling import Scaling
from surrogate_core.models.svr.dual import ConvergenceError, kernel_matrix, loo_shifts, solve_dual

KERNELS = ("gaussian", "linear", "quadratic")
FOLDS = 5
TUNING_ROWS = 200  # larger data is tuned on a fixed sample, to bound the cost

# The values to try, in units of the data's diagonal and of the outputs' standard deviation.
WIDTHS = (0.1, 0.2, 0.4, 0.8, 1.6, 3.2)
BOXES = (1.0, 1e2, 1e4, 1e6)
EPSILONS = (1e-4, 0.03, 0.2)
HALF_STEPS = (1.4, 10.0, 2.5)  # the factors by which the best of each of the three is refined


class Hyperparameters(NamedTuple):
    width: float
    box: float  # C/n, which bounds each dual coefficient
    epsilon: float


class SVR(Regressor):
    """Support vector regression, with a dual problem that is solved exactly.

    It minimises ½‖w‖² + (C/n)·Σ max(0, |yᵢ − f(xᵢ)| − ε). A setting that is left at "auto" is
    picked by cross-validation on the training data. If the problem is too ill-conditioned for
    double precision, `fit` raises a `ConvergenceError` rather than keep a wrong answer.

    Parameters
    ----------
    kernel : {"gaussian", "linear", "quadratic"}, default "gaussian"
        The kernel, which is exp(−‖x − z‖²/2σ²), x·z or (1 + x·z)².
    width : float or "auto", default "auto"
        The Gaussian kernel's σ.
    C : float or "auto", default "auto"
        The weight of the mean loss. scikit-learn's C weights the sum, so it equals this C/n.
    epsilon : float or "auto", default "auto"
        Half the width of the tube inside which errors cost nothing.
    scale : bool, default True
        Whether to map the training inputs onto the unit cube and standardise the outputs. The other
        settings then refer to the scaled data.

    Attributes
    ----------
    width_, C_, epsilon_ : float
        The settings that were used.
    dual_coef_ : array of shape (n,)
        The coefficient of each training row, for the scaled data.
    intercept_ : float
        The constant term, for the scaled data.

    Examples
    --------
    One wild value hardly moves the fit.

    >>> import numpy as np
    >>> X = np.linspace(0, 1, 21)[:, None]
    >>> y = X[:, 0] ** 2
    >>> y[10] = 3
    >>> SVR(width=0.5, C=100, epsilon=0.001).fit(X, y).predict([[0.5]]).round(2)
    array([0.25])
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

    def _fit(self, X: Array, y: Array) -> None:
        inputs = Scaling.to_unit_cube(X) if self.scale else Scaling()
        outputs = Scaling.standardising(y) if self.scale else Scaling()
        X, y = inputs.apply(X), outputs.apply(y)

        ranked = self._ranked_hyperparameters(X, y)
        for tried, (width, box, epsilon) in enumerate(ranked, start=1):
            gram = kernel_matrix(self.kernel, X, X, width)
            try:
                self.dual_coef_, self.intercept_ = solve_dual(gram, y, epsilon, box)
                break
            except ConvergenceError:  # settings that suit a sample can be too hard on all the rows
                if tried == len(ranked):
                    raise
        self.width_, self.C_, self.epsilon_ = width, box * len(y), epsilon
        self._outputs, self._points = outputs, X
        self._fitted_values = outputs.undo(gram @ self.dual_coef_ + self.intercept_)
        vectors = SupportVectors(self.kernel, width, X, self.dual_coef_, self.intercept_)
        self._predictor = scaled(vectors, inputs, outputs)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "dual_coef_")

    def _loo_shifts(self) -> Array:
        """Return a matrix whose column i is what leaving out row i adds to each row's residual."""
        gram = kernel_matrix(self.kernel, self._points, self._points, self.width_)
        return self._outputs.unit * loo_shifts(gram, self.dual_coef_, self.C_ / len(gram))

    def _ranked_hyperparameters(self, X: Array, y: Array) -> list[Hyperparameters]:
        """Return the points of a refined grid search, from the lowest cross-validated error up."""
        diagonal, spread = float(np.linalg.norm(np.ptp(X, axis=0))) or 1.0, float(y.std()) or 1.0
        narrowest, shares = _narrowest_width(X), WIDTHS if self.kernel == "gaussian" else WIDTHS[:1]
        widths = sorted({max(diagonal * share, narrowest) for share in shares})
        axes = (
            widths if self.width == "auto" else [float(self.width)],
            [spread * b for b in BOXES] if self.C == "auto" else [float(self.C) / len(y)],
            [spread * e for e in EPSILONS] if self.epsilon == "auto" else [float(self.epsilon)],
        )
        grid = [Hyperparameters(*values) for values in product(*axes)]
        if len(grid) == 1 or len(y) == 1:
            return grid

        rows = np.random.default_rng(0).permutation(len(y))[:TUNING_ROWS]
        X, y = X[rows], y[rows]
        # Repeats of a point stay in one fold, or one would predict the other.
        set_of = merge_repeats(Scaling.to_unit_cube(X).apply(X), y, noisy=False)[2]
        fold_of = (set_of if set_of.any() else np.arange(len(y))) % FOLDS
        folds = [(fold_of == fold, fold_of != fold) for fold in np.unique(fold_of)]

        def squared_error(width: float, box: float, epsilon: float) -> float:
            gram, total = kernel_matrix(self.kernel, X, X, width), 0.0
            for held, kept in folds:
                try:
                    dual = solve_dual(gram[np.ix_(kept, kept)], y[kept], epsilon, box)
                except ConvergenceError:
                    return np.inf
                misses = dual.predict(gram[np.ix_(held, kept)]) - y[held]
                total += misses @ misses
            return total

        errors = {point: squared_error(*point) for point in grid}
        for name, values, factor in zip(Hyperparameters._fields, axes, HALF_STEPS, strict=True):
            best = min(errors, key=errors.__getitem__)
            for change in (factor, 1 / factor) if len(values) > 1 else ():
                nearby = best._replace(**{name: getattr(best, name) * change})
                errors[nearby] = squared_error(*nearby)
        return sorted(errors, key=errors.__getitem__)


def _narrowest_width(X: Array) -> float:
    """Return the least width to try. On a grid, no fold can judge one below the levels' spacing."""
    if not (grid := Grid.of(X)).is_complete:
        return 0.0
    return float(2 * min(each.most_theta for each in grid.inputs)) ** -0.5
