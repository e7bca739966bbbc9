"""The user's function, with its budget and a record of its calls."""

from collections.abc import Callable
from typing import Any

import numpy as np

from surrogate_core.core.arrays import Array

LARGEST_VALUE = 1e300  # beyond this, differences overflow


class OutOfCalls(Exception):
    """Raised in place of the call that would pass the budget."""


class History:
    def __init__(self, function: Callable[[Array], Any], budget: int) -> None:
        self._function, self._budget = function, budget
        self._user_errors = np.geterr()
        self.points: list[Array] = []
        self.values: list[float] = []  # as returned

    @property
    def calls(self) -> int:
        return len(self.values)

    @property
    def calls_left(self) -> int:
        return self._budget - self.calls

    def call(self, x: Array) -> float:
        """The value at x, or NaN for a failed call."""
        if not self.calls_left:
            raise OutOfCalls
        with np.errstate(**self._user_errors):
            value = np.asarray(self._function(x), dtype=float).item()
        self.points.append(x)
        self.values.append(value)
        return value if abs(value) < LARGEST_VALUE else np.nan
