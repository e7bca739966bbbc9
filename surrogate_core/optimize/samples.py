"""The values that models are fitted to, and the points where calls failed."""

import numpy as np

from surrogate_core.core.arrays import Array

# Only the latest are looked at, so that a step costs the same however long the run has been.
WINDOW = 800


class Samples:
    def __init__(self, inputs: int) -> None:
        self._rows, self._end = np.empty((2 * WINDOW, inputs + 1)), 0

    def __len__(self) -> int:
        return min(self._end, WINDOW)

    @property
    def points(self) -> Array:
        return self._rows[self._end - len(self) : self._end, :-1]

    @property
    def values(self) -> Array:
        return self._rows[self._end - len(self) : self._end, -1]

    def add(self, x: Array, value: float) -> None:
        if self._end == len(self._rows):
            self._rows[:WINDOW], self._end = self._rows[WINDOW:], WINDOW
        self._rows[self._end, :-1], self._rows[self._end, -1] = x, value
        self._end += 1

    def value_at(self, x: Array) -> float | None:
        found = self.values[(self.points == x).all(axis=1)]
        return float(found[0]) if len(found) else None

    def correct(self, x: Array, value: float) -> None:
        self.values[(self.points == x).all(axis=1)] = value

    def resolution(self, value: float) -> float:
        """The least gap between different values of about this size, or infinity.

        If values are rounded, this is at least one unit of their last digit.
        """
        sizes = np.abs(self.values)
        alike = self.values[sizes >= abs(value) / 2]
        return float(np.diff(np.unique(alike)).min(initial=np.inf))

    def lowest(self) -> tuple[Array, float]:
        index = self.values.argmin()
        return self.points[index].copy(), float(self.values[index])
