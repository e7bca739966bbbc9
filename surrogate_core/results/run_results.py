"""The groups of an experiment that runs solvers."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from surrogate_core.core.arrays import Array
from surrogate_core.journal.journal import Journal
from surrogate_core.results.grid import (
    Variable,
    case_coordinates,
    gather,
    optional,
    sweep_coordinates,
)
from surrogate_core.study.planning.block import Block
from surrogate_core.study.planning.plan import ExperimentPlan
from surrogate_core.study.study import RunExperiment
from surrogate_core.trials.task import Result

SCALARS = ("f_final", "evaluations", "evaluations_outside", "evaluations_failed")
TIMES = ("method_seconds", "call_seconds")  # older records lack them


class RunScores(NamedTuple):
    """What the analysis adds to the records of an experiment's runs."""

    variables: Callable[[Block], dict[str, Variable]]
    references: list[float]  # by problem: the known minimum, or else the lowest value found
    outputs: list[str]  # the names of the simulators' outputs


RunScorer = Callable[[RunExperiment, ExperimentPlan, Journal], RunScores]


def run_attributes(experiment: RunExperiment) -> dict[str, Any]:
    return {
        "kind": "run",
        "budget": experiment.budget.counts[0],
        "budget_units": "× (inputs + 1) calls" if experiment.budget.proportional else "calls",
    }


def run_groups(
    experiment: RunExperiment, plan: ExperimentPlan, journal: Journal, score: RunScorer
) -> dict[str, xr.Dataset]:
    scores, problems = score(experiment, plan, journal), experiment.problems.values()
    inputs = [problem.space.inputs for problem in problems]
    recorded = {"x_final": Variable({"input": np.arange(max(inputs))})}
    recorded |= {name: optional(name) for name in TIMES}
    if any(problem.limits for problem in problems):
        recorded["violation"] = optional("violation")
    if experiment.parallel > 1:
        recorded |= {name: optional(name) for name in ("rounds", "parallel")}
    if scores.outputs:
        names = {"output": np.array(scores.outputs)}
        recorded["outputs_final"] = Variable(names, partial(_outputs, scores.outputs))
    groups = {}
    for label, method in experiment.methods.items():
        block, places = plan.trials[label], case_coordinates(experiment) | sweep_coordinates(method)
        variables = dict.fromkeys(SCALARS, Variable()) | scores.variables(block) | recorded
        groups[label] = gather(block, journal, places, variables).assign(
            f_reference=("problem", scores.references),
            inputs=("problem", inputs),
            budget=("problem", list(map(experiment.calls, problems))),
        )
    return groups


def _outputs(names: list[str], _: int, run: Result) -> Array:
    outputs = run.get("outputs_final") or {}
    return np.array([outputs.get(name, np.nan) for name in names], dtype=float)
