"""The record of a run: the calls that it made within its budget, and why it ended."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from enum import Enum
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.core.budget import Budget, BudgetSpent

LARGEST_VALUE = 1e300  # beyond this, differences overflow


class ValuedPoint(NamedTuple):
    """A point and its value."""

    x: Array
    value: float


class Stop(Enum):
    """The reason why a run ended. Its place in this list is the result's `status`."""

    CONVERGED = "Converged: the radius fell below its minimum, or the values stopped changing."
    BUDGET = "The budget of calls, maxfev, allows no further step."
    FAILING = "The objective failed at the start, or all around the last point."
    CALLBACK = "The callback asked to stop."
    NOISE = "Converged as far as the noise allows."
    ITERATIONS = "The limit on iterations, maxiter, was reached."
    STALLED = "Stopped at a kink that may be no minimum: no second descent reached the same value."

    @property
    def is_success(self) -> bool:
        return self in (Stop.CONVERGED, Stop.NOISE)


class Diverged(Exception):
    """A resumed run has asked for another point than before. Its history now has all the calls."""


class History:
    """The user's function, with its budget and a list of its calls.

    A run that resumes gets its `earlier` calls again, for as long as it asks for the same points.
    """

    def __init__(
        self, function: Callable[[Array], Any], budget: Budget, earlier: Iterable[ValuedPoint] = ()
    ) -> None:
        self._function, self.budget, self._user_errors = function, budget, np.geterr()
        self._earlier = deque(islice(earlier, budget.left))
        self.unasked = 0  # the number of earlier calls that were added when the run diverged
        self.points: list[Array] = []
        self.values: list[float] = []  # as the function returned them

    def call(self, x: Array) -> float:
        """Return the value at x, or NaN for a failed call. Raises BudgetSpent if none is left."""
        if self._earlier and not np.array_equal(x, self._earlier[0].x):
            self._take_earlier()
            raise Diverged
        self.budget.spend()
        if self._earlier:
            value = self._earlier.popleft().value
        else:
            with np.errstate(**self._user_errors):
                value = np.asarray(self._function(x), dtype=float).item()
        self.points.append(x)
        self.values.append(value)
        return usable(value)

    def _take_earlier(self) -> None:
        self.unasked = len(self._earlier)
        self.budget.used += self.unasked
        self.points += [call.x for call in self._earlier]
        self.values += [call.value for call in self._earlier]
        self._earlier.clear()

    def rescale(self, factors: Array) -> None:
        """Change to the coordinates x / factors."""
        self.points = [x / factors for x in self.points]
        self._earlier = deque(ValuedPoint(x / factors, value) for x, value in self._earlier)


def usable(value: float) -> float:
    """Return a call's value, or NaN if it counts as failed."""
    return value if abs(value) < LARGEST_VALUE else np.nan


@contextmanager
def until_spent(budget: Budget) -> Iterator[None]:
    """End the block quietly when this budget refuses a call.

    The objective may count against a budget of its own, as in a study. That signal must pass.
    """
    try:
        yield
    except BudgetSpent:
        if budget.left:
            raise
