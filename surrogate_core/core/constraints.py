"""Convex sets that SciPy has no class for, as constraints that its own solvers also accept."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import LinearConstraint, NonlinearConstraint

from surrogate_core.core.arrays import Array
from surrogate_core.core.errors import require_number


class Ball(NonlinearConstraint):
    """The constraint that a point lies within `radius` of `centre`.

    Examples
    --------
    >>> Ball([0, 0], 5).project([6.0, 8.0]).round(6).tolist()
    [3.0, 4.0]
    """

    def __init__(self, centre: ArrayLike, radius: float) -> None:
        require_number("radius", radius, zero=True)
        self.centre, self.radius = np.array(centre, dtype=float).ravel(), float(radius)
        if not np.isfinite(self.centre).all():
            raise ValueError(f"A ball's centre must be finite, not {self.centre}.")
        super().__init__(self._squared_distance, -np.inf, self.radius**2, jac=self._slope)

    def project(self, x: Array) -> Array:
        """Return the point of the ball that is nearest to x."""
        distance = float(np.linalg.norm(x - self.centre))
        if distance <= self.radius:
            return x
        # A hair inside, so that rounding leaves no point out.
        margin = 8 * np.finfo(float).eps * (self.radius + np.linalg.norm(self.centre))
        return self.centre + (x - self.centre) * max(self.radius - margin, 0.0) / distance

    def _squared_distance(self, x: Array) -> float:
        return float((x - self.centre) @ (x - self.centre))

    def _slope(self, x: Array) -> Array:
        return 2 * (x - self.centre)


class Simplex(LinearConstraint):
    """The constraint that `inputs` numbers, none of them negative, add up to `total`.

    Examples
    --------
    >>> from scipy.optimize import minimize
    >>> found = minimize(lambda x: x @ x, [1, 0], method=svr_trust_region, constraints=Simplex(2))
    >>> found.x.round(3).tolist()
    [0.5, 0.5]
    """

    def __init__(self, inputs: int, total: float = 1.0) -> None:
        require_number("total", total, zero=True)
        rows = np.vstack([np.eye(inputs), np.ones(inputs)])
        super().__init__(rows, [0.0] * inputs + [total], [np.inf] * inputs + [total])
