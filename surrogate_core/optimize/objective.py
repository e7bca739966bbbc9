"""The user's function, with its calls counted."""

from collections.abc import Callable
from typing import Any

import numpy as np

from surrogate_core.arrays import Array


class Objective:
    def __init__(self, function: Callable[..., Any], args: tuple[Any, ...], budget: int) -> None:
        self._function, self._args, self._budget = function, args, budget
        self.calls = 0

    @property
    def calls_left(self) -> int:
        return self._budget - self.calls

    def __call__(self, x: Array) -> float:
        """The value at x, or NaN for a failed call."""
        self.calls += 1
        # A copy, because some objectives change their argument.
        value = np.asarray(self._function(x.copy(), *self._args), dtype=float).item()
        return value if np.isfinite(value) else np.nan
