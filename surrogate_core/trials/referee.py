"""The objective that a solver sees. It counts the calls, enforces the budget and keeps score."""

import math

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from surrogate_core.arrays import Array
from surrogate_core.optimize.feasible_set import box_limits
from surrogate_core.problems.noise import Noise
from surrogate_core.problems.problem import Problem
from surrogate_core.trials.task import Progress


class BudgetSpent(BaseException):
    """Ends a run. Not an Exception, so that a solver's own error handling cannot swallow it."""


class Referee:
    def __init__(
        self,
        problem: Problem,
        start: Array,
        noise: Noise,
        luck: Generator,
        budget: int,
        progress: Progress,
    ) -> None:
        self._problem, self._noise, self._luck = problem, noise, luck
        self._budget, self._progress = budget, progress
        self._lower, self._upper = box_limits(problem.bounds, problem.inputs)
        self._lowest_seen = math.inf
        self.calls = self.calls_outside = 0
        # The calls that lowered the noise-free best, and the values they lowered it to.
        self.improved_at: list[int] = []
        self.improved_to: list[float] = []
        self.best_looking = start  # where the solver saw its lowest value, noise included

    def point(self, x: ArrayLike) -> Array:
        point = np.array(x, dtype=float).ravel()
        if len(point) != self._problem.inputs:
            raise ValueError(
                f"The solver gave {len(point)} numbers for {self._problem.inputs} inputs."
            )
        return point

    def is_feasible(self, x: Array) -> bool:
        # A solver that rescales its variables may miss a bound by rounding.
        slack = 1e-12 * (self._upper - self._lower)
        inside = (x >= self._lower - slack) & (x <= self._upper + slack)
        return bool((inside & np.isfinite(x)).all())

    def objective(self, x: ArrayLike) -> float:
        if self.calls >= self._budget:
            raise BudgetSpent
        point = self.point(x)
        self.calls += 1
        true_value = self._problem(point)
        seen = self._noise.disturb(true_value, self._luck)
        self._progress()

        if not self.is_feasible(point):
            self.calls_outside += 1
            return seen
        if true_value < (self.improved_to[-1] if self.improved_to else math.inf):
            self.improved_at.append(self.calls)
            self.improved_to.append(true_value)
        if seen < self._lowest_seen:
            self._lowest_seen, self.best_looking = seen, point
        return seen
