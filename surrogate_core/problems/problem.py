"""What a problem is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.optimize import least_squares, minimize

from surrogate_core.core.arrays import Array

Residuals = Callable[[Array], Array]


@dataclass(frozen=True)
class Problem:
    """A function of `inputs` numbers. Fits need its box; runs need the box or a start."""

    function: Callable[[Array], float]
    inputs: int
    minimum: float  # the reference value that runs are scored against
    bounds: tuple[tuple[float, float], ...] | None = None
    start: tuple[float, ...] | None = None
    constraints: tuple[Any, ...] = ()  # LinearConstraint or Ball
    projection: Callable[[Array], Array] | None = None
    residuals: Residuals | None = None  # where the function is the sum of their squares

    @classmethod
    def on_box(
        cls, function: Callable[[Array], float], minimum: float, box: Sequence[tuple[float, float]]
    ) -> Self:
        bounds = tuple((float(low), float(high)) for low, high in box)
        return cls(function, len(bounds), float(minimum), bounds)

    @classmethod
    def of_squares(cls, residuals: Residuals, minimum: float, start: Sequence[float]) -> Self:
        function, point = partial(_sum_of_squares, residuals), tuple(map(float, start))
        return cls(function, len(point), minimum, start=point, residuals=residuals)

    def __call__(self, x: Array) -> float:
        # Solvers do visit points that overflow; they get inf or NaN, as from a simulator.
        with np.errstate(all="ignore"):
            return float(self.function(x))

    def from_unit_cube(self, points: Array) -> Array:
        lower, upper = np.array(self.bounds).T
        return lower + points * (upper - lower)

    def place(self, x: Array) -> Array:
        """The coordinates in which flaws are laid out: the unit cube's, where there is a box."""
        if self.bounds is None:
            return x
        lower, upper = np.array(self.bounds).T
        return (x - lower) / np.where(upper > lower, upper - lower, 1.0)

    def nearby_minimiser(self, start: Array) -> Array:
        """Where a method with derivatives ends. Only for functions that cost nothing."""
        with np.errstate(all="ignore"):
            if self.residuals and not (self.bounds or self.constraints):
                return least_squares(self.residuals, start, ftol=1e-12).x
            size = abs(self(start)) or 1.0
            sets = {"bounds": self.bounds, "constraints": self.constraints}
            return minimize(lambda x: self(x) / size, start, method="SLSQP", tol=1e-12, **sets).x


def _sum_of_squares(residuals: Residuals, x: Array) -> float:
    values = residuals(x)
    return float(values @ values)
