"""Uniform random points, the baseline that any solver should beat."""

from collections.abc import Sequence

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.core.evaluation import Evaluation, best_point
from surrogate_core.core.space import Space


class RandomSearch:
    """Random search as an `Optimizer`. Its first point is the start."""

    supports = frozenset({"space", "limits"})

    def __init__(self, start: Array, *, space: Space, seed: int) -> None:
        self._start, self._space, self._rng = start, space, np.random.default_rng(seed)
        self._has_begun, self._made = False, list[Evaluation]()

    def suggest(self, count: int) -> list[Array]:
        points = list(self._space.from_unit_cube(self._rng.random((count, len(self._start)))))
        if not self._has_begun:
            points[0], self._has_begun = self._start, True
        return points

    def ingest(self, evaluations: Sequence[Evaluation]) -> None:
        self._made += evaluations

    def recommend(self) -> Array:
        return best_point(self._made, self._start)
