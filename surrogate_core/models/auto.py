"""The surrogate that needs no settings."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin

from surrogate_core.core.arrays import Array
from surrogate_core.core.errors import require_choice
from surrogate_core.models.candidates import family
from surrogate_core.models.data import (
    Scaling,
    in_blocks,
    merge_repeats,
    query_points,
    training_data,
)
from surrogate_core.models.ensemble import Ensemble
from surrogate_core.models.levels import Grid
from surrogate_core.models.members import hybrids, polynomials, processes
from surrogate_core.models.outliers import find_outliers
from surrogate_core.models.scales import log_inputs, log_skew, output_limits, output_scaling
from surrogate_core.models.search import SEARCH_ROWS, Rows

FINALISTS = 3  # of the processes, when there are more rows than the search sees


class Candidate(NamedTuple):
    name: str
    weight: float
    rmse: float  # on rows that it had not seen, in the output's units


class AutoSurrogate(RegressorMixin, BaseEstimator):
    """An average of Gaussian processes, polynomials and an SVR+GP hybrid, by out-of-sample error.

    Parameters
    ----------
    outliers : "keep" fits every row, but weighs the candidates on those that are not flagged in
        `outliers_`. "drop" leaves the flagged ones out.

    Attributes
    ----------
    candidates_ : each candidate's name, weight and out-of-sample RMSE, the heaviest first.
    log_inputs_ : the columns that it takes the logarithm of.
    noise_std_ : the noise's standard deviation over all the rows, in the output's units.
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
        self._logs = log_inputs(X, y)
        self._inputs = Scaling.to_unit_cube(X := self._logs.apply(X))
        points, values, row_of = merge_repeats(self._inputs.apply(X), y, keep_conflicts=True)
        flagged = find_outliers(points, values)
        kept = ~flagged if self.outliers == "drop" else np.ones(len(values), bool)

        self._outputs, self._grid = output_scaling(values[kept]), Grid.of(points[kept])
        v, unit = self._outputs.apply(values), abs(float(self._outputs.unit))
        skew = log_skew(values[kept])
        self._ensemble = _ensemble(points[kept], v[kept], skew, self._grid, flagged[kept])

        predicted = np.empty(len(v))
        predicted[kept] = np.clip(v[kept] - self._ensemble.errors, *self._ensemble.limits)
        if not kept.all():
            predicted[~kept] = self._ensemble.mean(points[~kept])
        self.loo_errors_ = y - self._outputs.undo(predicted)[row_of]
        self.outliers_ = flagged[row_of]
        self.log_inputs_, self.noise_std_ = [*self._logs.columns], unit * self._ensemble.noise_std
        self.candidates_ = [
            Candidate(name, weight, unit * rmse) for name, weight, rmse in self._ensemble.table
        ]
        return self

    def predict(self, X: ArrayLike, return_std: bool = False) -> Array | tuple[Array, Array]:
        """Predictions (m,) at X (m, d) and, if `return_std`, their noise-free deviations."""
        X = query_points(self, X)
        points = self._scaled(X)
        mean = self._outputs.undo(in_blocks(self._ensemble.mean, points))
        if not return_std:
            return mean
        std = np.hypot(in_blocks(self._ensemble.std, points), self._inputs.unknown_effect(X))
        return mean, np.abs(self._outputs.unit) * std

    def predict_noise(self, X: ArrayLike) -> Array:
        """The noise's standard deviation (m,) at X (m, d). Relative noise follows the output."""
        points = self._scaled(query_points(self, X))
        return np.abs(self._outputs.unit) * in_blocks(self._ensemble.noise, points)

    def summary(self) -> str:
        """What it chose, in words."""
        lines = [f"{'Weight':>6}  {'RMSE':>9}  Candidate"]
        lines += [f"{weight:6.0%}  {rmse:9.3g}  {name}" for name, weight, rmse in self.candidates_]
        fate = "dropped" if self.outliers == "drop" else "kept"
        suspects = ", ".join(map(str, np.flatnonzero(self.outliers_))) or "none"
        lines += [f"Noise: {self.noise_std_:.3g}. Suspect rows ({fate}): {suspects}."]
        if self.log_inputs_:
            lines += [f"Columns on a log scale: {', '.join(map(str, self.log_inputs_))}."]
        if self._grid.is_complete:
            lines += ["The rows lie on a grid. The error between its levels is unknown."]
        return "\n".join(lines)

    def _scaled(self, X: Array) -> Array:
        return self._inputs.apply(self._logs.apply(X))


def _ensemble(X: Array, v: Array, skew: float, grid: Grid, suspects: NDArray[np.bool_]) -> Ensemble:
    rows = Rows.sample(X, v, SEARCH_ROWS, skew)
    members = processes(family(rows), X, v, rows, FINALISTS)
    ensemble = Ensemble(
        [*members, *hybrids(members[0], X, v), *polynomials(X, v, rows)], grid, suspects=suspects
    )
    is_logged = any(member.is_logged for member in ensemble.members)
    ensemble.limits = output_limits(v, skew, is_logged, grid)
    return ensemble
