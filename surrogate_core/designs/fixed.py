"""Designs of experiments in the unit cube."""

import math
from collections.abc import Callable

import numpy as np
import scipy  # which loads the slow scipy.stats only once a design is made
from numpy.random import Generator
from scipy.spatial import KDTree

from surrogate_core.core.arrays import Array
from surrogate_core.designs import classical as classical

MAXIMIN_CANDIDATES = 20
# With more inputs a tree compares nearly all pairs, so large designs are cut into slabs instead.
MOST_INPUTS_FOR_A_TREE, SLAB = 5, 2048
_ROWS = 64  # at a time, so that their distances stay in the cache


def lhs(points: int, inputs: int, rng: Generator) -> Array:
    return scipy.stats.qmc.LatinHypercube(inputs, rng=rng).random(points)


def maximin_lhs(points: int, inputs: int, rng: Generator) -> Array:
    """Return the one of 20 Latin hypercubes whose closest two points are furthest apart."""
    candidates = (lhs(points, inputs, rng) for _ in range(MAXIMIN_CANDIDATES))
    return max(candidates, key=_least_distance)


def _least_distance(design: Array) -> float:
    """Return the least distance between two points; in a large design, within any one slab."""
    if design.shape[1] <= MOST_INPUTS_FOR_A_TREE:
        return KDTree(design).query(design, k=2)[0][:, 1].min()
    least = np.inf
    for slab in np.array_split(design[design[:, 0].argsort()], math.ceil(len(design) / SLAB)):
        squares = (slab**2).sum(axis=1)
        for first in range(0, len(slab), _ROWS):
            rows = slice(first, first + _ROWS)
            gaps = squares[first:] - 2 * slab[rows] @ slab[first:].T
            np.fill_diagonal(gaps, np.inf)
            least = min(least, (gaps.min(axis=1) + squares[rows]).min())
    return math.sqrt(max(least, 0))


def sobol(points: int, inputs: int, rng: Generator) -> Array:
    # SciPy warns unless asked for a power of two; the first `points` are the same either way.
    return scipy.stats.qmc.Sobol(inputs, rng=rng).random_base2((points - 1).bit_length())[:points]


def halton(points: int, inputs: int, rng: Generator) -> Array:
    return scipy.stats.qmc.Halton(inputs, rng=rng).random(points)


def uniform(points: int, inputs: int, rng: Generator) -> Array:
    return rng.random((points, inputs), dtype=np.float64)


DESIGNS: dict[str, Callable[[int, int, Generator], Array]] = {
    "maximin_lhs": maximin_lhs,
    "lhs": lhs,
    "sobol": sobol,
    "halton": halton,
    "random": uniform,
    "factorial": lambda points, inputs, _: classical.first(
        classical.factorial(inputs, classical.levels_within(points, inputs)), points
    ),
    "central_composite": lambda points, inputs, _: classical.first(
        classical.central_composite(inputs), points
    ),
    "box_behnken": lambda points, inputs, _: classical.first(classical.box_behnken(inputs), points),
}
