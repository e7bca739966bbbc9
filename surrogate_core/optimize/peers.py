"""SciPy's derivative-free solvers, given the same starting radius as ours."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from surrogate_core.arrays import Array
from surrogate_core.errors import require_number
from surrogate_core.optimize.feasible_set import box_limits, starting_radius


def check_settings(radius: object = None, tol: object = None, **_: object) -> None:
    require_number("radius", radius)
    require_number("tol", tol)


def cobyqa(
    fun: Callable[[Array], float],
    x0: Array,
    *,
    maxfev: int,
    bounds: Any = None,
    radius: float | None = None,
    tol: float | None = None,
    **_: Any,
) -> OptimizeResult:
    radius = radius or starting_radius(x0, bounds)
    options = {
        "maxfev": maxfev,
        "maxiter": 1000 * maxfev,  # only the budget may cut a run short
        "initial_tr_radius": radius,
        "final_tr_radius": min(tol or 1e-8 * radius, radius),
    }
    return minimize(fun, x0, method="COBYQA", bounds=bounds, options=options)


def nelder_mead(
    fun: Callable[[Array], float],
    x0: Array,
    *,
    maxfev: int,
    bounds: Any = None,
    radius: float | None = None,
    tol: float | None = None,
    adaptive: bool = True,
    **_: Any,
) -> OptimizeResult:
    radius = radius or starting_radius(x0, bounds)
    # Step towards the roomier side, or a bound could flatten the simplex.
    lower, upper = box_limits(bounds, len(x0))
    steps = np.where(upper - x0 >= x0 - lower, radius, -radius)
    options = {
        "maxfev": maxfev,
        "initial_simplex": np.vstack([x0, x0 + np.diag(steps)]),
        "xatol": tol or 1e-8 * radius,
        "fatol": np.inf,  # stop on size alone, like the others
        "adaptive": adaptive,
    }
    return minimize(fun, x0, method="Nelder-Mead", bounds=bounds, options=options)
