"""What a problem is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from surrogate_core.arrays import Array


@dataclass(frozen=True)
class Problem:
    """A function of `inputs` numbers. Fits need its box; runs need the box or a start."""

    function: Callable[[Array], float]
    inputs: int
    minimum: float  # the reference value that runs are scored against
    bounds: tuple[tuple[float, float], ...] | None = None
    start: tuple[float, ...] | None = None

    @classmethod
    def on_box(
        cls, function: Callable[[Array], float], minimum: float, box: Sequence[tuple[float, float]]
    ) -> Self:
        bounds = tuple((float(low), float(high)) for low, high in box)
        return cls(function, len(bounds), float(minimum), bounds)

    def __call__(self, x: Array) -> float:
        # Solvers do visit points that overflow; they get inf or NaN, as from a simulator.
        with np.errstate(all="ignore"):
            return float(self.function(x))

    def from_unit_cube(self, points: Array) -> Array:
        lower, upper = np.array(self.bounds).T
        return lower + points * (upper - lower)
