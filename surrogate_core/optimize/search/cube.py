"""The coordinates in which the search works: the inputs that can vary, on the unit cube."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product

import numpy as np
from numpy.random import Generator

from surrogate_core.core.arrays import Array
from surrogate_core.core.feasible_set import LOOSEST, EmptySetError, FeasibleSet
from surrogate_core.core.inputs import InputType
from surrogate_core.core.polyhedron import Polyhedron
from surrogate_core.core.space import Space

CHOICE_DISTANCE = 0.3  # between two choices of a category, where a whole side is 1
STEP_REACH = 8  # in radii, the longest step of a discrete input that a region holds
COARSE = 10  # the most steps of an integer that is coarse
INSIDE = 1e-9  # the tolerance of a known constraint after rounding
MOST_LISTED = 100_000  # points of a finite space that are gone through to find an untried one


class Cube:
    """A space's free inputs, scaled so that their bounds are 0 and 1, in logs where they ask.

    An input that lacks a bound has the unit interval around its start, and may leave it.
    """

    def __init__(self, space: Space, known: FeasibleSet, start: Array) -> None:
        self.known, reach = known, 2 * np.maximum(np.abs(start), 1)
        low = np.where(known.lower > -np.inf, known.lower, start - reach)
        high = np.where(known.upper < np.inf, known.upper, start + reach)
        low = np.where(space.is_discrete, np.ceil(low), low)
        high = np.where(space.is_discrete, np.floor(high), high)
        if (low > high).any():
            raise EmptySetError("The constraints leave an integer input no whole value.")
        self._typed = replace(space, bounds=tuple(zip(low, high, strict=True)))
        logs = tuple(InputType(log=each) for each in space.is_log) if space.is_log.any() else ()
        self._smooth = replace(self._typed, types=logs)
        self._low, self._high, self._free = low, high, high > low
        self._floor = np.where(known.lower > -np.inf, low, -np.inf)
        self._ceiling = np.where(known.upper < np.inf, high, np.inf)
        # Projections then measure distance much as the cube does.
        self._scales = np.ldexp(1.0, np.frexp(np.where(self._free, high - low, 1.0))[1])
        self.size = int(self._free.sum())
        self.lower = np.where(known.lower > -np.inf, 0.0, -1e6)[self._free]
        self.upper = np.where(known.upper < np.inf, 1.0, 1e6)[self._free]
        self.is_category = space.is_category[self._free]
        self.is_real = ~space.is_discrete[self._free]
        self.is_integer = ~self.is_real & ~self.is_category
        self._steps = (high - low)[self._free]
        # Where each column of `encode` would be 0 in its own units, if it is positive and no log.
        zeros = np.where((known.lower > 0) & ~space.is_log, -low, -np.inf)[self._free] / self._steps
        choices = np.full(int((self._steps + 1)[self.is_category].sum()), -np.inf)
        self.zeros = np.append(zeros[~self.is_category], choices)
        # Each value of a coarse input poses a problem of its own in the real inputs.
        is_coarse = self.is_category | (self.is_integer & (self._steps <= COARSE))
        self.is_coarse = is_coarse & self.is_real.any()

    def points(self, U: Array, is_rounded: bool = True) -> Array:
        """Return the space's points for points of the cube."""
        full = np.zeros((*U.shape[:-1], len(self._free)))
        full[..., self._free] = U
        x = self._smooth.from_unit_cube(full)
        if not is_rounded:
            return x
        x = np.where(self._typed.is_discrete, np.rint(x), x)
        return np.clip(x, self._floor, self._ceiling) + 0.0

    def unit(self, x: Array) -> Array:
        return self._smooth.to_unit_cube(x)[..., self._free]

    def contains(self, x: Array, tolerance: float = LOOSEST) -> bool:
        slack = 1e-12 * (self._high - self._low)
        is_in_box = ((x >= self._floor - slack) & (x <= self._ceiling + slack)).all()
        return bool(is_in_box) and (self.known.is_box or self.known.contains(x, tolerance))

    def rounded(self, U: Array) -> Array:
        U = np.clip(U, self.lower, self.upper)
        return U if self.is_real.all() else np.where(self.is_real, U, self.unit(self.points(U)))

    def spread(self, U: Array) -> Array:
        """Return points for uniform ones, such that each whole value has an equal share."""
        full = np.zeros((len(U), len(self._free)))
        full[:, self._free] = U
        return self.unit(self._typed.from_unit_cube(full))

    def admitted(self, u: Array) -> Array | None:
        """Return a point of the space near u that keeps the known constraints, if one is found."""
        x, is_whole = self.points(u), self._typed.is_discrete
        if self.known.is_box or self.known.contains(x, 0.0):
            return x
        with suppress(EmptySetError):
            x = self._projected(self.known, x)
            if is_whole.any():
                x = np.where(is_whole, np.clip(np.rint(x), self._low, self._high) + 0.0, x)
                ends = (np.where(is_whole, x, end) for end in (self.known.lower, self.known.upper))
                x = self._projected(replace(self.known, lower=next(ends), upper=next(ends)), x)
            return x if self.contains(x, INSIDE) else None
        return None

    def faces(self) -> Polyhedron:
        """Return the known linear constraints, on the space's points."""
        rows, limits = self.known.rows, [self.known.highest, -self.known.lowest]
        return Polyhedron.of(np.vstack([rows, -rows]), np.concatenate(limits))

    def encode(self, U: Array) -> Array:
        """Return points as models get them, with a column for each choice of a category."""
        if not self.is_category.any():
            return U
        choices = [
            np.rint(U[:, [k]] * self._steps[k]) == np.arange(self._steps[k] + 1)
            for k in np.flatnonzero(self.is_category)
        ]
        return np.hstack([U[:, ~self.is_category], *choices])

    def distances(self, U: Array, u: Array) -> Array:
        """Return the largest difference in any input between u and each of some points."""
        apart = np.abs(U - u)
        if self.is_category.any():
            apart = np.where(self.is_category, CHOICE_DISTANCE * (apart > 1e-9), apart)
        return apart.max(axis=-1, initial=0.0)

    def box(self, centre: Array, radius: float) -> Array:
        """Return a region's two corners.

        It holds the next integers and every choice, until it is much smaller than their steps.
        Those inputs are then held still, so that the models can resolve the real ones.
        """
        corners = np.clip([centre - radius, centre + radius], self.lower, self.upper)
        if self.is_real.all():
            return corners
        low, high = self.next_values(centre)
        steps = np.where(self.is_category, CHOICE_DISTANCE, np.maximum(centre - low, high - centre))
        is_held = ~self.is_real & (steps > STEP_REACH * radius) & self.is_real.any()
        return np.where(
            is_held, centre, [np.minimum(corners[0], low), np.maximum(corners[1], high)]
        )

    def next_values(self, u: Array) -> Array:
        """Return the corners of the least box around u with the next integers and every choice."""
        x, step = self.points(u), self._typed.is_discrete
        corners = self.unit(np.clip([x - step, x + step], self._floor, self._ceiling))
        return np.where(self.is_category, [[0.0], [1.0]], np.where(self.is_real, u, corners))

    def neighbours(self, u: Array) -> Array:
        """Return the points that differ from u by one step of an integer, or in one choice."""
        x, found = self.points(u), [np.empty((0, len(self._free)))]
        for k in np.flatnonzero(self._typed.is_discrete & self._free):
            reach = self._high[k] if self._typed.is_category[k] else 1
            values = np.arange(
                max(x[k] - reach, self._low[k]), min(x[k] + reach, self._high[k]) + 1
            )
            found.append(np.where(np.arange(len(x)) == k, values[values != x[k], None], x))
        return self.unit(np.vstack(found))

    def scattered(self, rng: Generator) -> Iterator[Array]:
        """Yield random points of the cube and then, if the space is small and finite, them all."""
        yield from self.spread(rng.random((200, self.size)))
        if not self.is_real.any() and math.prod(self._steps + 1) <= MOST_LISTED:
            axes = [
                np.arange(low, high + 1) if is_free else [low]
                for low, high, is_free in zip(self._low, self._high, self._free, strict=True)
            ]
            yield from self.unit(rng.permutation(np.array(list(product(*axes)))))

    def _projected(self, onto: FeasibleSet, x: Array) -> Array:
        if onto.projections:  # a projection is exact, and quickest, in its own units
            return onto.project(x)
        return onto.in_units_of(self._scales).project(x / self._scales) * self._scales
