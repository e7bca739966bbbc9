"""Limits on a problem's outputs."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from surrogate_core.core.errors import require_finite


class Limit(NamedTuple):
    """The lowest or the highest value that one output may have."""

    output: str
    side: Literal["min", "max"]
    bound: float

    def margin(self, value: float) -> float:
        """Return how far a value is inside the limit, which is below 0 if it is outside."""
        return self.bound - value if self.side == "max" else value - self.bound

    def excess(self, value: float) -> float:
        """Return how far a value is outside the limit, as a share of a bound other than 0."""
        return -self.margin(value) / (abs(self.bound) or 1.0)

    def value_at(self, excess: float) -> float:
        """Return the value that has this excess."""
        return self.bound + (excess if self.side == "max" else -excess) * (abs(self.bound) or 1.0)


def read_limits(output: str, given: Any) -> list[Limit]:
    """Return the limits that a user writes as {min, max}, or raise ValueError."""
    if not isinstance(given, Mapping) or not given or given.keys() - {"min", "max"}:
        raise ValueError("A limit is {min: number}, {max: number}, or both.")
    limits = [Limit(output, side, require_finite(side, given[side])) for side in given]
    if len(limits) == 2 and not given["min"] < given["max"]:
        raise ValueError("'min' must be below 'max': no call would meet an equality exactly.")
    return sorted(limits)
