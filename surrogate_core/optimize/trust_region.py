"""The SVR trust region as a custom method of `scipy.optimize.minimize`."""

import inspect
import warnings
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import OptimizeResult, OptimizeWarning

from surrogate_core.core.arrays import Array
from surrogate_core.core.errors import SettingError, require_choice, require_number
from surrogate_core.core.feasible_set import FeasibleSet, Projection
from surrogate_core.optimize.calibration import calibrate_scales
from surrogate_core.optimize.frame import choose_frame
from surrogate_core.optimize.history import History
from surrogate_core.optimize.paper_loop import PaperLoop
from surrogate_core.optimize.practical_loop import PracticalLoop
from surrogate_core.optimize.stop import Stop

# Past this ratio of two inputs' ranges, distance in the user's units means nothing.
MOST_UNEVEN = 1e3
# The published loop cannot reshape its region, so a poor guess at a scale costs it dearly. It takes
# scales from x0, and checks them, only if an entry is this much too small to share a unit.
DOUBTFUL_GUESS = 1e3


def check_settings(
    variant: object = "practical",
    model: object = "quadratic",
    radius: object = None,
    tol: object = None,
    projection: object = None,
    maxiter: object = None,
    **_: object,
) -> None:
    require_choice("variant", variant, ["practical", "paper"])
    require_choice("model", model, ["linear", "quadratic"])
    require_number("radius", radius)
    require_number("tol", tol)
    require_number("maxiter", maxiter)
    listed = projection if isinstance(projection, list | tuple) else [projection]
    if projection is not None and not all(map(callable, listed)):
        raise SettingError("projection", f"must be a Python function, not {projection!r}.")


def svr_trust_region(
    fun: Callable[..., Any],
    x0: ArrayLike,
    args: tuple[Any, ...] = (),
    *,
    bounds: Any = None,
    constraints: Any = (),
    callback: Callable[..., Any] | None = None,
    projection: Projection | Sequence[Projection] | None = None,
    variant: str = "practical",
    model: str = "quadratic",
    radius: float | None = None,
    tol: float | None = None,
    maxfev: int | None = None,
    seed: int | None = 0,
    maxiter: int | None = None,
    disp: bool = False,
    jac: Any = None,
    hess: Any = None,
    hessp: Any = None,
    **others: Any,
) -> OptimizeResult:
    """Minimise `fun` without derivatives, never calling it outside the feasible set.

    Parameters
    ----------
    bounds : a box, in either of SciPy's forms.
    constraints : any of `LinearConstraint`, `Ball` and `Simplex`.
    projection : a function that gives the nearest point of a closed convex set, or a list of them.
        The feasible set is what all of these have in common.
    variant : "practical", or "paper" for the published loop.
    model : "quadratic" or "linear".
    radius : the starting radius; in a box, along its narrowest side. See `choose_frame`.
    tol : stop when the radius falls below this. The default is 1e-8 starting radii.
    maxfev : the most calls to make. The default is 500·(n + 1).
    seed : for the directions that are drawn at random. The paper's loop draws none.
    maxiter : the most models to fit. There is no limit by default.
    disp : whether to print a summary at the end.

    `jac`, `hess`, `hessp` and other keywords are ignored, as SciPy asks of a custom method. One
    that looks like a misspelt option draws an `OptimizeWarning`.

    Returns
    -------
    An `OptimizeResult` that also has `history_x` (nfev, n) and `history_fun` (nfev,), every call in
    order, and two standard deviations near `x`: `noise`, of repeated calls, and `ripple`, of noise
    that repeats. Where `noise` is 0, `x` and `fun` are those of the lowest call. Above 0 they are
    the model's, since the lowest call would be a lucky one.

    Examples
    --------
    >>> from scipy.optimize import minimize, rosen
    >>> minimize(rosen, [-1.2, 1.0], method=svr_trust_region).x.round(4)
    array([1., 1.])
    """
    check_settings(variant, model, radius, tol, projection, maxiter)
    require_number("maxfev", maxfev)
    _warn_of_misspellings(others)
    start = np.array(x0, dtype=float).ravel()
    if not len(start) or not np.isfinite(start).all():
        raise ValueError(f"x0 must be finite numbers, not {start}.")

    feasible = FeasibleSet.of(len(start), bounds, constraints, projection)
    scales = choose_frame(start, feasible).scales
    if scales.max() <= MOST_UNEVEN * scales.min():
        start = feasible.project(start)
    plain = choose_frame(start, feasible, radius, tol, trust_x0=False)
    scales, radius, final_radius = choose_frame(start, feasible, radius, tol)
    longest = np.maximum(plain.scales * plain.radius / (scales * radius), 1.0)
    is_plain = variant == "paper" and longest.max() <= DOUBTFUL_GUESS
    if is_plain:
        scales, radius, final_radius = plain
    feasible = feasible.in_units_of(scales)
    start, quadratic = feasible.project(start / scales), model == "quadratic"
    # The product is a new array, so an objective may change its argument.
    history = History(lambda z: fun(z * scales, *args), int(maxfev or 500 * (len(start) + 1)))
    with np.errstate(all="ignore"):  # overflow is dealt with where it arises
        loop: PaperLoop | PracticalLoop
        if variant == "paper":
            if not is_plain:
                factors = calibrate_scales(history, feasible, start, radius, longest)
                history.points = [z / factors for z in history.points]
                scales, feasible = scales * factors, feasible.in_units_of(factors)
                start = start / factors
            loop = PaperLoop(history, feasible.project, start, radius, quadratic)
        else:
            loop = PracticalLoop(history, feasible, start, radius, longest, quadratic, seed)
        iterations = _iterate(loop, final_radius, scales, callback, maxiter)
    result = OptimizeResult(
        x=loop.x * scales,
        fun=float(loop.value),
        nfev=history.calls,
        nit=iterations,
        success=loop.stop.is_success,
        status=list(Stop).index(loop.stop),
        message=loop.stop.value,
        noise=float(loop.noise),
        ripple=float(loop.ripple),
        history_x=np.reshape(history.points, (-1, len(start))) * scales,
        history_fun=np.array(history.values),
    )
    if disp:
        print(f"{result.message} Value {result.fun:.8g}, {iterations} models, {result.nfev} calls.")
    return result


def _iterate(
    loop: PaperLoop | PracticalLoop,
    final_radius: float,
    scales: Array,
    callback: Callable[..., Any] | None,
    maxiter: int | None,
) -> int:
    """Run the loop until it, the callback or `maxiter` ends it, and count the iterations."""
    iterations = 0
    for _ in loop.iterations(final_radius):
        iterations += 1
        if callback is not None and _asks_to_stop(callback, loop.x * scales, loop.value):
            loop.stop = Stop.CALLBACK
            break
        if maxiter is not None and iterations >= maxiter:
            # The published loop holds CONVERGED from its start; ours, only during restarts.
            if isinstance(loop, PaperLoop) or not loop.stop.is_success:
                loop.stop = Stop.ITERATIONS
            break
    return iterations


def _warn_of_misspellings(others: dict[str, Any]) -> None:
    options = inspect.signature(svr_trust_region).parameters
    for name in others:
        if close := get_close_matches(name, options, n=1, cutoff=0.8):
            message = f"svr_trust_region ignores {name!r}. Did you mean {close[0]!r}?"
            warnings.warn(message, OptimizeWarning, stacklevel=4)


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
