"""The ellipsoidal trust region, and the steps that stay inside both it and the feasible set."""

from typing import NamedTuple

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.core.feasible_set import FeasibleSet
from surrogate_core.core.polyhedron import Polyhedron
from surrogate_core.optimize.quadratic import Quadratic, minimise_in_unit_ball
from surrogate_core.optimize.trust_region.active_set import minimise_in_polyhedron

LONGEST_RATIO = 1e6  # of two axes
MOST_ROUNDS = 12  # of tangents, in one step at a curved boundary
GOOD_ENOUGH = 0.9  # of the decrease that the tangents promise


class Step(NamedTuple):
    """A step from the region's centre."""

    u: Array  # in the region's coordinates
    x: Array  # the feasible point that it leads to
    is_free: bool  # whether no constraint was in its way

    @property
    def length(self) -> float:
        return float(np.sqrt(self.u @ self.u))


class Boundary:
    """The feasible set, with the tangents that a run's latest steps have found at its curves."""

    def __init__(self, feasible: FeasibleSet) -> None:
        self.set = feasible
        self.is_absent = not (len(feasible.faces.limits) or feasible.projections)
        self.tangents = Polyhedron(feasible.faces.normals[:0], feasible.faces.limits[:0])


class Region:
    """The points centre + axes @ u with ‖u‖ ≤ 1. They span the feasible set's affine hull."""

    def __init__(self, centre: Array, basis: Array, radius: float, boundary: Boundary) -> None:
        """`basis` (n, k) has orthogonal columns, which are the first half axes over the radius."""
        self.centre, self.radius, self.boundary = centre, radius, boundary
        self.dimension = basis.shape[1]
        self.shape = np.ones(self.dimension)  # the half axes' factors, whose product is 1
        # The basis's lengths may differ by many decades, so they stay out of the SVD in `reshape`.
        self._basis, self._dual = basis, basis / (basis**2).sum(axis=0)
        self.hull = basis / np.linalg.norm(basis, axis=0)

    @property
    def axes(self) -> Array:
        return self._basis * (self.radius * self.shape)

    def point(self, u: Array) -> Array:
        return self.centre + self.axes @ u

    def local(self, points: Array) -> Array:
        """Return points in the region's coordinates."""
        return (points - self.centre) @ (self._dual / (self.radius * self.shape))

    def reshape(self, model: Quadratic, floor: float, share: float) -> Array:
        """Shorten the axes along which the model curves most, at the same volume.

        The shape goes this `share` of the way to one in which the model is round, and curvature
        counts only beside `floor`. Returns the matrix that takes new coordinates to old.
        """
        curvatures, along = model.spectrum
        logs = np.log(np.abs(curvatures) + floor + 1e-300)
        stretch = along * np.exp(-share / 2 * (logs - logs.mean()).clip(-3, 3))
        turn, lengths, _ = np.linalg.svd(self.shape[:, None] * stretch)
        lengths = np.maximum(lengths, lengths[0] / LONGEST_RATIO)
        lengths /= np.exp(np.log(lengths).mean())
        to_old = turn * lengths / self.shape[:, None]
        self._basis, self._dual, self.shape = self._basis @ turn, self._dual @ turn, lengths
        return to_old

    def fit_to(self, points: Array, most_ratio: float) -> None:
        """Take the shape and the size of a cloud of points, with a limit on the axes' ratio."""
        near = self.local(points)
        near /= np.linalg.norm(near, axis=1, keepdims=True).clip(min=1e-300)
        variances, turn = np.linalg.eigh(near.T @ near)
        lengths = np.sqrt(variances.clip(min=variances[-1] / most_ratio**2))
        self._basis, self._dual = self._basis @ turn, self._dual @ turn
        self.shape = lengths / np.exp(np.log(lengths).mean())
        self.radius *= float(np.median(np.linalg.norm(self.local(points), axis=1)))

    def lowest(self, model: Quadratic, wall: Polyhedron | None = None) -> Step:
        """Return the step to where the model is lowest. `wall` is a further limit on u."""
        free, feasible = minimise_in_unit_ball(model), self.boundary.set
        if self.boundary.is_absent and wall is None:
            return self.towards(free)
        faces = self._crossing(feasible.faces)
        faces = faces.cut(wall) if wall else faces
        is_inside = (faces.normals @ free <= faces.limits).all()
        if is_inside and not len(feasible.tangents(self.point(free), 1e-12).limits):
            return self.towards(free)._replace(is_free=True)
        if feasible.projections:
            return self._within_curves(model, faces)
        return self.towards(minimise_in_polyhedron(model, faces))

    def furthest(self, direction: Array, wall: Polyhedron | None = None) -> Step:
        """Return the step that goes as far along a unit `direction` as is allowed."""
        if self.boundary.is_absent and wall is None:
            return self.towards(direction)
        return self.lowest(Quadratic.linear(-direction), wall)

    def towards(self, u: Array) -> Step:
        """Return the step to the feasible point nearest to u."""
        x, feasible = self.point(u), self.boundary.set
        if self.boundary.is_absent:
            return Step(u, x, is_free=True)
        near = 1e-11 * np.abs(self.axes).sum(axis=1)  # meant to be on a bound, but for rounding
        for side in (feasible.lower, feasible.upper):
            x = np.where(np.abs(x - side) < near, side, x)
        x = feasible.project(x)
        return Step(self.local(x), x, is_free=False)

    def axis_pair(self, index: int) -> tuple[Step, Step]:
        """Return two steps along one axis, which are opposite ones where there is room."""
        axis = np.eye(self.dimension)[index]
        ahead, behind = self.furthest(axis), self.furthest(-axis)
        if abs(behind.u @ axis) > 2 * abs(ahead.u @ axis):
            ahead, behind = behind, ahead
        if abs(behind.u @ axis) < 0.3 * abs(ahead.u @ axis):
            behind = self.towards(ahead.u / 2)
        return ahead, behind

    def _within_curves(self, model: Quadratic, faces: Polyhedron) -> Step:
        """Return a step by sequential quadratic programming, in a set known by its projections.

        Tangents outline the set. What it cost to project one round's point tells how much the
        boundary curves, and the next round's model is charged for that.
        """
        best, boundary = Step(np.zeros(self.dimension), self.centre, is_free=False), self.boundary
        metric, charged, foot = self.axes * boundary.set.scales[:, None], model, None
        metric = metric.T @ metric
        for _ in range(MOST_ROUNDS):
            aim = minimise_in_polyhedron(charged, faces.cut(self._crossing(boundary.tangents)))
            cuts = boundary.set.tangents(self.point(aim), 1e-12)
            kept = boundary.tangents.cut(cuts)
            boundary.tangents = Polyhedron(*(part[-4 * self.dimension - 4 :] for part in kept))
            step = landed = self.towards(aim)
            if step.length > 1 + 1e-9:
                step = self.towards(step.u / step.length)
            best = min(best, step, key=lambda each: model.change(each.u))
            if not len(cuts.limits) or model.change(best.u) <= GOOD_ENOUGH * model.change(aim):
                break
            if foot is not None and (travel := (aim - foot) @ metric @ (aim - foot)) > 0:
                charge = 2 * max(model.change(landed.u) - model.change(aim), 0) / travel * metric
                charged = Quadratic(model.gradient - charge @ landed.u, model.hessian + charge)
            foot = landed.u
        return best

    def _crossing(self, faces: Polyhedron) -> Polyhedron:
        """Return the faces that cross the region, in its coordinates. It lies in any equalities."""
        rows, room = faces.normals @ self.axes, faces.limits - faces.normals @ self.centre
        lengths = np.linalg.norm(rows, axis=1)
        crossing = (room < lengths) & (np.linalg.norm(faces.normals @ self.hull, axis=1) > 1e-9)
        return Polyhedron.of(rows[crossing], room[crossing].clip(min=0))
