"""Nevergrad's NGOpt, through its ask-and-tell interface."""

import math
from collections.abc import Sequence
from typing import Any

import nevergrad as ng
import numpy as np
from nevergrad.optimization import metamodel

from surrogate_core.core.arrays import Array
from surrogate_core.core.evaluation import Evaluation, best_point
from surrogate_core.core.feasible_set import FeasibleSet
from surrogate_core.optimize.starts import FIRST_SHARE, choose_scaling

STEPS_IN_A_RANGE = 6  # Nevergrad's own rule for a box, here also for a range that is guessed
FAILED = 1e19  # Nevergrad warns of values from 5e20 on

# Nevergrad 1.0.12 calls `float` on an array of one number there, which NumPy 2.4 refuses.
metamodel.float = lambda value: np.asarray(value, float).item()


class NGOpt:
    """NGOpt as an `Optimizer`. It picks a method by the size, the budget and the noise."""

    supports = frozenset({"limits", "noisy"})

    def __init__(
        self, start: Array, *, bounds: Any, maxfev: int, seed: int, noisy: bool, parallel: int
    ) -> None:
        feasible = FeasibleSet.of(len(start), bounds)
        self._start, self._free, self._noisy = start, feasible.lower < feasible.upper, noisy
        lower, upper = feasible.lower[self._free], feasible.upper[self._free]
        inputs = ng.p.Array(init=start[self._free])
        scales, radius, _ = choose_scaling(start, feasible)
        guessed = scales[self._free] * radius / FIRST_SHARE
        ranges = np.where(np.isfinite(upper - lower), upper - lower, guessed)
        inputs.set_mutation(sigma=ranges / STEPS_IN_A_RANGE)
        if np.isfinite([lower, upper]).any():
            is_box = bool(np.isfinite([lower, upper]).all())
            inputs.set_bounds(lower, upper, "bouncing" if is_box else "clipping", is_box)
        inputs.random_state, inputs.function.deterministic = np.random.RandomState(seed), not noisy
        self._search = ng.optimizers.NGOpt(inputs, maxfev, parallel) if len(lower) else None
        self._asked: list[Any] = []  # by the id of their evaluation
        self._made: list[Evaluation] = []

    def suggest(self, count: int) -> list[Array]:
        asked = [self._search.ask() for _ in range(count)] if self._search else []
        self._asked += asked
        return list(map(self._point, asked))

    def ingest(self, evaluations: Sequence[Evaluation]) -> None:
        assert self._search
        for each in evaluations:
            value = min(max(each.value, -FAILED), FAILED) if math.isfinite(each.value) else FAILED
            self._search.tell(self._asked[each.id], value, list(each.excess) or None)
            self._made.append(each)

    def recommend(self) -> Array:
        """Return the best call or, under noise, the point that NGOpt itself recommends."""
        if self._search and self._noisy and not any(each.excess for each in self._made):
            return self._point(self._search.recommend())
        return best_point(self._made, self._start)

    def _point(self, candidate: Any) -> Array:
        x = self._start.copy()
        x[self._free] = candidate.value
        return x
