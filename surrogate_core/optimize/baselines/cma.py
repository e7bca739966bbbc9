"""CMA-ES from the package cma, as a baseline that suggests points and ingests their values."""

from collections.abc import Generator, Sequence
from functools import cached_property
from typing import Any

import cma
import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.core.evaluation import Evaluation
from surrogate_core.optimize.baselines.driver import Baseline
from surrogate_core.optimize.baselines.driver import check_settings as check_settings
from surrogate_core.optimize.history import ValuedPoint

# It stops on size alone, like the others, and neither prints nor writes logs.
OPTIONS: dict[str, Any] = {"tolfun": 0, "verbose": -9, "verb_log": 0}


class CMAES(Baseline):
    """CMA-ES as an `Optimizer`.

    It suggests one point at a time, since a failed call is retried before the next point is tried.
    """

    supports = frozenset[str]()
    most_in_flight = 1

    def suggest(self, count: int) -> list[Array]:
        """Return the next point, or none when the search is over."""
        return [x.copy() for x in self._pending[: min(count, self.budget.left)]]

    def ingest(self, evaluations: Sequence[Evaluation]) -> None:
        """Take the evaluation of the point last suggested."""
        for evaluation in evaluations:
            self.budget.spend()
            if (value := self.record(self._pending[0], evaluation.value)) is not None:
                self._pending = self._search.send(value)

    def recommend(self) -> Array:
        """Return the last mean of the descent whose last population had the lowest median.

        Noise moves a mean less than it moves the lowest call, which serves until there is a mean.
        """
        return min(self._means.values(), key=lambda mean: mean.value, default=self.lowest).x

    @cached_property
    def _means(self) -> dict[int, ValuedPoint]:
        """Each descent's latest mean, with the median value of the population that led to it."""
        return {}

    @cached_property
    def _pending(self) -> list[Array]:
        return next(self._search)

    @cached_property
    def _search(self) -> Generator[list[Array], float, None]:
        """A coroutine that yields each point in a list, and is sent its value."""
        for index, descent in enumerate(self.descents()):
            free, scales = descent.free, descent.feasible.scales
            options = OPTIONS | {"seed": self.seed + 1 + index, "tolx": descent.final_radius}
            if self.has_bounds:
                options["bounds"] = [descent.box.lb[free].tolist(), descent.box.ub[free].tolist()]
            search = cma.CMAEvolutionStrategy(descent.start[free], descent.radius, options)
            while not search.stop():
                points, values = search.ask(), []
                for point in points:
                    values.append((yield [descent.filled(point) * scales]))
                search.tell(points, values)
                mean = descent.filled(search.result.xfavorite) * scales
                self._means[index] = ValuedPoint(mean, float(np.median(values)))
        yield []
