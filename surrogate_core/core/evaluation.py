"""One evaluation of a problem at a point, and the interface of whatever carries it out."""

import math
from collections.abc import Mapping
from typing import NamedTuple, Protocol

from surrogate_core.core.arrays import Array


class Evaluation(NamedTuple):
    """The result of calling a problem's source at one point."""

    id: int  # counts the points that one evaluator was given, from 0
    x: Array
    value: float  # of the problem's output; NaN if the call failed
    outputs: Mapping[str, float] = {}  # all that the source gave, by name
    error: str = ""
    seconds: float = math.nan  # NaN where the source does not time its calls


class Evaluator(Protocol):
    """The place where a problem's calls run: in this process, or through a simulator's ledger."""

    def submit(self, x: Array) -> int:
        """Ask for a call at x, and return its id."""

    def result(self, id: int) -> Evaluation:
        """Wait for a submitted call, and return it. Each id can be collected once."""
