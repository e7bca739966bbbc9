"""The groups of an experiment that fits models."""

from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from surrogate_core.core.arrays import Array
from surrogate_core.journal.journal import Journal
from surrogate_core.results.grid import (
    Coordinates,
    Variable,
    case_coordinates,
    gather,
    sweep_coordinates,
)
from surrogate_core.sources.table.table import Table
from surrogate_core.study.planning.block import Block
from surrogate_core.study.planning.plan import KEPT_PREDICTIONS, ExperimentPlan
from surrogate_core.study.study import FitExperiment
from surrogate_core.trials.folds import FOLDS
from surrogate_core.trials.subject import input_names, problem_of
from surrogate_core.trials.task import Result

SCORES = ("rmse", "nrmse", "r2", "max_error", "train_max_error")
INTERVAL_SCORES = ("coverage", "crps")  # only of models that give a deviation


def fit_attributes(experiment: FitExperiment) -> dict[str, Any]:
    return {
        "kind": "fit",
        "design": experiment.design,
        "train": list(experiment.sizes.counts),
        "train_units": _train_units(experiment),
        "train_is_default": experiment.train is None,
    }


def fit_groups(
    experiment: FitExperiment, plan: ExperimentPlan, journal: Journal
) -> dict[str, xr.Dataset]:
    cases = case_coordinates(experiment)
    if experiment.sizes.listed:
        cases["train"] = xr.Variable(
            "train", list(experiment.sizes.counts), {"units": _train_units(experiment)}
        )
    tests = [experiment.test_points(each) for each in experiment.problems.values()]
    kept = {
        "test_point": np.arange(
            min(KEPT_PREDICTIONS, max(tests) if all(tests) else KEPT_PREDICTIONS)
        )
    }
    variables = dict.fromkeys(SCORES, Variable()) | {"predicted": Variable(kept)}
    variables |= {name: Variable(derive=partial(_or_nan, name)) for name in INTERVAL_SCORES}
    picking = {"rmse": Variable()}
    if not all(tests):
        folds = {"fold": np.arange(FOLDS)}
        variables |= _optional(held_out=kept, fold_nrmse=folds, fold_share=folds)
        picking |= _optional(fold_rmse=folds)

    groups = {"designs": _designs(experiment, plan, journal, cases)}
    for label, method in experiment.methods.items():
        coordinates = cases | sweep_coordinates(method)
        groups[label] = gather(plan.trials[label], journal, coordinates, variables)
        if label in plan.validations:
            validation = gather(plan.validations[label], journal, coordinates, picking)
            for name in (*picking, "status", "message"):
                groups[label][f"cv_{name}"] = validation[name]
    return groups


def _or_nan(name: str, _: int, result: Result) -> float:
    return result.get(name, np.nan)


def _optional(**further: Coordinates) -> dict[str, Variable]:
    """Those that only cross-validated problems have."""

    def read(name: str, _: int, result: Result) -> Array:
        return result.get(name, np.empty(0))

    return {name: Variable(each, partial(read, name)) for name, each in further.items()}


def _train_units(experiment: FitExperiment) -> str:
    return "points per input" if experiment.sizes.proportional else "points"


def _designs(
    experiment: FitExperiment, plan: ExperimentPlan, journal: Journal, cases: Coordinates
) -> xr.Dataset:
    inputs = np.arange(max(len(input_names(each)) for each in experiment.problems.values()))

    def points(block: Block, coordinates: Coordinates, dimension: str) -> xr.Dataset:
        def in_own_units(index: int, design: Result) -> Array:
            subject = block.cases[index].arguments["problem"]
            if isinstance(subject, Table):
                return subject.x
            if "x" in design:
                return design["x"]
            return problem_of(subject).from_unit_cube(design["unit"])

        rows = {dimension: np.arange(max(case.arguments["points"] for case in block.cases))}
        variables = {
            "x": Variable(rows | {"input": inputs}, in_own_units),
            "y": Variable(rows),
            "failed_calls": Variable(derive=lambda _, design: np.isnan(design["y"]).sum()),
        }
        return gather(block, journal, coordinates, variables)[list(variables)]

    train = points(plan.designs["train"], cases, "point")
    if "test" not in plan.designs:
        return train
    tested = [label for label, each in experiment.problems.items() if experiment.test_points(each)]
    places = case_coordinates(experiment) | {"problem": np.array(tested)}
    test = points(plan.designs["test"], places, "test_point").reindex(problem=train.problem)
    return train.assign(x_test=test.x, y_test=test.y)
