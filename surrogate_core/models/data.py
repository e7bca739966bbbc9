"""What every model does with its data: check it, scale it, and predict in blocks."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, Self, TypeGuard

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from surrogate_core.core.arrays import Array

MOST_ROWS = 10_000  # the models hold a few n × n matrices
MOST_COLUMNS = 500
ROUNDING = 8 * np.finfo(float).eps  # values that differ by less than this share are the same
SAME_SETTING = 1e-6  # the same, for a value that may have been printed or held in single precision
UNKNOWN_EFFECT = 12**-0.5  # the standard deviation of values spread evenly over a range of 1


class Scaling(NamedTuple):
    """The map v → (v − offset) / unit. A constant column maps to 0."""

    offset: Array | float = 0.0
    unit: Array | float = 1.0

    @classmethod
    def to_unit_cube(cls, X: Array) -> Self:
        """n evenly spread points miss half a spacing at each end of their domain; allow for it.

        A width then means the same for 12 points as for 1,200, in any units.
        """
        span = _span(X)
        spacing = span / max(len(X) - 1, 1)
        return cls(X.min(axis=0) - spacing / 2, np.where(span > 0, span + spacing, np.inf))

    @classmethod
    def standardising(cls, y: Array) -> Self:
        if _span(y) == 0:
            return cls(float(y[0]), 1.0)
        return cls(float(y.mean()), float(np.ptp(y) * (y / np.ptp(y)).std(ddof=1)))

    @classmethod
    def to_unit_interval(cls, y: Array) -> Self:
        return cls(float(y.min()), float(np.ptp(y)) or 1.0)

    def apply(self, values: Array) -> Array:
        return (values - self.offset) / self.unit

    def undo(self, values: Array) -> Array:
        return self.offset + values * self.unit

    def unknown_effect(self, X: Array) -> Array:
        """The deviation (m,), in output ranges, from columns of X that were constant in the fit.

        The data say nothing of such an input, so moving it could do as much as all the others do.
        """
        is_moved = np.abs(X - self.offset) > SAME_SETTING * np.abs(self.offset)
        return np.where((is_moved & np.isinf(self.unit)).any(axis=1), UNKNOWN_EFFECT, 0.0)


def _span(values: Array) -> Array:
    low, high = values.min(axis=0), values.max(axis=0)
    return (high - low) * (high - low > ROUNDING * np.maximum(high, -low))


def training_data(model: Any, X: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
    if y is not None:
        with suppress(TypeError):  # a sparse matrix, say, which scikit-learn refuses below
            _require_finite("y", np.atleast_1d(np.asarray(y).real.astype(np.float64)))
    if _is_plain(X, 2) and _is_plain(y, 1) and len(X) == len(y):
        # scikit-learn's checks would find nothing, and take as long as a small fit.
        inputs, outputs, model.n_features_in_ = np.ascontiguousarray(X), y, X.shape[1]
        vars(model).pop("feature_names_in_", None)
    else:
        inputs, outputs = validate_data(
            model, X, y, dtype=np.float64, y_numeric=True, ensure_all_finite=False, order="C"
        )
    limits = zip(inputs.shape, (MOST_ROWS, MOST_COLUMNS), ("rows", "inputs"), strict=True)
    for count, most, what in limits:
        if count > most:
            raise ValueError(f"{type(model).__name__} fits at most {most:,} {what}, not {count:,}.")
    _require_finite("X", inputs)
    outputs = outputs.astype(np.float64)
    return inputs, outputs if _span(outputs) else np.full(len(outputs), outputs[0])


def _is_plain(values: object, dimensions: int) -> TypeGuard[Array]:
    if type(values) is not np.ndarray:
        return False
    return bool(values.dtype == np.float64 and values.ndim == dimensions and values.size)


def query_points(model: Any, X: ArrayLike) -> Array:
    check_is_fitted(model)
    points = validate_data(model, X, dtype=np.float64, reset=False, ensure_all_finite=False)
    _require_finite("X", points)
    return points


def _require_finite(name: str, values: Array) -> None:
    if not np.isfinite(values).all():
        places = np.argwhere(~np.isfinite(values))
        row, *column = places[0]
        kind = "NaN" if np.isnan(values[tuple(places[0])]) else "inf"
        where = f"row {row}, column {column[0]}" if column and name == "X" else f"row {row}"
        raise ValueError(f"{name} contains {kind} in {where}, counting from 0. Remove or fill it.")


def merge_repeats(
    X: Array, y: Array, keep_conflicts: bool
) -> tuple[Array, Array, NDArray[np.intp]]:
    """The mean of each group of (nearly) repeated rows, and each row's group, for X in [0, 1].

    No smooth function passes through two values at one point, and a repeat would vouch for its
    twin when that is left out. With `keep_conflicts`, repeats that disagree stay: they show noise.
    """
    radius = min(1e-3, 0.01 * len(y) ** (-1 / (int(np.count_nonzero(_span(X))) or 1)))
    places = (
        np.column_stack([X, Scaling.to_unit_interval(y).apply(y) / 10]) if keep_conflicts else X
    )
    if not _has_close_rows(places, radius):
        return X, y, np.arange(len(y))
    # Rounding first keeps the pairs few, however tightly the rows crowd.
    cells, cell_of = np.unique(np.round(places / radius * 4), axis=0, return_inverse=True)
    first, second = KDTree(cells).query_pairs(4, p=np.inf, output_type="ndarray").T
    links = coo_array((np.ones(len(first)), (first, second)), shape=(len(cells), len(cells)))
    group = connected_components(links, directed=False)[1][cell_of]
    leaders, sizes = np.unique(group, return_index=True, return_counts=True)[1:]
    rows = np.column_stack([X, y])
    # As offsets from each group's first row, so that exact repeats keep their exact values.
    offsets = [np.bincount(group, column) for column in (rows - rows[leaders][group]).T]
    means = rows[leaders] + np.transpose(offsets) / sizes[:, None]
    return means[:, :-1], means[:, -1], group


def _has_close_rows(places: Array, radius: float) -> bool:
    if len(places) <= 100:  # where a tree costs more than it saves
        return bool((cdist(places, places, "chebyshev") < radius).sum() > len(places))
    nearest = KDTree(places).query(places, k=[2], p=np.inf, distance_upper_bound=radius)[0]
    return bool((nearest < 1).any())


def in_blocks(predict: Callable[[Array], Array], X: Array) -> Array:
    """Apply `predict` to a few rows at a time, so that memory does not grow with the query."""
    return np.concatenate([predict(X[rows]) for rows in gen_batches(len(X), 1024)])
