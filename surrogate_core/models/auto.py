"""The surrogate that needs no settings."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin

from surrogate_core.arrays import Array
from surrogate_core.errors import require_choice
from surrogate_core.models.data import Scaling, merge_repeats, predictions, training_data
from surrogate_core.models.ensemble import Ensemble
from surrogate_core.models.outliers import find_outliers


class Candidate(NamedTuple):
    name: str
    weight: float
    rmse: float  # on rows that it had not seen, in the output's units


class AutoSurrogate(RegressorMixin, BaseEstimator):
    """An average of Gaussian processes and an SVR+GP hybrid, weighted by out-of-sample error.

    Parameters
    ----------
    outliers : "keep" fits every row. "drop" leaves out those flagged in `outliers_`.

    Attributes
    ----------
    candidates_ : each candidate's name, weight and out-of-sample RMSE, the heaviest first.
    noise_std_ : the estimated standard deviation of the noise, in the output's units.
    outliers_ : (n,), True for the rows that look wrong.
    loo_errors_ : (n,), each output less its prediction from the other rows.
    """

    def __init__(self, outliers: str = "keep") -> None:
        self.outliers = outliers

    def check_settings(self) -> None:
        require_choice("outliers", self.outliers, ["keep", "drop"])

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to X (n, d) and y (n,)."""
        self.check_settings()
        X, y = training_data(self, X, y)
        self._inputs = Scaling.to_unit_cube(X)
        points, values, row_of = merge_repeats(self._inputs.apply(X), y, keep_conflicts=True)
        flagged = find_outliers(points, values)
        kept = ~flagged if self.outliers == "drop" else np.ones(len(values), bool)

        low, high = values[kept].min(), values[kept].max()
        natural_skew = np.log(high / low) if np.sign(low) * np.sign(high) > 0 else 0.0
        self._outputs = Scaling.to_unit_interval(values[kept])
        v, unit = self._outputs.apply(values), float(self._outputs.unit)
        self._ensemble = Ensemble(points[kept], v[kept], natural_skew)

        predicted = np.empty(len(v))
        predicted[kept] = v[kept] - self._ensemble.errors
        predicted[~kept] = self._ensemble.mean(points[~kept])
        self.loo_errors_ = y - self._outputs.undo(predicted)[row_of]
        self.outliers_, self.noise_std_ = flagged[row_of], unit * self._ensemble.noise_std
        self.candidates_ = [
            Candidate(name, weight, unit * rmse) for name, weight, rmse in self._ensemble.table
        ]
        return self

    def predict(self, X: ArrayLike, return_std: bool = False) -> Array | tuple[Array, Array]:
        """Predictions (m,) at X (m, d) and, if `return_std`, their noise-free deviations."""
        return predictions(self, X, "_ensemble", return_std)

    def summary(self) -> str:
        """What it chose, in words."""
        lines = [f"{'Weight':>6}  {'RMSE':>9}  Candidate"]
        lines += [f"{weight:6.0%}  {rmse:9.3g}  {name}" for name, weight, rmse in self.candidates_]
        fate = "dropped" if self.outliers == "drop" else "kept"
        suspects = ", ".join(map(str, np.flatnonzero(self.outliers_))) or "none"
        lines += [f"Noise: {self.noise_std_:.3g}. Suspect rows ({fate}): {suspects}."]
        return "\n".join(lines)
