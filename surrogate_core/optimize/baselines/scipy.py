"""SciPy's COBYQA, COBYLA and Nelder–Mead, as baselines."""

from typing import Any

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint, minimize

from surrogate_core.core.arrays import Array
from surrogate_core.optimize.baselines.driver import Descent, Function, custom_method
from surrogate_core.optimize.baselines.driver import check_settings as check_settings


@custom_method("constraints", "limits")
def cobyqa(fun: Function, descent: Descent) -> None:
    """Minimise with SciPy's COBYQA, which may call the function outside the constraints."""
    options = {
        "maxfev": descent.maxfev,
        "maxiter": 1000 * descent.maxfev,  # only the budget may cut a run short
        "initial_tr_radius": descent.radius,
        "final_tr_radius": descent.final_radius,
    }
    start, scales = descent.start, descent.feasible.scales
    sets = [_in_units_of(scales, each) for each in descent.constraints]
    minimize(fun, start, method="COBYQA", bounds=descent.box, constraints=sets, options=options)


@custom_method("constraints", "limits")
def cobyla(fun: Function, descent: Descent) -> None:
    """Minimise with SciPy's COBYLA, which may call the function outside the bounds too."""
    options = {
        "maxiter": max(descent.maxfev, len(descent.start) + 2),  # in calls; it refuses fewer
        "rhobeg": descent.radius,
        "tol": descent.final_radius,
    }
    # SciPy drops fixed inputs from the problem but not from its constraints, so it gets none.
    free, scales = descent.free, descent.feasible.scales
    sets = [_on_free_inputs(descent, _in_units_of(scales, each)) for each in descent.constraints]
    given = {"bounds": Bounds(descent.box.lb[free], descent.box.ub[free]), "constraints": sets}
    start = descent.start[free]
    minimize(lambda z: fun(descent.filled(z)), start, method="COBYLA", **given, options=options)


def _on_free_inputs(descent: Descent, constraint: Any) -> Any:
    lowest, highest, free = constraint.lb, constraint.ub, descent.free
    if isinstance(constraint, LinearConstraint):
        fixed = constraint.A[:, ~free] @ descent.start[~free]
        return LinearConstraint(constraint.A[:, free], lowest - fixed, highest - fixed)
    return NonlinearConstraint(lambda z: constraint.fun(descent.filled(z)), lowest, highest)


def _in_units_of(scales: Array, constraint: Any) -> Any:
    if isinstance(constraint, LinearConstraint):
        return LinearConstraint(constraint.A * scales, constraint.lb, constraint.ub)
    return NonlinearConstraint(lambda z: constraint.fun(z * scales), constraint.lb, constraint.ub)


@custom_method()
def nelder_mead(fun: Function, descent: Descent, *, adaptive: bool = True) -> None:
    """Minimise with SciPy's Nelder–Mead, from a simplex whose edges are one radius long."""
    # Step towards the roomier side, or a bound could flatten the simplex.
    start, box = descent.start, descent.box
    steps = np.where(box.ub - start >= start - box.lb, descent.radius, -descent.radius)
    options = {
        "maxfev": descent.maxfev,
        "initial_simplex": start + np.vstack([0 * steps, np.diag(steps)]),
        "xatol": descent.final_radius,
        "fatol": np.inf,  # stop on size alone, like the others
        "adaptive": adaptive,
    }
    minimize(fun, start, method="Nelder-Mead", bounds=box, options=options)
