"""The directions in which a convex set extends from a point, found through its projection."""

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.core.feasible_set import ROUNDING, Projection

# In a narrow corner, a nearby target projects almost onto the centre; a far one finds an edge.
REACHES = (1.0, 30.0, 1000.0)


def hull_directions(x: Array, radius: float, project: Projection) -> Array:
    """Return orthonormal columns (n, k) that span the set's affine hull: the axes, if they do."""
    edges = feasible_basis(x, radius, project)
    moves = edges.any(axis=0)
    if len(edges) == np.count_nonzero(moves):
        return np.eye(len(x))[:, moves]
    return np.linalg.qr(edges.T)[0]


def feasible_basis(x: Array, radius: float, project: Projection) -> Array:
    """Return feasible displacements (k, n), within `radius`, that span the set's affine hull.

    Each is the one that reaches furthest out of the span of those before it.
    """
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
