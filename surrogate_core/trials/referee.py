"""The referee of a run, which stands between a solver and its problem."""

import math
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Collection
from typing import Any

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike

from surrogate_core.core.arrays import Array
from surrogate_core.core.budget import Budget
from surrogate_core.core.evaluation import IN_TURN, Concurrency, Evaluation, Progress
from surrogate_core.core.optimizer import Optimizer, drive
from surrogate_core.core.problem import Problem
from surrogate_core.core.streams import stream
from surrogate_core.problems.noise import Noise, NoisePlacement
from surrogate_core.trials.history import CALLS_AT_ONCE, CONSTRAINT_SLACK, RunHistory

Objective = Callable[[ArrayLike], float]

# Reading the CPU's clock costs more than a cheap call, so ever fewer of those are timed.
SAMPLED_FROM, MOST_UNTIMED = 32, 1000
PROGRESS_SECONDS = 0.001
_one_call_at_a_time = threading.RLock()  # a solver may call from several threads
_FLOAT = np.dtype(float)
_forked: list[bool] = []  # empty in the process that began the run; asking for its id costs more
os.register_at_fork(after_in_child=lambda: _forked.append(True))


class _CallClock:
    """A context for a run's calls, which admits one thread at a time and adds up their CPU time."""

    def __init__(self) -> None:
        self.seconds, self._started, self._process = 0.0, 0.0, os.getpid()

    def __enter__(self) -> None:
        if os.getpid() != self._process:
            raise RuntimeError("Calls from another process cannot be counted. Use threads.")
        _one_call_at_a_time.acquire()
        self._started = time.thread_time()

    def __exit__(self, *_: object) -> None:
        self.seconds += time.thread_time() - self._started
        _one_call_at_a_time.release()


class Referee:
    """The keeper of one run's budget, feasibility and history. It also adds the study's noise.

    With `is_relaxed`, the solver's points are those of `Space.relaxed`.
    """

    def __init__(
        self,
        problem: Problem,
        seed: int,
        noise: Noise,
        budget: int,
        progress: Progress,
        is_relaxed: bool,
        concurrency: Concurrency = IN_TURN,
        warm_start: bool = False,
    ) -> None:
        source, self._space, self._is_relaxed = problem.source, problem.space, is_relaxed
        self.evaluator = source.evaluator(problem, progress, concurrency)
        self.budget = Budget(budget)
        self.start, self._progress = problem.starting_point(seed), progress
        self._warm_start, self.resumed = warm_start, 0  # the calls of its own that it was handed
        self._noise, self._rng = noise, stream(source.stream, seed, "run noise")
        self._placement = _placed(noise, problem, seed, self.start) if noise.is_placed else None
        self.history = RunHistory(problem.space.feasible_set, self.start)
        self.clock, self._submitted = _CallClock(), dict[int, Array]()
        self._limit_count, self._excess = len(problem.limits), dict[bytes, Array]()
        self._seen: dict[bytes, float] = {}  # the value at each of those points
        self._unclaimed: Evaluation | None = None  # made for its limits, before its value was asked
        # A call's round is the one after the latest of which a call had been collected.
        self.rounds, self.most_in_flight, self._round_of = 0, 0, dict[int, int]()

    def point(self, z: ArrayLike) -> Array:
        """Return the point of the problem's space that a solver means."""
        if len(x := np.array(z, dtype=float).ravel()) != len(self.start):
            raise ValueError(f"The solver gave {len(x)} numbers for {len(self.start)} inputs.")
        return self._space.from_relaxed(x) if self._is_relaxed else self._space.rounded(x)

    def keeps_limits(self, x: Array) -> bool:
        """Return whether x is known to keep the limits on the outputs."""
        excess = self._excess.get(x.tobytes())
        return not self._limit_count or (excess is not None and bool((excess <= 0).all()))

    def best_inside_limits(self, margins: Array | float) -> Array | None:
        """Return the point of the best call that kept each limit by a margin, if there is one."""
        clear = [place for place, excess in self._excess.items() if (excess <= -margins).all()]
        points = (
            np.frombuffer(place).copy() for place in sorted(clear, key=self._seen.__getitem__)
        )
        return next(filter(self.history.is_inside, points), None)

    def distorted(self, value: float, x: Array) -> float:
        """Return the value with the kinds of noise that are the same at every call."""
        if self._placement is None:
            return value
        return self._noise.distort(value, self._space.to_unit_cube(x), self._placement)

    def submit(self, z: ArrayLike) -> int:
        """Spend one call of the budget on a point, and return the call's id."""
        with self.clock:
            self._submitted[id := self._submit(z)] = np.array(z, dtype=float).ravel()
            return id

    def _next_to_collect(self, ids: Collection[int]) -> int:
        with self.clock:
            return self.evaluator.next_to_collect(ids)

    def result(self, id: int) -> Evaluation:
        """Return a call as its solver sees it: at the solver's own point, with the noise."""
        with self.clock:
            return self._as_seen(self._collect(id), self._submitted.pop(id))

    def earlier_calls(self, parallel: int, resumes: bool) -> list[Evaluation]:
        """Return the calls that a solver gets unasked, each at the point where it was made.

        Those of a warm start cost none of its budget. With `resumes`, the run's own follow.
        """
        with self.clock:
            calls = self.evaluator.earlier_calls() if self._warm_start else []
            seen = [self._as_told(each) for each in calls if self.history.is_inside(each.x)]
            if self._warm_start:
                self.history.begin_anew()
            path, waiting = self.evaluator.earlier_path() if resumes else [], deque[int]()
            self.resumed = len(path)
            for number, x in enumerate(path, 1):
                waiting.append(self._submit_at(x))
                while len(waiting) >= (parallel if number < len(path) else 1):
                    seen.append(self._as_told(self._collect(waiting.popleft())))
        return [each._replace(id=id) for id, each in enumerate(seen, -len(seen))]

    def _as_told(self, true: Evaluation) -> Evaluation:
        return self._as_seen(true, self._space.to_relaxed(true.x) if self._is_relaxed else true.x)

    def drive(self, optimizer: Optimizer, parallel: int, resumes: bool = False) -> Array:
        """Run an optimiser to its end in the way that the study asks, and return its point."""
        if earlier := self.earlier_calls(parallel, resumes):
            optimizer.ingest(earlier)
        return drive(optimizer, self, parallel, self._next_to_collect)

    @property
    def objective(self) -> Objective:
        """The function from a point to its value, for a custom method of `minimize`."""
        function, is_plain = self.evaluator.function, self._noise.is_none and not self._space.types
        return self._direct(function) if function and is_plain else self._value_at

    def _value_at(self, z: ArrayLike) -> float:
        with self.clock:
            made, self._unclaimed = self._unclaimed, None
            if made and np.array_equal(made.x, z):
                return made.value
            return self._observe(self._collect(self._submit(z)))

    def _direct(self, function: Callable[[Array], float]) -> Objective:
        """Return the objective for a cheap function. It leaves all that can wait to the history."""
        budget, clock, history, progress = self.budget, self.clock, self.history, self._progress
        points, values, shape = history.points, history.values, self.start.shape
        acquire, release = _one_call_at_a_time.acquire, _one_call_at_a_time.release

        untimed_to = last_timed = 0  # the calls up to `untimed_to` are in the budget
        monotonic, progress_due = time.monotonic, 0.0

        def timed(x: Array) -> float:
            nonlocal untimed_to, last_timed
            number = budget.spend()
            with clock:
                first, second = time.thread_time(), time.thread_time()
                value = function(x)
                seconds = time.thread_time() - second - (second - first)  # less the clock's own
                if len(points) >= CALLS_AT_ONCE:
                    history.take_in()
            clock.seconds += max(seconds, 0.0) * (number - last_timed - 1)  # for the untimed calls
            untimed_to = min(number + min(number // SAMPLED_FROM, MOST_UNTIMED), budget.limit)
            last_timed = number
            return value

        def objective(x: Any) -> float:
            nonlocal progress_due
            if type(x) is not ndarray or x.dtype is not _FLOAT or x.shape != shape:
                x = self.point(x)
            acquire()
            try:
                if budget.used < untimed_to <= budget.limit and not _forked:
                    budget.used += 1
                    value = float(function(x))
                else:
                    value = float(timed(x))
                values.append(value)
                points.append(x.tobytes())
                if monotonic() > progress_due:
                    progress_due = monotonic() + PROGRESS_SECONDS
                    progress()
            finally:
                release()
            return value

        _forked.clear()
        return objective

    def excess(self, z: ArrayLike) -> Array:
        """Return the excess over each limit. SciPy asks for it apart, but it is no further call.

        The limits are tightened by a hair, so that a solver's own tolerance leaves them kept.
        """
        with _one_call_at_a_time:
            if (place := self.point(z).tobytes()) not in self._excess:
                self._unclaimed = self.result(self.submit(z))
            return self._excess[place] + 2 * CONSTRAINT_SLACK

    def close(self) -> None:
        """Complete the history, and refuse the calls that leftover threads might make."""
        with _one_call_at_a_time:
            self.budget.limit = self.budget.used
            self.history.take_in()
            if not self.rounds:  # direct calls, each of which waited for the last
                self.rounds, self.most_in_flight = self.budget.used, min(self.budget.used, 1)

    def _submit(self, z: ArrayLike) -> int:
        return self._submit_at(self.point(z))

    def _submit_at(self, x: Array) -> int:
        self.budget.spend()
        self._round_of[id := self.evaluator.submit(x)] = self.rounds + 1
        self.most_in_flight = max(self.most_in_flight, len(self._round_of))
        return id

    def _collect(self, id: int) -> Evaluation:
        self.rounds = max(self.rounds, self._round_of.pop(id))
        return self.evaluator.result(id)

    def _as_seen(self, true: Evaluation, z: Array) -> Evaluation:
        # With added noise, the outputs would give the true value away.
        outputs = true.outputs if self._noise.is_none else {}
        return true._replace(x=z, value=self._observe(true), outputs=outputs)

    def _observe(self, evaluation: Evaluation) -> float:
        """Add a call to the history, and return its value with the study's noise."""
        x = evaluation.x
        seen = repeatable = self.distorted(evaluation.value, x)
        if not self._noise.is_none:
            seen = self._noise.disturb(repeatable, self._rng)
        self._progress()
        if self._limit_count:
            failed = [math.nan] * self._limit_count
            self._excess[x.tobytes()] = np.array(failed if math.isnan(seen) else evaluation.excess)
            self._seen[x.tobytes()] = seen
        true = math.nan if math.isnan(repeatable) else evaluation.value
        self.history.note(x, true, seen, evaluation.violation)
        return seen


def _placed(noise: Noise, problem: Problem, seed: int, start: Array) -> NoisePlacement:
    """Return the noise's placement, with any failure region between the start and the minimum."""
    goal = problem.source.nearby_minimiser(problem, start) if noise.failure_region else start
    ends = problem.space.to_unit_cube(start), problem.space.to_unit_cube(goal)
    rng = stream(problem.source.stream, seed, "flaws")
    return NoisePlacement.between(*ends, noise.failure_region, rng)
