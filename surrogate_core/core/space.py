"""The search space of a problem, and the changes of coordinates within it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.optimize import LinearConstraint

from surrogate_core.core.arrays import Array
from surrogate_core.core.constraints import Ball, Simplex
from surrogate_core.core.digests import digest
from surrogate_core.core.feasible_set import FeasibleSet, Projection
from surrogate_core.core.streams import stream
from surrogate_core.core.targets import load

Box = tuple[tuple[float, float], ...]


class ProjectionCode(NamedTuple):
    """A user's projection, by name, so that it is imported only where it is called."""

    target: str  # module:attribute
    version: bytes  # of its source and of all that it imports


@dataclass(frozen=True, eq=False)
class Space:
    """A problem's named inputs, with their bounds, their known constraints and a start.

    A point is a float64 vector, in the order of `names`.

    Attributes
    ----------
    names : tuple of str
        The names of the inputs.
    bounds : tuple of (float, float), or None
        The lowest and the highest value of each input.

    Examples
    --------
    >>> import numpy as np
    >>> space = Space(("span", "sweep"), ((8.0, 12.0), (0.0, 30.0)))
    >>> space.to_unit_cube(np.array([9.0, 15.0])).tolist()
    [0.25, 0.5]
    """

    names: tuple[str, ...]
    bounds: Box | None = None
    start: tuple[float, ...] | None = None
    constraints: tuple[LinearConstraint | Ball, ...] = ()
    projection_code: ProjectionCode | None = None

    @property
    def inputs(self) -> int:
        return len(self.names)

    @property
    def identity(self) -> bytes:
        return digest(self.names, self.numbers, self.projection_code)

    @property
    def numbers(self) -> list[list[float]]:
        """The bounds, the start and each constraint, as flat lists."""
        sets: Any = (
            [[c.radius], c.centre] if isinstance(c, Ball) else [c.A.ravel(), c.lb, c.ub]
            for c in self.constraints
        )
        parts: list[Any] = [self.bounds or (), self.start or (), *map(np.concatenate, sets)]
        return [np.ravel(part).tolist() for part in parts]

    @property
    def projection(self) -> Projection | None:
        return load(self.projection_code.target) if self.projection_code else None

    @property
    def feasible_set(self) -> FeasibleSet:
        return _feasible_set(self)

    def from_unit_cube(self, points: Array) -> Array:
        """Return the points within the bounds that correspond to points of the unit cube."""
        # Ledgers compare points exactly, so this arithmetic must stay as it is.
        lower, upper = np.array(self.bounds).T
        return lower + points * (upper - lower)

    def to_unit_cube(self, x: Array) -> Array:
        """Return points scaled so that the bounds become 0 and 1. Without bounds, return x."""
        if self.bounds is None:
            return x
        lower, upper = np.array(self.bounds).T
        return (x - lower) / np.where(upper > lower, upper - lower, 1.0)

    def starting_point(self, stream_name: str, seed: int) -> Array:
        """Return the space's own start or else a random point, which all solvers share."""
        if self.start is not None:
            return self.feasible_set.project(np.array(self.start))
        unit = stream(stream_name, seed, "start").random(self.inputs)
        return self.feasible_set.project(self.from_unit_cube(unit))

    def positions(self, names: Sequence[str]) -> list[int]:
        """Return the indices that put a point's coordinates in the order of `names`."""
        return [self.names.index(name) for name in names]

    def reordered(self, names: tuple[str, ...]) -> Self:
        """Return the same space with its inputs in another order. It must have no projection."""
        order = self.positions(names)

        def moved(each: Any) -> Any:
            if isinstance(each, Ball):
                return Ball(each.centre[order], each.radius)
            if isinstance(each, Simplex):
                return each
            if isinstance(each, LinearConstraint):
                return LinearConstraint(each.A[:, order], each.lb, each.ub)
            return each and tuple(each[position] for position in order)

        bounds, start, *sets = map(moved, (self.bounds, self.start, *self.constraints))
        return replace(self, names=names, bounds=bounds, start=start, constraints=tuple(sets))


# Not a cached property: spaces are pickled, and a feasible set holds closures.
@lru_cache(maxsize=64)
def _feasible_set(space: Space) -> FeasibleSet:
    return FeasibleSet.of(space.inputs, space.bounds, space.constraints, space.projection)
