"""Designs of experiments in the unit cube."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree
from scipy.stats import qmc

from surrogate_core.arrays import Array

MAXIMIN_CANDIDATES = 20


def lhs(points: int, inputs: int, rng: Generator) -> Array:
    return qmc.LatinHypercube(inputs, rng=rng).random(points)


def maximin_lhs(points: int, inputs: int, rng: Generator) -> Array:
    """Of 20 Latin hypercubes, the one whose closest two points are furthest apart."""
    candidates = (lhs(points, inputs, rng) for _ in range(MAXIMIN_CANDIDATES))
    return max(candidates, key=lambda design: KDTree(design).query(design, k=2)[0][:, 1].min())


def sobol(points: int, inputs: int, rng: Generator) -> Array:
    # SciPy warns unless asked for a power of two; the first `points` are the same either way.
    return qmc.Sobol(inputs, rng=rng).random_base2((points - 1).bit_length())[:points]


def halton(points: int, inputs: int, rng: Generator) -> Array:
    return qmc.Halton(inputs, rng=rng).random(points)


def uniform(points: int, inputs: int, rng: Generator) -> Array:
    return rng.random((points, inputs), dtype=np.float64)


DESIGNS: dict[str, Callable[[int, int, Generator], Array]] = {
    "maximin_lhs": maximin_lhs,
    "lhs": lhs,
    "sobol": sobol,
    "halton": halton,
    "random": uniform,
}
