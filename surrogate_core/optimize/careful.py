"""The wrapper that a careful user puts between a peer solver and an unreliable function."""

from collections.abc import Callable

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.optimize.history import OutOfCalls

MOST_RETRIES = 3
HOPELESS = 3  # failed points, none of them cured by a retry, after which retrying stops


class CarefulFunction:
    """A function that retries failed calls, and remembers its lowest call in the feasible set.

    A call that keeps failing gets the worst value so far, not NaN.
    """

    def __init__(
        self,
        function: Callable[[Array], float],
        x0: Array,
        budget: int,
        is_feasible: Callable[[Array], bool],
    ) -> None:
        self._function, self._budget, self._is_feasible = function, budget, is_feasible
        self._cured = self._uncured = 0
        self._highest = -np.inf
        self.calls, self.lowest, self.lowest_at = 0, np.inf, x0

    @property
    def calls_left(self) -> int:
        return self._budget - self.calls

    def __call__(self, x: Array) -> float:
        retries = MOST_RETRIES if self._cured or self._uncured < HOPELESS else 0
        for attempt in range(1 + retries):
            if self.calls_left <= 0:
                raise OutOfCalls
            self.calls += 1
            if np.isfinite(value := float(self._function(x.copy()))):
                self._cured += attempt > 0
                self._highest = max(self._highest, value)
                if value < self.lowest and self._is_feasible(x):
                    self.lowest, self.lowest_at = value, x
                return value
        self._uncured += 1
        return self._highest if np.isfinite(self._highest) else 1e30
