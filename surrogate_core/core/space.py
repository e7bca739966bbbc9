"""The search space of a problem, and the changes of coordinates within it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import LinearConstraint

from surrogate_core.core.arrays import Array
from surrogate_core.core.constraints import Ball, Simplex
from surrogate_core.core.digests import digest
from surrogate_core.core.feasible_set import NO_LIMIT, FeasibleSet, Projection
from surrogate_core.core.inputs import REAL, InputType, Value, read_input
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

    A point is a float64 vector, in the order of `names`, with a category as its index.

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
    types: tuple[InputType, ...] = ()  # empty where all inputs are plain real numbers

    @classmethod
    def of(cls, bounds: Mapping[str, Any]) -> Self:
        """Return the space of some inputs, each written as under a study's `bounds`."""
        ends, types = zip(*map(read_input, bounds.values()), strict=True)
        return cls(tuple(bounds), ends, types=types if set(types) != {REAL} else ())

    def started_at(self, start: tuple[float, ...] | None) -> Self:
        """Return the space with this start, and with infinity for the bounds that stand for it.

        A bound such as 1e20 does, unless the start is of its order or the range is all positive
        and has no start: a number of atoms may well run up to there.
        """
        bounds = []
        for k, (ends, kind) in enumerate(
            zip(self.bounds or (), self.type_of.values(), strict=False)
        ):
            is_far = abs(start[k]) < 1e-9 * NO_LIMIT if start else ends[0] <= -NO_LIMIT
            is_open = np.abs(ends) >= (NO_LIMIT if is_far and kind == REAL else np.inf)
            bounds.append(tuple(np.where(is_open, np.copysign(np.inf, ends), ends).tolist()))
        return replace(self, bounds=tuple(bounds) or None, start=start)

    @property
    def inputs(self) -> int:
        return len(self.names)

    @property
    def identity(self) -> bytes:
        return digest(self.names, self.numbers, self.projection_code, self.types)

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

    @property
    def type_of(self) -> dict[str, InputType]:
        return dict(zip(self.names, self.types or [REAL] * self.inputs, strict=True))

    @cached_property
    def is_log(self) -> NDArray[np.bool_]:
        return np.array([each.log for each in self.type_of.values()])

    @cached_property
    def is_category(self) -> NDArray[np.bool_]:
        return np.array([bool(each.choices) for each in self.type_of.values()])

    @cached_property
    def is_discrete(self) -> NDArray[np.bool_]:
        return self.is_category | [each.integer for each in self.type_of.values()]

    @property
    def is_bounded(self) -> bool:
        return bool(self.bounds and np.isfinite(self.bounds).all())

    def named(self, x: Array) -> dict[str, Value]:
        """Return a point by input name, with an int for an integer and text for a category."""
        pairs = zip(self.type_of.items(), x.tolist(), strict=False)
        return {name: kind.value(number) for (name, kind), number in pairs}

    def point(self, values: Mapping[str, Any]) -> Array:
        """Return the vector of a point that is given by input name."""
        return np.array([kind.number(values[name]) for name, kind in self.type_of.items()])

    def exact_point(self, values: Mapping[str, Any]) -> Array:
        """Return that vector, or raise ValueError for an unknown choice or a fraction of an int."""
        if self.named(x := self.point(values)) != values:
            raise ValueError("An integer input is not whole.")
        return x

    def from_unit_cube(self, points: Array) -> Array:
        """Return the points of the space that correspond to points of the unit cube.

        Each value of an integer or a category has an equal share of its side of the cube.
        """
        # Ledgers compare points exactly, so this arithmetic must stay as it is.
        lower, upper = self._scaled_bounds(self.is_log)
        x = lower + points * (upper - lower)
        return self._unscaled(x, self.is_log) if self.types else x

    def to_unit_cube(self, x: Array) -> Array:
        """Return points scaled to the unit cube. An input without two bounds stays as it is."""
        if self.bounds is None:
            return x
        offsets, units = self.unit_cube_map
        return ((_logs(x, self.is_log) if self.types else x) - offsets) / units

    @property
    def unit_cube_map(self) -> tuple[Array, Array]:
        """The offsets and the units of `to_unit_cube`, which come after any logarithm."""
        lower, upper = self._scaled_bounds(self.is_log)
        is_bounded = upper - lower < np.inf
        sides = np.where(is_bounded & (upper > lower), upper - lower, 1.0)
        return np.where(is_bounded, lower, 0.0), sides

    def encode(self, x: Array) -> Array:
        """Return points (n, inputs) as models get them: in the unit cube, categories one-hot."""
        unit = self.to_unit_cube(x)
        if not self.is_category.any():
            return unit
        counts = [len(each.choices) for each in self.types]
        columns = [x[:, [k]] == np.arange(n) if n else unit[:, [k]] for k, n in enumerate(counts)]
        return np.hstack(columns, dtype=float)

    @property
    def is_discrete_encoded(self) -> NDArray[np.bool_]:
        """For each column that `encode` gives, whether it has no values between its levels."""
        return np.repeat(self.is_discrete, [len(t.choices) or 1 for t in self.type_of.values()])

    @cached_property
    def relaxed(self) -> Self:
        """The space of real inputs that a continuous solver searches, in logs where it can."""
        if not self.types:
            return self
        lower, upper = self._scaled_bounds(self._is_relaxed_in_logs).tolist()
        return replace(self, bounds=tuple(zip(lower, upper, strict=True)), start=None, types=())

    def to_relaxed(self, x: Array) -> Array:
        return _logs(x, self._is_relaxed_in_logs) if self.types else x

    def from_relaxed(self, z: Array) -> Array:
        """Return the point that a continuous solver means: out of logs, with integers rounded."""
        return self._unscaled(z, self._is_relaxed_in_logs) if self.types else z

    @cached_property
    def _is_relaxed_in_logs(self) -> NDArray[np.bool_]:
        """The log inputs that no constraint involves, since in logs its set would not be convex."""
        if self.projection_code or any(isinstance(each, Ball) for each in self.constraints):
            return np.zeros(self.inputs, bool)
        rows = np.vstack([np.zeros(self.inputs), *(each.A for each in self.constraints)])
        return self.is_log & ~rows.any(axis=0)

    def _scaled_bounds(self, in_logs: NDArray[np.bool_]) -> Array:
        """Return the lower and the upper bounds, with half a step beyond those of an integer."""
        ends = np.array(self.bounds).T
        if not self.types:
            return ends
        return _logs(ends + np.outer([-0.5, 0.5], self.is_discrete & (ends[0] < ends[1])), in_logs)

    def _unscaled(self, z: Array, in_logs: NDArray[np.bool_]) -> Array:
        with np.errstate(over="ignore"):
            x = np.where(in_logs, np.exp(z), z)
        x, (lower, upper) = np.where(self.is_discrete, np.rint(x) + 0.0, x), np.array(self.bounds).T
        # A point on a bound must come back exactly there, whatever exp and rint make of it.
        for end, scaled in zip((lower, upper), self._scaled_bounds(in_logs), strict=True):
            is_there = np.isclose(z, scaled, rtol=1e-14, atol=1e-14) & (in_logs | self.is_discrete)
            x = np.where(is_there, end, x)
        return x

    def starting_point(self, stream_name: str, seed: int) -> Array:
        """Return the space's own start or else a random point, which all solvers share."""
        if self.start is None:
            x = self.from_unit_cube(stream(stream_name, seed, "start").random(self.inputs))
        else:
            x = np.array(self.start)
        return self.rounded(self.feasible_set.project(x))

    def rounded(self, x: Array) -> Array:
        """Return the point with whole numbers for its integers and categories."""
        return np.where(self.is_discrete, np.rint(x), x) if self.types else x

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

        parts = {name: moved(getattr(self, name)) for name in ("bounds", "start", "types")}
        return replace(self, names=names, constraints=tuple(map(moved, self.constraints)), **parts)


def _logs(x: Array, where: NDArray[np.bool_]) -> Array:
    with np.errstate(all="ignore"):
        return np.where(where, np.log(x), x)


# Not a cached property: spaces are pickled, and a feasible set holds closures.
@lru_cache(maxsize=64)
def _feasible_set(space: Space) -> FeasibleSet:
    return FeasibleSet.of(space.inputs, space.bounds, space.constraints, space.projection)
