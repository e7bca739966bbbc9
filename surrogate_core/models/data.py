"""What every model does with its data: check it, scale it, and predict in blocks."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from surrogate_core.arrays import Array

MOST_ROWS = 10_000  # the models hold a few n × n matrices


class Scaling(NamedTuple):
    """The map v → (v − offset) / unit. A constant column maps to 0."""

    offset: Array | float = 0.0
    unit: Array | float = 1.0

    @classmethod
    def to_unit_cube(cls, X: Array) -> Self:
        """n evenly spread points miss half a spacing at each end of their domain; allow for it.

        A width then means the same for 12 points as for 1,200, in any units.
        """
        span = np.ptp(X, axis=0)
        spacing = span / max(len(X) - 1, 1)
        return cls(X.min(axis=0) - spacing / 2, np.where(span > 0, span + spacing, np.inf))

    @classmethod
    def standardising(cls, y: Array) -> Self:
        if np.ptp(y) == 0:
            return cls(float(y[0]), 1.0)
        return cls(float(y.mean()), float(y.std(ddof=1)))

    def apply(self, values: Array) -> Array:
        return (values - self.offset) / self.unit

    def undo(self, values: Array) -> Array:
        return self.offset + values * self.unit


def training_data(model: Any, X: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
    inputs, outputs = validate_data(model, X, y, dtype=np.float64, y_numeric=True)
    if len(outputs) > MOST_ROWS:
        raise ValueError(
            f"{type(model).__name__} fits at most {MOST_ROWS:,} rows, not {len(outputs):,}."
        )
    return inputs, outputs.astype(np.float64)


def query_points(model: Any, X: ArrayLike) -> Array:
    check_is_fitted(model)
    return validate_data(model, X, dtype=np.float64, reset=False)


def in_blocks(predict: Callable[[Array], Array], X: Array) -> Array:
    """Apply `predict` to a few rows at a time, so that memory does not grow with the query."""
    return np.concatenate([predict(X[rows]) for rows in gen_batches(len(X), 1024)])
