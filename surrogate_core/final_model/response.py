"""A final model as a function of rows of numbers, which its analyses evaluate at many points."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.core.evaluation import Progress
from surrogate_core.final_model.recipe import FinalFit, Recipe
from surrogate_core.models.portable.blocks import in_blocks
from surrogate_core.models.portable.named import Category, Input, NamedModel
from surrogate_core.models.portable.trees import PARTS, from_tree
from surrogate_core.trials.uncertainty import with_deviation

WORTH_COMPILING = 1e7  # points × training rows × inputs; NumPy does fewer before numba has loaded
PROBES = 512  # points at which the model's own error is averaged over the bounds


class Response:
    """A final model's predictions and errors. `estimator` gives a model that has no plain form."""

    def __init__(
        self,
        recipe: Recipe,
        fit: FinalFit,
        estimator: Callable[[], Any],
        progress: Progress | None = None,
    ) -> None:
        self.recipe, self.space, self.fit = recipe, recipe.facts.space, fit
        self._progress, self._is_compiled = progress, False
        model = from_tree(fit.tree) if fit.tree else _Estimator(estimator)
        inputs = list(map(self._input, self.space.names, recipe.covered.T))
        regions = from_tree(fit.empty_regions or [])
        self.named = NamedModel(inputs, model, fit.gives_std, fit.rmse, regions)

    def expect(self, points: int) -> None:
        """Switch to compiled kernels if so many points are worth it. No number changes."""
        is_large = points * self.recipe.x.size > WORTH_COMPILING
        if is_large and self.fit.tree and not self._is_compiled:
            model = from_tree(self.fit.tree, PARTS | {"Kernel": _fast_kernel})
            self.named, self._is_compiled = replace(self.named, model=model), True

    def mean(self, rows: Array) -> Array:
        return self._at(self.named.mean_at, rows)

    def error(self, rows: Array) -> Array:
        """Return the model's standard deviations, widened if on average they are below its RMSE."""
        return self._at(self.named.std_at, rows) * self._widening

    @property
    def overall_error(self) -> float:
        """The RMS of `error` over the bounds."""
        return max(self._claimed_error, self.fit.rmse)

    @cached_property
    def _claimed_error(self) -> float:
        rows = self.space.from_unit_cube(sobol_points(PROBES, self.space.inputs))
        return rms(self._at(self.named.std_at, rows))

    @property
    def _widening(self) -> float:
        return self.overall_error / self._claimed_error if self._claimed_error else 1.0

    def _at(self, function: Callable[[Array], Array], rows: Array) -> Array:
        def block(some: Array) -> Array:
            if self._progress:
                self._progress()
            return function(some)

        if not np.isfinite(values := in_blocks(block, rows)).all():
            raise ValueError(f"'{self.recipe.label}' gave values that are not finite.")
        return values

    def _input(self, name: str, ends: Array) -> Input | Category:
        """Return an input, whose data cover the range between two `ends`."""
        space, column = self.space, self.space.names.index(name)
        kind, x = space.type_of[name], self.recipe.x[:, column]
        if kind.choices:
            is_seen = np.isin(np.arange(len(kind.choices)), x)
            return Category(name, list(kind.choices), is_seen.tolist())
        offset, unit = (float(each[column]) for each in space.unit_cube_map)
        return Input(name, float(ends[0]), float(ends[1]), kind.log, offset, unit, kind.integer)


@dataclass
class _Estimator:
    """Any scikit-learn regressor, with the methods of a portable model."""

    estimator: Callable[[], Any]

    def mean(self, X: Array) -> Array:
        return np.ravel(self.estimator().predict(X)).astype(float)

    def std(self, X: Array) -> Array:
        return with_deviation(self.estimator(), X)[1]

    def noise(self, X: Array) -> Array:
        return np.zeros(len(X))  # `std` includes it


def _fast_kernel(**fields: Any) -> Any:
    from surrogate_core.models.fast_kernel import FastKernel

    return FastKernel(**fields)


def sobol_points(count: int, dimensions: int) -> Array:
    """Return a fixed scrambled Sobol sample of the open unit cube. `count` is a power of 2."""
    from scipy.stats.qmc import Sobol

    return Sobol(dimensions, rng=0).random(count) + 2.0**-31


def rms(values: Array, axis: int | None = None) -> Any:
    return np.sqrt(np.mean(np.square(values), axis=axis))
