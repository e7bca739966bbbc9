"""The history of a run: which calls were feasible, and which were the best so far."""

import math

import numpy as np
from numpy.typing import NDArray

from surrogate_core.core.arrays import Array
from surrogate_core.core.feasible_set import FeasibleSet

CONSTRAINT_SLACK = 2e-8  # COBYQA's own test of feasibility allows 1.5e-8
CALLS_AT_ONCE = 2048


class RunHistory:
    """A summary of a run's calls, which is up to date only after `take_in`.

    Calls wait to be judged many at a time, since judging one costs more than a cheap function.
    """

    def __init__(self, feasible: FeasibleSet, start: Array) -> None:
        # A solver that rescales its variables may miss a bound by rounding.
        sides = feasible.upper - feasible.lower
        slack = 1e-12 * np.where(sides < np.inf, sides, 1.0)
        self._set, self._lower, self._upper = (
            feasible,
            feasible.lower - slack,
            feasible.upper + slack,
        )
        # The calls that wait: each point's bytes and true value, which is NaN where calls fail.
        self.points: list[bytes] = []
        self.values: list[float] = []
        self._seen_otherwise: list[tuple[int, float, float]] = []  # position, value and violation
        self.calls = self.calls_outside = self.calls_failed = 0
        # The calls that lowered the noise-free best, and the values they lowered it to.
        self.improved_at: list[int] = []
        self.improved_to: list[float] = []
        # The feasible call that looked lowest, noise included, or else that of least violation.
        self.best_observed, self._best_rank = start, (math.inf, math.inf)

    def is_inside(self, x: Array) -> bool:
        """Return whether x keeps the bounds and the constraints on the inputs."""
        return bool(self._are_inside(x[None])[0])

    def note(self, x: Array, true: float, seen: float, violation: float) -> None:
        """Add a call. Without noise or limits, adding to `points` and `values` does the same."""
        self._seen_otherwise.append((len(self.points), seen, violation))
        self.points.append(x.tobytes())
        self.values.append(true)
        if len(self.points) >= CALLS_AT_ONCE:
            self.take_in()

    def take_in(self) -> None:
        """Add the waiting calls to the summary."""
        if not self.points:
            return
        x = np.frombuffer(b"".join(self.points)).reshape(len(self.points), -1)
        true, inside = np.array(self.values), self._are_inside(x)
        seen, violation = true.copy(), np.zeros(len(x))
        if self._seen_otherwise:
            positions, *columns = map(list, zip(*self._seen_otherwise, strict=True))
            seen[positions], violation[positions] = columns
        del self.points[:], self.values[:], self._seen_otherwise[:]

        best = self.improved_to[-1] if self.improved_to else math.inf
        lowest = np.fmin.accumulate(
            np.append(best, np.where(inside & (violation == 0), true, best))
        )
        improved = np.flatnonzero(lowest[1:] < lowest[:-1]) + 1
        self.improved_at += (self.calls + improved).tolist()
        self.improved_to += lowest[improved].tolist()

        if len(rows := np.flatnonzero(inside & (seen < math.inf))):
            rows = rows[violation[rows] == violation[rows].min()]
            row = rows[seen[rows].argmin()]
            if (rank := (violation[row], seen[row])) < self._best_rank:
                self._best_rank, self.best_observed = rank, x[row].copy()
        self.calls += len(x)
        self.calls_outside += int(np.count_nonzero(~inside))
        self.calls_failed += int(np.count_nonzero(~np.isfinite(seen)))

    def begin_anew(self) -> None:
        """Keep only the best of the calls so far, as if the run's first call had found it."""
        self.take_in()
        self.calls = self.calls_failed = 0
        self.improved_to = self.improved_to[-1:]
        self.improved_at = [1] * len(self.improved_to)

    def _are_inside(self, x: Array) -> NDArray[np.bool_]:
        columns = np.ascontiguousarray(x.T)  # NumPy is slow along short rows
        within = (columns >= self._lower[:, None]) & (columns <= self._upper[:, None])
        inside = np.asarray((within & np.isfinite(columns)).all(axis=0))
        if not self._set.is_box:
            inside[inside] = [self._set.contains(each, CONSTRAINT_SLACK) for each in x[inside]]
        return inside
