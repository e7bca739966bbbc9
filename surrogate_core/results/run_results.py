"""The groups of an experiment that runs solvers."""

from collections import defaultdict
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from surrogate_core.core.arrays import Array
from surrogate_core.journal.journal import Journal
from surrogate_core.journal.record import Status
from surrogate_core.results.grid import (
    Coordinates,
    Variable,
    case_coordinates,
    gather,
    sweep_coordinates,
)
from surrogate_core.study.planning.block import Block
from surrogate_core.study.planning.plan import ExperimentPlan
from surrogate_core.study.study import RunExperiment
from surrogate_core.trials.subject import problem_of, simulator_of
from surrogate_core.trials.task import Result

SCALARS = ("f_final", "evaluations", "evaluations_outside", "evaluations_failed")
TIMES = ("method_seconds", "call_seconds")  # older records lack them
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
    problems = [problem_of(each) for each in experiment.problems.values()]
    references, starts, outputs = _pooled(experiment, plan, journal)
    budgets = [experiment.calls(name) for name in experiment.problems.values()]
    calls = _thinned_calls(budgets)

    def group(block: Block, coordinates: Coordinates) -> xr.Dataset:
        def f_start(index: int, run: Result) -> float:
            return starts.get(index // len(block.variations), float(run["f_start"]))

        def calls_to_solve(index: int, run: Result) -> Array:
            minimum = problems[index // (len(block) // len(problems))].minimum
            return _calls_to_solve(run, minimum, f_start(index, run))

        variables = dict.fromkeys(SCALARS, Variable()) | {
            "f_start": Variable(derive=f_start),
            "best": Variable({"evaluation": calls}, lambda _, run: _best(run, calls)),
            "calls_to_solve": Variable({"tau": TAUS}, calls_to_solve),
            "x_final": Variable({"input": np.arange(max(each.inputs for each in problems))}),
        }
        variables |= {name: Variable(derive=partial(_time, name)) for name in TIMES}
        if outputs:
            names = {"output": np.array(outputs)}
            variables["outputs_final"] = Variable(names, partial(_outputs, outputs))
        return gather(block, journal, coordinates, variables).assign(
            f_reference=("problem", references),
            inputs=("problem", [problem.inputs for problem in problems]),
            budget=("problem", budgets),
        )

    return {
        label: group(plan.trials[label], case_coordinates(experiment) | sweep_coordinates(method))
        for label, method in experiment.methods.items()
    }


class _Pooled(NamedTuple):
    """What is known only from all of an experiment's runs together."""

    references: list[float]  # by problem: the known minimum, or else the lowest value found
    starts: dict[int, float]  # by case
    outputs: list[str]  # the names of the simulators' outputs


def _pooled(experiment: RunExperiment, plan: ExperimentPlan, journal: Journal) -> _Pooled:
    """The facts that need a pass over the records.

    A simulator's starting value is known from any solver that called it there; if none did, their
    first values stand in.
    """
    outputs: dict[str, float] = {}
    references, starts, seeds = [], dict[int, float](), len(experiment.seeds)
    for row, subject in enumerate(experiment.problems.values()):
        references.append(minimum := problem_of(subject).minimum)
        if not np.isnan(minimum) and not simulator_of(subject):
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
        starts |= {case: float(max(at_start[case] or first[case])) for case in first}
        if np.isnan(minimum):
            references[row] = float(np.fmin.reduce([np.nan, *found]))
    return _Pooled(references, starts, list(filter(None, outputs)))


def _time(name: str, _: int, run: Result) -> float:
    return run.get(name, np.nan)


def _outputs(names: list[str], _: int, run: Result) -> Array:
    outputs = run.get("outputs_final") or {}
    return np.array([outputs.get(name, np.nan) for name in names], dtype=float)


def _thinned_calls(budgets: list[int]) -> NDArray[np.int64]:
    """Every call at first, then evenly on a log scale, and each problem's last."""
    most = max(budgets)
    later = np.round(10 ** np.arange(0, np.log10(most), 1 / CALLS_PER_DECADE))
    return np.unique([*range(1, min(EVERY_CALL_TO, most)), *later, *budgets]).astype(np.int64)


def _best(run: Result, calls: NDArray[np.int64]) -> Array:
    improvements = run["improved_at"].searchsorted(calls, side="right")
    return np.concatenate(([np.nan], run["improved_to"]))[improvements]


def _calls_to_solve(run: Result, minimum: float, start: float) -> Array:
    if np.isnan(minimum):  # the best run so far is no measure of what could be reached
        return np.full(len(TAUS), np.nan)
    thresholds = minimum + TAUS * (start - minimum)
    improvements = (-run["improved_to"]).searchsorted(-thresholds)
    return np.concatenate((run["improved_at"], [np.inf]))[improvements]
