"""The published variant's models, which SVR fits to a fresh, well-poised sample."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.core.feasible_set import Projection
from surrogate_core.models.svr.dual import solve_dual
from surrogate_core.optimize.hull import feasible_basis
from surrogate_core.optimize.quadratic import Quadratic

# Displacements and values are scaled to about 1 before the fit, so one box C/n serves at every
# radius. On raw data a fixed C would flatten the model and stop the solver at a false solution.
BOX = 1e6


class Sample(NamedTuple):
    """The points x + coordinates @ basis. The first is x itself."""

    basis: Array  # (k, n): feasible displacements that span the set's affine hull
    coordinates: Array  # (m, k)
    points: Array  # (m, n)


def poised_sample(x: Array, radius: float, project: Projection, quadratic: bool) -> Sample:
    """Return just enough feasible points within `radius` of x to determine a model.

    The corners and edge midpoints of a simplex determine a quadratic, and convexity keeps them
    inside the set. Where there is room, a mirrored corner replaces the midpoint next to x.
    """
    basis = feasible_basis(x, radius, project)
    corners = np.eye(len(basis))
    rows = [np.zeros(len(basis)), *corners]
    if quadratic:
        for corner, edge in zip(corners, basis, strict=True):
            has_room = np.array_equal(project(x - edge), x - edge)
            rows.append(-corner if has_room else corner / 2)
        rows += [(first + second) / 2 for first, second in combinations(corners, 2)]
    coordinates = np.array(rows)
    # Projecting again removes what rounding left outside.
    points = np.array([x, *(project(x + step) for step in coordinates[1:] @ basis)])
    return Sample(basis, coordinates, points)


def fit_model(sample: Sample, values: Array, tube: float, quadratic: bool) -> Quadratic:
    """Return the fit to `values` (m,) without failed calls. `tube` is ε over the largest change.

    The features (uᵢ, uᵢ²/2, uᵢuⱼ/√2) have the kernel u·v + (u·v)²/4, which makes SVR's ‖w‖² equal
    to ‖g‖² + ‖H‖²_F in the sample's coordinates.
    """
    succeeded = np.isfinite(values)
    coordinates, changes = sample.coordinates[succeeded], values[succeeded] - values[0]
    spread = float(np.abs(changes).max()) or 1.0
    products = coordinates @ coordinates.T
    gram = products + products**2 / 4 if quadratic else products
    coefficients = spread * solve_dual(gram, changes / spread, tube, BOX).coefficients

    # Each row is a point's share of the gradient, back in the problem's own coordinates.
    directions = coordinates @ np.linalg.pinv(sample.basis, rcond=0).T
    gradient = coefficients @ directions
    if quadratic:
        return Quadratic(gradient, directions.T * coefficients @ directions / 2)
    return Quadratic.linear(gradient)
