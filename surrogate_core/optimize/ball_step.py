"""The lowest point of a quadratic in the unit ball."""

import numpy as np
from numba import njit

from surrogate_core.core.arrays import Array
from surrogate_core.optimize.local_model import LocalModel


def minimise_in_unit_ball(model: LocalModel) -> Array:
    """The global minimiser, by the secular equation of Moré and Sorensen (1983)."""
    curvatures, axes = model.spectrum
    return axes @ _along_axes(model.gradient @ axes, curvatures)


@njit("f8[::1](f8[::1], f8[::1])", cache=True, error_model="numpy")
def _along_axes(slopes: Array, curvatures: Array) -> Array:
    """For a diagonal Hessian, in rising order."""
    k, size = len(slopes), 1e-300
    for i in range(k):
        size = max(size, abs(slopes[i]), abs(curvatures[i]))
    lowest, step = min(curvatures[0], 0.0), np.zeros(k)
    damping = 1e-14
    for i in range(k):
        damping = max(damping, (abs(slopes[i]) - curvatures[i] + lowest) / size)

    squared = 0.0
    for _ in range(60):  # from the left, Newton's method on 1/‖step‖ rises to the root
        squared = rate = 0.0
        for i in range(k):
            stiffness = (curvatures[i] - lowest) / size + damping
            step[i] = -slopes[i] / size / stiffness
            squared += step[i] ** 2
            rate += step[i] ** 2 / stiffness
        if squared < 1 + 1e-12:
            break
        damping += (np.sqrt(squared) - 1) * squared / rate
    if squared < 1 - 1e-9 and lowest < -1e-12 * size:
        # The hard case: no slope along the most negative curvature, so follow it to the edge.
        step[0] = np.copysign(np.sqrt(1 - squared + step[0] ** 2), step[0])
    return step
