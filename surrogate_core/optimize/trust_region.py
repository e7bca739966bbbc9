"""The SVR trust region as a custom method of `scipy.optimize.minimize`."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import OptimizeResult

from surrogate_core.arrays import Array
from surrogate_core.errors import SettingError, require_choice, require_number
from surrogate_core.optimize.feasible_set import Projection, as_projection
from surrogate_core.optimize.frame import choose_frame
from surrogate_core.optimize.objective import Objective
from surrogate_core.optimize.paper_loop import PaperLoop, Stop


def check_settings(
    variant: object = "paper",
    model: object = "quadratic",
    radius: object = None,
    tol: object = None,
    projection: object = None,
    **_: object,
) -> None:
    require_choice("variant", variant, ["paper"])
    require_choice("model", model, ["linear", "quadratic"])
    require_number("radius", radius)
    require_number("tol", tol)
    if projection is not None and not callable(projection):
        raise SettingError("projection", f"must be a Python function, not {projection!r}.")


def svr_trust_region(
    fun: Callable[..., Any],
    x0: ArrayLike,
    args: tuple[Any, ...] = (),
    *,
    bounds: Any = None,
    constraints: Any = (),
    callback: Callable[..., Any] | None = None,
    projection: Projection | None = None,
    variant: str = "paper",
    model: str = "quadratic",
    radius: float | None = None,
    tol: float | None = None,
    maxfev: int | None = None,
    seed: int = 0,
    jac: Any = None,
    hess: Any = None,
    hessp: Any = None,
) -> OptimizeResult:
    """Minimise `fun` without derivatives, never calling it outside the feasible set.

    Parameters
    ----------
    bounds : a box, in either of SciPy's forms.
    projection : instead of `bounds`, a function giving the nearest point of a closed convex set.
    variant : "paper", the published loop.
    model : "quadratic" or "linear".
    radius : the starting radius; in a box, along its narrowest side. See `choose_frame`.
    tol : stop when the sample radius falls below this. The default is 1e-8 starting radii.
    maxfev : the most calls to make. The default is 500·(n + 1).
    seed : has no effect on the paper's loop, which draws no random numbers.

    `jac`, `hess` and `hessp` are ignored.
    """
    check_settings(variant, model, radius, tol, projection)
    require_number("maxfev", maxfev)
    if constraints:
        raise ValueError("svr_trust_region takes no `constraints`. Use bounds or a projection.")
    start = np.array(x0, dtype=float).ravel()
    if not np.isfinite(start).all():
        raise ValueError(f"x0 must be finite, not {start}.")

    project = as_projection(bounds, projection, len(start))
    scales, radius, final_radius = choose_frame(project(start), bounds, radius, tol)
    # The product is a new array, so an objective may change its argument.
    objective = Objective(lambda z: fun(z * scales, *args), int(maxfev or 500 * (len(start) + 1)))
    loop = PaperLoop(
        objective,
        lambda z: project(z * scales) / scales,
        start / scales,
        radius,
        quadratic=model == "quadratic",
    )
    iterations = 0
    for _ in loop.iterations(final_radius):
        iterations += 1
        if callback is not None and _asks_to_stop(callback, loop.x * scales, loop.value):
            loop.stop = Stop.CALLBACK
            break
    return OptimizeResult(
        x=loop.x * scales,
        fun=loop.value,
        nfev=objective.calls,
        nit=iterations,
        success=loop.stop is Stop.CONVERGED,
        status=list(Stop).index(loop.stop),
        message=loop.stop.value,
    )


def _asks_to_stop(callback: Callable[..., Any], x: Array, value: float) -> bool:
    """Call back in whichever of SciPy's two styles the signature asks for."""
    try:
        if set(inspect.signature(callback).parameters) == {"intermediate_result"}:
            callback(intermediate_result=OptimizeResult(x=x, fun=value))
        else:
            callback(x)
    except StopIteration:
        return True
    return False
