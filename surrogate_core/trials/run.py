"""Running one solver on one problem."""

import time
from copy import deepcopy
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.optimize import minimize

from surrogate_core.core.arrays import Array
from surrogate_core.core.feasible_set import FeasibleSet
from surrogate_core.core.streams import seed_method, stream
from surrogate_core.problems.noise import Flaws, Noise
from surrogate_core.sources.simulator.caller import Caller
from surrogate_core.sources.simulator.simulator import UNNAMED
from surrogate_core.trials.plugins import load, settings_of
from surrogate_core.trials.referee import BudgetSpent, Referee
from surrogate_core.trials.subject import (
    Posed,
    Subject,
    input_names,
    problem_of,
    simulator_of,
    stream_name,
)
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
    names = input_names(problem)
    if isinstance(problem, Posed) and simulator_of(problem):
        # A setting with a value for each input has them in the study's order.
        if not any(isinstance(value, list) for value in settings.values()):
            problem = problem.in_first_order()
        caller = Caller(problem.simulator, problem.output, progress)
        function = problem.with_function(caller)
    start, disturbance, flaws = starting_point(problem, seed), Noise(**noise), None
    if disturbance.is_placed:
        goal = function.nearby_minimiser(start) if disturbance.failure_region else start
        way = function.place(start), function.place(goal)
        flaws = Flaws.between(*way, disturbance.failure_region, stream(name, seed, "flaws"))
    luck, feasible = stream(name, seed, "run noise"), feasible_set(problem)
    referee = Referee(function, start, feasible, disturbance, flaws, luck, budget, progress)
    offered: dict[str, Any] = {"maxfev": budget, "seed": seed_method(name, seed)}
    options = {key: value for key, value in offered.items() if settings_of(target, 2).takes(key)}
    if function.projection:
        options["projection"] = function.projection
    if "noisy" in settings_of(target, 2).defaults:
        options["noisy"] = bool(noise.keys() - {"failures", "failure_region"})

    note, started = "", time.process_time()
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
    finally:
        referee.close()
    own_seconds = max(time.process_time() - started - referee.seconds, 0.0)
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
        final = final[[problem.names.index(each) for each in names]]
    else:
        values = {"f_final": function(final), "f_start": function(start)}
        values["call_seconds"] = referee.seconds
    return values | {
        "x_final": final,
        "method_seconds": own_seconds,
        "budget": budget,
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
    return feasible_set(problem).project(start)


@lru_cache(maxsize=64)
def feasible_set(problem: Subject) -> FeasibleSet:
    function = problem_of(problem)
    sets = function.bounds, function.constraints, function.projection
    return FeasibleSet.of(function.inputs, *sets)


def _measured(caller: Caller, problem: Posed, start: Array, final: Array) -> Result:
    """A simulator has no noise-free value, and the one that the solver saw may be a lucky one."""
    f_start = caller.value_of(caller.fetch(start)) if caller.has_called(start) else np.nan
    seconds = caller.seconds
    calls = [caller.next_call(final) for _ in range(problem.score_calls)] or [caller.fetch(final)]
    if not (worked := [call for call in calls if not np.isnan(caller.value_of(call))]):
        caller.stop_if_hopeless(lambda call: call.value(problem.output)[1])
        raise RuntimeError(f"Calls fail at the returned point. {caller.first_error}")
    outputs = {
        name: float(np.mean([call.value(name)[0] for call in worked])) for name in worked[0].outputs
    }
    return {
        "f_final": outputs[problem.output or UNNAMED],
        "f_start": f_start,
        "outputs_final": {name: value for name, value in outputs.items() if name != UNNAMED},
        "call_seconds": seconds,
    }
