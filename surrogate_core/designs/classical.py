"""The designs of response-surface methodology, in the unit cube. Each has a size of its own."""

from collections.abc import Iterator
from itertools import combinations, islice, product

import numpy as np

from surrogate_core.core.arrays import Array

CLASSICAL = ("factorial", "central_composite", "box_behnken")
DEFAULT_LEVELS, MOST_LEVELS = 3, 100

Points = Iterator[tuple[float, ...]]


def factorial(inputs: int, levels: int) -> Points:
    """Return every combination of evenly spaced levels."""
    return product(np.linspace(0, 1, levels).tolist(), repeat=inputs)


def central_composite(inputs: int) -> Points:
    """Yield the centre, the middle of each face, and the corners. No point leaves the bounds."""
    yield from _off_centre(inputs, 0, *[1] * (inputs > 1), inputs)


def box_behnken(inputs: int) -> Points:
    """Yield the centre, and each pair of inputs at its four extremes with the rest centred."""
    yield from _off_centre(inputs, 0, 2)


def _off_centre(inputs: int, *counts: int) -> Points:
    """Yield, for each count, all points with so many inputs at a bound and the rest centred."""
    for count in counts:
        for moved in combinations(range(inputs), count):
            for ends in product((0.0, 1.0), repeat=count):
                at = dict(zip(moved, ends, strict=True))
                yield tuple(at.get(k, 0.5) for k in range(inputs))


def first(points: Points, count: int) -> Array:
    return np.array(list(islice(points, count)))


def levels_within(points: int, inputs: int) -> int:
    """Return the most levels whose full factorial has no more than so many points."""
    return max(levels for levels in range(1, MOST_LEVELS + 1) if levels**inputs <= points)


def size_of(design: str, inputs: int, most: int | None) -> int:
    """Return a classical design's number of points. Only a factorial's depends on `most`."""
    if design == "factorial":
        return (levels_within(most, inputs) if most else DEFAULT_LEVELS) ** inputs
    if design == "central_composite":
        return 1 + 2 * inputs * (inputs > 1) + 2**inputs
    return 1 + 2 * inputs * (inputs - 1)
