"""The base classes of our estimators, which check the data and predict in blocks."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import Self, TypeGuard

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from surrogate_core.core.arrays import Array
from surrogate_core.models.scaling import Scaling, column_spans

MOST_ROWS, MOST_COLUMNS = 10_000, 500  # the models hold a few n × n matrices
SAME_VALUE = 1e-6  # the share by which printing, or single precision, may have changed a value
UNKNOWN_EFFECT = 12**-0.5  # the standard deviation of values spread evenly over a range of 1


class Regressor(RegressorMixin, BaseEstimator, ABC):
    """A scikit-learn regressor whose subclass sees only checked arrays of floats."""

    _inputs: Scaling
    _outputs: Scaling

    @abstractmethod
    def check_settings(self) -> None:
        """Raise a ValueError that names any unusable setting, so that a study can fail early."""

    @abstractmethod
    def _fit(self, X: Array, y: Array) -> None:
        """Fit the model, and set the scalings `_inputs` and `_outputs`."""

    @abstractmethod
    def _mean(self, X: Array) -> Array:
        """Return the predictions at X, in the output's units."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the model to the training rows.

        Parameters
        ----------
        X : array of shape (n, d)
            The inputs, in any units. There may be at most 10,000 rows and 500 columns.
        y : array of shape (n,)
            The outputs.

        Returns
        -------
        self
            The fitted model.

        Raises
        ------
        ValueError
            If a setting is unusable, or the data are too large or hold a NaN or an inf.

        Examples
        --------
        >>> Kriging().fit([[0, 1], [1, 3], [2, 2]], [5, 6, 8]).n_features_in_
        2
        """
        self.check_settings()
        self._fit(*self._training_data(X, y))
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Predict the output at new points.

        Parameters
        ----------
        X : array of shape (m, d)
            The points, in the units of the training inputs.

        Returns
        -------
        mean : array of shape (m,)
            The predictions.

        Examples
        --------
        >>> SVR("linear").fit([[0], [1], [2], [3]], [1, 3, 5, 7]).predict([[1.5]]).round(2)
        array([4.])
        """
        return in_blocks(self._mean, self._query_points(X))

    def _training_data(self, X: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
        """Return checked arrays, in which outputs that differ only by rounding are made equal."""
        if y is not None:
            with suppress(TypeError):  # a sparse matrix, say, which scikit-learn refuses below
                _require_finite("y", np.atleast_1d(np.asarray(y).real.astype(np.float64)))
        if _is_float_array(X, 2) and _is_float_array(y, 1) and len(X) == len(y):
            # scikit-learn's checks would find nothing, and take as long as a small fit.
            inputs, outputs, self.n_features_in_ = np.ascontiguousarray(X), y, X.shape[1]
            self.__dict__.pop("feature_names_in_", None)
        else:
            inputs, outputs = validate_data(
                self, X, y, dtype=np.float64, y_numeric=True, ensure_all_finite=False, order="C"
            )
        limits = zip(inputs.shape, (MOST_ROWS, MOST_COLUMNS), ("rows", "inputs"), strict=True)
        for n, most, what in limits:
            if n > most:
                raise ValueError(f"{type(self).__name__} fits at most {most:,} {what}, not {n:,}.")
        _require_finite("X", inputs)
        outputs = outputs.astype(np.float64)
        return inputs, outputs if column_spans(outputs) else np.full(len(outputs), outputs[0])

    def _query_points(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        points = validate_data(self, X, dtype=np.float64, reset=False, ensure_all_finite=False)
        _require_finite("X", points)
        return points


class ProbabilisticRegressor(Regressor):
    """A regressor that also gives each prediction's standard deviation."""

    @abstractmethod
    def _std(self, X: Array) -> Array:
        """Return the standard deviations at X, as shares of the training outputs' range."""

    def predict(self, X: ArrayLike, return_std: bool = False) -> Array | tuple[Array, Array]:  # type: ignore[override]
        """Predict the output at new points, with standard deviations on request.

        Parameters
        ----------
        X : array of shape (m, d)
            The points, in the units of the training inputs.
        return_std : bool, default False
            Whether to return the standard deviations too. `Kriging` and `SVRGP` fit a few more
            Gaussian processes on the first such call.

        Returns
        -------
        mean : array of shape (m,)
            The predictions.
        std : array of shape (m,)
            The standard deviations of the noise-free function, if `return_std` is true.

        Examples
        --------
        The deviation is larger between the training rows than on them.

        >>> model = Kriging(noise=0).fit([[0], [1], [2], [5], [6]], [0, 3, 4, 1, 2])
        >>> mean, std = model.predict([[1], [3.5]], return_std=True)
        >>> print(mean[0].round(3), std[0] < std[1])
        3.0 True
        """
        mean = in_blocks(self._mean, X := self._query_points(X))
        if not return_std:
            return mean
        # The data say nothing of an input that never varied, so it may matter as much as the rest.
        offset, unit = self._inputs
        is_moved = np.isinf(unit) & (np.abs(X - offset) > SAME_VALUE * np.abs(offset))
        std = np.hypot(in_blocks(self._std, X), UNKNOWN_EFFECT * is_moved.any(axis=1))
        return mean, np.abs(self._outputs.unit) * std


def in_blocks(predict: Callable[[Array], Array], X: Array) -> Array:
    """Apply `predict` to a few rows at a time, so that memory does not grow with the query."""
    return np.concatenate([predict(X[rows]) for rows in gen_batches(len(X), 1024)])


def _is_float_array(values: object, dimensions: int) -> TypeGuard[Array]:
    if type(values) is not np.ndarray:
        return False
    return bool(values.dtype == np.float64 and values.ndim == dimensions and values.size)


def _require_finite(name: str, values: Array) -> None:
    if not np.isfinite(values).all():
        row, *column = place = np.argwhere(~np.isfinite(values))[0]
        kind = "NaN" if np.isnan(values[tuple(place)]) else "inf"
        where = f"row {row}, column {column[0]}" if column and name == "X" else f"row {row}"
        raise ValueError(f"{name} contains {kind} in {where}, counting from 0. Remove or fill it.")
