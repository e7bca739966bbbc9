"""Other derivative-free solvers, with the same coordinates and radii as ours.

NLopt, Py-BOBYQA and CMA-ES come with the extra `peers`. A solver that names `constraints` among its
arguments, and reads them, is one that a study lets loose on a constrained problem.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint, OptimizeResult, minimize

from surrogate_core.arrays import Array
from surrogate_core.errors import require_number
from surrogate_core.optimize.careful import CarefulFunction
from surrogate_core.optimize.feasible_set import box_limits
from surrogate_core.optimize.frame import choose_frame
from surrogate_core.optimize.history import OutOfCalls

Function = Callable[[Array], float]


def check_settings(radius: object = None, tol: object = None, **_: object) -> None:
    require_number("radius", radius)
    require_number("tol", tol)


class _Scaled:
    """A problem in the coordinates of `choose_frame`."""

    def __init__(
        self, fun: Function, x0: Array, bounds: Any, maxfev: int, *radii: float | None
    ) -> None:
        self.scales, self.radius, self.final_radius = choose_frame(x0, bounds, *radii)
        self.start = x0 / self.scales
        self.box = Bounds(*(side / self.scales for side in box_limits(bounds, len(x0))))
        self.function = CarefulFunction(lambda z: fun(z * self.scales), self.start, maxfev)

    def solve(self, solver: Callable[[], Array | None]) -> OptimizeResult:
        """A solver that is cut short, or gives None, returns the lowest value that it saw."""
        found = None
        with suppress(OutOfCalls):
            found = solver()
        x = self.function.lowest_at if found is None else found
        return OptimizeResult(x=x * self.scales, nfev=self.function.calls)

    def with_scipy(self, method: str, constraints: Any = (), **options: Any) -> OptimizeResult:
        sets = {"bounds": self.box, "constraints": [self._constraint(c) for c in constraints]}
        return self.solve(
            lambda: minimize(self.function, self.start, method=method, options=options, **sets).x
        )

    def _constraint(self, given: Any) -> Any:
        if isinstance(given, LinearConstraint):
            return LinearConstraint(given.A * self.scales, given.lb, given.ub)
        return NonlinearConstraint(lambda z: given.fun(z * self.scales), given.lb, given.ub)


def cobyqa(
    fun: Function,
    x0: Array,
    *,
    maxfev: int,
    bounds: Any = None,
    constraints: Any = (),
    radius: float | None = None,
    tol: float | None = None,
    **_: Any,
) -> OptimizeResult:
    problem = _Scaled(fun, x0, bounds, maxfev, radius, tol)
    return problem.with_scipy(
        "COBYQA",
        constraints,
        maxfev=maxfev,
        maxiter=1000 * maxfev,  # only the budget may cut a run short
        initial_tr_radius=problem.radius,
        final_tr_radius=problem.final_radius,
    )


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
    problem = _Scaled(fun, x0, bounds, maxfev, radius, tol)
    # Step towards the roomier side, or a bound could flatten the simplex.
    start, box = problem.start, problem.box
    steps = np.where(box.ub - start >= start - box.lb, problem.radius, -problem.radius)
    return problem.with_scipy(
        "Nelder-Mead",
        maxfev=maxfev,
        initial_simplex=start + np.vstack([0 * steps, np.diag(steps)]),
        xatol=problem.final_radius,
        fatol=np.inf,  # stop on size alone, like the others
        adaptive=adaptive,
    )


def bobyqa(
    fun: Function,
    x0: Array,
    *,
    maxfev: int,
    bounds: Any = None,
    radius: float | None = None,
    tol: float | None = None,
    **_: Any,
) -> OptimizeResult:
    import nlopt

    problem = _Scaled(fun, x0, bounds, maxfev, radius, tol)
    solver = nlopt.opt(nlopt.LN_BOBYQA, len(x0))
    solver.set_lower_bounds(problem.box.lb)
    solver.set_upper_bounds(problem.box.ub)
    solver.set_min_objective(problem.function)
    solver.set_initial_step(problem.radius)
    solver.set_xtol_abs(problem.final_radius)
    solver.set_maxeval(maxfev)

    def run() -> Array | None:
        with suppress(nlopt.RoundoffLimited, nlopt.runtime_error):
            return solver.optimize(problem.start)
        return None

    return problem.solve(run)


def py_bobyqa(
    fun: Function,
    x0: Array,
    *,
    maxfev: int,
    bounds: Any = None,
    noisy: bool = False,
    radius: float | None = None,
    tol: float | None = None,
    **_: Any,
) -> OptimizeResult:
    import pybobyqa

    problem = _Scaled(fun, x0, bounds, maxfev, radius, tol)
    settings = {
        "bounds": (problem.box.lb.clip(min=-1e20), problem.box.ub.clip(max=1e20)),
        "rhobeg": problem.radius,
        "rhoend": min(problem.final_radius, problem.radius / 2),
        "maxfun": maxfev,
        "objfun_has_noise": noisy,
        "do_logging": False,
    }

    def run() -> Array | None:
        with suppress(np.linalg.LinAlgError):
            return pybobyqa.solve(problem.function, problem.start, **settings).x
        return None

    return problem.solve(run)


def cma_es(
    fun: Function,
    x0: Array,
    *,
    maxfev: int,
    bounds: Any = None,
    seed: int = 0,
    radius: float | None = None,
    tol: float | None = None,
    **_: Any,
) -> OptimizeResult:
    """Returns the mean of its last population, which noise moves less than the best point."""
    import cma

    problem = _Scaled(fun, x0, bounds, maxfev, radius, tol)
    options: dict[str, Any] = {
        "seed": seed + 1,
        "tolx": problem.final_radius,
        "tolfun": 0,
        "verbose": -9,
    }
    if bounds is not None:
        options["bounds"] = [problem.box.lb.tolist(), problem.box.ub.tolist()]
    search = cma.CMAEvolutionStrategy(problem.start, problem.radius, options | {"verb_log": 0})

    def run() -> Array | None:
        with suppress(OutOfCalls):
            while not search.stop():
                points = search.ask()
                search.tell(points, [problem.function(point) for point in points])
        return np.array(search.result.xfavorite) if search.countiter else None

    return problem.solve(run)
