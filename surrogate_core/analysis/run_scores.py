"""The scores of solvers' runs: the lowest value so far, and the calls that it took to get there."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from surrogate_core.core.arrays import Array
from surrogate_core.core.problem import Problem
from surrogate_core.journal.journal import Journal
from surrogate_core.journal.record import Status
from surrogate_core.results.grid import Variable
from surrogate_core.results.run_results import RunScores
from surrogate_core.sources.facts import ProblemFacts, facts_of
from surrogate_core.study.planning.block import Block
from surrogate_core.study.planning.plan import ExperimentPlan
from surrogate_core.study.study import RunExperiment
from surrogate_core.trials.task import Result

TAUS = np.array([1e-1, 1e-3, 1e-5, 1e-7])
# COCO's 51 distances from the minimum. Python's powers of ten, unlike NumPy's, equal the literals.
TARGETS = np.array([10.0 ** (fifths / 5) for fifths in range(10, -41, -1)])
EVERY_CALL_TO = 200
CALLS_PER_DECADE = 100


def score_runs(experiment: RunExperiment, plan: ExperimentPlan, journal: Journal) -> RunScores:
    """Return how to score an experiment's runs, each of which is judged beside all the others."""
    problems = list(experiment.problems.values())
    references, starts, outputs = _pooled(experiment, plan, journal)
    calls = _thinned_calls({(experiment.calls(each), each.space.inputs) for each in problems})
    has_minima = not np.isnan([each.minimum for each in problems]).all()
    # On a user's own problem, the best run so far is no measure of what could be reached.
    goals = [
        reference if ProblemFacts(**facts_of(each)).is_from_a_suite else each.minimum
        for each, reference in zip(problems, references, strict=True)
    ]

    def variables(block: Block) -> dict[str, Variable]:
        def problem_of(index: int) -> Problem:
            return problems[index // (len(block) // len(problems))]

        def in_own_units(derive: Callable[[int, Result], Any], **further: Any) -> Variable:
            return Variable(further, lambda index, run: problem_of(index).sign * derive(index, run))

        def f_start(index: int, run: Result) -> float:
            return starts.get(index // len(block.variations), float(run["f_start"]))

        def calls_to_solve(index: int, run: Result) -> Array:
            minimum = goals[index // (len(block) // len(problems))]
            return _hitting_times(run, minimum, TAUS * (f_start(index, run) - minimum))

        def calls_to_target(index: int, run: Result) -> Array:
            return _hitting_times(run, problem_of(index).minimum, TARGETS)

        return {
            "f_final": in_own_units(lambda _, run: run["f_final"]),
            "f_start": in_own_units(f_start),
            "best": in_own_units(lambda _, run: _best(run, calls), evaluation=calls),
            "calls_to_solve": Variable({"tau": TAUS}, calls_to_solve),
        } | (
            {"calls_to_target": Variable({"target": TARGETS}, calls_to_target)}
            if has_minima
            else {}
        )

    references = [each.sign * value for each, value in zip(problems, references, strict=True)]
    return RunScores(variables, references, outputs)


def _pooled(
    experiment: RunExperiment, plan: ExperimentPlan, journal: Journal
) -> tuple[list[float], dict[int, float], list[str]]:
    """Return each problem's reference value, each case's starting value, and the outputs' names.

    A simulator's starting value is known from any solver that called it there. If none did, or if
    the start breaks a limit, the highest of their first feasible values stands in.
    """
    outputs: dict[str, float] = {}
    references, starts, seeds = [], dict[int, float](), len(experiment.seeds)
    for row, problem in enumerate(experiment.problems.values()):
        references.append(minimum := problem.minimum)
        if not (np.isnan(minimum) or problem.source.is_costly or problem.limits):
            continue
        found = []
        at_start, first = defaultdict[int, list[float]](list), defaultdict[int, list[float]](list)
        for block in plan.trials.values():
            settings = len(block.variations)
            rows = journal.find(block.keys[row * seeds * settings : (row + 1) * seeds * settings])
            for index, record in journal.records(rows):
                if record.status is Status.ok:
                    run, case = record.result(), row * seeds + index // settings
                    found += [run["f_final"], *run["improved_to"][-1:]]
                    outputs |= run.get("outputs_final") or {}
                    first[case] += [*run["improved_to"][:1]] or [run["f_final"]]
                    at_start[case] += [] if np.isnan(run["f_start"]) else [run["f_start"]]
        starts |= {case: float(np.fmax.reduce(at_start[case] or first[case])) for case in first}
        if np.isnan(minimum):
            references[row] = float(np.fmin.reduce([np.nan, *found]))
    return references, starts, list(filter(None, outputs))


def round_budgets(most: float) -> NDArray[np.int64]:
    """Return 1, 2, 5, 10, 20 and so on, up to `most`."""
    budgets = np.outer(10 ** np.arange(int(np.log10(max(most, 1))) + 1), [1, 2, 5]).ravel()
    return budgets[budgets <= most]


def _thinned_calls(sizes: set[tuple[int, int]]) -> NDArray[np.int64]:
    """Return the calls to store, given each problem's budget and number of inputs.

    They are all at first, then even in logs. Those at which solvers are ranked are among them.
    """
    budgets = [budget for budget, _ in sizes]
    most = max(budgets)
    budgets += [k * (n + 1) for budget, n in sizes for k in round_budgets(budget / (n + 1))]
    budgets += list(round_budgets(most))
    later = np.round(10 ** np.arange(0, np.log10(most), 1 / CALLS_PER_DECADE))
    return np.unique([*range(1, min(EVERY_CALL_TO, most)), *later, *budgets]).astype(np.int64)


def _best(run: Result, calls: NDArray[np.int64]) -> Array:
    improvements = run["improved_at"].searchsorted(calls, side="right")
    return np.concatenate(([np.nan], run["improved_to"]))[improvements]


def _hitting_times(run: Result, minimum: float, distances: Array) -> Array:
    """Return the first call that came within each distance of the minimum, or inf."""
    if np.isnan(minimum):
        return np.full(len(distances), np.nan)
    improvements = (minimum - run["improved_to"]).searchsorted(-distances)
    return np.concatenate((run["improved_at"], [np.inf]))[improvements]
