"""A closed convex set, known through its projection."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import Bounds

from surrogate_core.arrays import Array

Projection = Callable[[Array], Array]


def box_limits(bounds: Any, inputs: int) -> tuple[Array, Array]:
    """Lower and upper limits (inputs,) from either of SciPy's forms of `bounds`, or from None."""
    if bounds is None:
        bounds = Bounds()
    elif not isinstance(bounds, Bounds):
        bounds = Bounds(
            [-np.inf if low is None else low for low, _ in bounds],
            [np.inf if high is None else high for _, high in bounds],
        )
    if len(bounds.lb) not in (1, inputs):
        raise ValueError(f"x0 has {inputs} inputs, but there are {len(bounds.lb)} bounds.")
    lower, upper = (np.broadcast_to(side, inputs).astype(float) for side in (bounds.lb, bounds.ub))
    if not (lower <= upper).all():
        raise ValueError(f"The bounds of input {np.argmin(lower <= upper)} leave no value.")
    return lower, upper


def as_projection(bounds: Any, projection: Projection | None, inputs: int) -> Projection:
    """The projection onto the box, or the user's own, checked."""
    if projection is None:
        lower, upper = box_limits(bounds, inputs)
        return lambda x: np.minimum(np.maximum(x, lower), upper)
    if bounds is not None:
        raise ValueError("Give bounds or a projection, not both: let the projection keep the box.")

    def checked(x: Array) -> Array:
        point = np.array(projection(x.copy()), dtype=float)
        if point.shape != x.shape or not np.isfinite(point).all():
            raise ValueError(f"The projection must return {inputs} finite numbers, not {point}.")
        return point

    return checked
