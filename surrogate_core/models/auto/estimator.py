"""The `AutoSurrogate` estimator, which needs no settings."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from surrogate_core.core.arrays import Array
from surrogate_core.core.errors import require_choice
from surrogate_core.models.auto.candidates import candidate_modes
from surrogate_core.models.auto.hybrid import hybrid_members
from surrogate_core.models.auto.outliers import find_outliers
from surrogate_core.models.auto.scales import LogInputs, log_skew, output_limits, output_scaling
from surrogate_core.models.base import ProbabilisticRegressor, scaled
from surrogate_core.models.gp.ensemble import Ensemble
from surrogate_core.models.gp.members import process_members
from surrogate_core.models.gp.polynomial import polynomial_members
from surrogate_core.models.gp.search import SearchData
from surrogate_core.models.portable.blocks import in_blocks
from surrogate_core.models.repeats import merge_repeats
from surrogate_core.models.scaling import Scaling

FINALISTS = 3  # the processes that are kept when there are more rows than the search sees


class Candidate(NamedTuple):
    name: str
    weight: float
    rmse: float  # on rows that it had not seen, in the output's units


class AutoSurrogate(ProbabilisticRegressor):
    """An average of Gaussian processes, polynomials and an SVR+GP hybrid, which needs no settings.

    Each candidate is weighted by its error on rows that it has not seen. The model finds log scales
    for the inputs and the output by itself, estimates the noise, and flags rows that look wrong.

    Parameters
    ----------
    outliers : {"keep", "drop"}, default "keep"
        What to do with the rows that are flagged in `outliers_`. "keep" fits them, but does not
        count them towards the candidates' weights. "drop" leaves them out.

    Attributes
    ----------
    candidates_ : list of (name, weight, rmse)
        The candidates from the heaviest down, each with its RMSE on unseen rows.
    log_inputs_ : list of int
        The columns that were put on a log scale.
    noise_std_ : float
        The noise's standard deviation over all the rows, in the output's units.
    outliers_ : array of bool, of shape (n,)
        Whether each row looks wrong.
    loo_errors_ : array of shape (n,)
        Each output less its prediction from the other rows.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).random((40, 2))
    >>> y = np.sin(3 * X[:, 0]) + X[:, 1]
    >>> y[7] += 5
    >>> model = AutoSurrogate(outliers="drop").fit(X, y)
    >>> np.flatnonzero(model.outliers_)
    array([7])
    >>> mean, std = model.predict([[0.5, 0.5]], return_std=True)
    >>> mean.round(3), std < 0.001
    (array([1.497]), array([ True]))
    """

    def __init__(self, outliers: str = "keep") -> None:
        self.outliers = outliers

    def check_settings(self) -> None:
        require_choice("outliers", self.outliers, ["keep", "drop"])

    def _fit(self, X: Array, y: Array) -> None:
        logs = LogInputs.choose(X, y)
        inputs = Scaling.to_unit_cube(X := logs.apply(X))
        points, values, row_of = merge_repeats(inputs.apply(X), y, noisy=True)
        flagged = find_outliers(points, values)
        kept = ~flagged if self.outliers == "drop" else np.ones(len(values), bool)
        self._outputs = output_scaling(values[kept])
        v = self._outputs.apply(values)
        self._fit_ensemble(points[kept], v[kept], log_skew(values[kept]), flagged[kept])

        predicted = np.empty(len(v))
        predicted[kept] = np.clip(v[kept] - self._ensemble.loo_errors, *self._ensemble.limits)
        if not kept.all():
            predicted[~kept] = self._ensemble.portable.mean(points[~kept])
        self.loo_errors_ = y - self._outputs.undo(predicted)[row_of]
        self.outliers_, self.log_inputs_ = flagged[row_of], list(logs.columns)
        self._predictor = scaled(self._ensemble.portable, inputs, self._outputs, logs.logs)

    def _fit_ensemble(self, X: Array, v: Array, skew: float, outliers: NDArray[np.bool_]) -> None:
        """Fit and weigh every candidate, on inputs in the unit cube and outputs in [0, 1]."""
        data, unit = SearchData.sample(X, v, skew), abs(float(self._outputs.unit))
        members = process_members(candidate_modes(data), X, v, data, FINALISTS)
        members += hybrid_members(members[0], X, v) + polynomial_members(X, v, data)
        self._ensemble = ensemble = Ensemble(members, data.grid, outliers)
        ensemble.limits = output_limits(v, data, any(each.is_logged for each in ensemble.members))
        self.noise_std_ = unit * ensemble.noise_std
        weighted = zip(members, ensemble.all_weights.tolist(), strict=True)
        ranked = sorted(weighted, key=lambda pair: (-pair[1], pair[0].loo.rmse))
        self.candidates_ = [Candidate(m.name, weight, unit * m.loo.rmse) for m, weight in ranked]

    def predict_noise(self, X: ArrayLike) -> Array:
        """Predict the noise's standard deviation, which follows the output if it is relative.

        A new observation's deviation is this and that of `predict`, added in quadrature.

        Parameters
        ----------
        X : array of shape (m, d)
            The points, in the units of the training inputs.

        Returns
        -------
        noise : array of shape (m,)
            The standard deviations, in the output's units.

        Examples
        --------
        >>> import numpy as np
        >>> rng = np.random.default_rng(0)
        >>> X = rng.random((200, 1))
        >>> model = AutoSurrogate().fit(X, np.exp(5 * X[:, 0]) * rng.normal(1, 0.05, 200))
        >>> ends = [[0.1], [0.9]]
        >>> (model.predict_noise(ends) / model.predict(ends)).round(2)
        array([0.05, 0.05])
        """
        points = self._query_points(X)
        return in_blocks(self._predictor.noise, points)

    def summary(self) -> str:
        """Describe the candidates, the noise, the suspect rows and the scales that were found.

        Returns
        -------
        text : str
            A table of the candidates, followed by a few sentences.

        Examples
        --------
        >>> import numpy as np
        >>> X = np.random.default_rng(0).random((20, 2))
        >>> print(AutoSurrogate().fit(X, X[:, 0] ** 2 - X[:, 1]).summary())
        Weight       RMSE  Candidate
          100%        ...  Sparse polynomial of degree 2
        ...
        Noise: ... Suspect rows (kept): none.
        """
        lines = [f"{'Weight':>6}  {'RMSE':>9}  Candidate"]
        lines += [f"{weight:6.0%}  {rmse:9.3g}  {name}" for name, weight, rmse in self.candidates_]
        action = "dropped" if self.outliers == "drop" else "kept"
        suspects = ", ".join(map(str, np.flatnonzero(self.outliers_))) or "none"
        lines += [f"Noise: {self.noise_std_:.3g}. Suspect rows ({action}): {suspects}."]
        if self.log_inputs_:
            lines += [f"Columns on a log scale: {', '.join(map(str, self.log_inputs_))}."]
        if self._ensemble.grid.is_complete:
            lines += ["The rows lie on a grid. The error between its levels is unknown."]
        return "\n".join(lines)
