"""Designs whose first points do not depend on how many follow."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator

from surrogate_core.core.arrays import Array
from surrogate_core.designs.classical import MOST_LEVELS, factorial, first, levels_within
from surrogate_core.designs.fixed import DESIGNS, MAXIMIN_CANDIDATES

NEIGHBOURS = 500  # the latest points, from which a candidate keeps its distance
MOST_COORDINATES = 25_000  # of those, so that many inputs make a point cost no more


def growing_lhs(points: int, inputs: int, rng: Generator, candidates: int = 1) -> Array:
    """Return a design that is a Latin hypercube at every power of two.

    Each point takes slices that no other holds, and the slices are halved whenever all are taken.
    Of its candidates, a point is the one furthest from the others.
    """
    design, columns, slices = np.empty((points, inputs)), np.arange(inputs), 1
    neighbours = min(NEIGHBOURS, MOST_COORDINATES // inputs) if candidates > 1 else 0
    free = np.zeros((1, inputs), int)
    for row in range(points):
        if row == slices:
            slices *= 2
            free = (design[:row] * slices).astype(int) ^ 1  # the other half of each point's slice
        picks = rng.integers(slices - row, size=(candidates, inputs))
        options = (free[picks, columns] + rng.uniform(0, 1 - 1e-9, picks.shape)) / slices
        # Distances wrap around the cube, or points would crowd its faces.
        gaps = np.abs(options[:, None] - design[max(row - neighbours, 0) : row])
        room = (np.minimum(gaps, 1 - gaps) ** 2).sum(axis=2).min(axis=1, initial=np.inf)
        design[row] = options[room.argmax()]
        free[picks[room.argmax()], columns] = free[slices - row - 1]
    return design


def growing_kind(design: str, points: int, inputs: int) -> str:
    """Return a design's name in `GROWING_DESIGNS`. Each size of a factorial has its own."""
    return f"factorial {levels_within(points, inputs)}" if design == "factorial" else design


def _factorial(levels: int, points: int, inputs: int, _: Generator) -> Array:
    return first(factorial(inputs, levels), points)


GROWING_DESIGNS: dict[str, Callable[[int, int, Generator], Array]] = DESIGNS | {
    "lhs": growing_lhs,
    "maximin_lhs": partial(growing_lhs, candidates=MAXIMIN_CANDIDATES),
    **{f"factorial {levels}": partial(_factorial, levels) for levels in range(2, MOST_LEVELS + 1)},
}
