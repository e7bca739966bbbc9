"""Running one solver on one problem."""

from copy import deepcopy
from typing import Any

import numpy as np
from scipy.optimize import minimize

from surrogate_core.arrays import Array
from surrogate_core.problems.noise import Flaws, Noise
from surrogate_core.problems.registry import PROBLEMS
from surrogate_core.trials.plugins import load, settings_of
from surrogate_core.trials.referee import BudgetSpent, Referee
from surrogate_core.trials.streams import seed_method, stream
from surrogate_core.trials.task import Progress, Result


def run_solver(
    problem: str,
    seed: int,
    target: str,
    settings: dict[str, Any],
    noise: dict[str, float],
    budget: int,
    progress: Progress,
) -> Result:
    """Of the solver's own result only `x` is used; the referee supplies every value and count."""
    function, start = PROBLEMS[problem], _start(problem, seed)
    luck = stream(problem, seed, "run noise")
    disturbance = Noise(**noise)
    goal = function.nearby_minimiser(start) if disturbance.failure_region else start
    way = function.place(start), function.place(goal)
    flaws = Flaws.between(*way, disturbance.failure_region, stream(problem, seed, "flaws"))
    referee = Referee(function, start, disturbance, flaws, luck, budget, progress)
    offered = {"maxfev": budget, "seed": seed_method(problem, seed)}
    options = {name: value for name, value in offered.items() if settings_of(target, 2).takes(name)}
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
    elif np.isnan(disturbance.distort(0.0, function.place(final), flaws)):
        final, note = referee.best_looking, "Ended where calls fail; scored at its lowest call."

    return {
        "x_final": final,
        "f_final": function(final),
        "f_start": function(start),
        "evaluations": referee.calls,
        "evaluations_outside": referee.calls_outside,
        "improved_at": np.array(referee.improved_at, dtype=float),
        "improved_to": np.array(referee.improved_to),
        "message": note,
    }


def _start(problem: str, seed: int) -> Array:
    """The problem's own start or, without one, a random point that all solvers share."""
    function = PROBLEMS[problem]
    if function.start is not None:
        return np.array(function.start)
    return function.from_unit_cube(stream(problem, seed, "start").random(function.inputs))
