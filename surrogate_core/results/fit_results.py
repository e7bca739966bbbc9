"""The groups of an experiment that fits models."""

from typing import Any

import numpy as np
import xarray as xr

from surrogate_core.core.arrays import Array
from surrogate_core.core.problem import Problem
from surrogate_core.designs.classical import CLASSICAL
from surrogate_core.journal.journal import Journal
from surrogate_core.models.levels import Grid
from surrogate_core.results.grid import (
    Coordinates,
    Variable,
    case_coordinates,
    gather,
    optional,
    sweep_coordinates,
)
from surrogate_core.study.planning.block import Block
from surrogate_core.study.planning.plan import KEPT_PREDICTIONS, ExperimentPlan
from surrogate_core.study.study import FitExperiment
from surrogate_core.trials.folds import FOLDS
from surrogate_core.trials.task import Result

SCORES = ("rmse", "nrmse", "r2", "max_error", "train_max_error")
INTERVAL_SCORES = ("coverage", "crps")  # only of models that give a deviation


def fit_attributes(experiment: FitExperiment) -> dict[str, Any]:
    goal = {"until": experiment.sizes.until} if experiment.sizes.until else {}
    return goal | {
        "kind": "fit",
        "design": experiment.design,
        "train": list(experiment.sizes.counts),
        "train_units": _train_units(experiment),
        "train_is_default": experiment.train is None,
    }


def fit_facts(experiment: FitExperiment, problem: Problem) -> dict[str, Any]:
    """Return the fields of `ProblemFacts` that say how fits to the problem were scored."""
    test_points, data = experiment.test_points(problem), problem.source.fixed_points
    if data is None:
        is_grid = experiment.design in CLASSICAL and not problem.space.is_discrete.all()
    else:
        is_grid = Grid.of(data, problem.space.is_discrete).is_complete
    grid = {"scored_on_grid": True} if is_grid and not test_points else {}
    return {"test_points": test_points} | grid


def fit_groups(
    experiment: FitExperiment, plan: ExperimentPlan, journal: Journal
) -> dict[str, xr.Dataset]:
    cases = case_coordinates(experiment)
    if experiment.sizes.listed:
        cases["train"] = xr.Variable(
            "train", list(experiment.sizes.counts), {"units": _train_units(experiment)}
        )
    tests = [experiment.test_points(each) for each in experiment.problems.values()]
    kept = {"test_point": np.arange(KEPT_PREDICTIONS)[: max(tests) if all(tests) else None]}
    variables = dict.fromkeys(SCORES, Variable()) | {"predicted": Variable(kept)}
    variables |= {name: optional(name) for name in INTERVAL_SCORES}
    picking = {"rmse": Variable()}
    if not all(tests):
        folds = {"fold": np.arange(FOLDS)}
        variables |= {"held_out": optional("held_out", **kept)}
        variables |= {name: optional(name, **folds) for name in ("fold_nrmse", "fold_share")}
        picking["fold_rmse"] = optional("fold_rmse", **folds)

    groups = {"designs": _designs(experiment, plan, journal, cases)}
    for label, method in experiment.methods.items():
        coordinates = cases | sweep_coordinates(method)
        groups[label] = gather(plan.trials[label], journal, coordinates, variables)
        if label in plan.validations:
            validation = gather(plan.validations[label], journal, coordinates, picking)
            for name in (*picking, "status", "message", "seconds", "trial"):
                groups[label][f"cv_{name}"] = validation[name]
    return groups


def _train_units(experiment: FitExperiment) -> str:
    return "points per input" if experiment.sizes.proportional else "points"


def _designs(
    experiment: FitExperiment, plan: ExperimentPlan, journal: Journal, cases: Coordinates
) -> xr.Dataset:
    inputs = np.arange(max(each.space.inputs for each in experiment.problems.values()))

    def points(block: Block, coordinates: Coordinates, dimension: str) -> xr.Dataset:
        is_adaptive = experiment.is_adaptive and dimension == "point"

        def in_own_units(index: int, design: Result) -> Array:
            if is_adaptive:
                return design["x"]
            problem = block.cases[index].arguments["problem"]
            return problem.source.points_of(problem, design)

        arguments = (case.arguments for case in block.cases)
        sizes = (each["sampling"].points if is_adaptive else each["points"] for each in arguments)
        rows = {dimension: np.arange(max(sizes))}
        variables = {
            "x": Variable(rows | {"input": inputs}, in_own_units),
            "y": Variable(rows),
            "failed_calls": Variable(derive=lambda _, design: np.isnan(design["y"]).sum()),
        }
        if is_adaptive:
            variables |= {"estimated_nrmse": Variable(rows), "inherited": Variable()}
            variables["points"] = Variable(derive=lambda _, design: len(design["y"]))
        return gather(block, journal, coordinates, variables)[list(variables)]

    train = points(plan.designs["train"], cases, "point")
    if "test" not in plan.designs:
        return train
    tested = [label for label, each in experiment.problems.items() if experiment.test_points(each)]
    places = case_coordinates(experiment) | {"problem": np.array(tested)}
    test = points(plan.designs["test"], places, "test_point").reindex(problem=train.problem)
    return train.assign(x_test=test.x, y_test=test.y)
