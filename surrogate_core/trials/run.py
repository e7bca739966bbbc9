"""Running one solver on one problem."""

import time
from contextlib import closing, suppress
from copy import deepcopy
from typing import Any

import numpy as np
from scipy.optimize import NonlinearConstraint, minimize

from surrogate_core.core.arrays import Array
from surrogate_core.core.budget import BudgetSpent
from surrogate_core.core.digests import digest
from surrogate_core.core.evaluation import (
    Concurrency,
    Evaluation,
    PathLeft,
    PathName,
    Progress,
    Workers,
)
from surrogate_core.core.method import (
    Interface,
    calls_in_flight,
    interface_of,
    is_generator_class,
    is_optimizer_class,
)
from surrogate_core.core.problem import Problem
from surrogate_core.core.streams import seed_method
from surrogate_core.core.targets import load
from surrogate_core.optimize.baselines.blackbox import Blackbox
from surrogate_core.optimize.generators import GeneratorAdapter
from surrogate_core.problems.noise import Noise
from surrogate_core.trials.referee import Referee
from surrogate_core.trials.task import Result

NOISY_MARGIN = 2.0  # times the range of a limit's excess over the calls at one point


def run_solver(
    problem: Problem,
    seed: int,
    target: str,
    settings: dict[str, Any],
    noise: dict[str, float],
    budget: int,
    progress: Progress,
    parallel: int = 1,
    asynchronous: bool = False,
    warm_start: bool = False,
    workers: Workers | None = None,
    code: str = "",
) -> Result:
    """Return a run's record. The solver gives only its point; the referee gives all the rest.

    `code` is the version of the solver. Given that, a run on a simulator logs its path.
    """
    names = problem.space.names
    # A setting with a value for each input has them in the study's order.
    if not any(isinstance(value, list) for value in settings.values()):
        problem = problem.source.for_solvers(problem)
    interface = interface_of(target, "solver")
    is_relaxed = "space" not in interface.supports
    run = problem, seed, target, settings, noise, budget, parallel, warm_start
    named = (
        digest(problem, seed, target, settings, noise, parallel, asynchronous, warm_start, code)
        if code and "resume" in interface.supports
        else None
    )
    path = PathName(named.hex(), budget) if named else None
    concurrency = Concurrency(workers, digest(*run).hex() if asynchronous else "", path)
    levels = Noise.on(problem, noise)

    def attempt(resumes: bool) -> tuple[Referee, Array | None, float]:
        """Return the referee, the solver's point unless it was stopped, and the CPU time."""
        referee = Referee(
            problem, seed, levels, budget, progress, is_relaxed, concurrency, warm_start
        )
        options = _options(interface, problem, seed, noise, budget) | deepcopy(settings)
        final, started = None, time.process_time()
        with suppress(BudgetSpent), closing(referee):
            final = referee.point(_solve(target, problem, referee, options, parallel, resumes))
        return referee, final, time.process_time() - started

    try:
        referee, final, seconds = attempt(resumes=False)
    except PathLeft:  # so a new solver is handed the calls that the run has made
        referee, final, seconds = attempt(resumes=True)
    history, note = referee.history, ""
    if final is None:
        final, note = history.best_observed, "Stopped at the budget; scored at its lowest call."
    if not np.isfinite(final).all():
        raise ValueError("The solver returned a point that is not finite.")
    if not history.is_inside(final):
        note = "Ended outside the set; scored at its lowest call in it."
    elif np.isnan(referee.distorted(0.0, final)):
        note = "Ended where calls fail; scored at its lowest call."
    elif not referee.keeps_limits(final):
        note = "Ended where the limits are not known to hold; scored at its best call."
    final = history.best_observed if note else final
    if not history.is_inside(final):  # a start whose integers were rounded out of the set
        raise ValueError("The solver made no call that keeps the constraints on the inputs.")
    start, end = referee.evaluator.measure(referee.start, final)
    if end.violation and referee.keeps_limits(final):  # by luck, as fresh calls have now shown
        safer = referee.best_inside_limits(NOISY_MARGIN * referee.evaluator.scatter)
        if safer is not None:
            final, end = safer, referee.evaluator.measure(referee.start, safer)[1]
            note = "Fresh calls broke a noisy limit; scored at its best call that is well inside."
    if referee.resumed:
        note = (
            f"{note} Resumed from {referee.resumed:,} calls that it would not repeat here.".strip()
        )
    in_calls = min(referee.clock.seconds, seconds)  # which may be an estimate
    call_seconds = referee.evaluator.seconds
    return {
        "x_final": final[problem.space.positions(names)],
        "method_seconds": seconds - in_calls,
        "call_seconds": in_calls if np.isnan(call_seconds) else call_seconds,
        "budget": budget,
        "evaluations_failed": history.calls_failed,
        "evaluations": referee.budget.used,
        "evaluations_outside": history.calls_outside,
        "rounds": referee.rounds,
        "parallel": referee.most_in_flight,
        "improved_at": np.array(history.improved_at, dtype=float),
        "improved_to": np.array(history.improved_to),
        "message": note,
    } | _measured(problem, start, end)


def _options(
    interface: Interface, problem: Problem, seed: int, noise: dict[str, float], budget: int
) -> dict[str, Any]:
    """Return what the study tells a solver, of the things that the solver takes."""
    offered: dict[str, Any] = {"maxfev": budget, "seed": seed_method(problem.source.stream, seed)}
    options = {name: value for name, value in offered.items() if interface.takes(name)}
    if problem.space.projection and interface.takes("projection"):
        options["projection"] = problem.space.projection
    if "noisy" in interface.supports:
        kinds = noise.keys() - {"failures", "failure_region"}
        options["noisy"] = bool(kinds or problem.source.own_noise)
    return options


def _solve(
    target: str,
    problem: Problem,
    referee: Referee,
    options: dict[str, Any],
    parallel: int,
    resumes: bool,
) -> Array:
    """Drive a solver of any interface, and return its point."""
    solver, interface, space = load(target), interface_of(target, "solver"), problem.space
    start, parallel = referee.start.copy(), calls_in_flight(solver, parallel)
    if "space" not in interface.supports:
        start, space = space.to_relaxed(start), space.relaxed
    if is_generator_class(solver):
        adapter = GeneratorAdapter(solver, interface, problem, space, start, options)
        return referee.drive(adapter, parallel, resumes)
    # Any other function may have settings with these names.
    if is_optimizer_class(solver) or interface.supports & {"space", "limits"}:
        limits, is_noisy = len(problem.limits), options.get("noisy", False)
        further = {"space": space, "limits": limits, "parallel": parallel}
        options |= {name: each for name, each in further.items() if name in interface.defaults}
        if "blackbox" in interface.defaults:
            options["blackbox"] = Blackbox(referee, space, limits, parallel, is_noisy)
    bounds, sets = space.bounds and list(space.bounds), space.constraints
    if not is_optimizer_class(solver):
        sets += (NonlinearConstraint(referee.excess, -np.inf, 0),) if problem.limits else ()
        if resumes:
            earlier = referee.earlier_calls(parallel, resumes)
            options["resume"] = [each.x for each in earlier], [each.value for each in earlier]
        given = {"bounds": bounds, "constraints": sets}
        return minimize(referee.objective, start, method=solver, **given, options=options).x
    options |= {
        name: each
        for name, each in [("bounds", bounds), ("constraints", sets)]
        if interface.takes(name)
    }
    return referee.drive(solver(start, **options), parallel, resumes)


def _measured(problem: Problem, start: Evaluation | None, final: Evaluation) -> Result:
    """Return the values that score a run. A point that breaks a limit has none."""
    f_start, f_final = (
        np.nan if each is None or each.violation else each.value for each in (start, final)
    )
    measured = {
        "f_start": f_start if np.isnan(problem.start_value) else problem.start_value,
        "f_final": f_final,
        "outputs_final": {name: value for name, value in final.outputs.items() if name},
    }
    if not problem.limits:
        return measured
    note = (
        {"message": "No feasible point to score: this one breaks a limit."}
        if final.violation
        else {}
    )
    return measured | note | {"violation": final.violation}
