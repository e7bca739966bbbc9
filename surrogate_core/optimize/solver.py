"""The SVR trust region as a custom method of `scipy.optimize.minimize`."""

import inspect
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import OptimizeResult, OptimizeWarning

from surrogate_core.core.arrays import Array
from surrogate_core.core.budget import Budget
from surrogate_core.core.errors import SettingError, require_choice, require_number, suggest
from surrogate_core.core.feasible_set import FeasibleSet, Projection, listed
from surrogate_core.optimize.history import History, Stop, ValuedPoint
from surrogate_core.optimize.paper.loop import PaperLoop
from surrogate_core.optimize.starts import choose_scaling
from surrogate_core.optimize.trust_region.calibration import calibrate_scales
from surrogate_core.optimize.trust_region.search import PracticalRun
from surrogate_core.optimize.tuning import Tuning

# Past this ratio of two inputs' ranges, distance in the user's units means nothing.
MOST_UNEVEN = 1e3
# The published loop cannot reshape its region, so a poor guess at a scale costs it dearly. It takes
# scales from x0, and checks them, only if an entry is this much too small to share a unit.
DOUBTFUL_GUESS = 1e3
FIELD_PREFIX = "tuning__"  # of a setting that is a field of Tuning, as scikit-learn nests names


def check_settings(**settings: Any) -> None:
    """Raise a SettingError for a name or a value that `svr_trust_region` cannot use."""
    for name in settings.keys() - _OPTIONS:
        if not name.startswith(FIELD_PREFIX):
            raise SettingError(name, f"is not a setting. {suggest(name, _OPTIONS)}")
    require_choice("variant", settings.get("variant", "practical"), ["practical", "paper"])
    require_choice("model", settings.get("model", "quadratic"), ["linear", "quadratic"])
    for name in ("radius", "tol", "maxiter", "maxfev"):
        require_number(name, settings.get(name))
    if not all(map(callable, listed(projection := settings.get("projection")))):
        raise SettingError("projection", f"must be a Python function, not {projection!r}.")
    _tuning_from(settings.get("tuning"), settings)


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
    tuning: Tuning | Mapping[str, float] | None = None,
    resume: tuple[ArrayLike, ArrayLike] | None = None,
    **others: Any,
) -> OptimizeResult:
    """Minimise a function without derivatives, and never call it outside the feasible set.

    Pass it to `scipy.optimize.minimize` as the `method`, or call it directly. The feasible set is
    what `bounds`, `constraints` and `projection` have in common.

    Parameters
    ----------
    fun : callable
        The objective, called as `fun(x, *args)`. NaN and infinity count as failed calls.
    x0 : array_like of shape (n,)
        The start. The sizes of its entries set the scales of inputs that lack two bounds.
    args : tuple, optional
        Further arguments of `fun`.
    bounds : sequence of pairs or scipy.optimize.Bounds, optional
        The lower and upper limit of each input.
    constraints : LinearConstraint, Ball, Simplex or a list of them, optional
        Convex sets that every call stays in.
    callback : callable, optional
        A function in either of SciPy's two styles, which is called after each model.
    projection : callable or list of callables, optional
        A function that returns the nearest point of a closed convex set.
    variant : {"practical", "paper"}, default "practical"
        The variant that copes with noise and failures, or the published loop.
    model : {"quadratic", "linear"}, default "quadratic"
        The kind of model that is fitted.
    radius : float, optional
        The starting radius, along the narrowest side of the box. It defaults to a tenth of that.
    tol : float, optional
        The radius at which a descent ends. It defaults to 1e-8 starting radii.
    maxfev : int, optional
        The most calls to make. It defaults to 500·(n + 1).
    seed : int or None, default 0
        The seed of the directions that are drawn at random. The published loop draws none.
    maxiter : int, optional
        The most models to fit. There is no limit by default.
    disp : bool, default False
        Whether to print one line at the end.
    tuning : Tuning or dict, optional
        The solver's constants, or a dictionary of those to change.
    resume : (array_like of shape (m, n), array_like of shape (m,)), optional
        The `history_x` and `history_fun` of an interrupted run. None of those calls is made again,
        even if this machine rounds differently. They count towards `maxfev`.
    **others
        A keyword `tuning__NAME` sets that field of `tuning`. Other keywords, such as `jac`, are
        ignored, as SciPy asks of a custom method.

    Returns
    -------
    scipy.optimize.OptimizeResult
        Besides SciPy's usual fields it has `history_x` (nfev, n) and `history_fun` (nfev,), which
        list every call, and two standard deviations near `x`: `noise`, of repeated calls, and
        `ripple`, of noise that repeats at the same point. Where `noise` is 0, `x` and `fun` are
        those of the lowest call. Otherwise they are the model's, as the lowest call is a lucky one.

    Raises
    ------
    ValueError
        A setting cannot be used, or the feasible set is empty.

    Warns
    -----
    OptimizeWarning
        An ignored keyword looks like a misspelt option.

    Examples
    --------
    >>> from scipy.optimize import minimize, rosen
    >>> minimize(rosen, [-1.2, 1.0], method=svr_trust_region).x.round(4)
    array([1., 1.])
    >>> result = minimize(rosen, [0, 0], method=svr_trust_region, constraints=Ball([0, 0], 1))
    >>> result.x.round(3), result.success
    (array([0.786, 0.618]), True)
    """
    limits = {"radius": radius, "tol": tol, "maxiter": maxiter, "maxfev": maxfev}
    check_settings(variant=variant, model=model, projection=projection, **limits)
    tuning = _tuning_from(tuning, others)
    for name in others.keys() - {"jac", "hess", "hessp"}:
        if close := get_close_matches(name, _OPTIONS, n=1, cutoff=0.8):
            message = f"svr_trust_region ignores {name!r}. Did you mean {close[0]!r}?"
            warnings.warn(message, OptimizeWarning, stacklevel=3)
    start = np.array(x0, dtype=float).ravel()
    if not len(start) or not np.isfinite(start).all():
        raise ValueError(f"x0 must be finite numbers, not {start}.")

    feasible = FeasibleSet.of(len(start), bounds, constraints, projection)
    scales = choose_scaling(start, feasible).scales
    if scales.max() <= MOST_UNEVEN * scales.min():
        start = feasible.project(start)
    plain = choose_scaling(start, feasible, radius, tol, trust_x0=False)
    scales, radius, tol = choose_scaling(start, feasible, radius, tol)
    longest = np.maximum(plain.scales * plain.radius / (scales * radius), 1.0)
    if is_plain := variant == "paper" and longest.max() <= DOUBTFUL_GUESS:
        scales, radius, tol = plain
    feasible = feasible.in_units_of(scales)
    start, is_quadratic = feasible.project(start / scales), model == "quadratic"
    # The product is a new array, so an objective may change its argument.
    budget = Budget(int(maxfev or 500 * (len(start) + 1)))
    points, values = _earlier_calls(resume, len(start))
    earlier = map(ValuedPoint, points / scales, values.tolist())
    history = History(lambda z: fun(z * scales, *args), budget, earlier)
    with np.errstate(all="ignore"):  # overflow is dealt with where it arises
        run: PaperLoop | PracticalRun
        if variant == "paper":
            if not is_plain:
                factors = calibrate_scales(history, feasible, start, radius, longest, tuning)
                history.rescale(factors)
                scales, feasible = scales * factors, feasible.in_units_of(factors)
                start = start / factors
            first = ValuedPoint(feasible.project(start), np.nan)
            run = PaperLoop(history, feasible.project, first, radius, tol, is_quadratic, tuning)
        else:
            first, rng = ValuedPoint(start, np.nan), np.random.default_rng(seed)
            run = PracticalRun(
                history, feasible, first, radius, tol, longest, is_quadratic, tuning, rng
            )
        iterations = 0
        for iterations, _ in enumerate(run.iterations(), start=1):
            if callback is not None and _asks_to_stop(callback, run.best, scales):
                run.stop = Stop.CALLBACK
                break
            if maxiter is not None and iterations >= maxiter:
                # The published loop holds CONVERGED from its start; ours, only during restarts.
                if variant == "paper" or not run.stop.is_success:
                    run.stop = Stop.ITERATIONS
                break
    result = OptimizeResult(
        x=run.best.x * scales,
        fun=float(run.best.value),
        nfev=budget.used,
        nit=iterations,
        success=run.stop.is_success,
        status=list(Stop).index(run.stop),
        message=run.stop.value,
        noise=float(run.noise),
        ripple=float(run.ripple),
        history_x=np.reshape(history.points, (-1, len(start))) * scales,
        history_fun=np.array(history.values),
    )
    if disp:
        print(f"{result.message} Value {result.fun:.8g}, {iterations} models, {result.nfev} calls.")
    return result


_OPTIONS = list(inspect.signature(svr_trust_region).parameters)[3:-1]
svr_trust_region.supports = ("constraints", "projection", "resume")  # type: ignore[attr-defined]


def _earlier_calls(resume: tuple[ArrayLike, ArrayLike] | None, inputs: int) -> tuple[Array, Array]:
    points, values = (np.asarray(each, float) for each in resume or ((), ()))
    if points.size != values.size * inputs or not np.isfinite(points).all():
        raise ValueError(
            f"resume must be m finite points with {inputs} inputs, and their m values."
        )
    return points.reshape(-1, inputs), values.ravel()


def _tuning_from(given: object, settings: Mapping[str, Any]) -> Tuning:
    """Return the tuning that the setting `tuning` and those named `tuning__NAME` describe."""
    if not isinstance(given, Tuning | Mapping | None):
        raise SettingError("tuning", f"must map names of constants to numbers, not {given!r}.")
    tuning, names = given if isinstance(given, Tuning) else Tuning(), Tuning.__dataclass_fields__
    changes = [("tuning", *item) for item in given.items()] if isinstance(given, Mapping) else []
    nested = (name for name in settings if name.startswith(FIELD_PREFIX))
    changes += [(name, name.removeprefix(FIELD_PREFIX), settings[name]) for name in nested]
    for setting, name, value in changes:
        if name not in names:
            raise SettingError(setting, f"names no constant {name!r}. {suggest(str(name), names)}")
        try:
            tuning = replace(tuning, **{name: value})
        except SettingError as error:  # a study places the mistake by the setting's name
            raise SettingError(setting, f"cannot be used: {error}") from None
    return tuning


def _asks_to_stop(callback: Callable[..., Any], best: ValuedPoint, scales: Array) -> bool:
    """Call back in the style of SciPy's that the signature asks for. Return whether to stop."""
    try:
        if set(inspect.signature(callback).parameters) == {"intermediate_result"}:
            callback(intermediate_result=OptimizeResult(x=best.x * scales, fun=best.value))
        else:
            callback(best.x * scales)
    except StopIteration:
        return True
    return False
