"""Well-poised samples near a point, inside a convex set."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.core.feasible_set import ROUNDING, Projection

# In a narrow corner, a nearby target projects almost onto the centre; a far one finds an edge.
REACHES = (1.0, 30.0, 1000.0)


class Sample(NamedTuple):
    """Points x + coordinates @ basis. The first is x itself."""

    basis: Array  # (k, n): feasible displacements that span the set's affine hull
    coordinates: Array  # (m, k)
    points: Array  # (m, n)


def poised_sample(x: Array, radius: float, project: Projection, quadratic: bool) -> Sample:
    """Just enough feasible points within `radius` of x to determine a linear or quadratic model.

    The corners and edge midpoints of a simplex determine a quadratic, and convexity keeps them
    inside the set. Where there is room, a mirrored corner replaces the midpoint next to x.
    """
    basis = _feasible_basis(x, radius, project)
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


def hull_directions(x: Array, radius: float, project: Projection) -> Array:
    """Orthonormal columns (n, k) that span the set's affine hull: the axes, where they can."""
    edges = _feasible_basis(x, radius, project)
    moves = edges.any(axis=0)
    if len(edges) == np.count_nonzero(moves):
        return np.eye(len(x))[:, moves]
    return np.linalg.qr(edges.T)[0]


def _feasible_basis(x: Array, radius: float, project: Projection) -> Array:
    """Greedily add the displacement that reaches furthest out of the span so far."""
    unexplored = np.eye(len(x))  # projects onto the directions not yet settled
    edges = []
    for _ in x:
        direction = unexplored[np.argmax(unexplored.diagonal())]
        direction = direction / np.linalg.norm(direction)
        edge = _furthest_along(direction, x, radius, project)
        rounding = 4 * ROUNDING * (np.abs(direction) @ np.abs(x) + REACHES[-1] * radius)
        if abs(edge @ direction) > rounding:
            edges.append(edge)
            direction = unexplored @ edge
            direction /= np.linalg.norm(direction)
        # Otherwise the set is flat that way, and the model needs no slope there.
        unexplored = unexplored - np.outer(direction, direction)
    return np.reshape(edges, (len(edges), len(x)))


def _furthest_along(direction: Array, x: Array, radius: float, project: Projection) -> Array:
    best = np.zeros_like(x)
    for reach in REACHES:
        for sign in (1, -1):
            edge = project(x + sign * reach * radius * direction) - x
            edge *= radius / max(float(np.linalg.norm(edge)), radius)
            if abs(edge @ direction) > abs(best @ direction):
                best = edge
            if abs(best @ direction) > 0.7 * radius:
                return best
    return best
