"""Other derivative-free solvers, with the same coordinates, radii and restarts as ours.

NLopt, Py-BOBYQA and CMA-ES come with the extra `peers`. A solver that names `constraints` among its
arguments, and reads them, is one that a study lets loose on a constrained problem.
"""

import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from scipy.optimize import LinearConstraint, NonlinearConstraint, OptimizeResult, minimize

from surrogate_core.core.arrays import Array
from surrogate_core.core.errors import SettingError, require_number
from surrogate_core.core.feasible_set import listed
from surrogate_core.optimize.peer_problem import PeerProblem, Run

Function = Callable[[Array], float]


def check_settings(
    radius: object = None, tol: object = None, restarts: object = True, **_: object
) -> None:
    require_number("radius", radius)
    require_number("tol", tol)
    if not isinstance(restarts, bool):
        raise SettingError("restarts", f"must be true or false, not {restarts!r}.")


def cobyqa(
    fun: Function,
    x0: Array,
    *,
    maxfev: int,
    bounds: Any = None,
    constraints: Any = (),
    radius: float | None = None,
    tol: float | None = None,
    restarts: bool = True,
    seed: int = 0,
    **_: Any,
) -> OptimizeResult:
    """SciPy's COBYQA, which may call the function outside the constraints."""

    def descend(run: Run) -> None:
        options = {
            "maxfev": run.maxfev,
            "maxiter": 1000 * maxfev,  # only the budget may cut a run short
            "initial_tr_radius": run.radius,
            "final_tr_radius": run.final_radius,
        }
        scaled = [_in_units_of(run.scales, each) for each in listed(constraints)]
        sets = {"bounds": run.box, "constraints": scaled}
        minimize(run.function, run.start, method="COBYQA", options=options, **sets)

    problem = PeerProblem(fun, x0, maxfev, radius, tol, bounds, constraints)
    return problem.solve(descend, restarts, seed)


def _in_units_of(scales: Array, constraint: Any) -> Any:
    if isinstance(constraint, LinearConstraint):
        return LinearConstraint(constraint.A * scales, constraint.lb, constraint.ub)
    return NonlinearConstraint(lambda z: constraint.fun(z * scales), constraint.lb, constraint.ub)


def nelder_mead(
    fun: Function,
    x0: Array,
    *,
    maxfev: int,
    bounds: Any = None,
    radius: float | None = None,
    tol: float | None = None,
    adaptive: bool = True,
    restarts: bool = True,
    seed: int = 0,
    **_: Any,
) -> OptimizeResult:
    """SciPy's Nelder–Mead, from a simplex whose edges are one radius long."""

    def descend(run: Run) -> None:
        # Step towards the roomier side, or a bound could flatten the simplex.
        start, box = run.start, run.box
        steps = np.where(box.ub - start >= start - box.lb, run.radius, -run.radius)
        options = {
            "maxfev": run.maxfev,
            "initial_simplex": start + np.vstack([0 * steps, np.diag(steps)]),
            "xatol": run.final_radius,
            "fatol": np.inf,  # stop on size alone, like the others
            "adaptive": adaptive,
        }
        minimize(run.function, start, method="Nelder-Mead", bounds=box, options=options)

    return PeerProblem(fun, x0, maxfev, radius, tol, bounds).solve(descend, restarts, seed)


def bobyqa(
    fun: Function,
    x0: Array,
    *,
    maxfev: int,
    bounds: Any = None,
    radius: float | None = None,
    tol: float | None = None,
    restarts: bool = True,
    seed: int = 0,
    **_: Any,
) -> OptimizeResult:
    """NLopt's BOBYQA."""
    import nlopt

    def descend(run: Run) -> None:
        solver = nlopt.opt(nlopt.LN_BOBYQA, len(x0))
        solver.set_lower_bounds(run.box.lb)
        solver.set_upper_bounds(run.box.ub)
        solver.set_min_objective(run.function)
        solver.set_initial_step(run.radius)
        solver.set_xtol_abs(run.final_radius)
        solver.set_maxeval(run.maxfev)
        with suppress(nlopt.RoundoffLimited, nlopt.runtime_error):
            solver.optimize(run.start)

    return PeerProblem(fun, x0, maxfev, radius, tol, bounds).solve(descend, restarts, seed)


def py_bobyqa(
    fun: Function,
    x0: Array,
    *,
    maxfev: int,
    bounds: Any = None,
    constraints: Any = (),
    projection: Any = None,
    noisy: bool = False,
    radius: float | None = None,
    tol: float | None = None,
    restarts: bool = True,
    seed: int = 0,
    **_: Any,
) -> OptimizeResult:
    """Py-BOBYQA, which gets a convex set as the projection that our solver uses."""
    import pybobyqa

    problem = PeerProblem(fun, x0, maxfev, radius, tol, bounds, constraints, projection)

    def descend(run: Run) -> None:
        feasible, free = problem.feasible.in_units_of(run.scales), run.free

        def project(z: Array) -> Array:
            return feasible.project(run.filled(z))[free]

        with suppress(np.linalg.LinAlgError), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "maxfun <= npt")  # the last restart is often short
            pybobyqa.solve(
                lambda z: run.function(run.filled(z)),
                run.start[free],
                bounds=(run.box.lb[free].clip(min=-1e20), run.box.ub[free].clip(max=1e20)),
                projections=None if feasible.is_box else [project],
                rhobeg=run.radius,
                rhoend=min(run.final_radius, run.radius / 2),
                maxfun=run.maxfev,
                objfun_has_noise=noisy,
                do_logging=False,
            )

    return problem.solve(descend, restarts, seed)


def cma_es(
    fun: Function,
    x0: Array,
    *,
    maxfev: int,
    bounds: Any = None,
    radius: float | None = None,
    tol: float | None = None,
    restarts: bool = True,
    seed: int = 0,
    **_: Any,
) -> OptimizeResult:
    """CMA-ES. It returns a population's mean, which noise moves less than the best point.

    Of several descents, that with the lowest median in its last population gives the mean.
    """
    import cma

    endings: list[tuple[float, Array]] = []

    def descend(run: Run) -> None:
        options: dict[str, Any] = {
            "seed": seed + 1 + len(endings),
            "tolx": run.final_radius,
            "tolfun": 0,
            "verbose": -9,
            "verb_log": 0,
        }
        if bounds is not None:
            options["bounds"] = [run.box.lb[run.free].tolist(), run.box.ub[run.free].tolist()]
        search, values = cma.CMAEvolutionStrategy(run.start[run.free], run.radius, options), []
        try:
            while not search.stop():
                points = search.ask()
                values = [run.function(run.filled(point)) for point in points]
                search.tell(points, values)
        finally:  # also when the budget ends here
            if values:
                mean = run.filled(search.result.xfavorite) * run.scales
                endings.append((float(np.median(values)), mean))

    result = PeerProblem(fun, x0, maxfev, radius, tol, bounds).solve(descend, restarts, seed)
    if endings:
        result.x = min(endings, key=lambda ending: ending[0])[1]
    return result
