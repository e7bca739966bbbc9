"""Telling noise from a smooth trend, in values along a line."""

from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from surrogate_core.core.arrays import Array

LOWEST_DEGREE, HIGHEST_DEGREE = 2, 6
AGREEMENT = 2.5  # the most that two more degrees may cut the residuals of noise
BREAK = 5.0  # the most that allowing for one kink or edge may cut them
ROUNDING = 1e-11  # noise below this share of the value is left alone


class Roughness(NamedTuple):
    """What values along a line show of their noise, in standard deviations."""

    deviation: float  # 0 if they look smooth
    ceiling: float  # the most that their trend could hide
    worst: int  # the index of the value that lies furthest from a parabola


def roughness(places: Array, values: Array) -> Roughness:
    """The noise in `values` at rising `places` in [0, 1], of which there should be ten or more.

    As with the differences of Moré and Wild (2011), what a polynomial leaves of a smooth function
    falls with its degree, and what it leaves of noise does not. Fits allow uneven places.
    """
    size = float(np.abs(values).max()) or 1.0
    centred = values / size - np.mean(values / size)
    terms = np.linalg.qr(chebvander(2 * places - 1, HIGHEST_DEGREE))[0].T
    residuals = centred - np.cumsum(terms * (terms @ centred)[:, None], axis=0)  # by degree
    freedom = len(values) - 1 - np.arange(len(terms))
    levels = np.sqrt((residuals**2).sum(axis=1) / freedom)

    flat_levels = (
        level
        for level, later in zip(levels[LOWEST_DEGREE:], levels[LOWEST_DEGREE + 2 :], strict=False)
        if ROUNDING < level < AGREEMENT * later
    )
    deviation = next(flat_levels, 0.0)
    if deviation and deviation > BREAK * _level_with_a_break(places, centred):
        deviation = 0.0
    worst = int(np.abs(residuals[LOWEST_DEGREE]).argmax())
    return Roughness(float(size * deviation), float(size * levels[-2]), worst)


def _level_with_a_break(places: Array, values: Array) -> float:
    """The least residual deviation of a cubic whose value and slope may jump at one place."""
    cubic, least = chebvander(2 * places - 1, 3), np.inf
    for place in places[1:]:
        beyond = places >= place
        terms = np.column_stack([cubic, beyond, beyond * places])
        least = min(
            least, float(np.linalg.norm(terms @ np.linalg.lstsq(terms, values)[0] - values))
        )
    return float(least / np.sqrt(len(values) - cubic.shape[1] - 2))
