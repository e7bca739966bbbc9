"""Running one solver on one problem."""

import time
from copy import deepcopy
from typing import Any

import numpy as np
from scipy.optimize import minimize

from surrogate_core.core.arrays import Array
from surrogate_core.core.budget import BudgetSpent
from surrogate_core.core.evaluation import Progress
from surrogate_core.core.method import interface_of, is_optimizer_class
from surrogate_core.core.optimizer import drive
from surrogate_core.core.problem import Problem
from surrogate_core.core.space import Space
from surrogate_core.core.streams import seed_method
from surrogate_core.core.targets import load
from surrogate_core.problems.noise import Noise
from surrogate_core.trials.referee import Referee
from surrogate_core.trials.task import Result


def run_solver(
    problem: Problem,
    seed: int,
    target: str,
    settings: dict[str, Any],
    noise: dict[str, float],
    budget: int,
    progress: Progress,
) -> Result:
    """Return a run's record. The solver gives only its point; the referee gives all the rest."""
    names = problem.space.names
    # A setting with a value for each input has them in the study's order.
    if not any(isinstance(value, list) for value in settings.values()):
        problem = problem.source.for_solvers(problem)
    referee = Referee(problem, seed, Noise(**noise), budget, progress)
    interface, space = interface_of(target, "solver"), problem.space
    offered: dict[str, Any] = {"maxfev": budget, "seed": seed_method(problem.source.stream, seed)}
    options = {name: value for name, value in offered.items() if interface.takes(name)}
    if space.projection:
        options["projection"] = space.projection
    if "noisy" in interface.supports:
        options["noisy"] = bool(noise.keys() - {"failures", "failure_region"})

    note, started = "", time.process_time()
    try:
        final = referee.point(_solve(target, referee, space, options | deepcopy(settings)))
    except BudgetSpent:
        final, note = referee.best_observed, "Stopped at the budget; scored at its lowest call."
    finally:
        referee.close()
    own_seconds = max(time.process_time() - started - referee.seconds, 0.0)
    if not np.isfinite(final).all():
        raise ValueError("The solver returned a point that is not finite.")
    if not referee.is_feasible(final):
        note = "Ended outside the set; scored at its lowest call in it."
    elif np.isnan(referee.distorted(0.0, final)):
        note = "Ended where calls fail; scored at its lowest call."
    final = referee.best_observed if note else final
    return {
        "x_final": final[space.positions(names)],
        "method_seconds": own_seconds,
        "call_seconds": referee.seconds,
        "budget": budget,
        "evaluations_failed": referee.calls_failed,
        "evaluations": referee.budget.used,
        "evaluations_outside": referee.calls_outside,
        "improved_at": np.array(referee.improved_at, dtype=float),
        "improved_to": np.array(referee.improved_to),
        "message": note,
    } | referee.evaluator.measure(referee.start, final)


def _solve(target: str, referee: Referee, space: Space, options: dict[str, Any]) -> Array:
    """Drive a solver of either interface, and return its point."""
    solver, start = load(target), referee.start.copy()
    sets = {"bounds": space.bounds and list(space.bounds), "constraints": space.constraints}
    if not is_optimizer_class(solver):
        return minimize(referee.objective, start, method=solver, **sets, options=options).x
    taken = {
        name: each for name, each in sets.items() if interface_of(target, "solver").takes(name)
    }
    return drive(solver(start, **taken, **options), referee.evaluate, referee.budget)
