"""The objective that a solver sees. It counts the calls, enforces the budget and keeps score."""

import math

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from surrogate_core.arrays import Array
from surrogate_core.optimize.feasible_set import FeasibleSet
from surrogate_core.problems.noise import Flaws, Noise
from surrogate_core.problems.problem import Problem
from surrogate_core.trials.task import Progress

CONSTRAINT_SLACK = 2e-8  # COBYQA's own test of feasibility allows 1.5e-8


class BudgetSpent(BaseException):
    """Ends a run. Not an Exception, so that a solver's own error handling cannot swallow it."""


class Referee:
    def __init__(
        self,
        problem: Problem,
        start: Array,
        noise: Noise,
        flaws: Flaws,
        luck: Generator,
        budget: int,
        progress: Progress,
    ) -> None:
        self._problem, self._noise, self._flaws, self._luck = problem, noise, flaws, luck
        self._budget, self._progress = budget, progress
        self._set = FeasibleSet.of(
            problem.inputs, problem.bounds, problem.constraints, problem.projection
        )
        self._lowest_seen = math.inf
        self.calls = self.calls_outside = self.calls_failed = 0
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
        lower, upper = self._set.lower, self._set.upper
        slack = 1e-12 * np.nan_to_num(upper - lower, posinf=1.0)
        inside = (x >= lower - slack) & (x <= upper + slack) & np.isfinite(x)
        return bool(inside.all()) and (self._set.is_box or self._set.contains(x, CONSTRAINT_SLACK))

    def objective(self, x: ArrayLike) -> float:
        if self.calls >= self._budget:
            raise BudgetSpent
        point = self.point(x)
        self.calls += 1
        true_value = self._problem(point)
        repeatable = self._noise.distort(true_value, self._problem.place(point), self._flaws)
        seen = self._noise.disturb(repeatable, self._luck)
        self.calls_failed += not math.isfinite(seen)
        self._progress()

        if not self.is_feasible(point):
            self.calls_outside += 1
            return seen
        best = self.improved_to[-1] if self.improved_to else math.inf
        if true_value < best and not math.isnan(repeatable):
            self.improved_at.append(self.calls)
            self.improved_to.append(true_value)
        if seen < self._lowest_seen:
            self._lowest_seen, self.best_looking = seen, point
        return seen
