"""An active-set method that lowers a quadratic in the unit ball and a polyhedron."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls

from surrogate_core.core.arrays import Array
from surrogate_core.core.polyhedron import Polyhedron
from surrogate_core.optimize.quadratic import Quadratic, minimise_in_unit_ball

Mask = NDArray[np.bool_]

TOUCHING = 1e-9


def minimise_in_polyhedron(model: Quadratic, faces: Polyhedron) -> Array:
    """Return a local minimiser. The polyhedron must hold the origin."""
    step = np.zeros(len(model.gradient))
    if not len(faces.limits):
        return minimise_in_unit_ball(model)
    for _ in range(2 * len(step) + 5):
        gradient = model.gradient + model.hessian @ step
        active, downhill = _active_faces(gradient, step, faces)
        if step.any() and np.abs(downhill).max() <= 1e-6 * np.abs(model.gradient).max():
            break
        reached = _walk(model, step, faces, active)
        if not model.change(reached) < model.change(step) * (1 + 1e-9):
            # A face's own minimum can lie the wrong way; steepest descent cannot.
            reached = _steepest_descent(model, step, faces, downhill)
        if not model.change(reached) < model.change(step):
            break
        step = reached
    return step


def _walk(model: Quadratic, step: Array, faces: Polyhedron, active: Mask) -> Array:
    """Move towards the lowest point on the active faces, and activate each new one that is met."""
    for _ in range(len(active) + 1):
        move = _lowest_on_face(model, step, faces.normals[active]) - step
        share, blocking = _room_along(move, step, faces)
        step, active[blocking] = step + share * move, True
        if share == 1:
            break
    return step


def _active_faces(gradient: Array, step: Array, faces: Polyhedron) -> tuple[Mask, Array]:
    """Return the faces that steepest descent presses on, and what they leave of its direction."""
    normals, active = faces.normals, faces.limits - faces.normals @ step <= TOUCHING
    walls = np.vstack([normals[active], step]) if step @ step > 1 - TOUCHING else normals[active]
    size = np.abs(gradient).max()
    if not len(walls) or not size:
        return np.zeros_like(active), -gradient
    multipliers = nnls(walls.T, -gradient / size, maxiter=30 * len(walls))[0]
    active[active] = multipliers[: np.count_nonzero(active)] > 0
    return active, -gradient - size * multipliers @ walls


def _lowest_on_face(model: Quadratic, step: Array, normals: Array) -> Array:
    if not len(normals):
        return minimise_in_unit_ball(model)
    _, strengths, axes = np.linalg.svd(normals)
    along = axes[np.count_nonzero(strengths > 1e-10) :].T
    foot = step - along @ (step @ along)
    if not along.size or foot @ foot >= 1:
        return step
    along = along * np.sqrt(1 - foot @ foot)
    return foot + along @ minimise_in_unit_ball(model.moved(foot).mapped(along))


def _room_along(move: Array, step: Array, faces: Polyhedron) -> tuple[float, int]:
    """Return the share of `move` that stays inside, and the face that ends it."""
    rates, room = faces.normals @ move, faces.limits - faces.normals @ step
    shares = np.where(rates > room + 1e-12, room.clip(min=0) / rates.clip(min=1e-12), 1.0)
    return float(shares.min()), int(shares.argmin())


def _steepest_descent(model: Quadratic, step: Array, faces: Polyhedron, downhill: Array) -> Array:
    move = downhill / (np.abs(downhill).max() or 1.0)
    move *= _room_along(move, step, faces)[0]
    # Pulling a point towards the origin keeps it in the polyhedron.
    points = step + np.outer(0.25 ** np.arange(10), move)
    points /= np.linalg.norm(points, axis=1, keepdims=True).clip(min=1)
    return min(points, key=model.change)
