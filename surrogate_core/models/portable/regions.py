"""Regions that a model's data leave empty, though each input there is within its own range."""

from dataclasses import dataclass
from typing import Any

from surrogate_core.core.arrays import Array


@dataclass(frozen=True, eq=False)
class FailingRegion:
    """Where calls fail. `model` is fitted to 1 at each call that worked, and to 0 at the others."""

    model: Any
    least: float  # of its predictions, where calls work

    place = "where calls fail"

    def contains(self, X: Array) -> Any:
        return self.model.mean(X) < self.least


@dataclass(frozen=True, eq=False)
class EmptyCorners:
    """Where a weighted sum of a table's inputs is far from the narrow range that its rows have."""

    weights: Array  # (columns, sums)
    lowest: Array
    highest: Array

    place = "where the table has no rows, since its inputs are correlated"

    def contains(self, X: Array) -> Any:
        sums = X @ self.weights
        return ((sums < self.lowest) | (sums > self.highest)).any(axis=1)
