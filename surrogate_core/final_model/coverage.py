"""Finding the regions that a final model's data leave empty."""

from collections.abc import Iterator

import numpy as np

from surrogate_core.final_model.recipe import FAILURES_THAT_BOUND, Recipe
from surrogate_core.models.gp.kriging import Kriging
from surrogate_core.models.portable.regions import EmptyCorners, FailingRegion

MOST_CALLS = 500  # that the model of failures is fitted to
# Of the variance of failing, at left-out calls. Scattered failures give about 0, and a region 0.8.
LEAST_EXPLAINED = 1 / 3
THIN = 0.1  # the variance of a principal component, as of two inputs with a correlation of 0.9
ROWS_PER_INPUT = 5  # with fewer, chance makes thin components
ROUNDING = 0.02  # of an input's standard deviation, by which a point may miss an exact relation


def empty_regions(recipe: Recipe) -> list[EmptyCorners | FailingRegion]:
    """Return the regions without data that the ranges of single inputs do not show."""
    return [*_empty_corners(recipe)] if recipe.facts.rows else [*_failing_region(recipe)]


def _failing_region(recipe: Recipe) -> Iterator[FailingRegion]:
    """Yield where calls work less than half as often as usual, unless they fail at random."""
    x = np.vstack([recipe.x, recipe.failed.reshape(-1, recipe.x.shape[1])])
    rows = np.sort(np.random.default_rng(0).permutation(len(x))[:MOST_CALLS])
    X, worked = recipe.facts.space.encode(x[rows]), rows < len(recipe.x)
    if np.sum(~worked) < FAILURES_THAT_BOUND or not worked.any():
        return
    model = Kriging().fit(X, worked.astype(float))
    if np.mean(model.loo_errors_**2) < (1 - LEAST_EXPLAINED) * worked.var():
        yield FailingRegion(model._portable(), float(np.median(model.predict(X[worked]))) / 2)


def _empty_corners(recipe: Recipe) -> Iterator[EmptyCorners]:
    """Yield the points beyond twice the rows' range along any thin principal component."""
    space = recipe.facts.space
    X = np.unique(space.encode(recipe.x), axis=0)
    is_number = np.repeat(~space.is_category, [len(t.choices) or 1 for t in space.type_of.values()])
    columns = np.flatnonzero(is_number & (np.ptp(X, axis=0) > 0))
    if not 2 <= len(columns) <= len(X) / ROWS_PER_INPUT:
        return
    variances, components = np.linalg.eigh(np.corrcoef(X[:, columns].T))
    if (is_thin := variances < THIN).any():
        weights = np.zeros((X.shape[1], is_thin.sum()))
        weights[columns] = components[:, is_thin] / X[:, columns].std(axis=0)[:, None]
        margin = np.ptp(sums := X @ weights, axis=0) / 2 + ROUNDING
        yield EmptyCorners(weights, sums.min(axis=0) - margin, sums.max(axis=0) + margin)
