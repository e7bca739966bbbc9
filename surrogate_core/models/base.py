"""The base classes of our estimators, which check the data and predict in blocks."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self, TypeGuard

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from surrogate_core.core.arrays import Array
from surrogate_core.models.portable.blocks import in_blocks
from surrogate_core.models.portable.combinations import Scaled
from surrogate_core.models.scaling import Scaling, column_spans

MOST_ROWS, MOST_COLUMNS = 10_000, 500  # the models hold a few n × n matrices


class Regressor(RegressorMixin, BaseEstimator, ABC):
    """A scikit-learn regressor whose subclass sees only checked arrays of floats."""

    _predictor: Any  # the part of `models.portable` that gives the predictions

    @abstractmethod
    def check_settings(self) -> None:
        """Raise a ValueError that names any unusable setting, so that a study can fail early."""

    @abstractmethod
    def _fit(self, X: Array, y: Array) -> None:
        """Fit the model, and set `_predictor`."""

    def _portable(self) -> Any:
        """Return the fitted model as plain arrays, with its deviations if it gives any."""
        return self._predictor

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
        points = self._query_points(X)
        return in_blocks(self._predictor.mean, points)

    def predict_gradient(self, X: ArrayLike) -> Array:
        """Return the derivatives of the prediction with respect to the inputs, in closed form.

        Parameters
        ----------
        X : array of shape (m, d)
            The points, in the units of the training inputs.

        Returns
        -------
        gradient : array of shape (m, d)
            The derivatives, in the output's units for each unit of an input.

        Examples
        --------
        >>> model = Kriging().fit([[0], [1], [2], [3], [4]], [0, 1, 4, 9, 16])
        >>> model.predict_gradient([[2.5]]).round(1)
        array([[5.]])
        """
        points = self._query_points(X)
        return in_blocks(self._predictor.gradient, points)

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
        X = self._query_points(X)
        mean = in_blocks(self._predictor.mean, X)
        return (mean, in_blocks(self._portable().std, X)) if return_std else mean


def scaled(model: Any, inputs: Scaling, outputs: Scaling, logs: Sequence[Any] = ()) -> Scaled:
    """Return a portable model of scaled data, as one of the data themselves."""
    offsets, units = map(np.atleast_1d, inputs)
    return Scaled(model, offsets, units, float(outputs.offset), float(outputs.unit), list(logs))


def _is_float_array(values: object, dimensions: int) -> TypeGuard[Array]:
    if type(values) is not np.ndarray:
        return False
    return bool(values.dtype == np.float64 and values.ndim == dimensions and values.size)


def _require_finite(name: str, values: Array) -> None:
    if values.size and not np.isfinite([values.min(), values.max()]).all():  # with no copy
        row, *column = place = np.argwhere(~np.isfinite(values))[0]
        kind = "NaN" if np.isnan(values[tuple(place)]) else "inf"
        where = f"row {row}, column {column[0]}" if column and name == "X" else f"row {row}"
        raise ValueError(f"{name} contains {kind} in {where}, counting from 0. Remove or fill it.")
