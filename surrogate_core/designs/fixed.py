"""Designs of experiments in the unit cube."""

import math
from collections.abc import Callable

import numpy as np
import scipy  # which loads the slow scipy.stats only for the designs that need it
from numpy.random import Generator
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

from surrogate_core.core.arrays import Array
from surrogate_core.designs import classical as classical

MAXIMIN_CANDIDATES = 20
MOST_POINTS_FOR_ALL_PAIRS = 140
# With more inputs a tree compares nearly all pairs, so large designs are cut into slabs instead.
MOST_INPUTS_FOR_A_TREE, SLAB = 5, 2048
_ROWS = 64  # at a time, so that their distances stay in the cache


def lhs(points: int, inputs: int, rng: Generator) -> Array:
    return _hypercube(points, inputs, rng.spawn(1)[0])


def maximin_lhs(points: int, inputs: int, rng: Generator) -> Array:
    """Return the one of 20 Latin hypercubes whose closest two points are furthest apart."""
    candidates = (_hypercube(points, inputs, each) for each in rng.spawn(MAXIMIN_CANDIDATES))
    return max(candidates, key=_least_distance)


def _hypercube(points: int, inputs: int, rng: Generator) -> Array:
    """Return the very points of SciPy's `LatinHypercube`, which takes far longer to set up.

    Stored calls were made at these points, so the order of the draws must stay.
    """
    offsets, slices = rng.random((points, inputs)), np.empty((inputs, points))
    slices[:] = np.arange(1, points + 1)
    return (rng.permuted(slices, axis=1, out=slices).T - offsets) / points


def _least_distance(design: Array) -> float:
    """Return the least distance between two points; in a large design, within any one slab."""
    points, inputs = design.shape
    if points <= MOST_POINTS_FOR_ALL_PAIRS:
        return pdist(design).min(initial=np.inf)
    if inputs <= MOST_INPUTS_FOR_A_TREE:
        # Random points have about one pair that is this close.
        tree, radius = KDTree(design, balanced_tree=False), points ** (-2 / inputs)
        while not len(pairs := tree.query_pairs(radius, output_type="ndarray")):
            radius *= 2
        return np.linalg.norm(design[pairs[:, 0]] - design[pairs[:, 1]], axis=1).min()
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
