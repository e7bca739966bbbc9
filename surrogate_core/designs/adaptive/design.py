"""The state of an adaptive design between its batches, and the estimate of its models' errors."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from surrogate_core.core.arrays import Array
from surrogate_core.core.evaluation import Progress
from surrogate_core.core.space import Space
from surrogate_core.designs.adaptive.error import ErrorEstimate
from surrogate_core.designs.adaptive.output import OutputModel
from surrogate_core.designs.adaptive.variance import pick
from surrogate_core.designs.fixed import sobol

LEAST_CLOUD, CLOUD_PER_POINT = 1024, 4
LEAST_CANDIDATES = 256
MOST_STEERING = 8  # outputs, which are those with the largest errors
CAUTION = 4  # the power to which a candidate's chance to work counts


def cloud_of(space: Space, points: int, rng: Generator) -> Array:
    """Return points that fill the space evenly, and far more finely than a design of this size."""
    count = max(LEAST_CLOUD, CLOUD_PER_POINT * points)
    return space.from_unit_cube(sobol(count, space.inputs, rng))


class AdaptiveDesign:
    """A design that takes a batch of values at a time, and suggests the next for all its outputs.

    `rng` gives the random numbers for a design of so many points, so that no earlier choice counts.
    """

    def __init__(
        self, space: Space, outputs: int, rng: Callable[[int], Generator], progress: Progress
    ) -> None:
        self.x, self.y = np.empty((0, space.inputs)), np.empty((0, outputs))
        self.errors = np.full(outputs, np.nan)  # each model's NRMSE, or NaN while it is not known
        self._space, self._make_rng, self._progress = space, rng, progress
        self._estimates = [ErrorEstimate() for _ in range(outputs)]
        self.models: list[OutputModel] = []

    def ingest(self, x: Array, y: Array) -> None:
        """Test the models on a batch, and then fit them to it. `y` is NaN where a call failed."""
        encode = self._space.encode
        for model, estimate, values in zip(self.models, self._estimates, y.T, strict=False):
            estimate.test(model, encode(x), values)
        self.x, self.y = np.vstack([self.x, x]), np.vstack([self.y, y])
        self._rng = self._make_rng(len(self.x))
        self._cloud, self.models = cloud_of(self._space, len(self.x), self._rng), []
        is_exhausted = not len(self._untried(self.x))
        for column, (estimate, values) in enumerate(zip(self._estimates, self.y.T, strict=True)):
            self.models.append(model := OutputModel(encode(self.x), values, encode(self._cloud)))
            self.errors[column] = estimate.of(model, is_exhausted)
            self._progress()

    def suggest(self, count: int, fixed: Array, goal: float | None = None) -> Array:
        """Return a batch that starts with the points `fixed`. A space that runs out gives fewer.

        An output whose error is below the `goal` has less say.
        """
        if len(fixed) >= count or not len(rows := self._untried(np.vstack([self.x, fixed]))):
            return fixed
        errors = np.nan_to_num(self.errors, nan=np.inf)
        says = np.clip(errors / goal, 0.01, 1) ** 2 if goal else np.ones(len(errors))
        steering = np.argsort(-errors, kind="stable")[:MOST_STEERING]
        views = [(p, says[k] * weights) for k in steering for p, weights in self.models[k].views()]
        chances = np.mean([self.models[k].chances for k in steering], axis=0) ** CAUTION

        # Candidates are drawn in proportion to their expected errors, by Gumbel's trick.
        expected = sum(posterior.variances * weights for posterior, weights in views) * chances
        keys = np.log(expected[rows] + 1e-300) + self._rng.gumbel(size=len(rows))
        rows = rows[np.argsort(-keys)[: max(LEAST_CANDIDATES, 2 * count)]]
        points = np.vstack([fixed, self._cloud[rows]])
        chances = np.append(np.ones(len(fixed)), chances[rows])
        return points[pick(views, self._space.encode(points), chances, len(fixed), count)]

    def _untried(self, tried: Array) -> NDArray[np.intp]:
        """Return the rows of the cloud's distinct new points. Whole numbers make points repeat."""
        firsts = np.unique(np.vstack([tried, self._cloud]), axis=0, return_index=True)[1]
        return np.sort(firsts[firsts >= len(tried)]) - len(tried)
