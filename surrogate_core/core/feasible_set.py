"""A closed convex set: a box, linear constraints, and sets known through their projections."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.optimize import Bounds, LinearConstraint
from scipy.sparse import issparse

from surrogate_core.core.arrays import Array
from surrogate_core.core.constraints import Ball
from surrogate_core.core.polyhedron import Polyhedron

Projection = Callable[[Array], Array]

ROUNDING = 32 * float(np.finfo(float).eps)
MOST_CUTS = 200
NO_LIMIT = 1e19  # a bound or a side of the box this large is a way to write infinity
# A user's projection may come from an iterative solver, and be no more exact than this.
LOOSEST = 1e-7


class EmptySetError(ValueError):
    """The bounds and constraints leave no point."""

    def __init__(self, reason: str = "The bounds and constraints have no point in common.") -> None:
        super().__init__(f"The feasible set is empty. {reason}")


def box_limits(bounds: Any, inputs: int) -> tuple[Array, Array]:
    """Return lower and upper limits (inputs,) from either of SciPy's `bounds`, or from None."""
    if bounds is None:
        bounds = Bounds()
    elif not isinstance(bounds, Bounds):
        bounds = Bounds(
            [-np.inf if low is None else low for low, _ in bounds],
            [np.inf if high is None else high for _, high in bounds],
        )
    if len(bounds.lb) not in (1, inputs):
        raise ValueError(f"x0 has {inputs} inputs, but there are {len(bounds.lb)} bounds.")
    lower, upper = (np.broadcast_to(side, inputs).astype(float) for side in (bounds.lb, bounds.ub))
    _require_room(lower, upper, "The bounds of input {} leave no value.")
    return lower, upper


def _require_room(lower: Array, upper: Array, message: str) -> None:
    has_room = (lower <= upper) & (lower < np.inf) & (upper > -np.inf)
    if not has_room.all():
        raise EmptySetError(message.format(np.argmin(has_room)))


@dataclass(frozen=True)
class FeasibleSet:
    """Its points are in units of `scales`, and so are the distances that `project` minimises."""

    lower: Array
    upper: Array
    rows: Array  # (m, n): lowest ≤ rows @ x ≤ highest
    lowest: Array
    highest: Array
    projections: tuple[Projection, ...]  # in the user's units
    scales: Array

    @classmethod
    def of(
        cls,
        inputs: int,
        bounds: Any = None,
        constraints: Any = (),
        projection: Projection | Sequence[Projection] | None = None,
    ) -> Self:
        """Return the set that the arguments of `scipy.optimize.minimize` describe."""
        lower, upper = box_limits(bounds, inputs)
        table = [np.empty((0, inputs + 2))]
        projections = [_checked(each) for each in listed(projection)]
        for each in listed(constraints):
            if isinstance(each, Bounds):
                each = LinearConstraint(np.eye(inputs), *box_limits(each, inputs))
            if isinstance(each, Ball):
                _require_inputs("A ball", len(each.centre), inputs)
                projections.append(each.project)
            elif isinstance(each, LinearConstraint):
                rows = each.A.toarray() if issparse(each.A) else each.A
                _require_inputs("A LinearConstraint", rows.shape[1], inputs)
                table.append(np.column_stack([rows, each.lb, each.ub]))
            else:
                raise ValueError(
                    f"A constraint of type {type(each).__name__} cannot be kept at every call. "
                    "Use bounds, LinearConstraint, Ball, Simplex or the option `projection`."
                )
        rows, (lowest, highest) = np.vstack(table)[:, :-2], np.vstack(table)[:, -2:].T
        if not np.isfinite(rows).all():
            raise ValueError("The coefficients of a LinearConstraint must be finite.")
        _require_room(lowest, highest, "The limits of linear constraint {} leave no value.")

        # A row with one input is a bound, and bounds hold exactly.
        used = np.count_nonzero(rows, axis=1)
        if ((used == 0) & ((lowest > 0) | (highest < 0))).any():
            raise EmptySetError
        for row, column in zip(*np.nonzero(rows * (used == 1)[:, None]), strict=True):
            low, high = sorted(np.array([lowest[row], highest[row]]) / rows[row, column])
            lower[column], upper[column] = max(lower[column], low), min(upper[column], high)
        _require_room(lower, upper, "The bounds and constraints of input {} leave no value.")
        linear = rows[used > 1], lowest[used > 1], highest[used > 1]
        return cls(lower, upper, *linear, tuple(projections), np.ones(inputs))

    def in_units_of(self, scales: Array) -> Self:
        """Return the set in other units. Powers of two lose nothing to rounding."""
        lower, upper, rows = self.lower / scales, self.upper / scales, self.rows * scales
        return replace(self, lower=lower, upper=upper, rows=rows, scales=self.scales * scales)

    @cached_property
    def is_box(self) -> bool:
        return not (len(self.rows) or self.projections)

    @cached_property
    def faces(self) -> Polyhedron:
        """The box and the linear constraints."""
        axes = np.eye(len(self.lower))
        return Polyhedron.of(
            np.vstack([axes, -axes, self.rows, -self.rows]),
            np.concatenate([self.upper, -self.lower, self.highest, -self.lowest]),
        )

    def contains(self, x: Array, tolerance: float) -> bool:
        """Return whether x is in the set, to a share `tolerance` of its own size or of 1."""
        slack = tolerance * max(float(np.abs(x).max()), 1.0)
        if not (np.isfinite(slack) and (self.faces.normals @ x <= self.faces.limits + slack).all()):
            return False
        return all(np.abs(self._onto(each, x) - x).max() <= slack for each in self.projections)

    def project(self, x: Array) -> Array:
        """Return the nearest point. Bounds hold exactly; equalities, to rounding."""
        point = self._clipped(x)
        if self.is_box:
            return point
        if len(self.projections) == 1 and (self.scales == 1).all():
            alone = self._onto(self.projections[0], x)
            if self._keeps_faces(alone):
                return alone
        if self._keeps_faces(point) and not len(self.tangents(point, ROUNDING).limits):
            return point
        return self._project_by_cuts(x)

    def tangents(self, x: Array, tolerance: float) -> Polyhedron:
        """Return the tangent plane of each projection that moves x by more than `tolerance`."""
        rows, limits = np.empty((0, len(x))), list[float]()
        for projection in self.projections:
            foot = self._onto(projection, x)
            if np.abs(x - foot).max() > tolerance * np.abs(foot).max():
                normal = (x - foot) * self.scales**2
                normal /= np.abs(normal).max()
                rows, limits = np.vstack([rows, normal]), [*limits, float(normal @ foot)]
        return Polyhedron.of(rows, np.array(limits))

    def _project_by_cuts(self, target: Array) -> Array:
        """Return a projection by Kelley's method, in which tangents stand in for curved sets."""
        outline, point = self.faces, target
        for _ in range(MOST_CUTS):
            margin = ROUNDING * (np.abs(outline.normals) @ np.abs(point) + np.abs(outline.limits))
            # Aim just inside. Where the set is flat there is no inside, so allow as much outside.
            for share in (self._has_inside / 4, -1 / 8, -1e4):
                found = Polyhedron(outline.normals, outline.limits - share * margin).nearest(target)
                if found is not None:
                    break
            else:
                break
            point = self._clipped(found)
            cuts = self.tangents(point, ROUNDING)
            if not len(cuts.limits) and self._keeps_faces(point):
                return self._last_touch(point)
            missed = (cuts.normals @ point - cuts.limits).max(initial=0.0)
            if missed < 1e-10 * np.linalg.norm(point - target) or len(outline.limits) > MOST_CUTS:
                target = point  # near enough: now only get inside, which small moves do exactly
            outline = outline.cut(cuts)
        if not self.contains(point := self._last_touch(point), LOOSEST):
            raise EmptySetError
        return point

    @cached_property
    def _has_inside(self) -> bool:
        return bool((self.lower < self.upper).all() and (self.lowest < self.highest).all())

    def _last_touch(self, x: Array) -> Array:
        for projection in self.projections:
            x = self._onto(projection, x)
        return self._clipped(x)

    def _keeps_faces(self, x: Array) -> bool:
        values = self.rows @ x
        slack = 0 if self._has_inside else ROUNDING * (np.abs(self.rows) @ np.abs(x))
        in_rows = (values >= self.lowest - slack) & (values <= self.highest + slack)
        return bool(in_rows.all() and ((x >= self.lower) & (x <= self.upper)).all())

    def _clipped(self, x: Array) -> Array:
        return np.minimum(np.maximum(x, self.lower), self.upper)

    def _onto(self, projection: Projection, x: Array) -> Array:
        return projection(x * self.scales) / self.scales


def listed(given: Any) -> list[Any]:
    """Return the items of an argument that may be None, one item or a list of them."""
    if given is None:
        return []
    return list(given) if isinstance(given, list | tuple) else [given]


def _require_inputs(what: str, has: int, inputs: int) -> None:
    if has != inputs:
        raise ValueError(f"{what} is for {has} inputs, but x0 has {inputs}.")


def _checked(projection: Projection) -> Projection:
    def checked(x: Array) -> Array:
        point = np.array(projection(x), dtype=float)
        if point.shape != x.shape or not np.isfinite(point).all():
            raise ValueError(f"The projection must return {len(x)} finite numbers, not {point}.")
        return point

    return checked
