"""Fitting a recipe's model to all its data."""

from typing import Any

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.core.evaluation import Progress
from surrogate_core.core.targets import is_ours
from surrogate_core.final_model.coverage import empty_regions
from surrogate_core.final_model.recipe import FinalFit, Recipe
from surrogate_core.models.levels import Grid
from surrogate_core.models.portable.trees import to_tree
from surrogate_core.sources.table.table import clusters_of
from surrogate_core.trials.fit import fitted, grid_allowance
from surrogate_core.trials.uncertainty import gives_deviation

# Small data loses much accuracy with a fifth of its rows, and is cheap to fit. So it gets as many
# folds as make this many rows in all.
REFIT_ROWS = 2000
ENOUGH_HELD_OUT = 300  # rows, after which a refitted model's cross-validation stops


def fitted_estimator(recipe: Recipe, rows: Any = slice(None)) -> Any:
    """Return the scikit-learn regressor, fitted in the unit cube to all the rows or to some."""
    X = recipe.facts.space.encode(recipe.x[rows])
    return fitted(recipe.target, recipe.settings, 0, X, recipe.y[rows])


def final_fit(recipe: Recipe, progress: Progress = lambda: None) -> tuple[FinalFit, Any]:
    """Return the fit to all the data, and the estimator that it came from."""
    estimator, space = fitted_estimator(recipe), recipe.facts.space
    progress()
    # A user's subclass of one of ours may predict in some other way.
    is_portable = is_ours(type(estimator).__module__) and hasattr(estimator, "_portable")
    tree = to_tree(estimator._portable()) if is_portable else None
    grid = Grid.of(X := space.encode(recipe.x), space.is_discrete_encoded)
    rmse = _cross_validated_rmse(recipe, X, grid, progress) if recipe.rmse is None else recipe.rmse
    is_on_grid = grid.is_complete and not recipe.facts.test_points
    regions = to_tree(empty_regions(recipe))
    return FinalFit(rmse, is_on_grid, gives_deviation(estimator), tree, regions), estimator


def _cross_validated_rmse(recipe: Recipe, X: Array, grid: Grid, progress: Progress) -> float:
    """Return the model's error on as many folds as settle it."""
    clusters, errors = clusters_of(X, None).astype(np.intp), np.empty(0)
    count = int(np.clip(REFIT_ROWS // len(X), 5, 30))
    folds = np.random.default_rng(0).permutation(clusters.max() + 1)[clusters] % count
    for held in (folds == fold for fold in np.unique(folds)):
        progress()
        model = fitted_estimator(recipe, ~held)
        misses = np.ravel(model.predict(X[held])) - recipe.y[held]
        errors = np.append(errors, np.hypot(misses, grid_allowance(grid, model)))
        if len(errors) >= ENOUGH_HELD_OUT:
            break
    return float(np.sqrt(np.mean(errors**2)))
