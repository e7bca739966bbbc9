"""The objective that a solver sees. It counts the calls, enforces the budget and keeps score."""

import math
import os
import threading
import time

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from surrogate_core.core.arrays import Array
from surrogate_core.core.feasible_set import FeasibleSet
from surrogate_core.problems.noise import Flaws, Noise
from surrogate_core.problems.problem import Problem
from surrogate_core.trials.task import Progress

CONSTRAINT_SLACK = 2e-8  # COBYQA's own test of feasibility allows 1.5e-8
_one_call_at_a_time = threading.RLock()  # a solver may call from several threads


class BudgetSpent(BaseException):
    """Ends a run. Not an Exception, so that a solver's own error handling cannot swallow it."""


class Referee:
    def __init__(
        self,
        problem: Problem,
        start: Array,
        feasible: FeasibleSet,
        noise: Noise,
        flaws: Flaws | None,
        luck: Generator,
        budget: int,
        progress: Progress,
    ) -> None:
        self._problem, self._noise, self._flaws, self._luck = problem, noise, flaws, luck
        self._budget, self._progress = budget, progress
        self._set = feasible
        # A solver that rescales its variables may miss a bound by rounding.
        sides = feasible.upper - feasible.lower
        slack = 1e-12 * np.where(sides < np.inf, sides, 1.0)
        self._lower, self._upper = feasible.lower - slack, feasible.upper + slack
        self._lowest_seen, self._process = math.inf, os.getpid()
        self.seconds = 0.0  # of this process's CPU time, spent in calls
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
        inside = (x >= self._lower) & (x <= self._upper) & np.isfinite(x)
        return bool(inside.all()) and (self._set.is_box or self._set.contains(x, CONSTRAINT_SLACK))

    def distorted(self, value: float, x: Array) -> float:
        if self._flaws is None:
            return value
        return self._noise.distort(value, self._problem.place(x), self._flaws)

    def objective(self, x: ArrayLike) -> float:
        if os.getpid() != self._process:
            raise RuntimeError("Calls from another process cannot be counted. Use threads.")
        with _one_call_at_a_time:
            started = time.thread_time()
            try:
                return self._call(x)
            finally:
                self.seconds += time.thread_time() - started

    def close(self) -> None:
        """Refuse further calls, which a solver's leftover threads might make."""
        with _one_call_at_a_time:
            self._budget = 0

    def _call(self, x: ArrayLike) -> float:
        if self.calls >= self._budget:
            raise BudgetSpent
        point = self.point(x)
        self.calls += 1
        true_value = self._problem(point)
        repeatable = self.distorted(true_value, point)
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
