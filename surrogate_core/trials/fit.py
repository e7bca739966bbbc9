"""Fitting one model to one design, and scoring it."""

from contextlib import suppress
from copy import deepcopy
from dataclasses import InitVar, dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from sklearn.base import clone

from surrogate_core.core.arrays import Array
from surrogate_core.core.evaluation import Progress
from surrogate_core.core.method import is_estimator_object
from surrogate_core.core.streams import seed_method
from surrogate_core.core.targets import load
from surrogate_core.models.levels import Grid
from surrogate_core.trials.folds import FOLDS, Folds, Indices, split
from surrogate_core.trials.task import Result
from surrogate_core.trials.uncertainty import gives_deviation, interval_scores, with_deviation


def fit_and_score(
    problem: str,
    seed: int,
    target: str,
    settings: dict[str, Any],
    train: Result,
    test: Result | None = None,
    kept_predictions: int = 0,
    progress: Progress = lambda: None,
    rows: int | None = None,
) -> Result:
    """Return a model's errors on the test points or else by cross-validation.

    `rows` is the most that a fit of the cross-validation may use.
    """
    data = _Data(problem, seed, target, settings, train, progress)
    if test is None:
        return _cross_validated(data, kept_predictions, rows)
    model = data.fit(everything := np.arange(len(data.y)))
    predicted = _predict(model, test["unit"])
    if not (known := np.isfinite(test["y"])).any():
        raise ValueError("Every call of the test design failed, so there is nothing to score on.")
    deviations = data.deviations(model, test["unit"])
    return _scores(predicted[known], deviations[known], test["y"][known]) | {
        "train_max_error": data.largest_error(model, everything),
        "predicted": predicted[:kept_predictions],
    }


def cross_validate(
    problem: str,
    seed: int,
    target: str,
    settings: dict[str, Any],
    train: Result,
    progress: Progress,
    nested: bool = False,
    rows: int | None = None,
) -> Result:
    """Return the error on held-out training points, by which a setting is picked.

    Where the score itself is cross-validated this is `nested`: each fold's setting is picked on the
    other folds alone.
    """
    data = _Data(problem, seed, target, settings, train, progress)
    folds = data.folds()
    known: dict[bytes, Array] = {}  # leaving out folds i and j is one fit, in either order

    def mean_square(allowed: Indices) -> float:
        errors, weights = [], []
        for fold in np.unique(folds.of_row[allowed]):
            is_held = folds.of_row[allowed] == fold
            if (used := allowed[~is_held]).tobytes() not in known:
                model = data.fit(used)
                misses = _predict(model, data.X) - data.y
                known[used.tobytes()] = np.hypot(misses, grid_allowance(data.grid, model))
            errors.append(known[used.tobytes()][allowed[is_held]] ** 2)
            weights.append(data.weights[allowed[is_held]])
        return np.average(np.concatenate(errors), weights=np.concatenate(weights))

    if not nested:
        return {"rmse": np.sqrt(mean_square(np.arange(len(data.y))))}
    squares = np.array([mean_square(folds.training(k, rows)) for k in folds.numbers])
    return {"rmse": np.sqrt(squares.mean()), "fold_rmse": np.sqrt(squares)}


@dataclass
class _Data:
    """A design's successful calls, and one model to fit to some of them."""

    problem: str
    seed: int
    target: str
    settings: dict[str, Any]
    design: InitVar[Result]
    progress: Progress

    def __post_init__(self, design: Result) -> None:
        if not (worked := np.isfinite(design["y"])).any():
            raise ValueError(
                "Every call of the training design failed, so there is nothing to fit."
            )
        self.X, self.y = design["unit"][worked], design["y"][worked]
        self.clean = design["clean" if "clean" in design else "y"][worked]
        self._is_scored_with_noise = "clean" not in design
        self._is_discrete = design["discrete"] > 0 if "discrete" in design else None
        # Each row's weight in a mean over the space, if the rows do not fill that evenly.
        self.weights = design["weights"][worked] if "weights" in design else np.ones(len(self.y))
        self._clusters = design.get("clusters", np.arange(len(worked)))[worked]

    def folds(self) -> Folds:
        if len(self.y) < 2:
            raise ValueError("Only one call of the design worked: too few to cross-validate.")
        return split(self.problem, self.seed, self._clusters)

    def fit(self, rows: Indices) -> Any:
        seed = seed_method(self.problem, self.seed)
        model = fitted(self.target, self.settings, seed, self.X[rows], self.y[rows])
        self.progress()
        return model

    @cached_property
    def grid(self) -> Grid:
        return Grid.of(self.X, self._is_discrete)

    def deviations(self, model: Any, X: Array) -> Array:
        """Return the model's standard deviations at X, or NaN if it gives none."""
        with suppress(Exception):  # a wrapper may take `return_std` for a model that does not
            if gives_deviation(model):
                return with_deviation(model, X, self._is_scored_with_noise)[1].reshape(len(X))
        return np.full(len(X), np.nan)

    def largest_error(self, model: Any, rows: Indices) -> float:
        return np.abs(_predict(model, self.X[rows]) - self.y[rows]).max()


def _cross_validated(data: _Data, kept_predictions: int, rows: int | None) -> Result:
    folds, worst = data.folds(), 0.0
    predicted, deviations, allowances = np.empty((3, len(data.y)))
    for fold in folds.numbers:
        model = data.fit(training := folds.training(fold, rows))
        held = folds.held(fold)
        predicted[held] = _predict(model, data.X[held])
        allowances[held] = grid_allowance(data.grid, model)
        deviations[held] = data.deviations(model, data.X[held])
        worst = max(worst, data.largest_error(model, training))
    scores = _scores(predicted, deviations, data.clean, allowances, weights := data.weights)
    sizes = np.bincount(folds.of_row, weights, minlength=FOLDS)
    squares = np.bincount(folds.of_row, weights * ((predicted - data.clean) ** 2 + allowances**2))
    kept = np.sort(folds.order[:kept_predictions])
    return scores | {
        "train_max_error": worst,
        "predicted": predicted[kept],
        "held_out": data.clean[kept],
        "fold_nrmse": np.sqrt(squares / sizes[: len(squares)]) / _spread(data.clean, weights),
        "fold_share": sizes / sizes.sum(),
    }


def _scores(
    predicted: Array,
    deviations: Array,
    true: Array,
    allowances: Array | float = 0.0,
    weights: Array | None = None,
) -> Result:
    if not true.std():
        raise ValueError(f"The output is {true[0]:g} at every point, so no model can be scored.")
    rmse = np.sqrt(np.average((predicted - true) ** 2 + allowances**2, weights=weights))
    nrmse = rmse / _spread(true, weights)
    return {
        "rmse": rmse,
        "nrmse": nrmse,
        "r2": 1 - nrmse**2,
        "max_error": np.abs(predicted - true).max(),
        **interval_scores(predicted, deviations, true, weights),
    }


def _spread(values: Array, weights: Array | None) -> float:
    """Return the weighted standard deviation."""
    return np.sqrt(np.average((values - np.average(values, weights=weights)) ** 2, weights=weights))


def grid_allowance(grid: Grid, model: Any) -> float:
    """Return the RMS error to allow between a grid's levels, which no held-out row shows."""
    if grid.is_complete:
        with suppress(Exception):  # a plug-in may take the levels for categories
            return grid.allowance(partial(_predict, model))
    return 0.0


def fitted(target: str, settings: dict[str, Any], seed: int, X: Array, y: Array) -> Any:
    plugin = load(target)
    settings = deepcopy(settings)
    if is_estimator_object(plugin):
        model = clone(plugin).set_params(**settings)
    else:
        model = plugin(**settings)
    if hasattr(model, "get_params"):
        for name, value in model.get_params().items():
            if name.rpartition("__")[2] == "random_state" and value is None:
                model.set_params(**{name: seed})
    # Models get copies here and below, because some change their arguments.
    model.fit(X.copy(), y.copy())
    return model


def _predict(model: Any, X: Array) -> Array:
    predicted = np.asarray(model.predict(X.copy()), dtype=float)
    if predicted.size != len(X):
        raise ValueError(
            f"The model gave predictions of shape {predicted.shape} for {len(X)} rows."
        )
    if not np.isfinite(predicted).all():
        raise ValueError("The model gave predictions that are not finite.")
    return predicted.ravel()
