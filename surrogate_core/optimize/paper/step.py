"""The published variant's step, which lowers the model inside a ball and a convex set."""

import numpy as np
from scipy.optimize import brentq

from surrogate_core.core.arrays import Array
from surrogate_core.core.feasible_set import Projection
from surrogate_core.optimize.quadratic import Quadratic, minimise_in_unit_ball

GRADIENT_STEPS = 100
MEMORY = 10  # a spectral step need only beat the worst of this many earlier values


def trust_region_step(model: Quadratic, x: Array, radius: float, project: Projection) -> Array:
    """Return a feasible step within `radius`, no worse than a projected-gradient step."""
    # In these units the ball has radius 1 and the model's terms are at most 1: nothing overflows.
    gradient, curvature = model.gradient, model.hessian * radius
    size = max(float(np.abs(gradient).max()), float(np.abs(curvature).max())) or 1.0
    unit_model = Quadratic(gradient / size, curvature / size)

    step = minimise_in_unit_ball(unit_model)
    if np.array_equal(project(x + radius * step), x + radius * step):
        return radius * step
    return radius * _descend(unit_model, step, lambda u: (project(x + radius * u) - x) / radius)


def _into_unit_ball(target: Array, project: Projection) -> Array:
    """Return the projection onto the set's part in the unit ball. The set holds the origin.

    The ball's multiplier only pulls the target towards the origin, so the answer is the set's own
    projection of some share of the target.
    """
    point = project(target)
    if np.linalg.norm(point) > 1:
        share = brentq(lambda s: np.linalg.norm(project(s * target)) - 1, 0, 1, xtol=1e-14)
        point = project(share * target)
    return point / max(float(np.linalg.norm(point)), 1.0)


def _descend(model: Quadratic, guess: Array, project: Projection) -> Array:
    """Return a step by the spectral projected gradients of Birgin, Martínez and Raydan (2000)."""
    # A first step of at most 1/‖H‖ gives the Cauchy decrease that the convergence theory needs.
    length = 1 / max(float(np.linalg.norm(model.hessian, 2)), 1e-6)
    cauchy = _into_unit_ball(-length * model.gradient, project)
    best = step = min(cauchy, _into_unit_ball(guess, project), key=model.change)
    recent = [model.change(step)]
    for _ in range(GRADIENT_STEPS):
        gradient = model.gradient + model.hessian @ step
        move = _into_unit_ball(step - length * gradient, project) - step
        slope, curvature = gradient @ move, move @ model.hessian @ move
        if slope >= 0 or np.linalg.norm(move) <= 1e-9 * np.linalg.norm(step):
            break
        length = min(move @ move / curvature, 1e6) if curvature > 0 else 1e6
        if curvature > 0 and model.change(step + move) > max(recent[-MEMORY:]) + 1e-4 * slope:
            move *= min(-slope / curvature, 1.0)
        step = step + move
        recent.append(model.change(step))
        best = min(best, step, key=model.change)
    return best
