"""One evaluation of a problem at a point, and the interface of whatever carries it out."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from itertools import count
from typing import Any, NamedTuple

from surrogate_core.core.arrays import Array

# A trial calls this whenever a fit ends or a call returns. It restarts the trial's timeout.
Progress = Callable[[], None]


class Evaluation(NamedTuple):
    """The result of calling a problem's source at one point."""

    id: int  # the number of points that were submitted before this one
    x: Array
    value: float  # of the problem's output; NaN if the call failed
    outputs: Mapping[str, float] = {}  # all that a simulator gave, by name
    error: str = ""
    seconds: float = math.nan  # that a simulator's call took when it was made


class Evaluator(ABC):
    """The place where one run's calls are made: in this process, or through a ledger."""

    def __init__(self) -> None:
        self._ids, self._waiting = count(), dict[int, Array]()

    def submit(self, x: Array) -> int:
        """Ask for a call at x, and return its id."""
        self._waiting[id := next(self._ids)] = x
        return id

    def result(self, id: int) -> Evaluation:
        """Return a submitted call, once it is made. Each id can be collected once."""
        return self._evaluate(id, self._waiting.pop(id))

    @abstractmethod
    def _evaluate(self, id: int, x: Array) -> Evaluation: ...

    @abstractmethod
    def measure(self, start: Array, final: Array) -> dict[str, Any]:
        """Return `f_start`, `f_final` and whatever else a finished run is scored by."""
