"""A model under the user's own names and units."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.core.errors import suggest
from surrogate_core.models.portable.blocks import in_blocks


@dataclass(frozen=True, eq=False)
class Input:
    """A number, which a model gets as (x - offset) / unit. On a log scale, x is its logarithm."""

    name: str
    lowest: float  # of the range that the data cover
    highest: float
    log: bool
    offset: float
    unit: float
    integer: bool

    def numbers(self, values: Any) -> Array:
        """Return the values that a user gives as floats, or raise ValueError."""
        try:
            x = np.asarray(values, float)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{self.name} must be a number: {error}") from None
        if not np.isfinite(x).all():
            raise ValueError(f"{self.name} holds a NaN or an inf. Remove or fill it.")
        if self.log and (x <= 0).any():
            raise ValueError(f"{self.name} is on a log scale, so it must be above 0.")
        return x

    def encoded(self, x: Array) -> list[Array]:
        return [((np.log(x) if self.log else x) - self.offset) / self.unit]

    def slopes(self, x: Array) -> list[Array]:
        return [(1 / x if self.log else np.ones(len(x))) / self.unit]

    def is_outside(self, x: Array) -> Any:
        return (x < self.lowest) | (x > self.highest) | (self.integer & (x != np.rint(x)))


@dataclass(frozen=True, eq=False)
class Category:
    """One of some texts, which a model gets as a column of 0 or 1 for each."""

    name: str
    choices: list[str]
    is_seen: list[bool]  # whether the data have each choice

    def numbers(self, values: Any) -> Array:
        """Return the position of each value among the choices, or raise ValueError."""
        texts, positions = np.unique(np.asarray(values, str), return_inverse=True)
        for text in set(texts.tolist()).difference(self.choices):
            raise ValueError(f"There is no choice {text!r}. {suggest(text, self.choices)}")
        return np.array(list(map(self.choices.index, texts)), float)[positions]

    def encoded(self, x: Array) -> list[Array]:
        return [(x == position) * 1.0 for position in range(len(self.choices))]

    def slopes(self, x: Array) -> list[Array]:
        return [x * np.nan] * len(self.choices)

    def is_outside(self, x: Array) -> Any:
        return ~np.isin(x, np.flatnonzero(self.is_seen))


@dataclass(frozen=True, eq=False)
class NamedModel:
    """A model of one output. Its methods that end in `_at` take rows of numbers."""

    inputs: list[Any]  # each an Input or a Category
    model: Any
    gives_std: bool
    rmse: float
    empty_regions: list[Any]  # that the data leave, within the inputs' ranges

    def predict(self, points: Any, return_std: bool = False) -> Any:
        values = self._over(points, self.mean_at)
        return (values, self._over(points, self.std_at)) if return_std else values

    def predict_gradient(self, points: Any) -> Array:
        return self._over(points, self.gradient_at)

    def is_outside(self, points: Any) -> Any:
        return self._over(points, self.is_outside_at)

    def mean_at(self, rows: Array) -> Array:
        return self.model.mean(self._encoded(rows))

    def std_at(self, rows: Array) -> Array:
        """Return the standard deviation of a new observation."""
        if not self.gives_std:
            return np.full(len(rows), self.rmse)
        X = self._encoded(rows)
        return np.hypot(self.model.std(X), self.model.noise(X))

    def gradient_at(self, rows: Array) -> Array:
        slopes = [each.slopes(x) for each, x in zip(self.inputs, rows.T, strict=True)]
        firsts = np.cumsum([0, *map(len, slopes)])[:-1]
        return (self.model.gradient(self._encoded(rows)) * np.vstack(slopes).T)[:, firsts]

    def is_outside_at(self, rows: Array) -> Any:
        in_regions = [region.contains(self._encoded(rows)) for region in self.empty_regions]
        return np.any([*self.outside_at(rows).T, *in_regions], axis=0)

    def outside_at(self, rows: Array) -> Any:
        """Return, for each row and input, whether the data do not cover its value."""
        return np.transpose([i.is_outside(x) for i, x in zip(self.inputs, rows.T, strict=True)])

    def _encoded(self, rows: Array) -> Array:
        pairs = zip(self.inputs, rows.T, strict=True)
        return np.column_stack([column for each, x in pairs for column in each.encoded(x)])

    def _over(self, points: Any, function: Callable[[Array], Any]) -> Any:
        """Return a function of rows at points that are given as columns by name, or as rows."""
        names = [each.name for each in self.inputs]
        if keys := list(points.keys()) if hasattr(points, "keys") else _fields(points):
            for name in (name for name in names if name not in keys):
                given = ", ".join(map(repr, keys))
                raise ValueError(f"The points lack the input {name!r}. They have {given:.200}.")
            columns = list(np.broadcast_arrays(*(np.atleast_1d(points[name]) for name in names)))
        else:
            is_array = isinstance(points, np.ndarray)  # a list may mix numbers and text
            columns = list(np.atleast_2d(np.asarray(points, None if is_array else object)).T)
        if len(columns) != len(names) or columns[0].ndim != 1:
            raise ValueError(f"Give a column for each of {', '.join(names)}.")

        def block(rows: range) -> Any:
            pairs = zip(self.inputs, columns, strict=True)
            return function(np.transpose([i.numbers(x[rows.start : rows.stop]) for i, x in pairs]))

        return in_blocks(block, range(len(columns[0])))


def _fields(points: Any) -> list[str]:
    """Return the names of a structured array's columns."""
    return list(points.dtype.names or ()) if isinstance(points, np.ndarray) else []
