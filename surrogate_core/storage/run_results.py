"""The groups of an experiment that runs solvers."""

from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from surrogate_core.arrays import Array
from surrogate_core.problems.registry import PROBLEMS
from surrogate_core.storage.grid import (
    Coordinates,
    Variable,
    case_coordinates,
    gather,
    sweep_coordinates,
)
from surrogate_core.storage.journal import Journal
from surrogate_core.study.block import Block
from surrogate_core.study.plan import ExperimentPlan
from surrogate_core.study.study import RunExperiment
from surrogate_core.trials.task import Result

SCALARS = ("f_final", "f_start", "evaluations", "evaluations_outside")
TAUS = np.array([1e-1, 1e-3, 1e-5, 1e-7])
EVERY_CALL_TO = 200
CALLS_PER_DECADE = 100


def run_attributes(experiment: RunExperiment) -> dict[str, Any]:
    return {
        "kind": "run",
        "budget": experiment.budget.counts[0],
        "budget_units": "× (inputs + 1) calls" if experiment.budget.proportional else "calls",
    }


def run_groups(
    experiment: RunExperiment, plan: ExperimentPlan, journal: Journal
) -> dict[str, xr.Dataset]:
    problems = [PROBLEMS[name] for name in experiment.problems.values()]
    budgets = [experiment.calls(name) for name in experiment.problems.values()]
    calls = _thinned_calls(budgets)

    def group(block: Block, coordinates: Coordinates) -> xr.Dataset:
        trials_per_problem = len(block.keys) // len(problems)

        def calls_to_solve(index: int, run: Result) -> Array:
            return _calls_to_solve(run, problems[index // trials_per_problem].minimum)

        variables = dict.fromkeys(SCALARS, Variable()) | {
            "best": Variable({"evaluation": calls}, lambda _, run: _best(run, calls)),
            "calls_to_solve": Variable({"tau": TAUS}, calls_to_solve),
            "x_final": Variable({"input": np.arange(max(each.inputs for each in problems))}),
        }
        return gather(block, journal, coordinates, variables).assign(
            f_reference=("problem", [problem.minimum for problem in problems]),
            inputs=("problem", [problem.inputs for problem in problems]),
            budget=("problem", budgets),
        )

    return {
        label: group(plan.trials[label], case_coordinates(experiment) | sweep_coordinates(method))
        for label, method in experiment.methods.items()
    }


def _thinned_calls(budgets: list[int]) -> NDArray[np.int64]:
    """Every call at first, then evenly on a log scale, and each problem's last."""
    most = max(budgets)
    later = np.round(10 ** np.arange(0, np.log10(most), 1 / CALLS_PER_DECADE))
    return np.unique([*range(1, min(EVERY_CALL_TO, most)), *later, *budgets]).astype(np.int64)


def _best(run: Result, calls: NDArray[np.int64]) -> Array:
    improvements = run["improved_at"].searchsorted(calls, side="right")
    return np.concatenate(([np.nan], run["improved_to"]))[improvements]


def _calls_to_solve(run: Result, minimum: float) -> Array:
    thresholds = minimum + TAUS * (run["f_start"] - minimum)
    improvements = (-run["improved_to"]).searchsorted(-thresholds)
    return np.concatenate((run["improved_at"], [np.inf]))[improvements]
