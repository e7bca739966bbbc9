"""How solvers start and restart. Ours and the baselines do so alike, to compare fairly."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from surrogate_core.core.arrays import Array
from surrogate_core.core.feasible_set import NO_LIMIT, FeasibleSet

FIRST_SHARE = 0.1  # the default starting radius, over an input's range
FINAL_SHARE = 1e-8  # the default final radius, over the starting one
WIDEST_SIDE = 1e3  # times max(1, |x0|): a longer side of the box says little about the scale
LEAST_TERM = 0.03  # the least size of a term in a linear constraint, over that of its largest
SMALLEST_GUESS = 1e-100  # anything smaller is a way to write zero


class Restart(NamedTuple):
    """The place and size of a new descent. Both lengths are in starting radii."""

    distance: float  # from the best point so far, in a random direction
    radius: float


RESTARTS = (Restart(0.0, 3.0), Restart(1.0, 1.0), Restart(3.0, 1.0))


class SolverScaling(NamedTuple):
    """The coordinates x / scales in which a solver works, and its first and last radius in them.

    Scales are powers of two, so no bound is lost to rounding.
    """

    scales: Array
    radius: float
    final_radius: float


def choose_scaling(
    x0: Array,
    feasible: FeasibleSet,
    radius: float | None = None,
    tol: float | None = None,
    *,
    trust_x0: bool = True,
) -> SolverScaling:
    """Return the scaling in which all inputs' ranges are about equally long.

    The range of an input without two bounds is the size of its entry in x0, so that its unit does
    not matter. Where that entry is 0, or without `trust_x0`, it is the largest such entry, or 1.
    `radius` and `tol` are measured along the narrowest side of the box, or along the largest
    unbounded input if that is narrower.
    """
    sides = feasible.upper - feasible.lower
    free, bounded = sides > 0, sides < NO_LIMIT
    sizes = np.abs(x0.clip(feasible.lower, feasible.upper))
    guesses = _guessed_ranges(sizes, feasible, ~bounded) if trust_x0 else np.zeros(len(x0))
    guesses = np.where(guesses > SMALLEST_GUESS, guesses, sizes[~bounded].max(initial=1.0))
    ranges = np.where(bounded, np.minimum(sides, WIDEST_SIDE * sizes.clip(min=1)), guesses)

    widest_unbounded = [] if bounded.all() else [ranges[~bounded].max()]
    length = float(min([*ranges[free & bounded], *widest_unbounded], default=1.0))
    powers = np.log2(np.where(free, ranges / length, 1.0))
    # Rounding down in a box keeps the starting radius within a tenth of every side.
    scales = 2.0 ** np.where(bounded, np.floor(powers), np.round(powers))
    radius = radius or FIRST_SHARE * length
    return SolverScaling(scales, radius, min(tol or FINAL_SHARE * radius, radius))


def _guessed_ranges(sizes: Array, feasible: FeasibleSet, unbounded: NDArray[np.bool_]) -> Array:
    """Return the sizes of x0's entries, evened out where the feasible set ties inputs together."""
    if feasible.projections:  # a distance between points means that the inputs share a unit
        return np.full(len(sizes), sizes[unbounded].max(initial=0.0))
    # A projected start has entries such as 1e-17, which a row shows to be rounding error.
    weights = np.abs(feasible.rows)
    largest_terms = (weights * sizes).max(axis=1, keepdims=True)
    ratios = np.divide(largest_terms, weights, out=np.full_like(weights, np.inf), where=weights > 0)
    matching = ratios.min(axis=0, initial=np.inf)
    is_tied = np.isfinite(matching) & (sizes > 0)
    return np.where(is_tied, np.maximum(sizes, LEAST_TERM * matching), sizes)


def narrowest_side(feasible: FeasibleSet) -> float:
    """Return the shortest side of the box that is not 0, or infinity if there is none."""
    sides = feasible.upper - feasible.lower
    return float(sides.min(where=sides > 0, initial=np.inf))
