"""The coordinates and the starting radius, chosen alike for our solver and its peers."""

from typing import Any, NamedTuple

import numpy as np

from surrogate_core.arrays import Array
from surrogate_core.optimize.feasible_set import box_limits

FINAL_SHARE = 1e-8  # the default final radius, over the starting one
# A side this many times longer than the start stands for "no limit", not for the input's scale.
WIDEST_SIDE = 1e3


class Frame(NamedTuple):
    """Solvers work on x / scales. Scales are powers of two, so no bound is lost to rounding."""

    scales: Array
    radius: float
    final_radius: float


def choose_frame(x0: Array, bounds: Any, radius: float | None, tol: float | None) -> Frame:
    """Shrink every input's range to about the narrowest, and start at a tenth of that.

    Inputs without two bounds share one range: their largest entry in x0, or 1.
    """
    lower, upper = box_limits(bounds, len(x0))
    sizes, free, bounded = np.maximum(np.abs(x0), 1.0), upper > lower, np.isfinite(upper - lower)
    unbounded_side = sizes[~bounded].max(initial=1.0)
    sides = np.where(bounded, np.minimum(upper - lower, WIDEST_SIDE * sizes), unbounded_side)[free]
    scales, length = np.ones(len(x0)), float(sides.min()) if free.any() else 1.0
    scales[free] = 2.0 ** np.floor(np.log2(sides / length))
    radius = radius or 0.1 * length
    return Frame(scales, radius, min(tol or FINAL_SHARE * radius, radius))
