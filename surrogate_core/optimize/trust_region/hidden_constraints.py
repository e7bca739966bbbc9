"""Hidden constraints: regions where calls fail, which a descent slides along or tries to cross."""

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.core.polyhedron import Polyhedron
from surrogate_core.optimize.quadratic import minimise_in_unit_ball
from surrogate_core.optimize.trust_region.state import Start, TrustRegionState
from surrogate_core.optimize.tuning import Tuning

MOST_POINTS = 60  # of each kind, in placing a wall
CROSSING_LENGTHS = 2.0 ** np.arange(1, 11)  # in radii


def nearby_wall(state: TrustRegionState) -> Polyhedron | None:
    """Return a plane between the good and the failed calls near the centre, if there is one."""
    if not len(failures := state.evaluator.failures):
        return None
    local = state.region.local
    return find_wall(local(state.model.samples.points), local(failures.points), state.tuning)


def find_wall(good: Array, failed: Array, tuning: Tuning) -> Polyhedron | None:
    """Return the hard-margin support vector classifier of the points near the good origin."""
    kinds = [p[np.argsort(np.einsum("ij,ij->i", p, p))[:MOST_POINTS]] for p in (good, failed)]
    for reach in (tuning.wall_reach, tuning.wall_reach / 2):  # a curve may look flat in the smaller
        good, failed = (points[np.linalg.norm(points, axis=1) < reach] for points in kinds)
        if not len(failed):
            return None
        # The unknowns are w and b/10, with w·u − b ≤ −1 for good points and ≥ 1 for the others.
        sides = np.repeat([1.0, -1.0], [len(good) + 1, len(failed)])
        points = np.vstack([np.zeros(failed.shape[1]), good, failed])
        rows = sides[:, None] * np.column_stack([points, np.full(len(points), -10.0)])
        plane = Polyhedron.of(rows, -np.ones(len(rows))).nearest(np.zeros(rows.shape[1]))
        if plane is not None:
            limit = max(10 * plane[-1] + 2 * tuning.wall_position - 1, 0.0)
            return Polyhedron.of(plane[None, :-1], np.array([limit]))
    return None


def cross_if_blocked(state: TrustRegionState) -> None:
    """After many failed steps, try ever longer ones the model's way, until a call works."""
    if state.failed_steps < state.tuning.crossing_patience * 2**state.crossings:
        return
    region, state.failed_steps, state.crossings = state.region, 0, state.crossings + 1
    for length in CROSSING_LENGTHS:
        u = minimise_in_unit_ball(state.model.quadratic.mapped(length * np.eye(region.dimension)))
        step = region.towards(length * u / (np.linalg.norm(u) or 1.0))
        if step.length < length / 2:  # the feasible set ends here
            return
        if np.isnan(value := state.sample(step.x)):
            continue
        if value < state.value:
            state.move(step.x, value)
            state.model.resize(length / 4)
            state.crossings = 0
        elif length > 2 and (state.far_side is None or value < state.far_side.value):
            state.far_side = Start(step.x, value, region.radius * length / 4)
        return
