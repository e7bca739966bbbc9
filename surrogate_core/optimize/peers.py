"""SciPy's derivative-free solvers, with the same coordinates and radii as ours."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import Bounds, OptimizeResult, minimize

from surrogate_core.arrays import Array
from surrogate_core.errors import require_number
from surrogate_core.optimize.feasible_set import box_limits
from surrogate_core.optimize.frame import choose_frame

Function = Callable[[Array], float]


def check_settings(radius: object = None, tol: object = None, **_: object) -> None:
    require_number("radius", radius)
    require_number("tol", tol)


def cobyqa(
    fun: Function,
    x0: Array,
    *,
    maxfev: int,
    bounds: Any = None,
    radius: float | None = None,
    tol: float | None = None,
    **_: Any,
) -> OptimizeResult:
    frame = choose_frame(x0, bounds, radius, tol)
    options = {
        "maxfev": maxfev,
        "maxiter": 1000 * maxfev,  # only the budget may cut a run short
        "initial_tr_radius": frame.radius,
        "final_tr_radius": frame.final_radius,
    }
    return _minimize_scaled("COBYQA", fun, x0, bounds, frame.scales, options)


def nelder_mead(
    fun: Function,
    x0: Array,
    *,
    maxfev: int,
    bounds: Any = None,
    radius: float | None = None,
    tol: float | None = None,
    adaptive: bool = True,
    **_: Any,
) -> OptimizeResult:
    frame = choose_frame(x0, bounds, radius, tol)
    # Step towards the roomier side, or a bound could flatten the simplex.
    lower, upper = box_limits(bounds, len(x0))
    steps = np.where(upper - x0 >= x0 - lower, frame.radius, -frame.radius)
    options = {
        "maxfev": maxfev,
        "initial_simplex": x0 / frame.scales + np.vstack([0 * steps, np.diag(steps)]),
        "xatol": frame.final_radius,
        "fatol": np.inf,  # stop on size alone, like the others
        "adaptive": adaptive,
    }
    return _minimize_scaled("Nelder-Mead", fun, x0, bounds, frame.scales, options)


def _minimize_scaled(
    method: str, fun: Function, x0: Array, bounds: Any, scales: Array, options: dict[str, Any]
) -> OptimizeResult:
    lower, upper = box_limits(bounds, len(x0))
    box = Bounds(lower / scales, upper / scales)
    result = minimize(
        lambda z: fun(z * scales), x0 / scales, method=method, bounds=box, options=options
    )
    result.x = result.x * scales
    return result
