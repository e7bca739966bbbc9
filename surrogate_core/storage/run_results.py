"""The groups of an experiment that runs solvers."""

from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from surrogate_core.problems.registry import PROBLEMS
from surrogate_core.storage.grid import Coordinates, case_coordinates, gather, sweep_coordinates
from surrogate_core.storage.journal import Journal
from surrogate_core.study.block import Block
from surrogate_core.study.plan import ExperimentPlan
from surrogate_core.study.study import RunExperiment
from surrogate_core.trials.task import Result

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
    variables: dict[str, Coordinates] = {
        "best": {"evaluation": calls},
        "calls_to_solve": {"tau": TAUS},
        "x_final": {"input": np.arange(max(problem.inputs for problem in problems))},
        **{name: {} for name in ("f_final", "f_start", "evaluations", "evaluations_outside")},
    }

    def group(block: Block, coordinates: Coordinates) -> xr.Dataset:
        def with_history(index: int, run: Result) -> Result:
            minimum = PROBLEMS[block.task(index).arguments["problem"]].minimum
            return run | _history(run, calls, minimum)

        return gather(block, journal, coordinates, variables, with_history).assign(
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


def _history(run: Result, calls: NDArray[np.int64], minimum: float) -> Result:
    at, to = run["improved_at"], run["improved_to"]
    thresholds = minimum + TAUS * (run["f_start"] - minimum)
    return {
        "best": np.append(np.nan, to)[np.searchsorted(at, calls, side="right")],
        "calls_to_solve": np.append(at, np.inf)[np.searchsorted(-to, -thresholds)],
    }
