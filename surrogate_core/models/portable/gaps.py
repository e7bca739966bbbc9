"""Allowances for the error in the gaps of a design, where no held-out row tests a model."""

from dataclasses import dataclass

import numpy as np

from surrogate_core.core.arrays import Array


@dataclass(frozen=True, eq=False)
class BetweenLevels:
    """An error that rises from 0 at an input's levels to `amplitude` half a gap away from them."""

    column: int
    levels: Array
    amplitude: float

    def std(self, X: Array) -> Array:
        z = self.levels
        knots = np.concatenate([[2 * z[0] - z[1]], z, [2 * z[-1] - z[-2]]])
        place = np.interp(X[:, self.column], knots, np.arange(len(knots)))
        return self.amplitude * np.abs(np.sin(np.pi * place.clip(0.5, len(knots) - 1.5)))


@dataclass(frozen=True, eq=False)
class BetweenGroups:
    """An error that rises from 0 at a group of rows to `amplitude` at `half_gap` from them."""

    columns: list[int]
    points: Array  # (groups, columns)
    half_gap: float
    amplitude: float

    def std(self, X: Array) -> Array:
        distances = [np.linalg.norm(X[:, self.columns] - point, axis=1) for point in self.points]
        return self.amplitude * np.minimum(np.min(distances, axis=0) / self.half_gap, 1)
