"""Fitting one model to one design, and scoring it."""

from copy import deepcopy
from typing import Any

import numpy as np
from sklearn.base import clone

from surrogate_core.arrays import Array
from surrogate_core.trials.plugins import is_estimator_object, load
from surrogate_core.trials.streams import seed_method, stream
from surrogate_core.trials.task import Progress, Result

FOLDS = 5


def fit_and_score(
    problem: str,
    seed: int,
    target: str,
    settings: dict[str, Any],
    train: Result,
    test: Result,
    kept_predictions: int,
    progress: Progress,
) -> Result:
    X, y = _successful_calls(train)
    model = _fitted(target, settings, seed_method(problem, seed), X, y)
    progress()
    predicted = _predict(model, test["unit"])
    errors = predicted - test["y"]
    rmse = np.sqrt(np.mean(errors**2))
    nrmse = rmse / test["y"].std()
    return {
        "rmse": rmse,
        "nrmse": nrmse,
        "r2": 1 - nrmse**2,
        "max_error": np.abs(errors).max(),
        "train_max_error": np.abs(_predict(model, X) - y).max(),
        "predicted": predicted[:kept_predictions],
    }


def cross_validate(
    problem: str,
    seed: int,
    target: str,
    settings: dict[str, Any],
    train: Result,
    progress: Progress,
) -> Result:
    """The error on held-out training points. Every model and setting meets the same folds."""
    X, y = _successful_calls(train)
    folds = stream(problem, seed, "folds").permutation(len(y)) % FOLDS
    errors = np.empty(len(y))
    for fold in np.unique(folds):
        held = folds == fold
        model = _fitted(target, settings, seed_method(problem, seed), X[~held], y[~held])
        progress()
        errors[held] = _predict(model, X[held]) - y[held]
    return {"rmse": np.sqrt(np.mean(errors**2))}


def _successful_calls(design: Result) -> tuple[Array, Array]:
    succeeded = np.isfinite(design["y"])
    if not succeeded.any():
        raise ValueError("Every call of the training design failed, so there is nothing to fit.")
    return design["unit"][succeeded], design["y"][succeeded]


def _fitted(target: str, settings: dict[str, Any], seed: int, X: Array, y: Array) -> Any:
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
