"""The groups of an experiment that fits models."""

from typing import Any

import numpy as np
import xarray as xr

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
from surrogate_core.study.plan import KEPT_PREDICTIONS, ExperimentPlan
from surrogate_core.study.study import FitExperiment
from surrogate_core.trials.task import Result

SCORES = ("rmse", "nrmse", "r2", "max_error", "train_max_error")


def fit_attributes(experiment: FitExperiment) -> dict[str, Any]:
    return {
        "kind": "fit",
        "design": experiment.design,
        "train": list(experiment.train.counts),
        "train_units": _train_units(experiment),
        "test": experiment.test,
    }


def fit_groups(
    experiment: FitExperiment, plan: ExperimentPlan, journal: Journal
) -> dict[str, xr.Dataset]:
    cases = case_coordinates(experiment)
    if experiment.train.listed:
        cases["train"] = xr.Variable(
            "train", list(experiment.train.counts), {"units": _train_units(experiment)}
        )
    kept = {"test_point": np.arange(min(KEPT_PREDICTIONS, experiment.test))}
    variables = dict.fromkeys(SCORES, Variable()) | {"predicted": Variable(kept)}

    groups = {"designs": _designs(experiment, plan, journal, cases)}
    for label, method in experiment.methods.items():
        coordinates = cases | sweep_coordinates(method)
        groups[label] = gather(plan.trials[label], journal, coordinates, variables)
        if label in plan.validations:
            validation = gather(plan.validations[label], journal, coordinates, {"rmse": Variable()})
            for name in ("rmse", "status", "message"):
                groups[label][f"cv_{name}"] = validation[name]
    return groups


def _train_units(experiment: FitExperiment) -> str:
    return "points per input" if experiment.train.proportional else "points"


def _designs(
    experiment: FitExperiment, plan: ExperimentPlan, journal: Journal, cases: Coordinates
) -> xr.Dataset:
    inputs = np.arange(max(PROBLEMS[name].inputs for name in experiment.problems.values()))

    def points(block: Block, coordinates: Coordinates, dimension: str) -> xr.Dataset:
        def in_own_units(index: int, design: Result) -> Array:
            problem = PROBLEMS[block.cases[index].arguments["problem"]]
            return problem.from_unit_cube(design["unit"])

        rows = {dimension: np.arange(max(case.arguments["points"] for case in block.cases))}
        variables = {"x": Variable(rows | {"input": inputs}, in_own_units), "y": Variable(rows)}
        return gather(block, journal, coordinates, variables)[["x", "y"]]

    train = points(plan.designs["train"], cases, "point")
    test = points(plan.designs["test"], case_coordinates(experiment), "test_point")
    return train.assign(x_test=test.x, y_test=test.y)
