"""The referee of a run, which stands between a solver and its problem."""

import math
import os
import threading
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from surrogate_core.core.arrays import Array
from surrogate_core.core.budget import Budget
from surrogate_core.core.evaluation import Evaluation, Progress
from surrogate_core.core.problem import Problem
from surrogate_core.core.streams import stream
from surrogate_core.problems.noise import Noise, NoisePlacement

CONSTRAINT_SLACK = 2e-8  # COBYQA's own test of feasibility allows 1.5e-8
_one_call_at_a_time = threading.RLock()  # a solver may call from several threads


class Referee:
    """The keeper of one run's budget, feasibility and history. It also adds the study's noise."""

    def __init__(
        self, problem: Problem, seed: int, noise: Noise, budget: int, progress: Progress
    ) -> None:
        source, self._space = problem.source, problem.space
        self.evaluator, self.budget = source.evaluator(problem, progress), Budget(budget)
        self.start, self._progress = problem.starting_point(seed), progress
        self._noise, self._rng = noise, stream(source.stream, seed, "run noise")
        self._placement = _placed(noise, problem, seed, self.start) if noise.is_placed else None
        self._set = feasible = problem.space.feasible_set
        # A solver that rescales its variables may miss a bound by rounding.
        sides = feasible.upper - feasible.lower
        slack = 1e-12 * np.where(sides < np.inf, sides, 1.0)
        self._lower, self._upper = feasible.lower - slack, feasible.upper + slack
        self._lowest_seen, self._process = math.inf, os.getpid()
        self.seconds = 0.0  # of this process's CPU time, spent in calls
        self.calls_outside = self.calls_failed = 0
        # The calls that lowered the noise-free best, and the values they lowered it to.
        self.improved_at: list[int] = []
        self.improved_to: list[float] = []
        self.best_observed = self.start  # where the solver saw its lowest value, noise included

    def point(self, x: ArrayLike) -> Array:
        if len(point := np.array(x, dtype=float).ravel()) != len(self.start):
            raise ValueError(f"The solver gave {len(point)} numbers for {len(self.start)} inputs.")
        return point

    def is_feasible(self, x: Array) -> bool:
        inside = (x >= self._lower) & (x <= self._upper) & np.isfinite(x)
        return bool(inside.all()) and (self._set.is_box or self._set.contains(x, CONSTRAINT_SLACK))

    def distorted(self, value: float, x: Array) -> float:
        """Return the value with the kinds of noise that are the same at every call."""
        if self._placement is None:
            return value
        return self._noise.distort(value, self._space.to_unit_cube(x), self._placement)

    def objective(self, x: ArrayLike) -> float:
        """Return the value at x, as a custom method of `scipy.optimize.minimize` gets it."""
        return self._call(x)[1]

    def evaluate(self, points: Sequence[ArrayLike]) -> list[Evaluation]:
        """Return the evaluations of some points, as an `Optimizer` gets them."""
        # With added noise, the other outputs would give the true value away.
        hidden: dict[str, Any] = {} if self._noise == Noise() else {"outputs": {}}
        return [true._replace(value=seen, **hidden) for true, seen in map(self._call, points)]

    def close(self) -> None:
        """Refuse further calls, which a solver's leftover threads might make."""
        with _one_call_at_a_time:
            self.budget.limit = self.budget.used

    def _call(self, x: ArrayLike) -> tuple[Evaluation, float]:
        if os.getpid() != self._process:
            raise RuntimeError("Calls from another process cannot be counted. Use threads.")
        with _one_call_at_a_time:
            started = time.thread_time()
            try:
                point = self.point(x)
                self.budget.spend()
                evaluation = self.evaluator.result(self.evaluator.submit(point))
                return evaluation, self._observe(evaluation)
            finally:
                self.seconds += time.thread_time() - started

    def _observe(self, evaluation: Evaluation) -> float:
        """Add a call to the history, and return its value with the study's noise."""
        repeatable = self.distorted(evaluation.value, evaluation.x)
        seen = self._noise.disturb(repeatable, self._rng)
        self.calls_failed += not math.isfinite(seen)
        self._progress()
        if not self.is_feasible(evaluation.x):
            self.calls_outside += 1
            return seen
        best = self.improved_to[-1] if self.improved_to else math.inf
        if evaluation.value < best and not math.isnan(repeatable):
            self.improved_at.append(evaluation.id + 1)
            self.improved_to.append(evaluation.value)
        if seen < self._lowest_seen:
            self._lowest_seen, self.best_observed = seen, evaluation.x.copy()
        return seen


def _placed(noise: Noise, problem: Problem, seed: int, start: Array) -> NoisePlacement:
    """Return the noise's placement, with any failure region between the start and the minimum."""
    goal = problem.source.nearby_minimiser(problem, start) if noise.failure_region else start
    ends = problem.space.to_unit_cube(start), problem.space.to_unit_cube(goal)
    rng = stream(problem.source.stream, seed, "flaws")
    return NoisePlacement.between(*ends, noise.failure_region, rng)
