"""Steps inside a trust region and the feasible set."""

from typing import NamedTuple

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.core.feasible_set import FeasibleSet
from surrogate_core.core.polyhedron import Polyhedron
from surrogate_core.optimize.ball_step import minimise_in_unit_ball
from surrogate_core.optimize.face_search import minimise_in_polyhedron
from surrogate_core.optimize.local_model import LocalModel
from surrogate_core.optimize.region import Region

MOST_ROUNDS = 12
GOOD_ENOUGH = 0.9  # of the decrease that the tangents promise


class Step(NamedTuple):
    u: Array  # in the region's coordinates
    x: Array  # feasible
    is_free: bool  # no constraint was in its way

    @property
    def length(self) -> float:
        return float(np.sqrt(self.u @ self.u))


class Stepper:
    def __init__(self, feasible: FeasibleSet) -> None:
        self._set = feasible
        self._is_everywhere = not (len(feasible.faces.limits) or feasible.projections)
        self._tangents = Polyhedron(feasible.faces.normals[:0], feasible.faces.limits[:0])

    def lowest(self, model: LocalModel, region: Region, wall: Polyhedron | None = None) -> Step:
        """Where the model is lowest. `wall` is a further limit, in the region's coordinates."""
        free = minimise_in_unit_ball(model)
        if self._is_everywhere and wall is None:
            return Step(free, region.point(free), is_free=True)
        faces = _in_region(self._set.faces, region)
        faces = faces.cut(wall) if wall else faces
        is_inside = (faces.normals @ free <= faces.limits).all()
        if is_inside and not len(self._set.tangents(region.point(free), 1e-12).limits):
            return self.towards(free, region)._replace(is_free=True)
        if self._set.projections:
            return self._within_curves(model, region, faces)
        return self.towards(minimise_in_polyhedron(model, faces), region)

    def furthest(self, direction: Array, region: Region, wall: Polyhedron | None = None) -> Step:
        """As far along a unit `direction` as the region and the set allow."""
        if self._is_everywhere and wall is None:
            return Step(direction, region.point(direction), is_free=True)
        return self.lowest(LocalModel.linear(-direction), region, wall)

    def towards(self, u: Array, region: Region) -> Step:
        """To the feasible point nearest to u."""
        x = region.point(u)
        if self._is_everywhere:
            return Step(u, x, is_free=True)
        near = 1e-11 * np.abs(region.axes).sum(axis=1)  # meant to be on a bound, but for rounding
        for side in (self._set.lower, self._set.upper):
            x = np.where(np.abs(x - side) < near, side, x)
        x = self._set.project(x)
        return Step(region.local(x), x, is_free=False)

    def _within_curves(self, model: LocalModel, region: Region, faces: Polyhedron) -> Step:
        """Sequential quadratic programming, for sets that are known only by their projections.

        Tangents outline the set. What it cost to project one round's point tells how much the
        boundary curves, and the next round's model is charged for that.
        """
        best = Step(np.zeros(region.dimension), region.centre, is_free=False)
        metric, charged, foot = region.axes * self._set.scales[:, None], model, None
        metric = metric.T @ metric
        for _ in range(MOST_ROUNDS):
            outline = faces.cut(_in_region(self._tangents, region))
            aim = minimise_in_polyhedron(charged, outline)
            cuts = self._set.tangents(region.point(aim), 1e-12)
            kept = self._tangents.cut(cuts)
            self._tangents = Polyhedron(*(part[-4 * region.dimension - 4 :] for part in kept))
            step = landed = self.towards(aim, region)
            if step.length > 1 + 1e-9:
                step = self.towards(step.u / step.length, region)
            best = min(best, step, key=lambda each: model.change(each.u))
            if not len(cuts.limits) or model.change(best.u) <= GOOD_ENOUGH * model.change(aim):
                break
            if foot is not None and (travel := (aim - foot) @ metric @ (aim - foot)) > 0:
                charge = 2 * max(model.change(landed.u) - model.change(aim), 0) / travel * metric
                charged = LocalModel(model.gradient - charge @ landed.u, model.hessian + charge)
            foot = landed.u
        return best


def _in_region(faces: Polyhedron, region: Region) -> Polyhedron:
    """Those that cross the region, in its coordinates. It lies within the equalities."""
    rows, room = faces.normals @ region.axes, faces.limits - faces.normals @ region.centre
    lengths = np.linalg.norm(rows, axis=1)
    crossing = (room < lengths) & (np.linalg.norm(faces.normals @ region.hull, axis=1) > 1e-9)
    return Polyhedron.of(rows[crossing], room[crossing].clip(min=0))
