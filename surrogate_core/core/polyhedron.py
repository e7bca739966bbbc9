"""Sets of linear inequalities."""

from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import nnls

from surrogate_core.core.arrays import Array


class Polyhedron(NamedTuple):
    """The points x with normals @ x ≤ limits."""

    normals: Array  # (m, n), of length 1
    limits: Array  # (m,)

    @classmethod
    def of(cls, rows: Array, limits: Array) -> Self:
        """Return the set of rows of any length but 0. Those with no finite limit are dropped."""
        rows, limits = rows[np.isfinite(limits)], limits[np.isfinite(limits)]
        lengths = np.linalg.norm(rows, axis=1)
        return cls(rows / lengths[:, None], limits / lengths)

    def cut(self, other: "Polyhedron") -> "Polyhedron":
        return Polyhedron(
            np.concatenate([self.normals, other.normals]),
            np.concatenate([self.limits, other.limits]),
        )

    def nearest(self, x: Array) -> Array | None:
        """Return the nearest point, or None if there is none (Lawson and Hanson, chapter 23)."""
        excess = self.normals @ x - self.limits
        worst = float(excess.max(initial=0.0))
        if worst <= 0:
            return x
        system = np.vstack([-self.normals.T, excess / worst])
        system /= np.linalg.norm(system, axis=0)  # far faces must not drown the near ones
        goal = np.append(np.zeros(len(x)), 1.0)
        misfit = system @ nnls(system, goal, maxiter=30 * len(excess))[0] - goal
        if -misfit[-1] < 1e-13:
            return None
        return x - worst * misfit[:-1] / misfit[-1]
