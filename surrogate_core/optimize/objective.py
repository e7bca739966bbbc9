"""The user's function, with its calls counted."""

from collections.abc import Callable
from typing import Any

import numpy as np

from surrogate_core.arrays import Array


class Objective:
    def __init__(self, function: Callable[[Array], Any], budget: int) -> None:
        self._function, self._budget = function, budget
        self.calls = 0

    @property
    def calls_left(self) -> int:
        return self._budget - self.calls

    def __call__(self, x: Array) -> float:
        """The value at x, or NaN for a failed call."""
        self.calls += 1
        value = np.asarray(self._function(x), dtype=float).item()
        return value if np.isfinite(value) else np.nan
