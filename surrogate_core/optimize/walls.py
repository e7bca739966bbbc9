"""A plane between the calls that worked and those that failed, for steps to slide along."""

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.core.polyhedron import Polyhedron

REACHES = (4.0, 2.0)  # in radii; a curved border may look flat within the smaller
MOST_POINTS = 60  # of each kind
ADVANCE = 0.3  # where the wall stands in the gap: 0 at the good points, 1 at the failed ones


def find_wall(good: Array, failed: Array) -> Polyhedron | None:
    """The hard-margin support vector classifier of the points near the origin, which is good."""
    good, failed = _closest(good), _closest(failed)
    for reach in REACHES:
        ours, theirs = (each[np.linalg.norm(each, axis=1) < reach] for each in (good, failed))
        if not len(theirs):
            return None
        # The unknowns are w and b/10, with w·u − b ≤ −1 for good points and ≥ 1 for the others.
        sides = np.repeat([1.0, -1.0], [len(ours) + 1, len(theirs)])
        points = np.vstack([np.zeros(failed.shape[1]), ours, theirs])
        rows = sides[:, None] * np.column_stack([points, np.full(len(points), -10.0)])
        plane = Polyhedron.of(rows, -np.ones(len(rows))).nearest(np.zeros(rows.shape[1]))
        if plane is not None:
            limit = max(10 * plane[-1] + 2 * ADVANCE - 1, 0.0)
            return Polyhedron.of(plane[None, :-1], np.array([limit]))
    return None


def _closest(points: Array) -> Array:
    return points[np.argsort(np.einsum("ij,ij->i", points, points))[:MOST_POINTS]]
