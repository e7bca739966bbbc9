"""Running one solver on one problem."""

from copy import deepcopy
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.optimize import minimize

from surrogate_core.arrays import Array
from surrogate_core.optimize.feasible_set import FeasibleSet
from surrogate_core.problems.noise import Flaws, Noise
from surrogate_core.simulators.caller import Caller, value_of
from surrogate_core.trials.plugins import load, settings_of
from surrogate_core.trials.referee import BudgetSpent, Referee
from surrogate_core.trials.streams import seed_method, stream
from surrogate_core.trials.subject import Posed, Subject, problem_of, simulator_of, stream_name
from surrogate_core.trials.task import Progress, Result


def run_solver(
    problem: Subject,
    seed: int,
    target: str,
    settings: dict[str, Any],
    noise: dict[str, float],
    budget: int,
    progress: Progress,
) -> Result:
    """Of the solver's own result only `x` is used; the referee supplies every value and count."""
    function, name, caller = problem_of(problem), stream_name(problem), None
    if isinstance(problem, Posed) and (simulator := simulator_of(problem)):
        caller = Caller(simulator, problem.output, progress)
        function = problem.with_function(caller)
    start, disturbance, flaws = starting_point(problem, seed), Noise(**noise), None
    if disturbance.is_placed:
        goal = function.nearby_minimiser(start) if disturbance.failure_region else start
        way = function.place(start), function.place(goal)
        flaws = Flaws.between(*way, disturbance.failure_region, stream(name, seed, "flaws"))
    luck, feasible = stream(name, seed, "run noise"), _feasible_set(problem)
    referee = Referee(function, start, feasible, disturbance, flaws, luck, budget, progress)
    offered: dict[str, Any] = {"maxfev": budget, "seed": seed_method(name, seed)}
    options = {key: value for key, value in offered.items() if settings_of(target, 2).takes(key)}
    if function.projection:
        options["projection"] = function.projection
    if "noisy" in settings_of(target, 2).defaults:
        options["noisy"] = bool(noise.keys() - {"failures", "failure_region"})

    note = ""
    try:
        result = minimize(
            referee.objective,
            start.copy(),
            method=load(target),
            bounds=list(function.bounds) if function.bounds else None,
            constraints=function.constraints,
            options=options | deepcopy(settings),
        )
        final = referee.point(result.x)
    except BudgetSpent:
        final, note = referee.best_looking, "Stopped at the budget; scored at its lowest call."
    if not np.isfinite(final).all():
        raise ValueError("The solver returned a point that is not finite.")
    if not referee.is_feasible(final):
        final, note = (
            referee.best_looking,
            "Ended outside the set; scored at its lowest call in it.",
        )
    elif np.isnan(referee.distorted(0.0, final)):
        final, note = referee.best_looking, "Ended where calls fail; scored at its lowest call."

    if caller and isinstance(problem, Posed):
        values = _measured(caller, problem, start, final)
    else:
        values = {"f_final": function(final), "f_start": function(start)}
    return values | {
        "x_final": final,
        "evaluations_failed": referee.calls_failed,
        "evaluations": referee.calls,
        "evaluations_outside": referee.calls_outside,
        "improved_at": np.array(referee.improved_at, dtype=float),
        "improved_to": np.array(referee.improved_to),
        "message": note,
    }


def starting_point(problem: Subject, seed: int) -> Array:
    """The problem's own start or, without one, a random point that all solvers share."""
    function = problem_of(problem)
    if function.start is not None:
        start = np.array(function.start)
    else:
        unit = stream(stream_name(problem), seed, "start").random(function.inputs)
        start = function.from_unit_cube(unit)
    return _feasible_set(problem).project(start)


@lru_cache(maxsize=64)
def _feasible_set(problem: Subject) -> FeasibleSet:
    function = problem_of(problem)
    sets = function.bounds, function.constraints, function.projection
    return FeasibleSet.of(function.inputs, *sets)


def _measured(caller: Caller, problem: Posed, start: Array, final: Array) -> Result:
    """A simulator has no noise-free value, and the one that the solver saw may be a lucky one."""
    f_start = caller.value(start) if caller.has_called(start) else np.nan
    fresh = [caller(final) for _ in range(problem.score_calls)] or [caller.value(final)]
    if np.isnan(fresh).all():
        caller.stop_if_hopeless(lambda call: value_of(call, problem.output)[1])
        raise RuntimeError(f"Calls fail at the returned point. {caller.first_error}")
    return {"f_final": np.nanmean(fresh), "f_start": f_start}
